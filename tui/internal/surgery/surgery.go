// Package surgery holds the keys and forms for graph surgery: adding, editing and removing nodes, values, inputs and outputs. Each one runs
// edit commands.
package surgery

import (
	"errors"
	"slices"

	"onnxtui/internal/app/command"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// Actions returns the edits that apply at a place.
func Actions(app ui.App, at ui.Place) (actions []ui.Action) {
	commandAction := func(key, label, help string, line func() command.Line) ui.Action {
		return ui.Bind(key, label, help, func() { app.Apply(nil, line()) })
	}
	values, isMain := describe.Values(at), at.Graph == at.Graph.Model().Graph()
	if n := at.Node; at.IsNode() {
		actions = append(actions,
			ui.Bind("e", "edit", "Edit the node's name, inputs, outputs and attributes", func() { editNode(app, n) }),
			commandAction("b", "bypass", "Remove the node, and connect its input to its consumers", func() command.Line {
				return command.ForNode("node bypass", n, nil)
			}),
			commandAction("d", "delete", "Delete the node", func() command.Line {
				return command.ForNode("node delete", n, nil)
			}).Or("delete"),
			ui.Bind("s", "replace", "Replace this operator in all nodes, or in the nodes of a query", func() { Replace(app, "") }),
			ui.Bind("E", "", "Expand the node into simpler operators",
				func() { app.Preview(nil, command.ForNode("node expand", n, nil)) }))
	} else if len(values) > 0 && at.Output > 0 && isMain {
		actions = append(actions, ui.Bind("e", "edit", "Rename the output, or change its element type", func() {
			EditOutput(app, values[0])
		}))
	} else if len(values) > 0 {
		actions = append(actions, ui.Bind("e", "edit", "Rename the value, or change an input's dimensions or a weight's values", func() {
			EditValue(app, values[0])
		}))
		actions = append(actions, InputActions(app, values[0])...)
	}
	if at.Output > 0 && isMain {
		actions = append(actions, commandAction("d", "delete", "Remove the output", func() command.Line {
			return command.New("output delete", []string{describe.PlaceName(at)})
		}))
	}
	if len(values) == 0 {
		return actions
	}
	v := values[0]
	actions = slices.Insert(actions, 1, ui.Bind("a", "add", "Add a node after the selection", func() { addNode(app, v) }))
	extractAction := ui.Bind("X", "extract", "Extract the submodel that ends at this value", func() { extract(app, v) })
	if at.Graph.Function() != nil {
		extractAction = ui.Bind("X", "", "", func() {
			app.ShowInfo("A submodel cannot be extracted from a function. Press o to go to its call.")
		})
	}
	if !isMain {
		return append(actions, extractAction, ui.Bind("O", "", "", func() {
			app.ShowInfo("Only a value of the main graph can be an output of the model")
		}))
	}
	return append(actions,
		commandAction("O", "", "Add this value to the model's outputs, or remove it from them", func() command.Line {
			if v.IsOutput() {
				return command.New("output delete", []string{v.Name()})
			}
			return command.New("output add", []string{v.Name()})
		}),
		extractAction)
}

var errUnchanged = errors.New("no field has been changed yet")

// commandPlan returns the plan that applies some commands, or an error if there are none.
func commandPlan(lines []command.Line, note string) (dialog.Plan, error) {
	if len(lines) == 0 {
		return dialog.Plan{}, errUnchanged
	}
	return dialog.Plan{Lines: lines, Note: note}, nil
}
