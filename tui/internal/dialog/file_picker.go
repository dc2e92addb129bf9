package dialog

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"onnxtui/codec"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A FilePicker chooses a model file. It stays open until its owner closes it, so the user can choose again if a file fails to load.
type FilePicker struct {
	App          ui.App
	OnChoose     func(path string)
	Title        string
	ExtraActions []ui.Action

	filteredList
	folder  string
	entries []dirEntry
	showAll bool // also list hidden files, and files that are not models
}

type dirEntry struct {
	name string
	fs.FileInfo
}

// PickModel lets the user choose a second model, starting in the document's folder, and calls loaded once that model has loaded.
func PickModel(app ui.App, title string, loaded func(path string, m *model.Model)) {
	picker := &FilePicker{App: app, Title: title}
	picker.OnChoose = func(path string) {
		app.RunJob("Opening "+filepath.Base(path), func(ctx context.Context, progress codec.Progress) func() {
			m, err := codec.LoadOptions{Progress: progress}.Load(ctx, path)
			if err != nil {
				return func() { app.ShowError(err) }
			}
			return func() { app.Close(picker); loaded(path, m) }
		})
	}
	picker.Open(filepath.Dir(app.State().Document.Path()))
}

// Open shows the picker in a folder. If path is a file, that file is chosen at once.
func (p *FilePicker) Open(path string) {
	p.input, p.list.OnChoose = widget.NewInput(""), p.choose
	p.enter(path)
}

// enter lists a folder, or chooses path if it is a file.
func (p *FilePicker) enter(path string) {
	all, from := p.showAll, filepath.Base(p.folder)
	p.App.RunJob("Reading "+path, func(context.Context, codec.Progress) func() {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return func() { p.OnChoose(path) }
		}
		folder, entries, err := readFolder(path, all)
		return func() {
			if err != nil {
				p.App.ShowError(err)
				return
			}
			if p.folder == "" {
				p.App.Open(p)
			}
			at := slices.IndexFunc(entries, func(e dirEntry) bool {
				return e.name != ".." && (folder != filepath.Dir(p.folder) || e.name == from)
			})
			p.folder, p.entries, p.list = folder, entries, widget.List{OnChoose: p.choose, NoMatch: "Press enter to open this as a path."}
			p.input.Set("")
			match := func(i int, f widget.Filter) bool { return f.Matches(entries[i].name) }
			name := func(i int) string { return entries[i].name }
			p.list.SetRows(widget.Rows{Len: len(entries), Draw: p.draw, Match: match, Name: name}, at)
		}
	})
}

// readFolder returns "..", then models, then folders, then other files.
func readFolder(path string, all bool) (folder string, entries []dirEntry, err error) {
	if folder, err = filepath.Abs(path); err != nil {
		return "", nil, err
	}
	found, err := os.ReadDir(folder)
	names := []string{".."}
	for _, f := range found {
		if all || !strings.HasPrefix(f.Name(), ".") {
			names = append(names, f.Name())
		}
	}
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil && (all || info.IsDir() || IsModel(name)) {
			entries = append(entries, dirEntry{name, info})
		}
	}
	rank := func(e dirEntry) int {
		switch {
		case e.name == "..":
			return 0
		case e.IsDir():
			return 2
		case IsModel(e.name):
			return 1
		}
		return 3
	}
	slices.SortStableFunc(entries, func(a, b dirEntry) int { return cmp.Compare(rank(a), rank(b)) })
	return folder, entries, err
}

// IsModel reports whether a file is named like a model.
func IsModel(name string) bool {
	_, known := codec.FormatOf(name)
	return known && !strings.EqualFold(filepath.Ext(name), ".json") // most JSON files are not models
}

func (p *FilePicker) draw(i, width int) text.Line {
	e := p.entries[i]
	if e.IsDir() {
		return text.Name(themes.Accent, e.name+"/", width)
	}
	size := text.New(themes.Number, display.Bytes(e.Size()))
	details := text.Join(size.AlignRight(9), text.Muted("  "+e.ModTime().Format(time.DateOnly+" 15:04")))
	return text.Justify(text.Plain(e.name).ClipMiddle(width-details.Width()-1), details, width)
}

func (p *FilePicker) choose() {
	row, listed := p.list.Selected()
	switch typed := CleanPath(p.input.Value()); {
	case filepath.IsAbs(typed), strings.HasPrefix(typed, string(filepath.Separator)): // on Windows, the second is not absolute
		p.enter(typed)
	case listed:
		p.enter(filepath.Join(p.folder, p.entries[row].name))
	default:
		p.enter(filepath.Join(p.folder, typed))
	}
}

// Actions implements [ui.Dialog].
func (p *FilePicker) Actions() []ui.Action {
	actions := []ui.Action{ui.Bind("enter", "open", "Open the file or folder, or a typed path", p.choose)}
	if p.input.Value() == "" {
		actions = append(actions, ui.Bind("left", "up", "Go to the parent folder", func() {
			p.enter(filepath.Dir(p.folder))
		}).Or("backspace"))
		actions[0] = actions[0].Or("right")
	}
	others := ui.Bind("tab", ui.IfElse(p.showAll, "models only", "all files"), "Show or hide other files", func() {
		p.showAll = !p.showAll
		p.enter(p.folder)
	})
	return slices.Concat(append(actions, others), p.ExtraActions, []ui.Action{cancel(p.App, p)}, widget.NonTextKeys(p.list.Actions()))
}

// View implements [ui.Dialog].
func (p *FilePicker) View(width, height int) ui.Layer {
	return p.view(text.Box{Title: text.Join(title(p.Title+"  "), text.Plain(p.folder))}, min(height-8, 24), width, height)
}
