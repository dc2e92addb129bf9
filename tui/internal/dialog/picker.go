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
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A Picker chooses a model file. It stays open until its owner closes it, so
// that a file that fails to open leaves the person where they were.
type Picker struct {
	App    ui.App
	Chosen func(path string)
	Title  string
	More   []ui.Action

	searchable
	folder  string
	entries []entry
	all     bool // also hidden files and those of other kinds
}

type entry struct {
	name string
	fs.FileInfo
}

// Open shows the picker on a folder. Given a file, it chooses that.
func (p *Picker) Open(folder string) {
	p.input, p.list.Chosen = widget.NewInput(""), p.choose
	p.enter(folder)
}

// enter lists a folder, or chooses path if it is a file.
func (p *Picker) enter(path string) {
	all, from := p.all, filepath.Base(p.folder)
	p.App.Wait("Reading "+path, func(context.Context, codec.Progress) func() {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return func() { p.Chosen(path) }
		}
		folder, entries, err := list(path, all)
		return func() {
			if err != nil {
				p.App.Fail(err)
				return
			}
			if p.folder == "" {
				p.App.Open(p)
			}
			at := slices.IndexFunc(entries, func(e entry) bool { return e.name != ".." && (folder != filepath.Dir(p.folder) || e.name == from) })
			p.folder, p.entries, p.list = folder, entries, widget.List{Chosen: p.choose, NoMatch: "Press enter to open this as a path."}
			p.input.Set("")
			p.list.SetRows(widget.Rows{Len: len(entries), Draw: p.draw, Match: func(i int, f widget.Filter) bool { return f.Matches(entries[i].name) }}, at)
		}
	})
}

// list returns the way up, then models, then folders, then the rest.
func list(path string, all bool) (folder string, entries []entry, err error) {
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
			entries = append(entries, entry{name, info})
		}
	}
	rank := func(e entry) int {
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
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(rank(a), rank(b)) })
	return folder, entries, err
}

// IsModel reports whether a file is named like a model.
func IsModel(name string) bool {
	_, known := codec.FormatOf(name)
	return known && !strings.EqualFold(filepath.Ext(name), ".json") // most of those are something else
}

func (p *Picker) draw(i, width int) text.Line {
	e := p.entries[i]
	if e.IsDir() {
		return text.Name(themes.Accent, e.name+"/", width)
	}
	facts := text.Join(text.New(themes.Number, display.Bytes(e.Size())).Right(9), text.Muted("  "+e.ModTime().Format(time.DateOnly+" 15:04")))
	return text.Spread(text.Plain(e.name).Squeeze(width-facts.Width()-1), facts, width)
}

func (p *Picker) choose() {
	row, listed := p.list.Selected()
	switch typed := TypedPath(p.input.Value()); {
	case filepath.IsAbs(typed):
		p.enter(typed)
	case listed:
		p.enter(filepath.Join(p.folder, p.entries[row].name))
	default:
		p.enter(filepath.Join(p.folder, typed))
	}
}

// Actions implements [ui.Dialog].
func (p *Picker) Actions() []ui.Action {
	actions := []ui.Action{ui.Do("enter", "open", "Open the file or folder, or a typed path", p.choose)}
	if p.input.Value() == "" {
		actions = append(actions, ui.Do("left", "up", "Go to the folder above", func() { p.enter(filepath.Dir(p.folder)) }).Or("backspace"))
		actions[0] = actions[0].Or("right")
	}
	others := ui.Do("tab", ui.Either(p.all, "models only", "all files"), "Show or hide other files", func() {
		p.all = !p.all
		p.enter(p.folder)
	})
	return slices.Concat(append(actions, others), p.More, []ui.Action{cancel(p.App, p)}, widget.WhileTyping(p.list.Actions()))
}

// View implements [ui.Dialog].
func (p *Picker) View(width, height int) ui.Layer {
	return p.view(text.Box{Title: text.Join(title(p.Title+"  "), text.Plain(p.folder))}, min(height-8, 24), width, height)
}
