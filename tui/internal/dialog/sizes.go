package dialog

import (
	"strconv"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/model/infer"
)

// Sizes is a form's fields for the named dims of a model's inputs.
type Sizes struct {
	model *model.Model
	names []string
	words []*Word
}

// NewSizes returns fields that start with the sizes given, and show the placeholder where there is none.
func NewSizes(m *model.Model, sizes map[string]int64, placeholder string) *Sizes {
	s := &Sizes{model: m, names: infer.DimNames(m)}
	for _, name := range s.names {
		word := NewWord("")
		if size, ok := sizes[name]; ok {
			word = NewWord(strconv.FormatInt(size, 10))
		}
		word.Placeholder, s.words = placeholder, append(s.words, word)
	}
	return s
}

// Fields returns one for each dim.
func (s *Sizes) Fields(hint string) (fields []Field) {
	for i, name := range s.names {
		fields = append(fields, Field{Label: name, Hint: hint, Control: s.words[i]})
	}
	return fields
}

// Value returns the sizes that are filled in.
func (s *Sizes) Value() (map[string]int64, error) {
	var assignments []string
	for i, word := range s.words {
		if size := strings.TrimPrefix(strings.TrimSpace(word.Value()), s.names[i]+"="); size != "" {
			assignments = append(assignments, s.names[i]+"="+size)
		}
	}
	return command.ParseDims(s.model, assignments)
}
