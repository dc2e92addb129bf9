package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"onnxtui/codec"
	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// saveFlags holds the flags that say how a subcommand saves a model.
type saveFlags struct{ codec.SaveOptions }

func (f *saveFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("to", "write this `FORMAT`, whatever OUT's extension", func(name string) (err error) {
		f.Format, err = codec.ParseFormat(name)
		return err
	})
	flags.BoolVar(&f.AllowLoss, "allow-loss", false, "drop whatever a text format cannot represent")
	flags.BoolVar(&f.ReplaceData, "replace-data", false, "overwrite an existing external data file next to OUT")
}

// save writes the model. On success it prints the messages in done, and then the names of the saved files.
func (f *saveFlags) save(cmd *cobra.Command, m *model.Model, path string, done ...string) error {
	if target, err := os.Readlink(path); err == nil {
		done = append(done, fmt.Sprintf("%s was a link to %s, which is unchanged; it is now a file of its own", path, target))
	}
	f.Progress = saveProgress(cmd)
	saved, err := f.Save(cmd.Context(), m, path)
	f.Progress(0, 0)
	for cause, advice := range map[error]string{
		codec.ErrDataExists: "save in another folder, or give --replace-data",
		codec.ErrChanged:    "run the command again",
		codec.ErrLossy:      "choose another format, or give --allow-loss",
	} {
		if errors.Is(err, cause) {
			err = fmt.Errorf("%w; %s", err, advice)
		}
	}
	if err != nil {
		return failureError(err)
	}
	for _, warning := range saved.Warnings {
		printError(cmd, errors.New("warning: "+warning))
	}
	out := newPrinter(cmd)
	for _, message := range done {
		text := strings.TrimLeft(message, " ")
		out.wrapped(len(message)-len(text), text)
	}
	out.line("Saved %s (%s)", path, display.Bytes(saved.Size))
	for _, location := range saved.DataFiles {
		out.line("Saved %s beside it", location)
	}
	return out.Flush()
}

// saveProgress shows the progress of a large save on a terminal. A total of 0 clears the line.
func saveProgress(cmd *cobra.Command) codec.Progress {
	const step = 64 << 20
	out, isFile := cmd.ErrOrStderr().(*os.File)
	isTerminal, shown := isFile && term.IsTerminal(out.Fd()), int64(0)
	return func(done, total int64) {
		switch {
		case isTerminal && total == 0 && shown > 0:
			cmd.PrintErr("\r" + strings.Repeat(" ", 40) + "\r")
		case isTerminal && done >= shown+step:
			shown = done
			cmd.PrintErrf("\r%-40s", "Writing: "+display.Bytes(done)+" of "+display.Bytes(total))
		}
	}
}
