package surgery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/opset"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// Replace opens the form that replaces the operator of the marked nodes, or of the nodes that match a query. For op, see newSelectionField.
func Replace(app ui.App, op string) {
	form := &dialog.Form{Title: "Replace nodes", SubmitLabel: "preview"}
	selection, operator := newSelectionField(app, op), newOperatorField(app, form)
	var schema *opset.Schema
	var attributes []attributeField
	var inputs []*valueField
	form.Fields = func() []dialog.Field {
		fields := []dialog.Field{selection.field(), {Label: "new operator", Hint: "Such as Gelu. ctrl+l lists them.", Control: operator}}
		for _, a := range attributes {
			field := a.field()
			field.Hint = "Leave it empty to keep each node's current value."
			fields = append(fields, field)
		}
		for _, in := range inputs {
			const hint = "A number or a value's name. Leave it empty to keep each node's input."
			fields = append(fields, dialog.Field{Label: "input " + in.label, Hint: hint, Control: in})
		}
		return fields
	}
	form.Plan = func() (dialog.Plan, error) {
		typed, opErr := operator.schema()
		if typed != schema {
			schema, attributes, inputs = typed, attributeFields(typed, nil), extraInputFields(app, form, typed)
		}
		set, _, err := attributeChanges(attributes)
		for _, in := range inputs {
			if in.Value() != "" {
				set = append(set, command.Option{Key: in.label, Value: in.Value()})
			}
		}
		plan, selectionErr := selection.plan("node replace", append(operator.options(), set...)...)
		return plan, cmp.Or(selectionErr, opErr, err)
	}
	form.Open(app, min(len(selection.marked)+len(selection.input.Value()), 1))
}

// extraInputFields returns a field for each formal input after the first.
func extraInputFields(app ui.App, form *dialog.Form, schema *opset.Schema) (fields []*valueField) {
	for slot := 1; schema != nil && slot < maxSlots; slot++ {
		if p, isFormal := schema.Input(slot); isFormal && !p.Variadic {
			fields = append(fields, newValueField(app, form, app.State().Model().Graph(), p.Name, ""))
			fields[len(fields)-1].Placeholder = ""
		}
	}
	return fields
}

// An operatorField holds the name of an operator, which can also be chosen from a list.
type operatorField struct {
	*dialog.TextField
	app     ui.App
	form    *dialog.Form
	schemas []*opset.Schema
	chosen  *opset.Schema // the choice from the list, since two domains may have an operator of the same name
}

func newOperatorField(app ui.App, form *dialog.Form) *operatorField {
	return &operatorField{TextField: dialog.NewTextField(""), app: app, form: form, schemas: usableSchemas(app.State().Model().Graph())}
}

func (f *operatorField) Actions() []ui.Action {
	return append([]ui.Action{ui.Bind("ctrl+l", "list", "Choose from the operators of the model's opsets", func() {
		chooseOperator(f.app, "New operator", f.schemas, func(s *opset.Schema) {
			f.TextField, f.chosen = dialog.NewTextField(s.Name()), s
			f.form.Validate()
		})
	})}, f.TextField.Actions()...)
}

// schema looks up the typed operator, preferring the default domain.
func (f *operatorField) schema() (found *opset.Schema, err error) {
	typed := strings.TrimSpace(f.Value())
	if f.chosen != nil && f.chosen.Name() == typed {
		return f.chosen, nil
	}
	for _, s := range f.schemas {
		if strings.EqualFold(s.Name(), typed) && (found == nil || s.Domain() == model.DefaultDomain) {
			found = s
		}
	}
	names := slices.Collect(opset.Names(model.DefaultDomain))
	switch i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, typed) }); {
	case found != nil:
		return found, nil
	case typed == "":
		return nil, errors.New("enter the new operator")
	case i >= 0:
		return nil, whyUnusable(f.app.State().Model(), names[i])
	}
	starting := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !strings.HasPrefix(strings.ToLower(name), strings.ToLower(typed))
	})
	if len(starting) > 0 {
		return nil, fmt.Errorf("type the whole name: %s", display.List(starting, 6))
	}
	return nil, fmt.Errorf("there is no operator %q%s", typed, spell.Hint(typed, slices.Values(names)))
}

// whyUnusable says why an operator of the default domain is not among a model's [usableSchemas].
func whyUnusable(m *model.Model, op string) error {
	current, _ := m.Opsets().Version(model.DefaultDomain)
	versions := opset.Versions(model.DefaultDomain, op)
	for _, s := range versions {
		if s.Since() > current && !s.Deprecated() && !s.RuntimeOnly() {
			const format = "the model's opset lacks %s, which was added in opset %d; convert the opset first, with ctrl+t"
			return fmt.Errorf(format, op, s.Since())
		}
	}
	if last := versions[len(versions)-1]; last.Deprecated() {
		return fmt.Errorf("%s is deprecated since opset %d; choose another operator", op, last.Since())
	}
	return fmt.Errorf("%s is not a standard ONNX operator; choose another operator", op)
}

func (f *operatorField) options() []command.Option {
	schema, _ := f.schema()
	switch {
	case schema == nil:
		return nil
	case schema.Domain() == model.DefaultDomain:
		return []command.Option{{Key: "op", Value: schema.Name()}}
	}
	return []command.Option{{Key: "op", Value: schema.Name()}, {Key: "domain", Value: schema.Domain()}}
}

// Expand opens the form that expands the marked nodes, or the nodes that match a query, into simpler operators.
func Expand(app ui.App) {
	selection := newSelectionField(app, "")
	form := &dialog.Form{Title: "Expand nodes", SubmitLabel: "preview", Fields: dialog.FixedFields(selection.field())}
	form.Plan = func() (dialog.Plan, error) { return selection.plan("node expand") }
	form.Open(app, 0)
}
