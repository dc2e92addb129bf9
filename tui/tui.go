// Package tui is the terminal interface.
package tui

import (
	"context"
	"errors"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/model"
	"onnxtui/themes"
)

// Options configures the interface. With the zero value, it opens a file picker.
type Options struct {
	// Path is the file to open. Model is shown instead if it is set.
	Path   string
	Format codec.Format
	Model  *model.Model

	// Demo, if set, opens a built-in model with hints instead: "shapes", a classifier to train, or "broken", a model with bugs to find.
	Demo string

	// Baseline, if set, is a file to compare the model with as soon as it opens.
	Baseline string

	Theme string // one of [themes.Names]
	ASCII bool   // draw with ASCII only

	// Runtime is as in [checker.Options].
	Runtime string
}

// Run takes over the terminal until the user quits or ctx is done. It fails if the file at Path cannot be opened.
func Run(ctx context.Context, options Options) error {
	theme, err := themes.Named(options.Theme)
	if err != nil {
		return err
	}
	if err := (checker.Options{Runtime: options.Runtime}).Validate(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	r := newRoot(ctx, options, theme)
	defer cancel()

	// Most files load, or fail to, before the terminal is touched.
	if r.job != nil {
		select {
		case msg := <-r.job.events:
			r.route(msg)
		case <-time.After(progressInterval):
		}
	}
	if r.exitErr == nil {
		program := tea.NewProgram(r, programOptions(ctx)...)
		go func() {
			for ticks := time.Tick(filePollInterval); ctx.Err() == nil; <-ticks {
				program.Send(taskDoneMsg(r.pollFile))
			}
		}()
		_, err = program.Run()
	}
	if ctx.Err() != nil {
		err = errors.New("ended by a signal; any unsaved edits are offered when the file is next opened")
	}
	cancel()
	r.goroutines.Wait() // so that a save can clean up after itself
	if r.userQuit {
		err = errors.Join(err, r.journal.Discard())
	} else {
		err = errors.Join(err, r.journalTraining())
	}
	r.journal.Release()
	return errors.Join(r.exitErr, err)
}

func programOptions(ctx context.Context) []tea.ProgramOption {
	options := []tea.ProgramOption{tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(120)}
	// Bubble Tea parses NO_COLOR as a boolean, but no-color.org says that any non-empty value turns colour off.
	if os.Getenv("NO_COLOR") != "" {
		options = append(options, tea.WithColorProfile(colorprofile.ASCII))
	}
	return options
}
