// Package running runs the model for the interface, and has the forms and keys that control a run.
package running

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/profile"
	"onnxtui/internal/app/recording"
	"onnxtui/internal/app/runner"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/tui/internal/ui"
)

// The names of the tasks of a run. All other tasks use the result of RunTask, so a new run cancels them.
const (
	RunTask          = "Running"
	CompareTask      = "Comparing"
	TimingTask       = "Timing"
	QuantizationTask = "Measuring the quantization"
)

// Threads returns the thread count for a run, which leaves one core free for the interface.
func Threads() int { return max(runtime.GOMAXPROCS(0)-1, 1) }

func engine(settings ui.RunSettings, onRuntime bool) runner.Engine {
	if onRuntime {
		return settings.Runtime
	}
	return runner.Builtin{}
}

// inputOptions converts the settings, and ignores the inputs and dimensions that the model no longer has. It modifies sizes.
func inputOptions(m *model.Model, settings ui.RunSettings, sizes map[string]int64) feed.Options {
	options := feed.Options{From: settings.From, Seed: settings.Seed, Dims: sizes}
	names := infer.DimNames(m)
	maps.DeleteFunc(options.Dims, func(name string, _ int64) bool { return !slices.Contains(names, name) })
	if settings.Sample != nil && len(options.Dims) == 0 {
		options.Fallbacks = settings.Sample.Inputs
	}
	for _, port := range m.Graph().Inputs() {
		if source := settings.Sources[port.Name]; source != "" {
			options.Sources = append(options.Sources, port.Name+"="+source)
		}
	}
	return options
}

// RunAction returns the key that runs the model. The Overview shows no values, so from there the key also switches to the Run pane.
func RunAction(app ui.App) ui.Action {
	isCurrent := app.State().Run.Recording != nil && !app.State().RunIsOutdated()
	return ui.Bind("r", ui.If(!isCurrent, "run"), "Run the model, on generated inputs or the last inputs used", func() {
		if Start(app); app.IsActivePane("Overview") {
			app.GoToPane(ui.RunPane)
		}
	})
}

// Start runs the current snapshot, and cancels any run in progress.
func Start(app ui.App) {
	s := app.State()
	m, settings, sizes := s.Model(), s.Run.Settings, map[string]int64{}
	maps.Copy(sizes, referenceDimSizes(m, s.Run.Reference))
	maps.Copy(sizes, s.DimSizes)
	options := recording.Options{Engine: engine(settings, settings.UseRuntime), Threads: Threads(), Seed: settings.Seed}
	app.CancelTask(CompareTask)
	app.CancelTask(QuantizationTask)
	record(app, func(ctx context.Context, progress ui.Progress) (*recording.Recording, error) {
		progress("Preparing the inputs", 0, 0)
		inputs, err := inputOptions(m, settings, sizes).Build(ctx, m)
		if err != nil {
			return nil, err
		}
		return options.Record(ctx, m, inputs, progress)
	}, func() {
		s.Run.Comparison, s.Run.Quantization, s.Run.Focus = nil, nil, nil
		reportResult(app)
		ensureComparison(app)
		RefineTimings(app)
	})
}

// record starts the run as a task, and calls onRecorded once the state holds the new recording.
func record(app ui.App, run func(context.Context, ui.Progress) (*recording.Recording, error), onRecorded func()) {
	app.CancelTask(TimingTask)
	app.StartTask(RunTask, func(ctx context.Context, progress ui.Progress) func() {
		result, err := run(ctx, progress)
		var costs *profile.Profile
		if err == nil {
			costs, err = profile.Measured(ctx, result)
		}
		return func() {
			state := &app.State().Run
			if state.Err = err; err == nil {
				state.Recording, state.Profile = result, costs
				onRecorded()
			} else if !app.IsActivePane(ui.RunPane) {
				app.ShowError(fmt.Errorf("the model did not run: %w\nPress 9 and then e to change the inputs or the engine", err))
			}
			app.RunChanged()
		}
	})
}

// RefineTimings runs the model again without recording values, for more stable timings, if the profile is visible.
func RefineTimings(app ui.App) {
	run := &app.State().Run
	_, isRunning := app.Task(RunTask)
	if run.View != ui.ProfileView || run.Profile == nil || run.Profile.Runs > 0 || isRunning {
		return
	}
	recorded, costs := run.Recording, run.Profile
	app.StartTask(TimingTask, func(ctx context.Context, progress ui.Progress) func() {
		refined, err := costs.Retimed(ctx, recorded, func(_ string, done, total int64) { progress(TimingTask, done, total) })
		return func() {
			if err != nil {
				app.ShowError(fmt.Errorf("the times are from a single run, because the timing runs failed: %w", err))
				return
			}
			run.Profile = refined
			app.RunChanged()
		}
	})
}

// reportResult shows a run's result as a message, unless the Run pane is active.
func reportResult(app ui.App) {
	const more = ". Press 9 to see the run."
	switch r := app.State().Run.Recording; {
	case app.IsActivePane(ui.RunPane):
	case r.Failure != nil:
		app.ShowError(fmt.Errorf("%s%s", runner.FailureMessage(r.Failure), more))
	case r.NonFinite != nil && !r.IsOnlyMasked():
		app.ShowError(fmt.Errorf("%s%s", r.CauseMessage(), more))
	case r.InternalNonFinite != nil:
		app.ShowError(fmt.Errorf("%s%s", r.InternalNonFiniteMessage(), more))
	default:
		app.ShowInfo("The model ran, and each node's detail shows its values" + more)
	}
}

// SwitchEngine switches between the built-in engine and onnxruntime, and runs the model.
func SwitchEngine(app ui.App) {
	settings := &app.State().Run.Settings
	settings.UseRuntime = !settings.UseRuntime
	Start(app)
}

// EngineName names an engine in a sentence.
func EngineName(onRuntime bool) string {
	return ui.IfElse(onRuntime, "onnxruntime", "the built-in engine")
}

// RanOnRuntime reports whether a recording was made by onnxruntime.
func RanOnRuntime(r *recording.Recording) bool { return r.Engine != runner.Engine(runner.Builtin{}) }
