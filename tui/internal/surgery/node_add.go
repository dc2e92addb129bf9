package surgery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

func addNode(app ui.App, after model.Value) {
	chooseOperator(app, "Add a node after "+after.Name(), usableSchemas(after.Graph()), func(s *opset.Schema) {
		openAddNodeForm(app, after, s)
	})
}

// usableSchemas returns the operators of the opsets that a graph imports, sorted by name.
func usableSchemas(g *model.Graph) (schemas []*opset.Schema) {
	for _, o := range g.Opsets() {
		for op := range opset.Names(o.Domain) {
			s := opset.Lookup(o.Domain, op, o.Version)
			if s != nil && (o.Domain != model.DefaultDomain || !s.Deprecated() && !s.RuntimeOnly()) {
				schemas = append(schemas, s)
			}
		}
	}
	slices.SortStableFunc(schemas, func(a, b *opset.Schema) int {
		return cmp.Compare(strings.ToLower(a.Name()), strings.ToLower(b.Name()))
	})
	return schemas
}

func chooseOperator(app ui.App, title string, schemas []*opset.Schema, chosen func(*opset.Schema)) {
	dialog.Choose(app, title, widget.Rows{
		Len: len(schemas), Empty: "The model imports no known operator domain.",
		Match: func(i int, f widget.Filter) bool { return f.Matches(schemas[i].Name()) },
		Name:  func(i int) string { return schemas[i].Name() },
		Draw: func(i, width int) text.Line {
			s := schemas[i]
			return text.Justify(text.New(describe.OpFamily(s.Name()), s.Name()), text.Muted(fmt.Sprint(s.Domain(), " ", s.Since())), width)
		},
	}, func(i int) { chosen(schemas[i]) })
}

func openAddNodeForm(app ui.App, after model.Value, schema *opset.Schema) {
	form, g := &dialog.Form{Title: "Add " + schema.Name(), SubmitLabel: "add"}, after.Graph()
	var first []string
	if _, takesInput := schema.Input(0); takesInput {
		first = []string{after.Name()}
	}
	name, inputs, attributes := dialog.NewTextField(""), inputFields(app, form, g, schema, first), attributeFields(schema, nil)
	placement := &dialog.Choice{Options: []string{"on the edge", "as a new branch"}}
	form.Fields = func() (fields []dialog.Field) {
		for _, in := range inputs {
			fields = append(fields, in.field())
		}
		for _, a := range attributes {
			fields = append(fields, a.field())
		}
		return append(fields, dialog.Field{Label: "name", Control: name},
			dialog.Field{Label: "place", Hint: "On the edge: the value's consumers read the new node instead.", Control: placement})
	}
	form.Plan = func() (dialog.Plan, error) {
		options, err := newNodeOptions(schema, inputs, attributes)
		if placement.Index == 0 && slices.Contains(options, command.Option{Key: "inputs", Value: after.Name()}) {
			if options[0].Value == after.Name() && !slices.Contains(options[1:], options[0]) {
				options = options[1:]
			}
			options = slices.Insert(options, 0, command.Option{Key: "after", Value: after.Name()})
		}
		if name.Value() != "" {
			options = append(options, command.Option{Key: "name", Value: name.Value()})
		}
		add := command.New("node add", []string{schema.Name()}, append(options, command.In(g)...)...)
		return dialog.Plan{Lines: []command.Line{add}}, err
	}
	form.Open(app, 0)
}

func newNodeOptions(schema *opset.Schema, inputs []*valueField, attributes []attributeField) (options []command.Option, err error) {
	for len(inputs) > 0 && inputs[len(inputs)-1].Value() == "" {
		if minInputs, _ := schema.InputCount(); len(inputs) <= minInputs {
			return nil, errors.New(inputs[len(inputs)-1].label + " is required")
		}
		inputs = inputs[:len(inputs)-1]
	}
	for _, in := range inputs {
		if err := in.check(); err != nil {
			return nil, err
		}
		options = append(options, command.Option{Key: "inputs", Value: in.Value()})
	}
	for _, a := range attributes {
		switch option, err := a.option(); {
		case a.Value() == "" && a.required:
			return nil, errors.New(a.name + " is required")
		case a.Value() == "":
		case err != nil:
			return nil, err
		default:
			options = append(options, option)
		}
	}
	if schema.Domain() != model.DefaultDomain {
		options = append(options, command.Option{Key: "domain", Value: schema.Domain()})
	}
	return options, nil
}
