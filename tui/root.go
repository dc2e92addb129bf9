package tui

import (
	"context"
	"slices"
	"sync"

	tea "charm.land/bubbletea/v2"

	"onnxtui/internal/app/document"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/finder"
	"onnxtui/tui/internal/hints"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
)

// root routes messages, and is the [ui.App] of all panes and dialogs.
type root struct {
	ctx     context.Context
	state   ui.State
	panes   []openPane
	active  int
	trail   trail
	dialogs []ui.Dialog
	prompt  dialog.Prompt
	finder  finder.Finder
	notice  notice
	hints   *hints.Tour

	job          *task
	tasks        []*task   // beside which the interface stays live
	held         []tea.Msg // input that came during the job
	working      sync.WaitGroup
	stopAnalysis context.CancelFunc
	analysing    bool
	checked      ui.ProblemList // without those of a run
	peeks        peekCache
	journal      document.Journal
	jobs         int    // how many have been started
	baseline     string // to compare with, once the file is open
	outdated     bool   // another program has changed the file
	folderKnown  bool   // whether it can be written to has been looked at

	theme         themes.Theme
	terminal      themes.Terminal
	ascii         bool
	painter       text.Painter
	width, height int
	frame         []text.Line
	pointer       tea.Mouse

	next    []tea.Cmd
	done    bool
	failure error // why the program ends
}

// taskDoneMsg carries the result of background work to Update, as the function that shows it.
type taskDoneMsg func()

func newRoot(ctx context.Context, options Options, theme themes.Theme) *root {
	r := &root{ctx: ctx, theme: theme, ascii: options.ASCII, stopAnalysis: func() {}}
	r.prompt = dialog.Prompt{App: r, Commands: r.commands(), Run: r.runCommand}
	r.state.Checking.Runtime = options.Runtime
	r.finder = finder.Finder{App: r}
	r.restyle()
	r.start(options)
	return r
}

func (r *root) restyle() { r.painter = text.NewPainter(r.theme.Styles(r.terminal), r.ascii) }

func (r *root) Init() tea.Cmd {
	r.next = append(r.next, tea.RequestBackgroundColor)
	return r.flush()
}

func (r *root) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	r.guarded(func() {
		r.route(msg)
		// Each key sees the frame that the one before it left, as if typed slowly.
		for r.draw(); r.job == nil && len(r.held) > 0; r.draw() {
			msg, r.held = r.held[0], r.held[1:]
			r.route(msg)
		}
	})
	return r, r.flush()
}

func (r *root) flush() tea.Cmd {
	r.readPeeks()
	if r.job != nil && !r.job.watched {
		r.next = append(r.next, r.job.watch())
	}
	for _, t := range r.tasks {
		if !t.watched {
			r.next = append(r.next, t.watch())
		}
	}
	next := tea.Batch(r.next...)
	r.next = nil
	return next
}

func (r *root) route(msg tea.Msg) {
	switch msg := msg.(type) {
	case taskDoneMsg:
		msg()
	case tea.WindowSizeMsg:
		r.width, r.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		r.terminal.Background = themes.Light
		if msg.IsDark() {
			r.terminal.Background = themes.Dark
		}
		r.restyle()
	case tea.ColorProfileMsg:
		r.terminal.Profile = msg.Profile
		r.restyle()
	case tea.KeyPressMsg, tea.PasteMsg:
		r.typed(msg)
	case tea.MouseMsg:
		r.pointed(msg)
	}
	if r.job == nil {
		training.Settle(r)
	}
}

func (r *root) State() *ui.State { return &r.state }

func (r *root) Open(d ui.Dialog) { r.dialogs = append(r.dialogs, d) }

// interrupt asks a question that the person did not expect, so what they typed ahead is no answer to it.
func (r *root) interrupt(title, message string, answers ...ui.Action) {
	r.held = nil
	dialog.Ask(r, title, message, answers...)
}

func (r *root) TopDialog() ui.Dialog {
	if len(r.dialogs) == 0 {
		return nil
	}
	return r.dialogs[len(r.dialogs)-1]
}

func (r *root) Close(d ui.Dialog) {
	r.dialogs = slices.DeleteFunc(r.dialogs, func(open ui.Dialog) bool { return open == d })
}

func (r *root) Background(work func(context.Context) func()) {
	r.next = append(r.next, func() tea.Msg { return taskDoneMsg(r.contained(func() func() { return work(r.ctx) })) })
}

func (r *root) Copy(s string) {
	r.next = append(r.next, tea.SetClipboard(s))
	r.Say("Copied " + s)
}

// exit ends the program at the person's wish, which gives up any unsaved edits.
func (r *root) exit() { r.next, r.done = append(r.next, tea.Quit), true }
