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
	if choices := inspectTargets(app, at); len(choices) > 0 {
		actions = append(actions, ui.Bind("i", "inspect", "Inspect a value from the last run, or the node's largest constant", func() {
			dialog.Choose(app, "Inspect", widget.Rows{
				Len: len(choices), Draw: func(i, width int) text.Line { return choices[i].draw(width) },
				Match: func(i int, f widget.Filter) bool { return f.Matches(choices[i].role, choices[i].name) },
			}, func(i int) { choices[i].open() })
		}))
	}
	return slices.Concat(running.ScopeActions(app, at), surgery.Actions(app, at), actions, running.ReproducerAction(app, at),
		[]ui.Action{describe.CopyAction(app, at), metadataAction(app, at), dimSizesAction(app)})
}

// An inspectTarget is a tensor or value that the inspector can open.
type inspectTarget struct {
	role, name string
	model.Type
	open func()
}

func (target inspectTarget) draw(width int) text.Line {
	t := text.New(themes.Declared, target.Short()).Clip(width / 2)
	return text.Justify(text.Join(text.Muted(target.role).Fit(8), text.Name(themes.Plain, target.name, width-t.Width()-10)), t, width)
}

// maxOperands bounds the inputs and outputs that are examined for each frame.
const maxOperands = 64

// inspectTargets returns a place's recorded outputs and inputs, and then its largest constant tensor.
func inspectTargets(app ui.App, at ui.Place) (choices []inspectTarget) {
	add := func(role string, v model.Value) {
		if recorded := app.State().Run.Recording.Value(v); recorded != nil && !v.IsWeight() {
			choices = append(choices, inspectTarget{role, v.Name(), recorded.Type, func() { inspector.OpenValue(app, v) }})
		}
	}
	if app.State().Run.Recording != nil {
		values := describe.Values(at)
		for _, v := range values[:min(len(values), maxOperands)] {
			add("output", v)
		}
		for slot := 0; at.IsNode() && slot < min(at.Node.NumInputs(), maxOperands); slot++ {
			if v, given := at.Node.Input(slot); given {
				add("input", v)
			}
		}
	}
	if name, t, ok := largestTensor(at); ok {
		choices = append(choices, inspectTarget{"weight", name, t.Type(), func() { inspector.Open(app, name, t) }})
	}
	return choices
}

func largestTensor(at ui.Place) (name string, largest model.Tensor, found bool) {
	if !at.IsNode() {
		return "", largest, false
	}
	consider := func(tensorName string, t model.Tensor) {
		if !found || t.Len() > largest.Len() {
			name, largest, found = tensorName, t, true
		}
	}
	for _, a := range at.Node.Attributes() {
		for _, t := range a.Tensors() {
			consider(describe.Name(at.Node), t)
		}
	}
	for slot := range min(at.Node.NumInputs(), maxOperands) {
		if v, ok := at.Node.Input(slot); ok {
			if t, isConstant := outline.ConstantTensor(v); isConstant {
				consider(v.Name(), t)
			}
		}
	}
	return name, largest, found
}
