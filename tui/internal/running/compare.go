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

// CompareWith sets the reference for comparisons, and shows the comparison.
func CompareWith(app ui.App, reference *ui.Reference) {
	s := app.State()
	SetReference(app, reference)
	if s.Run.View = ui.CompareView; !app.IsActivePane(ui.RunPane) {
		app.GoToPane(ui.RunPane)
	}
	UpdateView(app)
}

// SetReference sets the reference, which may be nil, and discards the results for the previous one.
func SetReference(app ui.App, reference *ui.Reference) {
	app.CancelTask(CompareTask)
	app.CancelTask(QuantizationTask)
	run := &app.State().Run
	run.Reference, run.Comparison, run.Quantization = reference, nil, nil
	app.RunChanged()
}

// UpdateView starts the next task that the current view of the Run pane needs: a run, a comparison or the quantization analysis.
func UpdateView(app ui.App) {
	s := app.State()
	_, isRunning := app.Task(RunTask)
	_, isComparing := app.Task(CompareTask)
	_, isMeasuring := app.Task(QuantizationTask)
	isReady := s.Run.View == ui.CompareView && s.Run.Comparison != nil || s.Run.View == ui.QuantizationView && s.Run.Quantization != nil
	switch {
	case isRunning || isComparing || isMeasuring || isReady:
	case s.Run.Recording == nil || s.RunIsOutdated() || s.Run.Comparison == nil && len(referenceDimSizes(s.Model(), s.Run.Reference)) > 0:
		Start(app)
	default:
		ensureComparison(app)
	}
}

// ensureComparison computes the comparison if it is missing, and then the quantization analysis if that view is open.
func ensureComparison(app ui.App) {
	run := &app.State().Run
	if run.Reference == nil || run.Comparison != nil {
		measureQuantization(app)
		return
	}
	recorded := run.Recording
	reference, recordedModel := referenceSide(run), recordedSide(run)
	app.StartTask(CompareTask, func(ctx context.Context, progress ui.Progress) func() {
		result := &ui.Comparison{Pairs: map[model.Value]*compare.Pair{}}
		options := compare.Options{Threads: recorded.Threads, Seed: recorded.Seed, Progress: progress}
		result.Report, result.Err = options.Run(ctx, reference, recordedModel, recorded.Inputs.Values())
		if result.Err == nil {
			for _, pairs := range [][]compare.Pair{result.Outputs, result.Values} {
				for i := range pairs {
					result.Pairs[pairs[i].B] = &pairs[i]
				}
			}
			delete(result.Pairs, model.Value{})
		}
		return func() {
			run.Comparison = result
			measureQuantization(app)
			app.RunChanged()
		}
	})
}

func recordedSide(run *ui.Run) compare.Side {
	side := compare.Side{Model: run.Recording.Model, Engine: run.Recording.Engine, Name: "this model"}
	if run.Reference != nil && run.Reference.Model == nil {
		side.Name = EngineName(RanOnRuntime(run.Recording))
	}
	return side
}

func referenceSide(run *ui.Run) compare.Side {
	if run.Reference.Model == nil {
		other := engine(run.Settings, !RanOnRuntime(run.Recording))
		return compare.Side{Model: run.Recording.Model, Engine: other, Name: ReferenceName(run)}
	}
	return compare.Side{Model: run.Reference.Model, Engine: run.Recording.Engine, Name: "the other model"}
}

// referenceDimSizes returns the fixed sizes that the reference has where m has symbolic dimensions. Generated inputs must use those sizes.
func referenceDimSizes(m *model.Model, reference *ui.Reference) map[string]int64 {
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
	app.StartTask(QuantizationTask, func(ctx context.Context, progress ui.Progress) func() {
		result, quantized := &ui.Quantization{}, r.Model
		options := quantization.Options{Engine: r.Engine, Threads: r.Threads, Seed: r.Seed, Progress: progress}
		switch {
		case other == nil:
		case !quantization.IsQuantized(other):
			options.Float, options.Comparison = other, comparison
		case !quantization.IsQuantized(r.Model):
			result.OfReference, quantized, options.Float = true, other, r.Model
		}
		result.Tensors, result.Err = options.Run(ctx, quantized, r.Inputs.Values())
		if _, failed := errors.AsType[*eval.Failure](result.Err); failed {
			result.IsPartial, result.Err = true, nil
		}
		return func() {
			run.Quantization = result
			app.RunChanged()
		}
	})
}
