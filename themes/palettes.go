package themes

import (
	"image/color"

	"charm.land/lipgloss/v2"
)

// A palette leaves the terminal's own colour where it has none. Without a
// colour for the selection, that is shown in reverse.
type palette struct {
	text      [roles]color.Color
	selection color.Color
}

func fromHex(selection string, text map[Role]string) palette {
	var p palette
	if selection != "" {
		p.selection = lipgloss.Color(selection)
	}
	for role, hex := range text {
		p.text[role] = lipgloss.Color(hex)
	}
	return p
}

func darkPalette() palette {
	return fromHex("#2c3452", map[Role]string{
		Muted: "#8c94b0", Border: "#4c5470", Accent: "#82aaff", Heading: "#b9a5ff", Key: "#82aaff",
		Weight: "#e8c07d", Number: "#f5a97f", Declared: "#6fd3c7", Inferred: "#86bfd6",
		Good: "#97d67a", Warning: "#f0c05a", Error: "#ff7a8a",
		Layer: "#82aaff", Activation: "#f591b2", Normalization: "#97d67a", Pooling: "#5fd0e8",
		Arithmetic: "#f5a97f", Shaping: "#a3a9c2", Control: "#c9a0ff",
	})
}

func lightPalette() palette {
	return fromHex("#dde5fa", map[Role]string{
		Muted: "#5f667d", Border: "#a3a9bd", Accent: "#2456c9", Heading: "#6238b8", Key: "#2456c9",
		Weight: "#845a00", Number: "#a8460a", Declared: "#086f66", Inferred: "#2a6785",
		Good: "#28701c", Warning: "#8a5a00", Error: "#bd1f38",
		Layer: "#2456c9", Activation: "#b02468", Normalization: "#28701c", Pooling: "#056a87",
		Arithmetic: "#a8460a", Shaping: "#555c73", Control: "#7433bd",
	})
}

func contrastPalette(isLight bool) palette {
	blue, yellow, cyan, green, red, pink := "#9ecbff", "#ffff5f", "#5fffff", "#5fff87", "#ff9c9c", "#ffafff"
	if isLight {
		blue, yellow, cyan, green, red, pink = "#0000c0", "#5c3a00", "#004a5c", "#004f00", "#9c0000", "#73007a"
	}
	return fromHex("", map[Role]string{
		Accent: blue, Heading: yellow, Key: blue, Weight: yellow, Declared: cyan, Inferred: cyan,
		Good: green, Warning: yellow, Error: red,
		Layer: blue, Activation: pink, Normalization: green, Pooling: cyan, Arithmetic: yellow, Control: pink,
	})
}

// basicPalette chooses among the 16 colours by hand, since the nearest to a
// soft tone is mostly grey. Yellow and cyan are hard to read on white.
func basicPalette(isLight, highContrast bool) palette {
	blue, yellow, cyan, green, red, pink := "12", "11", "14", "10", "9", "13"
	if isLight {
		blue, yellow, cyan, green, red, pink = "4", "5", "4", "2", "1", "5"
	}
	text := map[Role]string{
		Accent: cyan, Heading: pink, Key: cyan, Weight: yellow, Declared: green, Inferred: green,
		Good: green, Warning: yellow, Error: red,
		Layer: blue, Activation: pink, Normalization: green, Pooling: cyan, Arithmetic: yellow, Control: pink,
	}
	if !highContrast {
		text[Muted], text[Border] = "8", "8"
	}
	return fromHex("", text)
}
