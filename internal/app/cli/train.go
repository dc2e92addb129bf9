package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/memory"
	"onnxtui/model/eval"
)

// trainFlags holds the flags of the train subcommand.
type trainFlags struct {
	trainer.Options
	saveFlags
	limits        engineFlags
	data, output  string
	strip, asJSON bool
}

func newTrainCommand() *cobra.Command {
	var f trainFlags
	cmd := &cobra.Command{
		Use: "train FILE --data DATA.npz -o OUT", Short: "Train a model that has a loss and an optimizer",
		Long: `Train a model that has a loss and an optimizer, on the built-in engine.

DATA.npz has an array for each input and one named target, with the samples along the first axis.
OUT is the model with its new weights, moments and step, so that training can resume from it.
ctrl+c stops and saves. If the loss becomes NaN, the run stops, saves the last finite state and reports the cause.
Exit status: 1 if the run stopped early, for either reason or because a node failed.`,
		Example: `  onnxtui edit model.onnx -o train.onnx -e 'loss add cross-entropy' -e 'optimizer add adamw lr=1e-3'
  onnxtui train train.onnx --data data.npz --epochs 10 --holdout 0.1 -o checkpoint.onnx
  onnxtui train checkpoint.onnx --data data.npz --steps 500 --holdout 0.1 --strip -o trained.onnx`,
		Args: oneFile, ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.data, "data", "", "train on the arrays in `DATA.npz`")
	flags.StringVarP(&f.output, "output", "o", "", "save to `OUT`")
	flags.IntVar(&f.Steps, "steps", 0, "train for `N` steps")
	flags.IntVar(&f.Epochs, "epochs", 0, "train for `N` epochs; by default 1")
	flags.IntVar(&f.BatchSize, "batch", 0,
		fmt.Sprintf("use batches of `N` samples; by default %d, or the model's fixed size", trainer.DefaultBatch))
	flags.Float64Var(&f.HeldOutFraction, "holdout", 0, "keep this `FRACTION` of the samples out of training, and report their loss")
	flags.Uint64Var(&f.Seed, "seed", 0, "seed the held-out split and the shuffling with `N`")
	flags.BoolVar(&f.strip, "strip", false, "save the inference model, without the loss and the optimizer")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	f.limits.registerLimits(cmd)
	f.register(cmd)
	cobra.CheckErr(cmd.MarkFlagFilename("data", "npz"))
	return cmd
}

func (f *trainFlags) validate(cmd *cobra.Command) error {
	for name, value := range map[string]int{"steps": f.Steps, "epochs": f.Epochs, "batch": f.BatchSize} {
		if value < 1 && cmd.Flag(name).Changed {
			return usageError(cmd, "--"+name+" takes 1 or more")
		}
	}
	switch {
	case f.data == "":
		return usageError(cmd, "name the data with --data DATA.npz")
	case f.output == "":
		return usageError(cmd, "say where to save with -o OUT")
	case f.Steps > 0 && f.Epochs > 0:
		return usageError(cmd, "give --steps or --epochs, not both")
	case !(f.HeldOutFraction >= 0 && f.HeldOutFraction < 1):
		return usageError(cmd, "--holdout takes a fraction from 0 to below 1, such as 0.1")
	}
	_, err := f.limits.resolve(cmd)
	if f.Threads, f.Memory = f.limits.threads, f.limits.memory; err != nil {
		return err
	}
	return f.checkOutput()
}

// checkOutput checks before training that the result can be saved.
func (f *trainFlags) checkOutput() error {
	if out, err := os.Stat(f.output); err == nil {
		if data, err := os.Stat(f.data); err == nil && os.SameFile(data, out) {
			return fmt.Errorf("%s holds the data; save the model under another name", f.output)
		}
		if out.IsDir() {
			return fmt.Errorf("%s is a folder; name a file to save to", f.output)
		}
	}
	probe, err := os.CreateTemp(filepath.Dir(f.output), ".onnxtui-*.tmp")
	if err != nil {
		return fmt.Errorf("%s could not be saved, since its folder cannot be written to (%w); choose another", f.output, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func (f *trainFlags) run(cmd *cobra.Command, path string) error {
	if err := f.validate(cmd); err != nil {
		return err
	}
	bar := newProgressBar(cmd)
	t, err := f.prepare(cmd, path, bar)
	if bar.clear(); err != nil {
		return trainError(err)
	}
	signal.Ignore(syscall.SIGPIPE) // ctrl+c also ends a tee that reads stdout, and the save must still happen
	if !f.asJSON {
		printTrainingStart(cmd, path, t)
	}
	bar = newProgressBar(cmd)
	bar.set("Training", 0, int64(t.Sizes.Steps))
	log := newTrainingLog(cmd, t, !bar.isShown && !f.asJSON)
	stopped := t.Train(cmd.Context(), func(h trainer.History) {
		if log.add(h); h.Steps() == warmUpSteps {
			limitTrainingGarbage()
		}
		if bar.isShown {
			bar.set(trainingStage(h, t.Sizes), int64(h.Steps()), int64(t.Sizes.Steps))
		}
	})
	bar.clear()
	if _, diverged := errors.AsType[*trainer.Divergence](stopped); stopped != nil && !diverged && t.History().Steps() == 0 {
		return trainError(stopped)
	}
	cmd.SetContext(context.WithoutCancel(cmd.Context())) // the signal that stopped the training must not stop the save
	if t.History().EvaluationIsQuick() {
		_ = t.Evaluate(cmd.Context()) // if this fails, the last held-out loss is that of an earlier step
	}
	return f.finish(cmd, t, log, stopped)
}

// warmUpSteps is the number of steps after which a run has allocated all the memory that it reuses.
const warmUpSteps = 3

func (f *trainFlags) prepare(cmd *cobra.Command, path string, bar *progressBar) (*trainer.Trainer, error) {
	bar.set("Reading", 0, 0)
	m, err := load(cmd, path)
	if err != nil {
		return nil, err
	}
	if _, err := trainer.Check(m); err != nil {
		return nil, fmt.Errorf("%s: %w, in `onnxtui edit`", path, err)
	}
	tuneCollector(memory.Limit(f.Memory))
	data, err := trainer.ReadData(cmd.Context(), f.data, f.Memory)
	if err != nil {
		return nil, err
	}
	bar.set("Checking the data", 0, 0)
	return trainer.New(cmd.Context(), m, data, f.Options)
}

// finish saves the trained model, even if the run stopped early.
func (f *trainFlags) finish(cmd *cobra.Command, t *trainer.Trainer, log *trainingLog, stopped error) error {
	m, err := t.Model(f.strip)
	if err != nil {
		return failureError(err)
	}
	out := cmd.OutOrStdout()
	if f.asJSON {
		cmd.SetOut(io.Discard)
	} else {
		log.finish(t.History())
	}
	err = f.save(cmd, m, f.output)
	if cmd.SetOut(out); err != nil {
		return f.saveEmergencyState(cmd.Context(), t, err)
	}
	if f.asJSON {
		err = printJSON(cmd, newTrainJSON(t, stopped))
	}
	if err != nil || stopped == nil {
		return err
	}
	h := t.History()
	kept := fmt.Sprintf("%s holds the state after %s of %s", f.output, display.Count(h.Steps()), display.Plural(t.Sizes.Steps, "step"))
	return failureError(fmt.Errorf("%s. %s", trainer.Explain(stopped), kept))
}

// saveEmergencyState writes the training state after the model could not be saved: next to OUT, or else in the temporary folder.
func (f *trainFlags) saveEmergencyState(ctx context.Context, t *trainer.Trainer, saveErr error) error {
	content, err := t.State().Archive(ctx)
	_, isSaveError := errors.AsType[statusError](saveErr) // any other error came from printing, after the save
	if !isSaveError || err != nil {
		return saveErr
	}
	for _, folder := range []string{filepath.Dir(f.output), os.TempDir()} {
		file, err := os.CreateTemp(folder, filepath.Base(f.output)+".state-*.npz")
		if err != nil {
			continue
		}
		if _, err = file.Write(content); errors.Join(err, file.Close()) == nil {
			return failureError(fmt.Errorf("%w. The training state is in %s; apply it to the model with `training load`",
				saveErr, file.Name()))
		}
		os.Remove(file.Name())
	}
	return saveErr
}

// trainError gives the message and the exit status for an error before the first update.
func trainError(err error) error {
	if _, failed := errors.AsType[*eval.Failure](err); failed && !errors.Is(err, context.Canceled) {
		return failureError(errors.New(trainer.Explain(err) + "; nothing was saved"))
	}
	return runError(err)
}

func trainingStage(h trainer.History, s trainer.Sizes) string {
	stage := fmt.Sprintf("%s/%s  loss %.3g", display.Count(h.Steps()), display.Count(s.Steps), h.RecentLoss())
	if e, isEvaluated := h.LastEvaluation(); isEvaluated {
		stage += fmt.Sprintf(", held out %.3g", e.Loss)
	}
	return stage + ", " + h.Remaining(s.Steps).Round(time.Second).String() + " left"
}
