package pane

import (
	"slices"

	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/inspector"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/surgery"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// placeActions returns what can be done to a node or value in any pane.
func placeActions(app ui.App, at ui.Place) (actions []ui.Action) {
	if choices := inspectable(app, at); len(choices) > 0 {
		actions = append(actions, ui.Do("i", "inspect", "Inspect a value of the last run, or the largest tensor that this has or reads", func() {
			dialog.Choose(app, "Inspect", widget.Rows{
				Len: len(choices), Draw: func(i, width int) text.Line { return choices[i].draw(width) },
				Match: func(i int, f widget.Filter) bool { return f.Matches(choices[i].role, choices[i].name) },
			}, func(i int) { choices[i].open() })
		}))
	}
	return slices.Concat(running.ScopeActions(app, at), surgery.Actions(app, at), actions, running.ReproducerAction(app, at),
		[]ui.Action{describe.CopyAction(app, at), metadataAction(app, at), sizesAction(app)})
}

// An inspection is one thing that the inspector can open on.
type inspection struct {
	role, name string
	model.Type
	open func()
}

func (c inspection) draw(width int) text.Line {
	t := text.New(themes.Declared, c.Short()).Clip(width / 2)
	return text.Spread(text.Join(text.Muted(c.role).Fit(8), text.Name(themes.Plain, c.name, width-t.Width()-10)), t, width)
}

// mostOperands bounds the inputs and outputs that are looked at for each frame.
const mostOperands = 64

// inspectable returns a place's recorded results and inputs, and then its largest stored tensor.
func inspectable(app ui.App, at ui.Place) (choices []inspection) {
	add := func(role string, v model.Value) {
		if recorded := app.State().Run.Recording.Value(v); recorded != nil && !v.IsWeight() {
			choices = append(choices, inspection{role, v.Name(), recorded.Type, func() { inspector.OpenValue(app, v) }})
		}
	}
	if app.State().Run.Recording != nil {
		values := describe.Values(at)
		for _, v := range values[:min(len(values), mostOperands)] {
			add("output", v)
		}
		for slot := 0; at.IsNode() && slot < min(at.Node.NumInputs(), mostOperands); slot++ {
			if v, given := at.Node.Input(slot); given {
				add("input", v)
			}
		}
	}
	if name, t, ok := largestTensor(at); ok {
		choices = append(choices, inspection{"weight", name, t.Type(), func() { inspector.Open(app, name, t) }})
	}
	return choices
}

func largestTensor(at ui.Place) (name string, largest model.Tensor, found bool) {
	if !at.IsNode() {
		return "", largest, false
	}
	consider := func(own string, t model.Tensor) {
		if !found || t.Len() > largest.Len() {
			name, largest, found = own, t, true
		}
	}
	for _, a := range at.Node.Attributes() {
		for _, t := range a.Tensors() {
			consider(describe.Name(at.Node), t)
		}
	}
	for slot := range min(at.Node.NumInputs(), mostOperands) {
		if v, ok := at.Node.Input(slot); ok {
			if t, fixed := outline.Fixed(v); fixed {
				consider(v.Name(), t)
			}
		}
	}
	return name, largest, found
}
