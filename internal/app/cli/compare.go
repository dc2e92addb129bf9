package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/quantization"
	"onnxtui/internal/base/memory"
	"onnxtui/model/eval"
)

// compareFlags holds the flags of the compare subcommand.
type compareFlags struct {
	compare.Options
	inputs      inputFlags
	engines     engineFlags
	all, asJSON bool
}

// A compareResult holds everything that the compare subcommand prints.
type compareResult struct {
	*compareFlags
	*compare.Report
	paths     []string
	a, b      compare.Side
	inputSet  feed.Set
	quantized []quantization.Tensor
}

func newCompareCommand() *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use: "compare A [B]", Short: "Run two models or two engines, and find the node where they diverge",
		Long: `Run two models on the same inputs, or one model on two engines, and find the node where they diverge.

A is the reference, and B the model under test. Inputs use B's names. Inputs that are not given are generated.
Two elements agree if |a-b| <= atol + rtol × |a|. If B is quantized, its tensors are listed, the most suspect first.
Exit status: 1 if outputs disagree, an output is in only one model, or a node failed.`,
		Example: `  onnxtui compare old.onnx new.onnx
  onnxtui compare float.onnx int8.onnx --inputs batch.npz
  onnxtui compare model.onnx --engine builtin,onnxruntime
  onnxtui compare a.onnx b.onnx --rtol 1e-3 --atol 1e-5 --json`,
		ValidArgsFunction: completeModels, RunE: f.run,
	}
	f.inputs.register(cmd)
	f.engines.register(cmd, "run on `ENGINE`: builtin or onnxruntime, or two comma-separated engines for A and B")
	flags := cmd.Flags()
	addToleranceFlags(cmd, &f.Options)
	flags.BoolVar(&f.all, "all", false, "list every output, pair of values and quantized tensor")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return cmd
}

func addToleranceFlags(cmd *cobra.Command, o *compare.Options) {
	flags := cmd.Flags()
	flags.Func("rtol", "allow the relative difference `X`; the default depends on the less precise element type", toleranceFlag(&o.Rtol))
	flags.Func("atol", "allow the absolute difference `X`; by default rtol times the mean of |a|", toleranceFlag(&o.Atol))
}

func toleranceFlag(target **float64) func(string) error {
	return func(text string) error {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || !(x >= 0) || math.IsInf(x, 0) {
			return errors.New("give a number such as 1e-3, or 0")
		}
		*target = &x
		return nil
	}
}

func (f *compareFlags) run(cmd *cobra.Command, paths []string) error {
	c := compareResult{compareFlags: f, paths: paths}
	if err := c.chooseSides(cmd); err != nil {
		return err
	}
	bar := newProgressBar(cmd)
	err := c.compute(cmd, bar)
	bar.clear()
	switch {
	case err != nil:
		return runError(err)
	case f.asJSON:
		err = printJSON(cmd, newCompareJSON(c))
	default:
		err = c.print(cmd)
	}
	if err == nil && !c.Agree {
		return statusError{status: exitFailure}
	}
	return err
}

func (c *compareResult) chooseSides(cmd *cobra.Command) error {
	names := strings.Split(c.engines.engine, ",")
	engines, err := c.engines.resolve(cmd, names...)
	switch {
	case len(c.paths) < 1 || len(c.paths) > 2:
		return usageError(cmd, fmt.Sprintf("compare takes one or two files, and got %d", len(c.paths)))
	case err != nil:
		return err
	case len(names) > 2:
		return usageError(cmd, "--engine takes one engine, or two separated by a comma")
	case len(c.paths) == 1 && len(names) == 1:
		return usageError(cmd, "name a second file, or two engines with --engine builtin,onnxruntime")
	}
	c.a.Engine, c.b.Engine = engines[0], engines[len(engines)-1]
	c.Threads, c.Memory, c.Seed = c.engines.threads, c.engines.memory, c.inputs.seed
	return nil
}

func (c *compareResult) compute(cmd *cobra.Command, bar *progressBar) (err error) {
	ctx := cmd.Context()
	bar.set("Reading", 0, 0)
	if c.a.Model, err = load(cmd, c.paths[0]); err != nil {
		return err
	}
	if c.b.Model = c.a.Model; len(c.paths) == 2 {
		if c.b.Model, err = load(cmd, c.paths[1]); err != nil {
			return err
		}
	}
	tuneCollector(memory.Limit(c.Memory))
	bar.set("Preparing the inputs", 0, 0)
	options, err := c.inputs.options(c.b.Model, c.Memory)
	if err != nil {
		return err
	}
	dims := compare.Dims(c.a.Model, c.b.Model)
	maps.Copy(dims, options.Dims)
	options.Dims = dims
	if c.inputSet, err = interruptible(ctx, func() (feed.Set, error) { return options.Build(ctx, c.b.Model) }); err != nil {
		return err
	}
	c.Progress = bar.set
	if c.Report, err = c.Run(ctx, c.a, c.b, c.inputSet.Values()); err != nil {
		return err
	}
	c.Notes = append(c.inputSet.Notes, c.Notes...)
	if f := cmp.Or(c.FailureB, c.FailureA); f != nil && errors.Is(f, eval.ErrMemory) {
		c.Notes = append(c.Notes, "To get further, "+memoryAdvice+".")
	}
	return c.analyseQuantization(ctx)
}

func (c *compareResult) analyseQuantization(ctx context.Context) (err error) {
	if !quantization.IsQuantized(c.b.Model) || c.FailureB != nil {
		return nil
	}
	options := quantization.Options{Engine: c.b.Engine, Memory: c.Memory, Threads: c.Threads, Seed: c.Seed, Progress: c.Progress}
	if !quantization.IsQuantized(c.a.Model) {
		options.Comparison, options.Float = c.Report, c.a.Model
	}
	c.quantized, err = options.Run(ctx, c.b.Model, c.inputSet.Values())
	return err
}
