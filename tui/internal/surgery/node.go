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
		// A command finds the node by its name or by an output's name, so the renames that change those names come last.
		var valueRenames []command.Line
		for i := 0; err == nil && i < len(outputNames); i++ {
			if v, newName := outputs[i], outputNames[i].Value(); newName != v.Name() && isRedefinition(n, v) {
				slot := strconv.Itoa(slices.Index(n.Outputs(), v.Name()))
				lines = append(lines, command.ForNode("node output", n, []string{slot, newName}))
			} else {
				valueRenames, err = appendRename(valueRenames, v, newName)
			}
		}
		if name.Value() != n.Name() {
			lines = append(lines, command.ForNode("node rename", n, []string{name.Value()}))
		}
		lines = append(lines, valueRenames...)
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

// isRedefinition reports whether n's output v is already defined by an input, a weight or another node.
func isRedefinition(n model.Node, v model.Value) bool {
	first, _, _ := v.Producer()
	return first != n || v.IsInput() || v.IsWeight()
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
	mayHaveMoved := false
	for _, l := range lines {
		namesGraph := slices.ContainsFunc(l.Options, func(o command.Option) bool { return o.Key == "graph" })
		isPositional := strings.HasPrefix(l.Args[0], "@") || namesGraph
		if mayHaveMoved && isPositional {
			return errors.New("this node is identified only by its index, which a new input may change; edit one input at a time")
		}
		mayHaveMoved = mayHaveMoved || l.Command.Name == "node connect"
	}
	return nil
}
