package text

import (
	"image/color"
	"strings"

	"onnxtui/themes"
)

// A Renderer converts lines to text with ANSI escape codes.
type Renderer struct {
	styles themes.Styles
	ascii  bool
	codes  map[spanStyle]string
}

// NewRenderer returns a renderer. If ascii is set, it emits only ASCII characters.
func NewRenderer(styles themes.Styles, ascii bool) Renderer {
	return Renderer{styles, ascii, map[spanStyle]string{}}
}

// styleCodes returns the escape codes that start a style. They are cached, because rendering each span through Lip Gloss would take most of
// a frame's time.
func (r Renderer) styleCodes(s spanStyle) string {
	if s.hasPixels() && r.showsHeat() {
		return s.pixelCodes()
	}
	s.pixels = [2]color.RGBA{}
	codes, known := r.codes[s]
	if !known {
		style := r.styles.Of(s.role, s.selected)
		if s.heat != [2]themes.Heat{} && r.showsHeat() {
			style = r.styles.OfHeat(s.heat[0], s.heat[1])
		}
		codes, _, _ = strings.Cut(style.Bold(s.bold || style.GetBold()).Render("x"), "x")
		r.codes[s] = codes
	}
	return codes
}

// Render returns a whole screen.
func (r Renderer) Render(lines []Line) string {
	const reset = "\x1b[m"
	var b strings.Builder
	b.Grow(len(lines) * 512)
	for y, l := range lines {
		if y > 0 {
			b.WriteByte('\n')
		}
		var current spanStyle
		for _, s := range l {
			if s.spanStyle != current {
				current = s.spanStyle
				b.WriteString(reset)
				b.WriteString(r.styleCodes(current))
			}
			if s.heat != [2]themes.Heat{} && !r.showsHeat() {
				s.text = strings.Repeat(shade(s.heat), s.width)
			} else if s.hasPixels() && !r.showsHeat() {
				s.text = s.pixelShades()
			}
			if r.ascii {
				writeASCII(&b, s.text)
			} else {
				b.WriteString(s.text)
			}
		}
		b.WriteString(reset)
	}
	return b.String()
}

func (r Renderer) showsHeat() bool { return !r.ascii && r.styles.HasHeat() }

var shades = []string{" ", "░", "▒", "▓", "█"}

// shade replaces the two colours of a heat map cell on a terminal without colour. It shows the magnitude, but not the sign.
func shade(heat [2]themes.Heat) string {
	if heat[0] == themes.NotFinite || heat[1] == themes.NotFinite {
		return "!"
	}
	return shades[min(int(5*max(heat[0].Strength(), heat[1].Strength())), 4)]
}

// asciiFallbacks lists, for each ASCII character, the glyphs that it replaces.
var asciiFallbacks = map[byte]string{
	'+': "╭╮╰╯├┤┬┴┼┸┰╔╗╚╝╤╧▸✓", '-': "─·▾", '=': "━═▄▅", '|': "│║", '#': "┏┓┗┛┯┷┣┫┳┻╋┠┨╂┡┩╄╃┃█▉▊▋▇▆■▓", '>': "▌›→▶»", '<': "‹←◀",
	'^': "↑", 'v': "↓▼", '~': "…", '*': "●•◆", 'o': "○◇", 'x': "×✗", '!': "▲", '_': "▁", '.': "▂▏▎░", ':': "▃▍▒", '"': "▀",
}

var asciiFor = func() map[rune]byte {
	table := map[rune]byte{}
	for char, glyphs := range asciiFallbacks {
		for _, glyph := range glyphs {
			table[glyph] = char
		}
	}
	return table
}()

func writeASCII(b *strings.Builder, s string) {
	for _, r := range s {
		switch char, known := asciiFor[r]; {
		case r <= '~':
			b.WriteRune(r)
		case known:
			b.WriteByte(char)
		case r > blankBraille && r <= blankBraille+0xff:
			b.WriteByte('*')
		default:
			b.WriteString(strings.Repeat("?", cellWidth(string(r))))
		}
	}
}
