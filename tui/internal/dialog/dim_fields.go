package dialog

import (
	"strconv"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/model/infer"
)

// DimFields holds a form's fields for the symbolic dimensions of a model's inputs.
type DimFields struct {
	model  *model.Model
	names  []string
	inputs []*TextField
}

// NewDimFields returns fields that start with the given sizes, and show the placeholder for a dimension without one.
func NewDimFields(m *model.Model, sizes map[string]int64, placeholder string) *DimFields {
	f := &DimFields{model: m, names: infer.DimNames(m)}
	for _, name := range f.names {
		input := NewReplacingField("")
		if size, ok := sizes[name]; ok {
			input = NewReplacingField(strconv.FormatInt(size, 10))
		}
		input.Placeholder, f.inputs = placeholder, append(f.inputs, input)
	}
	return f
}

// Fields returns one field for each dimension.
func (f *DimFields) Fields(hint string) (fields []Field) {
	for i, name := range f.names {
		fields = append(fields, Field{Label: name, Hint: hint, Control: f.inputs[i]})
	}
	return fields
}

// Value returns the sizes that are filled in.
func (f *DimFields) Value() (map[string]int64, error) {
	var assignments []string
	for i, input := range f.inputs {
		if size := strings.TrimPrefix(strings.TrimSpace(input.Value()), f.names[i]+"="); size != "" {
			assignments = append(assignments, f.names[i]+"="+size)
		}
	}
	return command.ParseDims(f.model, assignments)
}
