package running

import (
	"cmp"
	"context"
	"errors"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/quantization"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/tui/internal/ui"
)

// CompareWith makes a reference the one that runs are compared with, and shows the comparison.
func CompareWith(app ui.App, reference *ui.Reference) {
	s := app.State()
	SetReference(app, reference)
	if s.Run.View = ui.CompareView; !app.Shows(ui.RunPane) {
		app.GoToPane(ui.RunPane)
	}
	Complete(app)
}

// SetReference changes the reference, which may be nil, and drops what was found with the last one.
func SetReference(app ui.App, reference *ui.Reference) {
	app.Stop(CompareTask)
	app.Stop(QuantizationTask)
	run := &app.State().Run
	run.Reference, run.Comparison, run.Quantization = reference, nil, nil
	app.RunChanged()
}

// Complete starts the next task that the view of a comparison or of the quantization is waiting for.
func Complete(app ui.App) {
	s := app.State()
	_, isRunning := app.Task(RunTask)
	_, isComparing := app.Task(CompareTask)
	_, isMeasuring := app.Task(QuantizationTask)
	isShown := s.Run.View == ui.CompareView && s.Run.Comparison != nil || s.Run.View == ui.QuantizationView && s.Run.Quantization != nil
	switch {
	case isRunning || isComparing || isMeasuring || isShown:
	case s.Run.Recording == nil || s.RunIsOutdated() || s.Run.Comparison == nil && len(sizesOfReference(s.Model(), s.Run.Reference)) > 0:
		Start(app)
	default:
		compareAgain(app)
	}
}

// compareAgain makes the comparison if it is missing, and then the quantization if that is in view.
func compareAgain(app ui.App) {
	run := &app.State().Run
	if run.Reference == nil || run.Comparison != nil {
		measureQuantization(app)
		return
	}
	recorded := run.Recording
	reference, own := referenceSide(run), ownSide(run)
	app.Start(CompareTask, func(ctx context.Context, progress ui.Progress) func() {
		made := &ui.Comparison{Pairs: map[model.Value]*compare.Pair{}}
		options := compare.Options{Threads: recorded.Threads, Seed: recorded.Seed, Progress: progress}
		made.Report, made.Err = options.Run(ctx, reference, own, recorded.Inputs.Values())
		if made.Err == nil {
			for _, pairs := range [][]compare.Pair{made.Outputs, made.Values} {
				for i := range pairs {
					made.Pairs[pairs[i].B] = &pairs[i]
				}
			}
			delete(made.Pairs, model.Value{})
		}
		return func() {
			run.Comparison = made
			measureQuantization(app)
			app.RunChanged()
		}
	})
}

func ownSide(run *ui.Run) compare.Side {
	side := compare.Side{Model: run.Recording.Model, Engine: run.Recording.Engine, Name: "this model"}
	if run.Reference != nil && run.Reference.Model == nil {
		side.Name = EngineName(RanOnRuntime(run.Recording))
	}
	return side
}

func referenceSide(run *ui.Run) compare.Side {
	if run.Reference.Model == nil {
		return compare.Side{Model: run.Recording.Model, Engine: engine(run.Settings, !RanOnRuntime(run.Recording)), Name: ReferenceName(run)}
	}
	return compare.Side{Model: run.Reference.Model, Engine: run.Recording.Engine, Name: "the other model"}
}

// sizesOfReference returns the sizes that the reference fixes for named dims, and that made-up inputs must therefore have.
func sizesOfReference(m *model.Model, reference *ui.Reference) map[string]int64 {
	if reference == nil || reference.Model == nil {
		return nil
	}
	return compare.Dims(reference.Model, m)
}

// HasQuantization reports whether the model or its reference is quantized.
func HasQuantization(s *ui.State) bool {
	reference := cmp.Or(s.Run.Reference, &ui.Reference{})
	return quantization.IsQuantized(s.Model()) || reference.Model != nil && quantization.IsQuantized(reference.Model)
}

func measureQuantization(app ui.App) {
	run := &app.State().Run
	if run.View != ui.QuantizationView || run.Quantization != nil {
		return
	}
	r, other := run.Recording, cmp.Or(run.Reference, &ui.Reference{}).Model
	comparison := cmp.Or(run.Comparison, &ui.Comparison{}).Report
	app.Start(QuantizationTask, func(ctx context.Context, progress ui.Progress) func() {
		made, quantized := &ui.Quantization{}, r.Model
		options := quantization.Options{Engine: r.Engine, Threads: r.Threads, Seed: r.Seed, Progress: progress}
		switch {
		case other == nil:
		case !quantization.IsQuantized(other):
			options.Float, options.Comparison = other, comparison
		case !quantization.IsQuantized(r.Model):
			made.OfReference, quantized, options.Float = true, other, r.Model
		}
		made.Tensors, made.Err = options.Run(ctx, quantized, r.Inputs.Values())
		if _, failed := errors.AsType[*eval.Failure](made.Err); failed {
			made.IsPartial, made.Err = true, nil
		}
		return func() {
			run.Quantization = made
			app.RunChanged()
		}
	})
}
