package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onnxtui/internal/app/command"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/memory"
	"onnxtui/model"
	"onnxtui/model/eval"
)

const builtinEngine = "builtin"

// runFlags holds the flags of the run subcommand.
type runFlags struct {
	runner.Options
	inputs           feed.Options
	dims             []string
	save             string
	engine, provider string
	strict, asJSON   bool
}

// A finishedRun is all that the run subcommand prints.
type finishedRun struct {
	*runFlags
	*runner.Report
	model *model.Model
	set   feed.Set
	notes []string
}

func newRun() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use: "run FILE", Short: "Run a model, and name the node that fails or gives NaN",
		Long: `Run a model on the built-in engine, and name the node that fails or gives NaN.

Inputs that are not given are made up so that the model runs.
SOURCE is a .npy, .pb, .png or .jpg file; zeros, ones or random; or values with commas between.
Exit status: 1 if a node failed, or with --strict if an output holds NaN or an infinity.`,
		Example: `  onnxtui run model.onnx
  onnxtui run resnet.onnx --input image=cat.jpg
  onnxtui run bert.onnx --dim sequence=128 --repeat 10 --profile
  onnxtui run model.onnx --inputs batch.npz --all --save values.npz`,
		Args: oneFile, ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.Func("inputs", "read the inputs from a .npz `FILE`, or from a folder of input_N.pb", func(path string) error {
		if f.inputs.From != "" || path == "" {
			return errors.New("name one file or folder")
		}
		f.inputs.From = path
		return nil
	})
	flags.StringArrayVar(&f.inputs.Sources, "input", nil, "give one input, as `NAME=SOURCE`; may be repeated")
	flags.StringArrayVar(&f.dims, "dim", nil, "give a named dim a size, as `NAME=SIZE`; may be repeated")
	flags.Uint64Var(&f.Seed, "seed", 0, "seed the random inputs and operators with `N`")
	flags.BoolVar(&f.All, "all", false, "report every value of the main graph, and save it to a .npz file")
	flags.StringVar(&f.save, "save", "", "write the outputs to `OUT`.npz, or the inputs and outputs to a folder")
	flags.BoolVar(&f.Profile, "profile", false, "time each node")
	flags.IntVar(&f.Repeat, "repeat", 0, "report the median time of `N` runs, after one to warm up")
	flags.BoolVar(&f.strict, "strict", false, "exit with 1 if an output holds NaN or an infinity")
	flags.IntVar(&f.Threads, "threads", 0, "compute on `N` cores; by default on all")
	flags.Func("memory", "refuse a node that would take the run past `SIZE`; by default 3/4 of what is available", f.setMemory)
	flags.StringVar(&f.engine, "engine", builtinEngine, "the `ENGINE`; this version has only builtin")
	flags.StringVar(&f.provider, "provider", "", "onnxruntime's execution provider")
	cobra.CheckErr(flags.MarkHidden("provider"))
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return cmd
}

func (f *runFlags) setMemory(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 {
		return errors.New("give a size such as 512MiB or 4GiB")
	}
	f.Memory = int64(min(size, math.MaxInt64))
	return nil
}

func (f *runFlags) validate(cmd *cobra.Command) error {
	const mostThreads, mostRepeats = 1024, 1_000_000
	switch {
	case f.engine == "onnxruntime" || f.provider != "":
		return errors.New("this version cannot run a model on onnxruntime or its providers; leave out --engine and --provider")
	case f.engine != builtinEngine:
		return usageError(cmd, fmt.Sprintf("there is no engine %q, only builtin", f.engine))
	case f.Threads < 0 || f.Threads > mostThreads:
		return usageError(cmd, fmt.Sprintf("--threads takes 1 to %d, or 0 for all cores", mostThreads))
	case f.Repeat > mostRepeats || f.Repeat < 1 && cmd.Flag("repeat").Changed:
		return usageError(cmd, fmt.Sprintf("--repeat takes 1 to %d", mostRepeats))
	case f.save == "" && cmd.Flag("save").Changed:
		return usageError(cmd, "--save takes a .npz file or a folder")
	}
	return nil
}

func (f *runFlags) run(cmd *cobra.Command, path string) (err error) {
	if err := f.validate(cmd); err != nil {
		return err
	}
	r := finishedRun{runFlags: f}
	bar := newProgressBar(cmd)
	err = r.compute(cmd, path, bar)
	bar.clear()
	switch {
	case errors.Is(err, context.Canceled):
		return errInterrupted
	case errors.Is(err, eval.ErrMemory):
		return refused(fmt.Errorf("%w; %s", err, memoryAdvice))
	case err != nil:
		return err
	case f.asJSON:
		err = printJSON(cmd, newRunJSON(r))
	default:
		err = printRun(cmd, path, r)
	}
	return cmp.Or(err, r.verdict())
}

func (r *finishedRun) compute(cmd *cobra.Command, path string, bar *progressBar) (err error) {
	ctx := cmd.Context()
	bar.set("Reading", 0, 0)
	if r.model, err = load(cmd, path); err != nil {
		return err
	}
	tuneCollector(memory.Limit(r.Memory))
	if r.inputs.Dims, err = command.ParseDims(r.model, r.dims); err != nil {
		return fmt.Errorf("--dim: %w", err)
	}
	bar.set("Preparing the inputs", 0, 0)
	r.inputs.Seed, r.inputs.Memory = r.Seed, r.Memory
	if r.set, err = interruptible(ctx, func() (feed.Set, error) { return r.inputs.Build(ctx, r.model) }); err != nil {
		return err
	}
	if r.notes = r.set.Notes; bar.isShown {
		r.Progress = bar.set
	}
	var saver *runner.Saver
	if r.save != "" {
		if saver, err = runner.NewSaver(r.save, append(r.set.Files, path)); err != nil {
			return err
		}
		defer saver.Close()
		if saver.IsArchive() {
			r.Keep = func(v runner.Value) error { return saver.Add(ctx, v) }
		} else if r.All {
			r.notes = append(r.notes, "A folder holds only the inputs and outputs. To save every value, name a .npz file.")
		}
	}
	if r.Report, err = r.Run(ctx, r.model, r.set.Values()); err != nil || saver == nil {
		return err
	}
	bar.set("Saving", 0, 0)
	if err := saver.Finish(ctx, r.model, r.set.Inputs, r.Outputs); err != nil {
		return fmt.Errorf("%s was not saved: %w", r.save, err)
	}
	r.notes = append(r.notes, saver.Notes...)
	return nil
}

// tuneCollector suits a run, whose values are soon garbage, unlike the model. Garbage must not take the process far past the limit.
func tuneCollector(limit int64) {
	const slack = 64 << 20
	var used runtime.MemStats
	runtime.ReadMemStats(&used)
	limit = min(limit, math.MaxInt64/2)
	debug.SetGCPercent(100)
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), int64(used.Sys)+limit+limit/8+slack))
}

const memoryAdvice = "raise --memory, or make the inputs smaller"

func (r finishedRun) failureMessage() string {
	return fmt.Sprintf("%s failed: %v", runner.Label(r.Failure.Node, r.Failure.Within), r.Failure.Cause)
}

// verdict gives the exit status.
func (r finishedRun) verdict() error {
	switch {
	case r.Failure != nil && errors.Is(r.Failure, eval.ErrMemory):
		return refused(errors.New(r.failureMessage() + "; " + memoryAdvice))
	case r.Failure != nil:
		return refused(errors.New(r.failureMessage()))
	case r.strict && r.NonFinite != nil:
		return refused(errors.New("an output holds NaN or an infinity, which --strict refuses"))
	}
	return nil
}
