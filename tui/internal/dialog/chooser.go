package dialog

import (
	tea "charm.land/bubbletea/v2"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A filteredList is a list below a text input that filters it.
type filteredList struct {
	list  widget.List
	input *widget.Input
}

func (l *filteredList) HandleInput(msg tea.Msg) {
	l.input.HandleInput(msg)
	l.list.SetFilter(l.input.Value())
}

func (l *filteredList) view(box text.Box, rows, width, height int) ui.Layer {
	boxWidth := min(width-4, 100)
	rows = max(min(rows, height-6, 30), 1)
	typed := text.Join(text.New(themes.Key, "  › "), l.input.View(boxWidth-8, true))
	if l.input.Value() == "" {
		typed = text.Join(typed, text.Muted("type to filter"))
	}
	lines := append([]text.Line{typed, nil}, l.list.View(boxWidth-2, rows, true)...)
	box = l.list.WithScrollBar(box)
	box.Focused, box.TopRight, box.Total = true, l.list.Position(), box.Total+2
	return ui.Centred(box.Draw(lines, boxWidth, rows+4), width, height)
}

type chooser struct {
	filteredList
	app   ui.App
	title string
	rows  int
}

// Choose lets the user pick a row. A single row is chosen without asking.
func Choose(app ui.App, title string, rows widget.Rows, chosen func(row int)) {
	if rows.Len == 1 {
		chosen(0)
		return
	}
	c := &chooser{filteredList{input: widget.NewInput("")}, app, title, rows.Len}
	c.list.SetRows(rows, 0)
	c.list.OnChoose = func() {
		if row, ok := c.list.Selected(); ok {
			app.Close(c)
			chosen(row)
		}
	}
	app.Open(c)
}

// ChooseByLabel is like [Choose] for items that are shown and filtered by a plain label.
func ChooseByLabel[T any](app ui.App, title string, items []T, label func(T) string, chosen func(T)) {
	Choose(app, title, widget.Rows{
		Len:   len(items),
		Draw:  func(i, _ int) text.Line { return text.Plain(label(items[i])) },
		Match: func(i int, f widget.Filter) bool { return f.Matches(label(items[i])) },
	}, func(i int) { chosen(items[i]) })
}

func (c *chooser) Actions() []ui.Action {
	choose := ui.Bind("enter", "choose", "Choose the selected row", c.list.OnChoose)
	if c.input.Value() == "" {
		choose = choose.Or("left", "right") // so that repeating an arrow key keeps following edges
	}
	return append([]ui.Action{choose, cancel(c.app, c)}, widget.NonTextKeys(c.list.Actions())...)
}

func (c *chooser) View(width, height int) ui.Layer {
	return c.view(text.Box{Title: title(c.title)}, c.rows, width, height)
}
