package themes

import (
	"image/color"

	"charm.land/lipgloss/v2"
)

// A palette holds a colour for each role. A nil colour means the terminal's default.
type palette [roleCount]color.Color

func newPalette(colours map[Role]string) (p palette) {
	for role, colour := range colours {
		p[role] = lipgloss.Color(colour)
	}
	return p
}

func (p palette) withPlain(colour string) palette {
	p[Plain] = lipgloss.Color(colour)
	return p
}

// indexedOrHex returns a chosen index on a 256-colour terminal, where the nearest colour to hex would be too bright.
func indexedOrHex(indexed bool, index, hex string) string {
	if indexed {
		return index
	}
	return hex
}

func darkPalette(indexed bool) palette {
	return newPalette(map[Role]string{
		Muted: indexedOrHex(indexed, "246", "#8c94b0"), Border: "#4c5470", Accent: "#82aaff", Heading: "#b9a5ff", Key: "#82aaff",
		Weight: "#e8c07d", Number: "#f5a97f", Declared: "#6fd3c7", Inferred: "#86bfd6",
		Good: "#97d67a", Warning: "#f0c05a", Error: "#ff7a8a",
		Layer: "#82aaff", Activation: "#f591b2", Normalization: "#97d67a", Pooling: "#5fd0e8",
		Arithmetic: "#f5a97f", Shaping: "#a3a9c2", Control: "#c9a0ff",
	})
}

func lightPalette(indexed bool) palette {
	return newPalette(map[Role]string{
		Muted: indexedOrHex(indexed, "241", "#5f667d"), Border: "#a3a9bd", Accent: "#2456c9", Heading: "#6238b8", Key: "#2456c9",
		Weight: "#845a00", Number: "#a8460a", Declared: "#086f66", Inferred: "#2a6785",
		Good: "#28701c", Warning: "#8a5a00", Error: "#bd1f38",
		Layer: "#2456c9", Activation: "#b02468", Normalization: "#28701c", Pooling: "#056a87",
		Arithmetic: "#a8460a", Shaping: "#555c73", Control: "#7433bd",
	})
}

// neutralPalette is readable on both black and white backgrounds.
func neutralPalette() palette {
	return newPalette(map[Role]string{
		Muted: "244", Border: "242", Accent: "33", Heading: "135", Key: "33",
		Weight: "136", Number: "166", Declared: "30", Inferred: "67",
		Good: "64", Warning: "136", Error: "197",
		Layer: "33", Activation: "168", Normalization: "64", Pooling: "31",
		Arithmetic: "166", Shaping: "103", Control: "135",
	})
}

func contrastPalette(background Background) palette {
	blue, yellow, cyan, green, red, pink := "#9ecbff", "#ffff5f", "#5fffff", "#5fff87", "#ff9c9c", "#ffafff"
	if background == Light {
		blue, yellow, cyan, green, red, pink = "#0000c0", "#5c3a00", "#004a5c", "#004f00", "#9c0000", "#73007a"
	}
	return newPalette(map[Role]string{
		Accent: blue, Heading: yellow, Key: blue, Weight: yellow, Declared: cyan, Inferred: cyan,
		Good: green, Warning: yellow, Error: red,
		Layer: blue, Activation: pink, Normalization: green, Pooling: cyan, Arithmetic: yellow, Control: pink,
	})
}

// basicPalette uses the 16 ANSI colours. They are chosen explicitly, because the nearest one to a pastel colour is usually grey. Yellow and
// cyan are hard to read on white.
func basicPalette(background Background, highContrast bool) palette {
	blue, yellow, cyan, green, red, pink := "12", "11", "14", "10", "9", "13"
	switch background {
	case Light:
		blue, yellow, cyan, green, red, pink = "4", "5", "4", "2", "1", "5"
	case Unknown:
		yellow, cyan, green, red, pink = "5", "12", "2", "1", "5"
	case Dark:
	}
	text := map[Role]string{
		Accent: cyan, Heading: pink, Key: cyan, Weight: yellow, Declared: green, Inferred: green,
		Good: green, Warning: yellow, Error: red,
		Layer: blue, Activation: pink, Normalization: green, Pooling: cyan, Arithmetic: yellow, Control: pink,
	}
	if !highContrast {
		text[Muted], text[Border] = "8", "8"
	}
	return newPalette(text)
}
