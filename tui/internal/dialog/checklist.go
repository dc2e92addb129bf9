package dialog

import (
	"slices"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

type checklist struct {
	filteredList
	app     ui.App
	title   string
	checked []bool
	summary func(checked []bool) string
	done    func(checked []bool)
}

// OpenChecklist lets the user check and uncheck rows. It does not modify checked, the initial state.
func OpenChecklist(app ui.App, title string, rows widget.Rows, checked []bool, summary func([]bool) string, done func([]bool)) {
	c := &checklist{filteredList{input: widget.NewInput("")}, app, title, slices.Clone(checked), summary, done}
	draw := rows.Draw
	rows.Draw = func(i, width int) text.Line {
		return text.Join(checkbox(c.checked[i]), text.Space(1), draw(i, width-4))
	}
	c.list.SetRows(rows, 0)
	c.list.OnChoose = c.toggle
	app.Open(c)
}

func checkbox(on bool) text.Line {
	if on {
		return text.Join(text.Muted("["), text.New(themes.Good, "✓"), text.Muted("]"))
	}
	return text.Muted("[ ]")
}

func (c *checklist) toggle() {
	if row, ok := c.list.Selected(); ok {
		c.checked[row] = !c.checked[row]
	}
}

func (c *checklist) toggleShown() {
	all := true
	for position := range c.list.Len() {
		all = all && c.checked[c.list.Row(position)]
	}
	for position := range c.list.Len() {
		c.checked[c.list.Row(position)] = !all
	}
}

func (c *checklist) Actions() []ui.Action {
	return append([]ui.Action{
		ui.Bind("space", "toggle", "Select or deselect this row", c.toggle),
		ui.Bind("ctrl+a", "toggle all shown", "Select or deselect every row that is shown", c.toggleShown),
		closeThen(c.app, c, ui.Bind("enter", "done", "Confirm the selection", func() { c.done(c.checked) })),
		cancel(c.app, c),
	}, widget.NonTextKeys(c.list.Actions())...)
}

func (c *checklist) View(width, height int) ui.Layer {
	return c.view(text.Box{Title: title(c.title), BottomRight: text.Plain(c.summary(c.checked))}, len(c.checked), width, height)
}
