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

	// Wrap, if set, draws a row in up to maxLines lines. It replaces Draw while the list has fewer rows than lines.
	Wrap func(i, width, maxLines int) []text.Line

	// Name, if set, lets a filter move the cursor to the row whose name matches best.
	Name func(i int) string

	// IsHeading, if set, identifies the rows that the cursor and filters skip.
	IsHeading func(i int) bool

	// Empty is shown if there are no rows.
	Empty string
}

// A List is a scrollable, filterable list of rows with a cursor.
type List struct {
	// OnMove is called when the user moves the cursor, and OnChoose when the user clicks the selected row. Either may be nil.
	OnMove, OnChoose func()

	// NoMatch, if set, is shown when no row matches the filter.
	NoMatch string

	rows        Rows
	filter      Filter
	matches     []int // the rows that pass the filter, if there is one
	cursor, top int   // positions among the rows that pass the filter
	height      int
}

// SetRows replaces the rows, and puts the cursor on one of them or near it.
func (l *List) SetRows(rows Rows, selected int) {
	l.rows, l.matches = rows, nil
	if !l.filter.IsEmpty() {
		for i := range rows.Len {
			if !l.isHeading(i) && rows.Match(i, l.filter) {
				l.matches = append(l.matches, i)
			}
		}
		selected, _ = slices.BinarySearch(l.matches, selected)
	}
	l.setCursor(selected, 1)
}

// Filter returns what was typed to filter the list.
func (l *List) Filter() string { return l.filter.query }

// SetFilter shows only the matching rows. The cursor moves to the best name if the rows have names, and otherwise stays on its row if
// possible.
func (l *List) SetFilter(query string) {
	selected, _ := l.Selected()
	l.filter = NewFilter(query)
	l.SetRows(l.rows, selected)
	if now, _ := l.Selected(); l.rows.Name != nil {
		l.setCursor(l.bestNameMatch(), 1)
	} else if now != selected {
		l.setCursor(0, 1)
	}
	l.notifyMove()
}

// bestNameMatch returns the position of the row whose name equals the filter, or else of the first whose name starts with it, or else 0.
func (l *List) bestNameMatch() int {
	query := strings.Join(l.filter.words, "")
	for _, fits := range []func(name, query string) bool{strings.EqualFold, strings.HasPrefix} {
		position := slices.IndexFunc(l.matches, func(row int) bool { return fits(strings.ToLower(l.rows.Name(row)), query) })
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

// Select moves to a row, and clears the filter if it hides that row.
func (l *List) Select(row int) {
	position, passes := slices.BinarySearch(l.matches, row)
	if !passes {
		l.filter, l.matches, position = Filter{}, nil, row
	}
	l.setCursor(position, 1)
	if l.cursor < l.top || l.cursor >= l.top+l.height {
		l.top = l.cursor - l.height/2
	}
}

// Len returns how many rows pass the filter.
func (l *List) Len() int {
	if l.filter.IsEmpty() {
		return l.rows.Len
	}
	return len(l.matches)
}

// Row returns the row that is shown at a position.
func (l *List) Row(position int) int {
	if l.filter.IsEmpty() {
		return position
	}
	return l.matches[position]
}

func (l *List) isHeading(row int) bool { return l.rows.IsHeading != nil && l.rows.IsHeading(row) }

// setCursor moves to the nearest row that is not a heading. It searches in the direction firstStep first.
func (l *List) setCursor(position, firstStep int) {
	l.cursor = max(min(position, l.Len()-1), 0)
	for _, step := range []int{firstStep, -firstStep} {
		for p := l.cursor; p >= 0 && p < l.Len(); p += step {
			if !l.isHeading(l.Row(p)) {
				l.cursor = p
				return
			}
		}
	}
}

func (l *List) notifyMove() {
	if l.OnMove != nil {
		l.OnMove()
	}
}

// Move moves the cursor down, or up if rows is negative.
func (l *List) Move(rows int) {
	l.setCursor(l.cursor+rows, direction(rows))
	l.notifyMove()
}

func direction(rows int) int {
	if rows < 0 {
		return -1
	}
	return 1
}

// Actions returns the keys that move the cursor.
func (l *List) Actions() []ui.Action { return NavigationActions(l.Move, l.height, l.Len()) }

// NavigationActions returns the keys that move through total rows, of which height are visible.
func NavigationActions(move func(rows int), height, total int) []ui.Action {
	by := func(rows int) func() { return func() { move(rows) } }
	page := max(height-1, 1)
	return []ui.Action{
		ui.Bind("down", "", "Move down", by(1)).Or("j"),
		ui.Bind("up", "", "Move up", by(-1)).Or("k"),
		ui.Bind("pgdown", "", "Move down a page", by(page)).Or("ctrl+d"),
		ui.Bind("pgup", "", "Move up a page", by(-page)).Or("ctrl+u"),
		ui.Bind("home", "", "Go to the start", by(-total)).Or("g"),
		ui.Bind("end", "", "Go to the end", by(total)).Or("G"),
	}
}

// NonTextKeys keeps only the navigation keys that a text field does not use.
func NonTextKeys(navigation []ui.Action) []ui.Action {
	for i := range navigation {
		navigation[i].Keys = navigation[i].Keys[:1]
	}
	return slices.DeleteFunc(navigation, func(a ui.Action) bool { return a.Keys[0] == "home" || a.Keys[0] == "end" })
}

// Position returns where the cursor is, as in "41/1,204".
func (l *List) Position() text.Line {
	position := text.Muted(display.Count(min(l.cursor+1, l.Len())) + "/" + display.Count(l.Len()))
	if l.filter.IsEmpty() {
		return position
	}
	return text.Join(text.New(themes.Warning, `"`+l.filter.query+`"`).Clip(24), text.Space(2), position)
}

// WithScrollBar adds the list's scroll bar to a box. Call it after [List.View].
func (l *List) WithScrollBar(box text.Box) text.Box {
	box.Top, box.Total = l.top, l.Len()
	return box
}

// gutter is the width of the cursor column plus the margin.
const gutter = 3

// View returns exactly height lines.
func (l *List) View(width, height int, focused bool) []text.Line {
	l.height = height
	margin := min(2, (height-1)/2)
	l.top = min(max(l.top, l.cursor+margin+1-height), l.cursor-margin)
	l.top = max(min(l.top, l.Len()-height), 0)
	var lines []text.Line
	wrapped := l.wrappedRows(width-gutter, height)
	for position := l.top; position < min(l.top+height, l.Len()); position++ {
		var row []text.Line
		if wrapped != nil {
			row = wrapped[position]
		} else {
			row = []text.Line{l.rows.Draw(l.Row(position), width-gutter)}
		}
		for i, line := range row {
			row[i] = WithGutter(line, width, position == l.cursor, focused)
		}
		lines = append(lines, text.OnMouse(row, func() { l.click(position) }, nil)...)
	}
	if l.Len() == 0 && l.rows.Len > 0 {
		lines = []text.Line{text.Muted("  " + cmp.Or(l.NoMatch, "Nothing matches."))}
	} else if l.Len() == 0 {
		lines = text.Indent(2, text.Wrap(themes.Muted, l.rows.Empty, width-gutter))
	}
	lines = text.Block(lines, width, height)
	return text.OnMouse(lines, nil, l.Move)
}

func (l *List) click(position int) {
	if position == l.cursor && l.OnChoose != nil {
		l.OnChoose()
		return
	}
	l.setCursor(position, 1)
	l.notifyMove()
}

// WithGutter adds the cursor column before a row, and highlights the row if it has the cursor.
func WithGutter(row text.Line, width int, hasCursor, focused bool) text.Line {
	switch {
	case hasCursor && focused:
		return text.Join(text.New(themes.Accent, "▌ "), row).Fit(width).Selected()
	case hasCursor:
		return text.Join(text.Muted("▌ "), row).Fit(width)
	}
	row = row.Clip(width - 2)
	return text.Join(text.Space(2), row, text.Space(width-2-row.Width()))
}
