package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/model"
)

type editFlags struct {
	output  string
	inPlace bool
	force   bool
	verify  verifyFlags
	saveFlags
	sources []commandSource // in the order of the flags
}

// A commandSource is the argument of -e or of -f.
type commandSource struct {
	text     string
	isScript bool
}

// A sourcedLine is a parsed command with its origin, for error messages.
type sourcedLine struct {
	command.Line
	origin string
}

func newEditCommand() *cobra.Command {
	var e editFlags
	cmd := &cobra.Command{
		Use:   "edit FILE (-o OUT | --in-place) [-e COMMAND]... [-f SCRIPT] [--verify [INPUTS]]",
		Short: "Apply commands to a model and save it",
		Long: "Apply commands to a model and save it. If a command fails, nothing is written.\n\nCommands:\n" +
			commandList(command.Edits()),
		Example: `  onnxtui edit model.onnx --in-place -e 'meta set license MIT'
  onnxtui edit model.onnx -o train.onnx -e 'optimizer add adamw lr=1e-4' -e 'scheduler add cosine t_max=5000'
  onnxtui edit model.onnx -o out.onnx -f edits.txt
  onnxtui edit model.onnx -o small.onnx -e 'graph simplify' -e 'precision set float16' --verify`,
		Args: oneFile, ValidArgsFunction: completeModels, DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error { return e.run(cmd, args[0]) },
	}
	collect := func(isScript bool) func(string) error {
		return func(text string) error {
			e.sources = append(e.sources, commandSource{text, isScript})
			return nil
		}
	}
	flags := cmd.Flags()
	flags.StringVarP(&e.output, "output", "o", "", "save to `OUT`")
	flags.BoolVar(&e.inPlace, "in-place", false, "save over FILE")
	flags.FuncP("execute", "e", "run `COMMAND`; may be repeated", collect(false))
	flags.FuncP("file", "f", "run the commands in `SCRIPT`, one per line; - is standard input", collect(true))
	flags.BoolVar(&e.force, "force", false, "save even if the edits add errors")
	e.register(cmd)
	e.verify.register(cmd)
	return cmd
}

func commandList(table command.Table) string {
	var lines []string
	for _, c := range table {
		lines = append(lines, fmt.Sprintf("  %s\n      %s", c.Usage(), c.Summary))
	}
	return strings.Join(lines, "\n")
}

func (e *editFlags) run(cmd *cobra.Command, path string) error {
	if e.inPlace == (e.output != "") {
		return usageError(cmd, "say where to save, with either -o OUT or --in-place")
	}
	if err := e.verify.validate(cmd); err != nil {
		return err
	}
	if e.inPlace {
		e.output = path
	}
	commands, err := interruptible(cmd.Context(), func() ([]sourcedLine, error) { return e.parseCommands(cmd) })
	if err != nil {
		return err
	}
	bar := newProgressBar(cmd)
	edited, err := interruptible(cmd.Context(), func() (editedModel, error) { return e.apply(cmd, path, commands, bar) })
	if err == nil && e.verify.enabled {
		var line string
		line, err = e.verify.run(cmd, edited.original, edited.Model, bar)
		edited.messages = append(edited.messages, line)
	}
	if bar.clear(); err != nil {
		return err
	}
	return e.save(cmd, edited.Model, e.output, edited.messages...)
}

// An editedModel is the result of the edits, with the lines that report them.
type editedModel struct {
	*model.Model
	original *model.Model
	messages []string
}

// apply loads the model and runs the commands in memory. It writes no file.
func (e *editFlags) apply(cmd *cobra.Command, path string, commands []sourcedLine, bar *progressBar) (edited editedModel, err error) {
	bar.set("Reading", 0, 0)
	original, err := load(cmd, path)
	if err != nil {
		return edited, err
	}
	debug.SetGCPercent(editGCPercent)
	lines := make([]command.Line, len(commands))
	for i, line := range commands {
		line.Progress = bar.set
		lines[i] = line.Line
	}
	m, results, err := command.RunAll(cmd.Context(), original, lines, func(i int) { bar.set("Editing", int64(i), int64(len(commands))) })
	if lineErr, ok := errors.AsType[*command.LineError](err); ok {
		return edited, failureError(fmt.Errorf("%s: %w (nothing was saved)", commands[lineErr.Index].origin, err))
	}
	edited.Model, edited.original = m, original
	bar.set("Checking", 0, 0)
	for i, result := range results {
		if !result.Changed && len(results) > 1 {
			result.Summary += " for `" + commands[i].Command.Name + "`"
		}
		edited.messages = append(edited.messages, result.Summary)
		for _, note := range result.NotesFor(edited.Model) {
			edited.messages = append(edited.messages, "  "+note)
		}
	}
	if e.force {
		return edited, nil
	}
	return edited, refuseNewErrors(original, edited.Model)
}

// parseCommands parses every command, so that a syntax error is reported before any command runs.
func (e *editFlags) parseCommands(cmd *cobra.Command) ([]sourcedLine, error) {
	var commands []sourcedLine
	for _, s := range e.sources {
		if !s.isScript {
			origin := "`" + display.Truncate(s.text, 60) + "`"
			l, err := command.Edits().Parse(s.text)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", origin, err)
			}
			commands = append(commands, sourcedLine{l, origin})
			continue
		}
		script, err := readScript(s.text, cmd.InOrStdin())
		if err != nil {
			return nil, fmt.Errorf("script %s: %w", s.text, err)
		}
		if len(script) == 0 {
			printError(cmd, fmt.Errorf("warning: script %s has no commands", s.text))
		}
		for _, statement := range script {
			commands = append(commands, sourcedLine{statement.Line, fmt.Sprintf("script %s: line %d", s.text, statement.Number)})
		}
	}
	return commands, nil
}

func readScript(path string, stdin io.Reader) ([]command.Statement, error) {
	if path == "-" {
		return command.Edits().ReadScript(stdin)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	return command.Edits().ReadScript(f)
}

func refuseNewErrors(before, after *model.Model) error {
	messages := command.AddedErrors(before, after)
	if len(messages) == 0 {
		return nil
	}
	return failureError(fmt.Errorf("the edits would add %s, so nothing was saved (--force saves anyway): %s",
		display.Plural(len(messages), "error"), strings.Join(messages[:min(len(messages), 3)], "; ")))
}
