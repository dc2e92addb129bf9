// Package dialog holds what opens over the panes: questions, forms and pickers.
package dialog

import (
	tea "charm.land/bubbletea/v2"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// centredBox returns rows in a centred box, with a margin of two cells at the sides.
func centredBox(box text.Box, rows []text.Line, inner, width, height int) ui.Layer {
	box.Focused = true
	if len(rows)+4 <= height {
		rows = append(append([]text.Line{nil}, rows...), nil)
	}
	return ui.Centred(box.Draw(text.Indent(2, rows), inner+6, min(len(rows)+2, height)), width, height)
}

func title(s string) text.Line { return text.New(themes.Heading, s) }

// closeThen returns an action that closes its dialog and then runs.
func closeThen(app ui.App, d ui.Dialog, a ui.Action) ui.Action {
	run := a.Run
	a.Run = func() {
		if app.Close(d); run != nil {
			run()
		}
	}
	return a
}

func cancel(app ui.App, d ui.Dialog) ui.Action {
	return closeThen(app, d, ui.Bind("esc", "cancel", "Cancel", nil))
}

type question struct {
	app         ui.App
	title, text string
	answers     []ui.Action
}

// Ask opens a question. Each answer closes it, and so does esc.
func Ask(app ui.App, title, text string, answers ...ui.Action) {
	app.Open(&question{app, title, text, answers})
}

func (q *question) Actions() []ui.Action {
	var actions []ui.Action
	for _, a := range q.answers {
		actions = append(actions, closeThen(q.app, q, a))
	}
	return ui.Reachable(append(actions, cancel(q.app, q)))
}

func (q *question) HandleInput(tea.Msg) {}

func (q *question) View(width, height int) ui.Layer {
	inner, actions := min(width-8, 66), q.Actions()
	rows := text.Wrap(themes.Plain, q.text, inner)
	rows = append(rows[:max(min(len(rows), height-3-len(actions)), 0)], nil)
	for _, a := range actions {
		rows = append(rows, text.Join(text.New(themes.Key, a.Keys[0]).Fit(8), text.Plain(a.Help)).OnClick(a.Run))
	}
	return centredBox(text.Box{Title: title(q.title)}, rows, inner, width, height)
}
