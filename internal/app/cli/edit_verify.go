package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"onnxtui/internal/app/verify"
	"onnxtui/internal/base/memory"
	"onnxtui/model"
)

// verifyFlags holds --verify and its related flags, which compare a model's outputs before and after the edits.
type verifyFlags struct {
	enabled bool
	options verify.Options
	inputs  inputFlags
	engines engineFlags

	// names lists the flags that mean nothing without --verify.
	names []string
}

func (f *verifyFlags) register(cmd *cobra.Command) {
	own := &cobra.Command{}
	f.inputs.register(own)
	f.engines.register(own, "verify on `ENGINE`, which is builtin or onnxruntime")
	addToleranceFlags(own, &f.options.Options)
	own.Flags().VisitAll(func(flag *pflag.Flag) { f.names = append(f.names, flag.Name) })
	cmd.Flags().BoolVar(&f.enabled, "verify", false, "run the model before and after, and save only if the outputs agree")
	cmd.Flags().AddFlagSet(own.Flags())
}

func (f *verifyFlags) validate(cmd *cobra.Command) error {
	for _, name := range f.names {
		if cmd.Flag(name).Changed && !f.enabled {
			return usageError(cmd, fmt.Sprintf("--%s needs --verify; add that flag", name))
		}
	}
	engines, err := f.engines.resolve(cmd, f.engines.engine)
	if err == nil {
		f.options.Engine, f.options.Seed = engines[0], f.inputs.seed
		f.options.Threads, f.options.Memory = f.engines.threads, f.engines.memory
	}
	return err
}

// run returns a line that reports agreement, or an error if the outputs differ or cannot be compared.
func (f *verifyFlags) run(cmd *cobra.Command, before, after *model.Model, bar *progressBar) (line string, err error) {
	if f.options.Inputs, err = f.inputs.options(after, f.options.Memory); err != nil {
		return "", err
	}
	tuneCollector(memory.Limit(f.options.Memory))
	bar.set("Verifying", 0, 0)
	f.options.Progress = bar.set
	switch verdict, err := f.options.Run(cmd.Context(), before, after); {
	case err != nil:
		return "", runError(err)
	case verdict.Outcome == verify.Unverified:
		const advice = "Give other inputs or another engine, or leave out --verify"
		return "", failureError(fmt.Errorf("the edits could not be verified, so nothing was saved. %s. %s", verdict.Message, advice))
	case verdict.Outcome == verify.Differs:
		return "", failureError(fmt.Errorf("the edits change the model's results, so nothing was saved. %s", verdict.Message))
	default:
		return verdict.Message + ".", nil
	}
}
