package text

import (
	"image/color"
	"strings"

	"onnxtui/themes"
)

// A Painter turns lines into what the terminal is sent.
type Painter struct {
	styles themes.Styles
	ascii  bool
	starts map[look]string
}

// NewPainter returns a painter. With ascii, it draws with nothing else.
func NewPainter(styles themes.Styles, ascii bool) Painter {
	return Painter{styles, ascii, map[look]string{}}
}

// start returns the codes that begin a look. Rendering each span through its
// style would take most of a frame's time.
func (p Painter) start(l look) string {
	if l.hasPixels() && p.showsHeat() {
		return l.pixelCodes()
	}
	l.pixels = [2]color.RGBA{}
	codes, known := p.starts[l]
	if !known {
		style := p.styles.Of(l.role, l.selected)
		if l.heat != [2]themes.Heat{} && p.showsHeat() {
			style = p.styles.OfHeat(l.heat[0], l.heat[1])
		}
		codes, _, _ = strings.Cut(style.Bold(l.bold || style.GetBold()).Render("x"), "x")
		p.starts[l] = codes
	}
	return codes
}

// Paint returns a whole screen.
func (p Painter) Paint(lines []Line) string {
	const reset = "\x1b[m"
	var b strings.Builder
	b.Grow(len(lines) * 512)
	for y, l := range lines {
		if y > 0 {
			b.WriteByte('\n')
		}
		var current look
		for _, s := range l {
			if s.look != current {
				current = s.look
				b.WriteString(reset)
				b.WriteString(p.start(current))
			}
			if s.heat != [2]themes.Heat{} && !p.showsHeat() {
				s.text = strings.Repeat(shade(s.heat), s.width)
			} else if s.hasPixels() && !p.showsHeat() {
				s.text = s.pixelShades()
			}
			if p.ascii {
				writeASCII(&b, s.text)
			} else {
				b.WriteString(s.text)
			}
		}
		b.WriteString(reset)
	}
	return b.String()
}

func (p Painter) showsHeat() bool { return !p.ascii && p.styles.HasHeat() }

var shades = []string{" ", "░", "▒", "▓", "█"}

// shade stands in for two colours of a heat map. It shows the size, and not the sign.
func shade(heat [2]themes.Heat) string {
	if heat[0] == themes.NotFinite || heat[1] == themes.NotFinite {
		return "!"
	}
	return shades[min(int(5*max(heat[0].Strength(), heat[1].Strength())), 4)]
}

// standIns lists, for each ASCII character, the glyphs that it stands in for.
var standIns = map[byte]string{
	'+': "╭╮╰╯├┤┬┴┼┸┰╔╗╚╝╤╧▸✓", '-': "─·▾", '=': "━═▄▅", '|': "│║", '#': "┏┓┗┛┯┷┣┫┳┻╋┠┨╂┡┩╄╃┃█▉▊▋▇▆■▓", '>': "▌›→▶»", '<': "‹←◀",
	'^': "↑", 'v': "↓▼", '~': "…", '*': "●•◆", 'o': "○◇", 'x': "×✗", '!': "▲", '_': "▁", '.': "▂▏▎░", ':': "▃▍▒", '"': "▀",
}

var asciiFor = func() map[rune]byte {
	table := map[rune]byte{}
	for char, glyphs := range standIns {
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
			b.WriteString(strings.Repeat("?", measure(string(r))))
		}
	}
}
