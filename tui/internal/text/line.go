// Package text is what the screen is made of: lines of spans that know their
// width, their role and what a click on them does. Text is escaped on its way
// in, so nothing in a Line can act on the terminal.
package text

import (
	"fmt"
	"image/color"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"onnxtui/internal/base/display"
	"onnxtui/themes"
)

// A Line is one row of cells, or part of one. Its methods return changed copies.
type Line []span

type span struct {
	text  string
	width int
	look
	cursor bool // the terminal's cursor stands at its start
	click  func()
	wheel  func(rows int)
}

type look struct {
	role           themes.Role
	bold, selected bool
	heat           [2]themes.Heat // of a cell's upper and lower half
	pixels         [2]color.RGBA  // likewise
}

// New returns s in a role.
func New(role themes.Role, s string) Line {
	s = display.Escape(s)
	return Line{{text: s, width: measure(s), look: look{role: role}}}
}

// Newf is like [New] for formatted text.
func Newf(role themes.Role, format string, args ...any) Line {
	return New(role, fmt.Sprintf(format, args...))
}

// Plain returns s in the terminal's own colour.
func Plain(s string) Line { return New(themes.Plain, s) }

// Muted returns s as text of lesser importance.
func Muted(s string) Line { return New(themes.Muted, s) }

// Space returns blank cells.
func Space(width int) Line {
	if width <= 0 {
		return nil
	}
	return Line{{text: strings.Repeat(" ", width), width: width}}
}

// Repeat fills cells with one of the program's own narrow glyphs.
func Repeat(role themes.Role, glyph rune, width int) Line {
	if width <= 0 {
		return nil
	}
	return Line{{text: strings.Repeat(string(glyph), width), width: width, look: look{role: role}}}
}

// Cursor marks where the terminal's cursor stands. It takes no cell.
func Cursor() Line { return Line{{cursor: true}} }

// Join puts parts one after another.
func Join(parts ...Line) Line { return slices.Concat(parts...) }

// Separated joins the parts that are not empty, with separator between them.
func Separated(separator Line, parts ...Line) Line {
	var l Line
	for _, part := range parts {
		if part.Width() > 0 && len(l) > 0 {
			l = append(l, separator...)
		}
		if part.Width() > 0 {
			l = append(l, part...)
		}
	}
	return l
}

// Width returns the cells that s takes once it is escaped.
func Width(s string) int { return measure(display.Escape(s)) }

// measure counts as the renderer does, by character and not by grapheme.
func measure(escaped string) int {
	for i := range len(escaped) {
		if escaped[i] > '~' {
			return ansi.StringWidthWc(escaped)
		}
	}
	return len(escaped)
}

// Width returns the number of cells.
func (l Line) Width() (width int) {
	for i := range l {
		width += l[i].width
	}
	return width
}

// String returns the text alone.
func (l Line) String() string {
	var b strings.Builder
	for _, s := range l {
		b.WriteString(s.text)
	}
	return b.String()
}

func (l Line) with(change func(*span)) Line {
	l = slices.Clone(l)
	for i := range l {
		change(&l[i])
	}
	return l
}

// Bold makes the line bold.
func (l Line) Bold() Line { return l.with(func(s *span) { s.bold = true }) }

// Selected gives the line the look of the row under the cursor.
func (l Line) Selected() Line { return l.with(func(s *span) { s.selected = true }) }

// As gives the whole line one role.
func (l Line) As(role themes.Role) Line { return l.with(func(s *span) { s.role = role }) }

// Rewritten changes the text of each part.
func (l Line) Rewritten(change func(string) string) Line {
	return l.with(func(s *span) {
		s.text = display.Escape(change(s.text))
		s.width = measure(s.text)
	})
}

// Behind returns the line as it lies behind a dialog: deaf to the mouse, and if
// asked for, grey.
func (l Line) Behind(grey bool) Line {
	return l.with(func(s *span) {
		*s = span{text: s.text, width: s.width, look: s.look}
		if grey && s.hasPixels() {
			s.text = s.pixelShades()
		}
		if grey {
			s.look = look{role: themes.Border}
		}
	})
}

// OnClick gives an action to the parts that have none.
func (l Line) OnClick(click func()) Line {
	return l.with(func(s *span) {
		if s.click == nil {
			s.click = click
		}
	})
}

// Respond says what the mouse does over a block that has just been made, which it
// changes in place. Click, which may be nil, is for the parts that have none.
func Respond(block []Line, click func(), wheel func(rows int)) []Line {
	for _, l := range block {
		for i := range l {
			if l[i].click == nil {
				l[i].click = click
			}
			if wheel != nil {
				l[i].wheel = wheel
			}
		}
	}
	return block
}

// At returns what the mouse does at a cell. Either may be nil.
func (l Line) At(x int) (click func(), wheel func(rows int)) {
	for _, s := range l {
		if x -= s.width; x < 0 {
			return s.click, s.wheel
		}
	}
	return nil, nil
}

// CursorAt returns the cell that [Cursor] marks, if the line has it.
func (l Line) CursorAt() (x int, ok bool) {
	i := slices.IndexFunc(l, func(s span) bool { return s.cursor })
	return l[:max(i, 0)].Width(), i >= 0
}
