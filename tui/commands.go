package tui

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"onnxtui/internal/app/command"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
)

// An appCommand acts on the program and not on the model.
type appCommand struct {
	command.Command
	run func(args []string) error
}

func newAppCommand(name, summary string, run func(args []string) error, args ...command.Arg) appCommand {
	return appCommand{command.Command{Name: name, Summary: summary, Args: args}, run}
}

func (r *root) appCommands() []appCommand {
	path := command.Arg{Name: "PATH", Optional: true, Values: completePath}
	theme := command.Arg{Name: "NAME", Values: func(*model.Model, command.Line) []command.Suggestion {
		return command.Suggest(themes.Names())
	}}
	withPath := func(run func(path string)) func([]string) error {
		return func(args []string) error {
			run(dialog.ExpandHome(strings.Join(args, "")))
			return nil
		}
	}
	return []appCommand{
		newAppCommand("save", "Save to the model's file, or to PATH", withPath(r.saveByCommand), path),
		newAppCommand("open", "Open another model", withPath(r.openByCommand), path),
		newAppCommand("diff", "Show how the model differs from the one at PATH, or from the saved one", withPath(r.diffWith), path),
		newAppCommand("export", "Export the edits as a script", withPath(r.writeScript), path),
		newAppCommand("config", "Write the optimizer and its scheduler as JSON", withPath(r.writeConfig), command.Arg{Name: "PATH"}),
		newAppCommand("theme", "Change the colours", r.setTheme, theme),
		newAppCommand("quit", "Quit onnxtui", withPath(func(string) { r.quit() })),
		newAppCommand("q", "The same as quit", withPath(func(string) { r.quit() })),
	}
}

func (r *root) commands() command.Table {
	table := append(command.Edits(), command.Creations()...)
	for _, c := range r.appCommands() {
		table = append(table, c.Command)
	}
	return table
}

func (r *root) runCommand(l command.Line, done func(error)) {
	appCommands := r.appCommands()
	if strings.HasPrefix(l.Command.Name, "new ") {
		r.confirmUnsaved(func() { r.createModel(l, func() {}) })
	} else if i := slices.IndexFunc(appCommands, func(c appCommand) bool { return c.Name == l.Command.Name }); l.IsBulk() {
		r.Preview(done, l)
	} else if i < 0 {
		r.Apply(done, l)
	} else if err := l.CheckOptions(); err != nil {
		done(err)
	} else {
		done(appCommands[i].run(l.Args))
	}
}

func (r *root) setTheme(args []string) error {
	theme, err := themes.Named(args[0])
	if err == nil {
		r.theme = theme
		r.restyle()
	}
	return err
}

func completePath(_ *model.Model, l command.Line) (list []command.Suggestion) {
	folder, _ := filepath.Split(l.Args[0])
	entries, _ := os.ReadDir(filepath.Clean(dialog.ExpandHome(folder))) // an unreadable folder gives no suggestions
	for _, e := range entries {
		if e.IsDir() {
			list = append(list, command.Suggestion{Text: folder + e.Name() + "/"})
		} else if dialog.IsModel(e.Name()) {
			list = append(list, command.Suggestion{Text: folder + e.Name()})
		}
	}
	return list
}
