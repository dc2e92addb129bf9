package inspector

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/base/array"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// OpenValue shows an initializer, or a value that the last run recorded. If its elements were not kept, the model runs again up to it.
func OpenValue(app ui.App, v model.Value) {
	r := app.State().Run.Recording
	if t, isWeight := v.Initializer(); isWeight {
		Open(app, v.Name(), t)
		return
	}
	parts := []string{v.Name()}
	for _, scope := range r.Value(v).Within {
		if r.Iterations(scope.Node) > 1 {
			parts = append(parts, fmt.Sprint("iteration ", scope.Iteration))
		}
	}
	name := strings.Join(parts, " ")
	if tensors := r.Value(v).Tensors; tensors != nil {
		openOneOf(app, name, tensors)
		return
	}
	app.RunJobInSteps("Computing "+v.Name(), func(ctx context.Context, progress codec.Progress) func() {
		tensors, err := r.Compute(ctx, v, func(_ string, done, total int64) { progress(done, total) })
		switch {
		case ctx.Err() != nil:
			return func() {}
		case err != nil:
			return func() { app.ShowError(err) }
		}
		return func() { openOneOf(app, name, tensors) }
	})
}

// openOneOf shows a value's only tensor, or asks which tensor of a sequence or a map to show.
func openOneOf(app ui.App, name string, tensors []*array.Array) {
	dialog.Choose(app, "Inspect an item", widget.Rows{
		Len: len(tensors), Empty: "This value holds no tensors.",
		Draw: func(i, _ int) text.Line {
			return text.Join(text.Newf(themes.Muted, "%-6d", i), text.New(themes.Declared, tensors[i].Type().Short()))
		},
		Match: func(i int, f widget.Filter) bool { return f.Matches(strconv.Itoa(i)) },
	}, func(i int) {
		Open(app, ui.IfElse(len(tensors) == 1, name, fmt.Sprintf("%s[%d]", name, i)), tensors[i].Tensor())
	})
}
