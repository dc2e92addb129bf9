package surgery

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

func editNode(app ui.App, n model.Node) {
	form, schema := &dialog.Form{Title: "Edit " + n.OpType(), SubmitLabel: "change"}, opset.Of(n)
	name, attributes := dialog.NewTextField(n.Name()), attributeFields(schema, n.Attributes())
	inputs := inputFields(app, form, n.Graph(), schema, n.Inputs())
	outputs := describe.Values(ui.AtNode(n))
	var outputNames []*dialog.TextField
	for _, v := range outputs[:min(len(outputs), maxSlots)] {
		outputNames = append(outputNames, dialog.NewTextField(v.Name()))
	}
	constant, valueChanges := constantFields(n, outputs)
	if len(constant) > 0 {
		attributes = nil // a Constant's other attributes are only alternative forms of its value
	}
	form.Fields = func() []dialog.Field {
		fields := []dialog.Field{{Label: "name", Control: name}}
		for _, in := range inputs {
			fields = append(fields, in.field())
		}
		for _, input := range outputNames {
			fields = append(fields, dialog.Field{Label: "output", Hint: "The value is renamed in all its consumers too.", Control: input})
		}
		for _, a := range attributes {
			fields = append(fields, a.field())
		}
		return append(fields, constant...)
	}
	form.Plan = func() (dialog.Plan, error) {
		set, valueErr := valueChanges()
		lines, err := nodeChanges(n, attributes, inputs)
		lines, err = append(set, lines...), cmp.Or(valueErr, err)
		if name.Value() != n.Name() { // rename the node first, because the command may find it by an output's name
			lines = append(lines, command.ForNode("node rename", n, []string{name.Value()}))
		}
		for i := 0; err == nil && i < len(outputNames); i++ {
			lines, err = appendOutputRename(lines, n, outputs[i], outputNames[i].Value())
		}
		if err != nil {
			return dialog.Plan{}, err
		}
		if err := checkAddressing(lines); err != nil {
			return dialog.Plan{}, err
		}
		return commandPlan(lines, "")
	}
	form.Open(app, 0)
}

// appendOutputRename renames an output of n. If the name is defined more than once and n is not the first definition, only n's output is
// renamed.
func appendOutputRename(lines []command.Line, n model.Node, v model.Value, name string) ([]command.Line, error) {
	if first, _, _ := v.Producer(); name == v.Name() || first == n && !v.IsInput() && !v.IsWeight() {
		return appendRename(lines, v, name)
	}
	return append(lines, command.ForNode("node output", n, []string{strconv.Itoa(slices.Index(n.Outputs(), v.Name())), name})), nil
}

func nodeChanges(n model.Node, attributes []attributeField, inputs []*valueField) (lines []command.Line, err error) {
	set, unset, err := attributeChanges(attributes)
	if err != nil {
		return nil, err
	}
	for _, name := range unset {
		lines = append(lines, command.ForNode("node unset", n, []string{name}))
	}
	if len(set) > 0 {
		lines = append(lines, command.ForNode("node set", n, nil, set...))
	}
	original := append(n.Inputs(), make([]string, len(inputs))...)
	for slot, in := range inputs {
		if in.Value() == original[slot] {
			continue
		}
		if err := in.check(); err != nil {
			return nil, err
		}
		lines = append(lines, command.ForNode("node connect", n, []string{strconv.Itoa(slot), in.Value()}))
	}
	return lines, nil
}

// checkAddressing rejects a command that names a node by index after a command that may reorder the nodes.
func checkAddressing(lines []command.Line) error {
	moved := false
	for _, l := range lines {
		namesGraph := slices.ContainsFunc(l.Options, func(o command.Option) bool { return o.Key == "graph" })
		isPositional := strings.HasPrefix(l.Args[0], "@") || namesGraph
		if moved && isPositional {
			return errors.New("this node is identified only by its index, which a new input may change; edit one input at a time")
		}
		moved = moved || l.Command.Name == "node connect"
	}
	return nil
}
