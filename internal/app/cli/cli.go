// Package cli is the command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"onnxtui/internal/base/interrupt"
)

// The exit statuses, on which scripts rely.
const (
	exitOK       = 0
	exitFailure  = 1 // also: check found errors
	exitBadInput = 2 // unreadable input or wrong usage
)

// A statusError ends the program with an exit status. If cause is nil, no message is printed.
type statusError struct {
	status int
	cause  error
}

func (e statusError) Error() string { return fmt.Sprint(e.cause) }

func failureError(err error) error { return statusError{exitFailure, err} }

var errInterrupted = failureError(errors.New("interrupted; nothing was saved"))

// interruptible is like [interrupt.Run], but returns errInterrupted if the context is canceled.
func interruptible[T any](ctx context.Context, work func() (T, error)) (T, error) {
	result, err := interrupt.Run(ctx, work)
	if ctx.Err() != nil {
		err = errInterrupted
	}
	return result, err
}

// Run runs the program and returns its exit status.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A first signal lets a save clean up; a second one ends the program.
	context.AfterFunc(ctx, stop)

	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitOK
	}
	failure, ok := errors.AsType[statusError](err)
	if !ok {
		failure = statusError{exitBadInput, err}
	}
	if failure.cause != nil {
		printError(root, err)
	}
	return failure.status
}

func printError(cmd *cobra.Command, err error) { cmd.PrintErrln("onnxtui:", escaper(cmd)(err.Error())) }
