package surgery

import (
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/ui"
)

// maxSlots bounds the fields for a node's inputs and outputs. The other slots can be edited with commands.
const maxSlots = 32

// inputFields returns a field for each input that a node has or that its operator accepts.
func inputFields(app ui.App, form *dialog.Form, g *model.Graph, schema *opset.Schema, names []string) (fields []*valueField) {
	for slot := range maxSlots {
		label, formal := "input "+strconv.Itoa(slot), false
		if schema != nil {
			p, ok := schema.Input(slot)
			if formal = ok && (!p.Variadic || slot <= len(names)); ok && !p.Variadic {
				label = "input " + p.Name
			}
		}
		if slot < len(names) {
			fields = append(fields, newValueField(app, form, g, label, names[slot]))
		} else if formal {
			fields = append(fields, newValueField(app, form, g, label, ""))
		}
	}
	return fields
}

type attributeField struct {
	*dialog.TextField
	name, original string
	kind           command.AttributeKind
	required       bool
}

// attributeFields returns a field for each attribute that can be edited as text.
func attributeFields(schema *opset.Schema, present []model.Attribute) (fields []attributeField) {
	for _, a := range present {
		if value, editable := attributeText(a); editable {
			fields = append(fields, attributeField{dialog.NewReplacingField(value), a.Name(), value, a.Kind(), false})
		}
	}
	if schema == nil {
		return fields
	}
	for formal := range schema.Attributes() {
		isPresent := slices.ContainsFunc(present, func(a model.Attribute) bool { return a.Name() == formal.Name })
		if !isPresent && formal.Kind != onnxpb.AttributeProto_GRAPH {
			f := attributeField{dialog.NewReplacingField(""), formal.Name, "", formal.Kind, formal.Required}
			if value, has := formal.Default(); has {
				f.Placeholder = value.String()
			}
			fields = append(fields, f)
		}
	}
	return fields
}

// attributeText formats an attribute for a text field. It reports false if the attribute cannot be edited as text.
func attributeText(a model.Attribute) (string, bool) {
	if value, editable := command.FormatAttribute(a); editable {
		return value, true
	}
	return tensorAttributeText(a)
}

// attributeChanges returns the options for the fields that were given a new value, and the names of those that were cleared.
func attributeChanges(attributes []attributeField) (set []command.Option, unset []string, err error) {
	for _, a := range attributes {
		switch option, err := a.option(); {
		case a.Value() == a.original:
		case a.Value() == "":
			unset = append(unset, a.name)
		case err != nil:
			return nil, nil, err
		default:
			set = append(set, option)
		}
	}
	return set, unset, nil
}

func (f attributeField) field() dialog.Field {
	hint := "Of type " + strings.ToLower(f.kind.String()) + ". Leave it empty to omit the attribute."
	return dialog.Field{Label: f.name, Hint: hint, Control: f.TextField}
}

// option returns the attribute as a command takes it, if it is valid.
func (f attributeField) option() (command.Option, error) {
	_, err := command.ParseAttribute(f.name, f.kind, f.Value())
	return command.AttributeOption(f.name, f.Value()), err
}
