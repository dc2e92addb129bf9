// Package command is the language in which every change to a model is made.
// One table gives its parsing, completion, help and reference page.
package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/train"
	"onnxtui/model/transform"
)

// A Command is one entry of a [Table].
type Command struct {
	Name    string // its keywords, as in "meta set"
	Args    []Arg
	Options []Arg
	Summary string
	Example string

	// MoreOptions lists, for completion, options that depend on the arguments.
	// A command that has it checks those itself.
	MoreOptions func(m *model.Model, l Line) []Suggestion

	// IsTransform marks a command that must keep the model's outputs, which the interface then verifies.
	IsTransform bool

	keepsCase bool // of its options' keys, which may name attributes
	run       func(m *model.Model, l Line) (Result, error)
}

// An Arg is a positional argument or a key=value option.
type Arg struct {
	Name     string
	Summary  string
	Optional bool // of a positional argument; those come last
	IsList   bool // of an option; it may be repeated
	Values   func(m *model.Model, l Line) []Suggestion
}

// A Result is what a command did.
type Result struct {
	Model   *model.Model
	Summary string
	Notes   []string

	// Expanded, if set, holds commands that do exactly the same in any release.
	Expanded []Line

	reminders []reminder
}

func transformed(r transform.Result, err error) (Result, error) {
	return Result{Model: r.Model, Summary: r.Summary, Notes: r.Notes}, err
}

// A Table is a set of commands.
type Table []Command

// Edits returns the commands that change a model.
func Edits() Table {
	return slices.Concat(metaCommands(), headerCommands(), opsetCommands(), trainingCommands(), lossCommands(), valueCommands(), nodeCommands(), weightCommands(), graphCommands(), simplifyCommands(), precisionCommands(), dataCommands(), fixCommands())
}

// Usage returns the command's form, as in "meta delete KEY [node=…]".
func (c Command) Usage() string {
	words := []string{c.Name}
	for _, a := range c.Args {
		if a.Optional {
			words = append(words, "["+a.Name+"]")
		} else {
			words = append(words, a.Name)
		}
	}
	if c.MoreOptions != nil {
		words = append(words, "[OPTION=VALUE]...")
	}
	for _, o := range c.Options {
		words = append(words, "["+o.Name+"=…]")
	}
	return strings.Join(words, " ")
}

// A Line is a parsed command.
type Line struct {
	Command Command
	Args    []string
	Options []Option

	// Content is that of the file which the command reads, once it has.
	Content []byte

	// Progress, if it is set, is told how far a slow command has come.
	Progress transform.Progress

	// ctx is set while the command runs.
	ctx context.Context
}

// An Option is a key, in lower case, and its value.
type Option struct{ Key, Value string }

// New returns a line of one of the [Edits], which must exist.
func New(name string, args []string, options ...Option) Line {
	table := Edits()
	return Line{Command: table[slices.IndexFunc(table, func(c Command) bool { return c.Name == name })], Args: args, Options: options}
}

// String returns text that parses to l.
func (l Line) String() string {
	words := []string{l.Command.Name}
	for _, arg := range l.Args {
		words = append(words, Quote(arg))
	}
	for _, o := range l.Options {
		words = append(words, Quote(o.Key)+"="+Quote(o.Value))
	}
	return strings.Join(words, " ")
}

func (l Line) option(key string) (string, bool) {
	i := slices.IndexFunc(l.Options, func(o Option) bool { return o.Key == key })
	if i < 0 {
		return "", false
	}
	return l.Options[i].Value, true
}

// Run applies one of the [Edits] to m.
func (l Line) Run(m *model.Model) (Result, error) { return l.RunContext(context.Background(), m) }

// RunContext is like [Line.Run], and returns the context's error if that ends.
func (l Line) RunContext(ctx context.Context, m *model.Model) (Result, error) {
	if err := cmp.Or(ctx.Err(), l.CheckOptions()); err != nil {
		return Result{}, err
	}
	l.ctx = ctx
	result, err := l.Command.run(m, l)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return Result{}, err
	}
	for i := range result.Expanded {
		result.Expanded[i].ctx, result.Expanded[i].Progress = nil, nil
	}
	if result.Model == m {
		result.Summary = "Nothing to change"
		return result, nil
	}
	if m == nil {
		return result, nil
	}
	refreshed, err := train.UpdateGradients(m, result.Model)
	result.Model, result.Notes = refreshed.Model, append(result.Notes, refreshed.Notes...)
	return result, err
}

// CheckOptions refuses options that the command lacks or that are given twice.
func (l Line) CheckOptions() error {
	var names []string
	for _, o := range l.Command.Options {
		names = append(names, o.Name)
	}
	given := map[string]bool{}
	for _, o := range l.Options {
		i := slices.Index(names, o.Key)
		switch {
		case i < 0 && l.Command.MoreOptions == nil:
			return fmt.Errorf("%s has no option %q; use `%s`%s", l.Command.Name, o.Key, l.Command.Usage(), spell.Hint(o.Key, slices.Values(names)))
		case i >= 0 && given[o.Key] && !l.Command.Options[i].IsList:
			return fmt.Errorf("%s= is given twice; keep one", o.Key)
		}
		given[o.Key] = true
	}
	return nil
}
