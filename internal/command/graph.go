package command

import (
	"onnxtui/internal/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
)

func graphCommands() Table {
	return Table{{
		Name: "graph annotate", Summary: "Write the inferred types into value_info", Example: "graph annotate",
		run: func(m *model.Model, _ Line) (Result, error) {
			edited, count := edit.Annotate(infer.Run(m))
			return Result{Model: edited, Summary: "Declared the types of " + display.Plural(count, "value")}, nil
		},
	}}
}
