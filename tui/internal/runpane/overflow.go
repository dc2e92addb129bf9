package runpane

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/model/transform"
	"onnxtui/themes"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/ui"
)

// findOverflow returns the node at which the current run overflows float16 or bfloat16, and that element type.
func findOverflow(s *ui.State) (n model.Node, elem model.Elem, found bool) {
	r := s.Run.Recording
	if r == nil || s.Run.Err != nil || s.RunIsOutdated() || r.IsOnlyMasked() {
		return n, elem, false
	}
	cause := cmp.Or(r.NonFinite, r.InternalNonFinite)
	if cause == nil || !cause.IsOverflow || r.Value(cause.Value) == nil {
		return n, elem, false
	}
	elem = r.Value(cause.Value).Type.Elem
	return cause.Node, elem, elem == model.Float16 || elem == model.BFloat16
}

func float32Hint(s *ui.State) []finding {
	if _, _, found := findOverflow(s); !found {
		return nil
	}
	return []finding{{themes.Accent, "Press x to keep the overflowing nodes in float32."}}
}

func float32Action(app ui.App) []ui.Action {
	n, elem, found := findOverflow(app.State())
	if !found {
		return nil
	}
	const help = "Keep the node that overflows in float32, along with the later nodes that need it, and run again"
	return []ui.Action{ui.Bind("x", "keep in float32", help, func() { keepInFloat32(app, n, elem) })}
}

// keepInFloat32 uses the run's inputs to find the nodes that need float32, and converts them in one undo step.
func keepInFloat32(app ui.App, cause model.Node, elem model.Elem) {
	r := app.State().Run.Recording
	app.RunJobInSteps("Finding the nodes that overflow", func(ctx context.Context, progress codec.Progress) func() {
		// The transform is used only for its search. The node in Only already has the target type, so nothing is converted, and Kept lists
		// the nodes that need float32.
		options := transform.PrecisionOptions{Only: []model.Node{cause}, Inputs: r.Inputs.Values()}
		options.Progress = func(_ string, done, total int64) { progress(done, total) }
		found, err := options.Set(ctx, r.Model, elem)
		switch {
		case ctx.Err() != nil:
			err = errors.New("the search was cancelled")
		case err == nil && len(found.Kept) == 0:
			err = errors.New("keeping a few nodes in float32 does not fix the outputs; `precision set float32` converts the whole model")
		}
		if err != nil {
			return func() { app.ShowError(fmt.Errorf("nothing was changed: %w", err)) }
		}
		line := command.KeepInFloat32(r.Model, found.Kept)
		return func() {
			app.Apply(func(err error) {
				if err != nil {
					app.ShowError(err)
					return
				}
				running.Start(app)
			}, line)
		}
	})
}
