package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onnxtui/internal/app/onnxruntime"
	"onnxtui/internal/app/runner"
	"onnxtui/model/eval"
)

// engineFlags holds the flags that choose an engine and limit its threads and memory.
type engineFlags struct {
	// engine is the text of --engine, which a subcommand may split into several names.
	engine      string
	onnxruntime onnxruntime.Engine
	threads     int
	memory      int64
}

// register adds the flags. engineUsage is the help of --engine, which differs between subcommands.
func (f *engineFlags) register(cmd *cobra.Command, engineUsage string) {
	flags := cmd.Flags()
	flags.StringVar(&f.engine, "engine", runner.Builtin{}.Name(), engineUsage)
	flags.StringVar(&f.onnxruntime.Provider, "provider", "",
		"run onnxruntime on the execution provider `NAME`, such as CUDA; by default CPU")
	flags.StringVar(&f.onnxruntime.Python, "python", "",
		"the `PATH` of a Python with onnxruntime; by default $ONNXTUI_PYTHON, or else python3")
	f.registerLimits(cmd)
}

func (f *engineFlags) registerLimits(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.threads, "threads", 0, "use `N` threads; by default one per core")
	flags.Func("memory", "limit the run's memory to `SIZE`; by default 3/4 of the available memory", f.setMemory)
}

func (f *engineFlags) setMemory(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 {
		return errors.New("give a size such as 512MiB or 4GiB")
	}
	f.memory = int64(min(size, math.MaxInt64))
	return nil
}

// resolve checks the flags, and returns the engine of each name.
func (f *engineFlags) resolve(cmd *cobra.Command, names ...string) ([]runner.Engine, error) {
	const maxThreads = 1024
	known, engines := []runner.Engine{runner.Builtin{}, f.onnxruntime}, make([]runner.Engine, len(names))
	for i, name := range names {
		found := slices.IndexFunc(known, func(e runner.Engine) bool { return e.Name() == name })
		if found < 0 {
			return nil, usageError(cmd, fmt.Sprintf("there is no engine %q, only builtin and onnxruntime", name))
		}
		engines[i] = known[found]
	}
	switch {
	case f.onnxruntime != onnxruntime.Engine{} && !slices.Contains(names, f.onnxruntime.Name()):
		return nil, usageError(cmd, "--provider and --python are for onnxruntime; add --engine onnxruntime")
	case f.threads < 0 || f.threads > maxThreads:
		return nil, usageError(cmd, fmt.Sprintf("--threads takes 1 to %d, or 0 for all cores", maxThreads))
	}
	return engines, nil
}

// tuneCollector sets the garbage collector up for a run, whose values are short-lived, and keeps the process near the memory limit.
func tuneCollector(limit int64) {
	const slack = 64 << 20
	var used runtime.MemStats
	runtime.ReadMemStats(&used)
	limit = min(limit, math.MaxInt64/2)
	debug.SetGCPercent(100)
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), int64(used.Sys)+limit+limit/8+slack))
}

const memoryAdvice = "raise --memory, or make the inputs smaller"

// runError gives the message and the exit status for an error that ended a run.
func runError(err error) error {
	switch {
	case errors.Is(err, context.Canceled):
		return errInterrupted
	case errors.Is(err, eval.ErrMemory):
		return failureError(fmt.Errorf("%w; %s", err, memoryAdvice))
	}
	return err
}
