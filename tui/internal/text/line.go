// Package text builds the screen from lines of spans. A span has a width, a role and mouse handlers. All text is escaped when a Line is
// created, so a Line cannot send control codes to the terminal.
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
	spanStyle
	cursor bool // the terminal's cursor is at the start of the span
	click  func()
	wheel  func(rows int)
}

type spanStyle struct {
	role           themes.Role
	bold, selected bool
	heat           [2]themes.Heat // of a cell's upper and lower half
	pixels         [2]color.RGBA  // of a cell's upper and lower half, in an image
}

// New returns s in a role.
func New(role themes.Role, s string) Line {
	s = display.Escape(s)
	return Line{{text: s, width: cellWidth(s), spanStyle: spanStyle{role: role}}}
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

// Repeat fills width cells with a glyph. The glyph is not escaped, and must be one cell wide.
func Repeat(role themes.Role, glyph rune, width int) Line {
	if width <= 0 {
		return nil
	}
	return Line{{text: strings.Repeat(string(glyph), width), width: width, spanStyle: spanStyle{role: role}}}
}

// Icon returns the symbol that starts a message of this role. It is empty for a role without one.
func Icon(role themes.Role) Line { return New(role, icons[role]) }

var icons = map[themes.Role]string{themes.Good: "✓", themes.Warning: "▲", themes.Error: "✗", themes.Accent: "•"}

// Cursor marks the position of the terminal's cursor. Its width is 0.
func Cursor() Line { return Line{{cursor: true}} }

// Join puts parts one after another.
func Join(parts ...Line) Line { return slices.Concat(parts...) }

// JoinWith joins the parts that are not empty, with separator between them.
func JoinWith(separator Line, parts ...Line) Line {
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
func Width(s string) int { return cellWidth(display.Escape(s)) }

// cellWidth measures as the renderer does: by character, not by grapheme.
func cellWidth(escaped string) int {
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

func (l Line) mapSpans(change func(*span)) Line {
	l = slices.Clone(l)
	for i := range l {
		change(&l[i])
	}
	return l
}

// Bold makes the line bold.
func (l Line) Bold() Line { return l.mapSpans(func(s *span) { s.bold = true }) }

// Selected highlights the line as the row under the cursor.
func (l Line) Selected() Line { return l.mapSpans(func(s *span) { s.selected = true }) }

// WithRole gives the whole line one role.
func (l Line) WithRole(role themes.Role) Line { return l.mapSpans(func(s *span) { s.role = role }) }

// MapText changes the text of each span.
func (l Line) MapText(change func(string) string) Line {
	return l.mapSpans(func(s *span) {
		s.text = display.Escape(change(s.text))
		s.width = cellWidth(s.text)
	})
}

// Inactive returns the line as it appears behind a dialog: without mouse handlers, and grey if dim is set.
func (l Line) Inactive(dim bool) Line {
	return l.mapSpans(func(s *span) {
		*s = span{text: s.text, width: s.width, spanStyle: s.spanStyle}
		if dim && s.hasPixels() {
			s.text = s.pixelShades()
		}
		if dim {
			s.spanStyle = spanStyle{role: themes.Border}
		}
	})
}

// OnClick sets the click handler of each span that has none.
func (l Line) OnClick(click func()) Line {
	return l.mapSpans(func(s *span) {
		if s.click == nil {
			s.click = click
		}
	})
}

// OnMouse sets the mouse handlers of a newly created block, in place. Either handler may be nil. Spans keep their own click handlers.
func OnMouse(block []Line, click func(), wheel func(rows int)) []Line {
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

// HandlersAt returns the mouse handlers of a cell. Either may be nil.
func (l Line) HandlersAt(x int) (click func(), wheel func(rows int)) {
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
