// Package running runs the model for the interface, and has the forms and keys that steer a run.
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

// The tasks of a run. Each later one depends on those before it.
const (
	RunTask          = "Running"
	CompareTask      = "Comparing"
	TimingTask       = "Timing"
	QuantizationTask = "Measuring the quantization"
)

// Threads leaves a core to the interface.
func Threads() int { return max(runtime.GOMAXPROCS(0)-1, 1) }

func engine(settings ui.RunSettings, onRuntime bool) runner.Engine {
	if onRuntime {
		return settings.Runtime
	}
	return runner.Builtin{}
}

// inputOptions leaves out what was set for an input or a dim that the model no longer has.
func inputOptions(m *model.Model, settings ui.RunSettings, sizes map[string]int64) feed.Options {
	options := feed.Options{From: settings.From, Seed: settings.Seed, Dims: sizes}
	names := infer.DimNames(m)
	maps.DeleteFunc(options.Dims, func(name string, _ int64) bool { return !slices.Contains(names, name) })
	if settings.Sample != nil && len(options.Dims) == 0 {
		options.Offered = settings.Sample.Inputs
	}
	for _, port := range m.Graph().Inputs() {
		if source := settings.Sources[port.Name]; source != "" {
			options.Sources = append(options.Sources, port.Name+"="+source)
		}
	}
	return options
}

// Action returns the key that runs the model. The Overview has no values to show, so from there it turns to the Run pane.
func Action(app ui.App) ui.Action {
	isCurrent := app.State().Run.Recording != nil && !app.State().RunIsOutdated()
	return ui.Do("r", ui.When(!isCurrent, "run"), "Run the model, on made-up inputs or the last ones used", func() {
		if Start(app); app.Shows("Overview") {
			app.GoToPane(ui.RunPane)
		}
	})
}

// Start runs the model as it stands, in place of any run that is going on.
func Start(app ui.App) {
	s := app.State()
	m, settings, sizes := s.Model(), s.Run.Settings, map[string]int64{}
	maps.Copy(sizes, sizesOfReference(m, s.Run.Reference))
	maps.Copy(sizes, s.Sizes)
	options := recording.Options{Engine: engine(settings, settings.OnRuntime), Threads: Threads(), Seed: settings.Seed}
	app.Stop(CompareTask)
	app.Stop(QuantizationTask)
	record(app, func(ctx context.Context, progress ui.Progress) (*recording.Recording, error) {
		progress("Preparing the inputs", 0, 0)
		inputs, err := inputOptions(m, settings, sizes).Build(ctx, m)
		if err != nil {
			return nil, err
		}
		return options.Record(ctx, m, inputs, progress)
	}, func() {
		s.Run.Comparison, s.Run.Quantization, s.Run.Focus = nil, nil, nil
		announce(app)
		compareAgain(app)
		Retime(app)
	})
}

// record calls recorded once the state has a new recording.
func record(app ui.App, run func(context.Context, ui.Progress) (*recording.Recording, error), recorded func()) {
	app.Stop(TimingTask)
	app.Start(RunTask, func(ctx context.Context, progress ui.Progress) func() {
		made, err := run(ctx, progress)
		var costs *profile.Profile
		if err == nil {
			costs, err = profile.Measured(ctx, made)
		}
		return func() {
			state := &app.State().Run
			if state.Err = err; err == nil {
				state.Recording, state.Profile = made, costs
				recorded()
			} else if !app.Shows(ui.RunPane) {
				app.Fail(fmt.Errorf("the model did not run: %w\nPress 9, and then e for the inputs and the engine", err))
			}
			app.RunChanged()
		}
	})
}

// Retime replaces the times of a run that watched every value by steadier ones, if the profile is in view.
func Retime(app ui.App) {
	run := &app.State().Run
	_, isRunning := app.Task(RunTask)
	if run.View != ui.ProfileView || run.Profile == nil || run.Profile.Runs > 0 || isRunning {
		return
	}
	recorded, costs := run.Recording, run.Profile
	app.Start(TimingTask, func(ctx context.Context, progress ui.Progress) func() {
		steady, err := costs.Retimed(ctx, recorded, func(_ string, done, total int64) { progress(TimingTask, done, total) })
		return func() {
			if err != nil {
				app.Fail(fmt.Errorf("the times are those of one run, since timing more failed: %w", err))
				return
			}
			run.Profile = steady
			app.RunChanged()
		}
	})
}

// announce tells of a run to someone who is looking at another pane.
func announce(app ui.App) {
	const more = ". Press 9 to see the run."
	switch r := app.State().Run.Recording; {
	case app.Shows(ui.RunPane):
	case r.Failure != nil:
		app.Fail(fmt.Errorf("%s%s", runner.FailureMessage(r.Failure), more))
	case r.NonFinite != nil && !r.IsOnlyMasked():
		app.Fail(fmt.Errorf("%s%s", r.CauseMessage(), more))
	case r.Hidden != nil:
		app.Fail(fmt.Errorf("%s%s", r.HiddenMessage(), more))
	default:
		app.Say("The model ran, and each node's detail shows its values" + more)
	}
}

// SwitchEngine runs the model on the engine that it did not run on.
func SwitchEngine(app ui.App) {
	settings := &app.State().Run.Settings
	settings.OnRuntime = !settings.OnRuntime
	Start(app)
}

// EngineName names an engine in a sentence.
func EngineName(onRuntime bool) string {
	return ui.Either(onRuntime, "onnxruntime", "the built-in engine")
}

// RanOnRuntime reports whether a recording is onnxruntime's.
func RanOnRuntime(r *recording.Recording) bool { return r.Engine != runner.Engine(runner.Builtin{}) }
