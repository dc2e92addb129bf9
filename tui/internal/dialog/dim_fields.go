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
	s := &DimFields{model: m, names: infer.DimNames(m)}
	for _, name := range s.names {
		input := NewReplacingField("")
		if size, ok := sizes[name]; ok {
			input = NewReplacingField(strconv.FormatInt(size, 10))
		}
		input.Placeholder, s.inputs = placeholder, append(s.inputs, input)
	}
	return s
}

// Fields returns one field for each dimension.
func (s *DimFields) Fields(hint string) (fields []Field) {
	for i, name := range s.names {
		fields = append(fields, Field{Label: name, Hint: hint, Control: s.inputs[i]})
	}
	return fields
}

// Value returns the sizes that are filled in.
func (s *DimFields) Value() (map[string]int64, error) {
	var assignments []string
	for i, input := range s.inputs {
		if size := strings.TrimPrefix(strings.TrimSpace(input.Value()), s.names[i]+"="); size != "" {
			assignments = append(assignments, s.names[i]+"="+size)
		}
	}
	return command.ParseDims(s.model, assignments)
}
