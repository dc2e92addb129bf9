// Package command is the language in which every change to a model is made.
// One table gives its parsing, completion, help and reference page.
package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"onnxtui/internal/app/draft"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/infer"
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

	// MoreOptions lists, for completion, options that depend on the arguments. A command that sets MoreOptions validates those options
	// itself.
	MoreOptions func(m *model.Model, l Line) []Suggestion

	// IsTransform marks a command that must keep the model's outputs, which the TUI then verifies.
	IsTransform bool

	keepsCase bool // option keys keep their case, since they may name attributes
	run       runFunc
	footprint func(l Line) footprint // nil if the command may touch the whole model
}

// An Arg is a positional argument or a key=value option.
type Arg struct {
	Name     string
	Summary  string
	Optional bool // for a positional argument; optional arguments come last
	IsList   bool // for an option that may be repeated
	Values   func(m *model.Model, l Line) []Suggestion

	// ReplacedBy names the options that can replace a positional argument. The argument is then empty.
	ReplacedBy []string
}

// A Result is what a command did.
type Result struct {
	Model   *model.Model
	Changed bool
	Summary string
	Notes   []string
	Matches []Match // for a bulk command

	// Exact, if set, holds commands that repeat the effect exactly, even if files or checker rules have changed.
	Exact []Line

	reminders []reminder
}

// A runFunc implements a command.
type runFunc = func(m *model.Model, l Line) (Result, error)

func transformResult(r transform.Result, err error) (Result, error) {
	return Result{Model: r.Model, Summary: r.Summary, Notes: r.Notes}, err
}

// A Table is a set of commands.
type Table []Command

// Edits returns the commands that change a model.
func Edits() Table {
	return slices.Concat(
		metaCommands(), headerCommands(), opsetCommands(), trainingCommands(), lossCommands(), valueCommands(), portCommands(),
		nodeCommands(), replaceCommands(), renameAllCommands(), weightCommands(), graphCommands(), Table{appendCommand()},
		simplifyCommands(), precisionCommands(), dataCommands(), fixCommands(),
	)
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

	// Content and Loaded cache the file or the model that the command reads, so that a replay does not depend on the disk.
	Content []byte
	Loaded  *model.Model

	// Progress, if set, receives the progress of a slow command.
	Progress transform.Progress

	// These fields are set while the command runs. draft is set if the command runs on an excerpt of that draft.
	ctx   context.Context
	types func() *infer.Result
	draft *draft.Draft
}

// An Option is a key and its value. The key is in lower case, unless it may name a node's attribute or input.
type Option struct{ Key, Value string }

// New returns a line for the named command, which must be one of the [Edits].
func New(name string, args []string, options ...Option) Line {
	table := Edits()
	return Line{Command: table[slices.IndexFunc(table, func(c Command) bool { return c.Name == name })], Args: args, Options: options}
}

// String returns text that parses to l.
func (l Line) String() string {
	words, options := []string{l.Command.Name}, slices.Clip(l.Options)
	for i, arg := range l.Args {
		if l.isReplaced(i) {
			continue
		}
		words = append(words, Quote(arg))
		if key, _, isOption := strings.Cut(arg, "="); isOption && l.Command.Args[i].isReplacedBy(key) {
			options = append(options, Option{Key: key}) // see [Command.replacedArg]
		}
	}
	for _, o := range options {
		words = append(words, Quote(o.Key)+"="+Quote(o.Value))
	}
	return strings.Join(words, " ")
}

func (a Arg) isReplacedBy(key string) bool {
	return slices.Contains(a.ReplacedBy, strings.ToLower(key))
}

// isReplaced reports whether an option replaces positional argument i.
func (l Line) isReplaced(i int) bool {
	return l.Args[i] == "" && slices.ContainsFunc(l.Options, func(o Option) bool { return l.Command.Args[i].isReplacedBy(o.Key) })
}

// ownsOption reports whether key is one of the command's options. An option that can replace an argument does not count if the argument is
// given, and may then name an attribute.
func (l Line) ownsOption(key string) bool {
	for i := range l.Args {
		if l.Command.Args[i].isReplacedBy(key) {
			return l.isReplaced(i)
		}
	}
	return l.Command.hasOption(key)
}

func (l Line) option(key string) (string, bool) {
	i := slices.IndexFunc(l.Options, func(o Option) bool { return o.Key == key })
	if i < 0 {
		return "", false
	}
	return l.Options[i].Value, true
}

// Run runs the command on m, which is nil for one of the [Creations].
func (l Line) Run(m *model.Model) (Result, error) { return l.RunContext(context.Background(), m) }

// RunContext is like [Line.Run], but returns the context's error if the context is canceled.
func (l Line) RunContext(ctx context.Context, m *model.Model) (Result, error) {
	if err := cmp.Or(ctx.Err(), l.CheckOptions()); err != nil {
		return Result{}, err
	}
	l.ctx, l.types = ctx, sync.OnceValue(func() *infer.Result { return infer.Run(m) })
	result, err := l.Command.run(m, l)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return Result{}, err
	}
	for i := range result.Exact {
		done := &result.Exact[i]
		done.ctx, done.Progress, done.types, done.draft = nil, nil, nil, nil
	}
	if result.Changed = result.Model != m; !result.Changed {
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

// CheckOptions rejects unknown and repeated options.
func (l Line) CheckOptions() error {
	var names []string
	for _, o := range l.Command.Options {
		names = append(names, o.Name)
	}
	given := map[string]bool{}
	for _, o := range l.Options {
		i := slices.Index(names, o.Key)
		switch {
		case i < 0 && l.Command.MoreOptions == nil && given["where"]:
			return fmt.Errorf("%s has no option %q; if that is a term of the query, put the whole query in quotes", l.Command.Name, o.Key)
		case i < 0 && l.Command.MoreOptions == nil:
			return fmt.Errorf("%s has no option %q; use `%s`%s",
				l.Command.Name, o.Key, l.Command.Usage(), spell.Hint(o.Key, slices.Values(names)))
		case i >= 0 && given[o.Key] && !l.Command.Options[i].IsList:
			return fmt.Errorf("%s= is given twice; keep one", o.Key)
		}
		given[o.Key] = true
	}
	return nil
}
