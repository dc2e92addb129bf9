package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/edit"
)

// A HeaderField is a field that `header set` can change.
type HeaderField struct {
	Name string
	Get  func(*model.Model) string
	set  func(m *model.Model, text string) (*model.Model, error)
}

// HeaderFields returns the fields in the order in which they are listed.
func HeaderFields() []HeaderField {
	return []HeaderField{
		numberField("ir_version", func(h *model.Header) *int64 { return &h.IRVersion }),
		textField("producer_name", func(h *model.Header) *string { return &h.ProducerName }),
		textField("producer_version", func(h *model.Header) *string { return &h.ProducerVersion }),
		textField("domain", func(h *model.Header) *string { return &h.Domain }),
		numberField("model_version", func(h *model.Header) *int64 { return &h.ModelVersion }),
		textField("doc_string", func(h *model.Header) *string { return &h.DocString }),
		{"graph_name", func(m *model.Model) string { return m.Graph().Name() }, edit.SetGraphName},
	}
}

func textField(name string, field func(*model.Header) *string) HeaderField {
	get := func(m *model.Model) string { return *field(new(m.Header())) }
	return HeaderField{name, get, func(m *model.Model, text string) (*model.Model, error) {
		h := m.Header()
		*field(&h) = text
		return edit.SetHeader(m, h)
	}}
}

func numberField(name string, field func(*model.Header) *int64) HeaderField {
	get := func(m *model.Model) string { return strconv.FormatInt(*field(new(m.Header())), 10) }
	return HeaderField{name, get, func(m *model.Model, text string) (_ *model.Model, err error) {
		h := m.Header()
		if *field(&h), err = parseInt64(name, text); err != nil {
			return nil, err
		}
		return edit.SetHeader(m, h)
	}}
}

func parseInt64(what, text string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s must be a whole number, not %q", what, text)
	}
	return n, nil
}

func headerCommands() Table {
	var names []string
	for _, f := range HeaderFields() {
		names = append(names, f.Name)
	}
	field := Arg{Name: "FIELD", Summary: strings.Join(names, ", "), Values: func(m *model.Model, _ Line) []Suggestion {
		var list []Suggestion
		for _, f := range HeaderFields() {
			list = append(list, Suggestion{f.Name, display.Truncate(f.Get(m), 80)})
		}
		return list
	}}
	return Table{{
		Name: "header set", Args: []Arg{field, {Name: "VALUE"}},
		Summary: "Change a field of the header", Example: "header set model_version 2",
		run: func(m *model.Model, l Line) (Result, error) {
			i := slices.Index(names, strings.ToLower(l.Args[0]))
			if i < 0 {
				return Result{}, fmt.Errorf("the header has no field %q (it has %s)%s",
					l.Args[0], field.Summary, spell.Hint(l.Args[0], slices.Values(names)))
			}
			edited, err := HeaderFields()[i].set(m, l.Args[1])
			return Result{Model: edited, Summary: fmt.Sprintf("Set %s to %q", names[i], display.Truncate(l.Args[1], 40))}, err
		},
	}}
}
