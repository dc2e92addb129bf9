package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/memory"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// runFlags holds the flags of the run subcommand.
type runFlags struct {
	runner.Options
	inputs         inputFlags
	engines        engineFlags
	reproducer     reproducerFlags
	save           string
	strict, asJSON bool
}

// A runResult holds everything that the run subcommand prints.
type runResult struct {
	*runFlags
	*runner.Report
	model    *model.Model
	inputSet feed.Set
	notes    []string

	// reproducerErr is why no reproducer was saved. The report is printed anyway.
	reproducerErr error
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use: "run FILE", Short: "Run a model, and find the node that fails or gives NaN",
		Long: `Run a model on the built-in engine or on your onnxruntime, and find the node that fails or gives NaN.

Inputs that are not given are generated.
SOURCE is a .npy, .pb, .png or .jpg file; zeros, ones or random; or comma-separated values.
Exit status: 1 if a node failed, or with --strict if an output holds NaN or an infinity.`,
		Example: `  onnxtui run model.onnx
  onnxtui run resnet.onnx --input image=cat.jpg
  onnxtui run bert.onnx --dim sequence=128 --repeat 10 --profile
  onnxtui run model.onnx --inputs batch.npz --all --save values.npz
  onnxtui run model.onnx --engine onnxruntime --provider CUDA --profile
  onnxtui run model.onnx --reproducer bug`,
		Args: oneFile, ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.inputs.register(cmd)
	f.engines.register(cmd, "run on `ENGINE`, which is builtin or onnxruntime")
	f.reproducer.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.All, "all", false, "report every value of the main graph; with --save OUT.npz, save them all")
	flags.StringVar(&f.save, "save", "", "write the outputs to `OUT`.npz, or the inputs and outputs to a folder")
	flags.BoolVar(&f.Profile, "profile", false, "time each node")
	flags.IntVar(&f.Repeat, "repeat", 0, "report the median time of `N` runs, after one warm-up run")
	flags.BoolVar(&f.strict, "strict", false, "exit with 1 if an output holds NaN or an infinity")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return cmd
}

// resolve checks the flags, and completes the options.
func (f *runFlags) resolve(cmd *cobra.Command) error {
	const maxRepeats = 1_000_000
	engines, err := f.engines.resolve(cmd, f.engines.engine)
	switch {
	case err != nil:
		return err
	case f.Repeat > maxRepeats || f.Repeat < 1 && cmd.Flag("repeat").Changed:
		return usageError(cmd, fmt.Sprintf("--repeat takes 1 to %d", maxRepeats))
	case f.save == "" && cmd.Flag("save").Changed:
		return usageError(cmd, "--save takes a .npz file or a folder")
	}
	f.Engine, f.Threads, f.Memory, f.Seed = engines[0], f.engines.threads, f.engines.memory, f.inputs.seed
	return f.reproducer.validate(cmd)
}

func (f *runFlags) run(cmd *cobra.Command, path string) (err error) {
	if err := f.resolve(cmd); err != nil {
		return err
	}
	r := runResult{runFlags: f}
	bar := newProgressBar(cmd)
	err = r.compute(cmd, path, bar)
	bar.clear()
	switch {
	case err != nil:
		return runError(err)
	case f.asJSON:
		err = printJSON(cmd, newRunJSON(r))
	default:
		err = printRun(cmd, path, r)
	}
	exitErr := cmp.Or(err, r.exitError())
	switch {
	case errors.Is(r.reproducerErr, context.Canceled):
		return failureError(errors.New("interrupted; no reproducer was saved"))
	case r.reproducerErr != nil && exitErr != nil:
		printError(cmd, r.reproducerErr)
	}
	return cmp.Or(exitErr, r.reproducerErr)
}

func (r *runResult) compute(cmd *cobra.Command, path string, bar *progressBar) (err error) {
	ctx := cmd.Context()
	bar.set("Reading", 0, 0)
	if r.model, err = load(cmd, path); err != nil {
		return err
	}
	tuneCollector(memory.Limit(r.Memory))
	around, err := r.reproducer.findNode(r.model)
	if err != nil {
		return err
	}
	bar.set("Preparing the inputs", 0, 0)
	if r.inputSet, err = r.inputs.resolve(ctx, r.model, r.Memory); err != nil {
		return err
	}
	if r.notes = r.inputSet.Notes; bar.isShown {
		r.Progress = bar.set
	}
	if err := r.runAndSave(ctx, path, bar); err != nil || r.reproducer.folder == "" {
		return err
	}
	r.reproducerErr = r.saveReproducer(ctx, around)
	return nil
}

func (r *runResult) runAndSave(ctx context.Context, path string, bar *progressBar) (err error) {
	var saver *runner.Saver
	if r.save != "" {
		if saver, err = runner.NewSaver(r.save, append(r.inputSet.Files, path)); err != nil {
			return err
		}
		defer saver.Close()
		if saver.IsArchive() {
			r.Keep = func(v runner.Value) error { return saver.Add(ctx, v) }
		} else if r.All {
			r.notes = append(r.notes, "A folder holds only the inputs and outputs. To save every value, name a .npz file.")
		}
	}
	if r.Report, err = r.Run(ctx, r.model, r.inputSet.Values()); err != nil {
		return err
	}
	if r.notes = append(r.notes, r.Notes...); saver == nil {
		return nil
	}
	bar.set("Saving", 0, 0)
	if err := saver.Finish(ctx, r.model, r.inputSet.Inputs, r.Outputs); err != nil {
		return fmt.Errorf("%s was not saved: %w", r.save, err)
	}
	r.notes = append(r.notes, saver.Notes...)
	return nil
}

// exitError returns the error that sets the exit status, or nil.
func (r runResult) exitError() error {
	switch {
	case r.Failure != nil && errors.Is(r.Failure, eval.ErrMemory):
		return failureError(errors.New(runner.FailureMessage(r.Failure) + "; " + memoryAdvice))
	case r.Failure != nil && errors.Is(r.Failure, eval.ErrUnsupported):
		return failureError(errors.New(runner.FailureMessage(r.Failure) + ", with --engine onnxruntime"))
	case r.Failure != nil:
		return failureError(errors.New(runner.FailureMessage(r.Failure)))
	case r.strict && r.NonFinite != nil:
		return failureError(errors.New("an output holds NaN or an infinity, which --strict refuses"))
	}
	return nil
}
