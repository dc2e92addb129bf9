package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/infer"
)

// ParseDims parses NAME=SIZE assignments for m's symbolic dimensions.
func ParseDims(m *model.Model, assignments []string) (map[string]int64, error) {
	names, dims := infer.DimNames(m), map[string]int64{}
	for _, text := range assignments {
		cut := strings.LastIndex(text, "=")
		if cut < 0 {
			return nil, fmt.Errorf("write %q as NAME=SIZE", text)
		}
		name := text[:cut]
		if !slices.Contains(names, name) {
			known := cmp.Or(display.List(names, 8), "no named dims")
			return nil, fmt.Errorf("no input has a dim %q (they have %s)%s", name, known, spell.Hint(name, slices.Values(names)))
		}
		size, err := parseInt64("the size of "+name, text[cut+1:])
		if err == nil && size < 0 {
			err = fmt.Errorf("the size of %s cannot be negative", name)
		}
		if err != nil {
			return nil, err
		}
		dims[name] = size
	}
	return dims, nil
}
