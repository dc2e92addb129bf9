package pane

import (
	"onnxtui/model"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/inspector"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/surgery"
	"onnxtui/tui/internal/ui"
)

// placeActions returns what can be done to a node or value in any pane.
func placeActions(app ui.App, at ui.Place) (actions []ui.Action) {
	if name, t, ok := largestTensor(at); ok {
		actions = append(actions, ui.Do("i", "inspect", "Inspect the largest tensor that this has or reads", func() { inspector.Open(app, name, t) }))
	}
	return append(append(surgery.Actions(app, at), actions...), describe.CopyAction(app, at), metadataAction(app, at), sizesAction(app))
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
	for slot := range min(at.Node.NumInputs(), 64) {
		if v, ok := at.Node.Input(slot); ok {
			if t, fixed := outline.Fixed(v); fixed {
				consider(v.Name(), t)
			}
		}
	}
	return name, largest, found
}
