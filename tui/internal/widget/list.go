// Package widget holds the parts that panes and dialogs are built from.
package widget

import (
	"cmp"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// Rows is what a [List] shows. Only the visible ones are drawn.
type Rows struct {
	Len   int
	Draw  func(i, width int) text.Line
	Match func(i int, f Filter) bool

	// Wrap, if set, draws a row in up to so many lines. It is used instead of Draw while there are fewer rows than lines.
	Wrap func(i, width, most int) []text.Line

	// Name, if set, lets a filter put the cursor on the row that was most likely meant.
	Name func(i int) string

	// IsHeading, if set, finds the rows that the cursor and filters pass over.
	IsHeading func(i int) bool

	// Empty is shown if there are none.
	Empty string
}

// A List is a cursor over rows, which can be filtered.
type List struct {
	// Moved is called when the person moves the cursor, and Chosen when they
	// click the row that it is on. Either may be nil.
	Moved, Chosen func()

	// NoMatch, if set, is what is said when the filter leaves nothing.
	NoMatch string

	rows        Rows
	filter      Filter
	shown       []int // the rows that pass the filter, if there is one
	cursor, top int   // among the rows shown
	height      int
}

// SetRows replaces the rows, and puts the cursor on one of them or near it.
func (l *List) SetRows(rows Rows, selected int) {
	l.rows, l.shown = rows, nil
	if !l.filter.IsEmpty() {
		for i := range rows.Len {
			if !l.isHeading(i) && rows.Match(i, l.filter) {
				l.shown = append(l.shown, i)
			}
		}
		selected, _ = slices.BinarySearch(l.shown, selected)
	}
	l.place(selected, 1)
}

// Filter returns what was typed to filter the list.
func (l *List) Filter() string { return l.filter.typed }

// SetFilter shows only the rows that match. Unless the rows have names, the cursor stays on its row if that does.
func (l *List) SetFilter(typed string) {
	selected, _ := l.Selected()
	l.filter = NewFilter(typed)
	l.SetRows(l.rows, selected)
	if now, _ := l.Selected(); l.rows.Name != nil {
		l.place(l.bestNamed(), 1)
	} else if now != selected {
		l.place(0, 1)
	}
	l.moved()
}

// bestNamed returns the position of the row whose name is the filter, or else of the first whose name starts with it, or else 0.
func (l *List) bestNamed() int {
	typed := strings.Join(l.filter.words, "")
	for _, fits := range []func(name, typed string) bool{strings.EqualFold, strings.HasPrefix} {
		position := slices.IndexFunc(l.shown, func(row int) bool { return fits(strings.ToLower(l.rows.Name(row)), typed) })
		if position >= 0 {
			return position
		}
	}
	return 0
}

// Selected returns the row under the cursor, if there is one.
func (l *List) Selected() (row int, ok bool) {
	if l.Len() == 0 {
		return 0, false
	}
	return l.Row(l.cursor), true
}

// Select moves to a row, and drops a filter that hides it.
func (l *List) Select(row int) {
	position, passes := slices.BinarySearch(l.shown, row)
	if !passes {
		l.filter, l.shown, position = Filter{}, nil, row
	}
	l.place(position, 1)
	if l.cursor < l.top || l.cursor >= l.top+l.height {
		l.top = l.cursor - l.height/2
	}
}

// Len returns how many rows are shown.
func (l *List) Len() int {
	if l.filter.IsEmpty() {
		return l.rows.Len
	}
	return len(l.shown)
}

// Row returns the row that is shown at a position.
func (l *List) Row(position int) int {
	if l.filter.IsEmpty() {
		return position
	}
	return l.shown[position]
}

func (l *List) isHeading(row int) bool { return l.rows.IsHeading != nil && l.rows.IsHeading(row) }

// place puts the cursor on the nearest row that is no heading, looking one way first.
func (l *List) place(position, first int) {
	l.cursor = max(min(position, l.Len()-1), 0)
	for _, step := range []int{first, -first} {
		for p := l.cursor; p >= 0 && p < l.Len(); p += step {
			if !l.isHeading(l.Row(p)) {
				l.cursor = p
				return
			}
		}
	}
}

func (l *List) moved() {
	if l.Moved != nil {
		l.Moved()
	}
}

// Move moves the cursor down, or up if rows is negative.
func (l *List) Move(rows int) {
	l.place(l.cursor+rows, direction(rows))
	l.moved()
}

func direction(rows int) int {
	if rows < 0 {
		return -1
	}
	return 1
}

// Actions returns the keys that move the cursor.
func (l *List) Actions() []ui.Action { return Movement(l.Move, l.height, l.Len()) }

// Movement returns the keys that move through total rows, of which height are seen.
func Movement(move func(rows int), height, total int) []ui.Action {
	by := func(rows int) func() { return func() { move(rows) } }
	page := max(height-1, 1)
	return []ui.Action{
		ui.Do("down", "", "Move down", by(1)).Or("j"),
		ui.Do("up", "", "Move up", by(-1)).Or("k"),
		ui.Do("pgdown", "", "Move down a page", by(page)).Or("ctrl+d"),
		ui.Do("pgup", "", "Move up a page", by(-page)).Or("ctrl+u"),
		ui.Do("home", "", "Go to the start", by(-total)).Or("g"),
		ui.Do("end", "", "Go to the end", by(total)).Or("G"),
	}
}

// WhileTyping leaves of movement the keys that a text field has no use for.
func WhileTyping(movement []ui.Action) []ui.Action {
	for i := range movement {
		movement[i].Keys = movement[i].Keys[:1]
	}
	return slices.DeleteFunc(movement, func(a ui.Action) bool { return a.Keys[0] == "home" || a.Keys[0] == "end" })
}

// Position returns where the cursor is, as in "41/1,204".
func (l *List) Position() text.Line {
	position := text.Muted(display.Count(min(l.cursor+1, l.Len())) + "/" + display.Count(l.Len()))
	if l.filter.IsEmpty() {
		return position
	}
	return text.Join(text.New(themes.Warning, `"`+l.filter.typed+`"`).Clip(24), text.Space(2), position)
}

// Scrolled gives a box the list's scroll bar. It follows [List.View].
func (l *List) Scrolled(box text.Box) text.Box {
	box.Top, box.Total = l.top, l.Len()
	return box
}

// gutter is the cells of a line that go to the cursor and a margin.
const gutter = 3

// View returns exactly height lines.
func (l *List) View(width, height int, focused bool) []text.Line {
	l.height = height
	margin := min(2, (height-1)/2)
	l.top = min(max(l.top, l.cursor+margin+1-height), l.cursor-margin)
	l.top = max(min(l.top, l.Len()-height), 0)
	var lines []text.Line
	wrapped := l.wrapped(width-gutter, height)
	for position := l.top; position < min(l.top+height, l.Len()); position++ {
		var row []text.Line
		if wrapped != nil {
			row = wrapped[position]
		} else {
			row = []text.Line{l.rows.Draw(l.Row(position), width-gutter)}
		}
		for i, line := range row {
			row[i] = Marked(line, width, position == l.cursor, focused)
		}
		lines = append(lines, text.Respond(row, func() { l.click(position) }, nil)...)
	}
	if l.Len() == 0 && l.rows.Len > 0 {
		lines = []text.Line{text.Muted("  " + cmp.Or(l.NoMatch, "Nothing matches."))}
	} else if l.Len() == 0 {
		lines = text.Indent(2, text.Wrap(themes.Muted, l.rows.Empty, width-gutter))
	}
	lines = text.Block(lines, width, height)
	return text.Respond(lines, nil, l.Move)
}

func (l *List) click(position int) {
	if position == l.cursor && l.Chosen != nil {
		l.Chosen()
		return
	}
	l.place(position, 1)
	l.moved()
}

// Marked puts a gutter before a row, which holds the cursor if it is there.
func Marked(row text.Line, width int, hasCursor, focused bool) text.Line {
	switch {
	case hasCursor && focused:
		return text.Join(text.New(themes.Accent, "▌ "), row).Fit(width).Selected()
	case hasCursor:
		return text.Join(text.Muted("▌ "), row).Fit(width)
	}
	row = row.Clip(width - 2)
	return text.Join(text.Space(2), row, text.Space(width-2-row.Width()))
}
