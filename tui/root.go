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

// root is the Bubble Tea model. It routes messages, and is the [ui.App] of all panes and dialogs.
type root struct {
	ctx     context.Context
	state   ui.State
	panes   []openPane
	active  int
	jumps   jumpList
	dialogs []ui.Dialog
	prompt  dialog.Prompt
	finder  finder.Finder
	notice  notice
	hints   *hints.Tour

	job             *task
	tasks           []*task   // background tasks, which do not block input
	queuedInput     []tea.Msg // input that arrived during the job
	goroutines      sync.WaitGroup
	stopAnalysis    context.CancelFunc
	analysing       bool
	checkerProblems ui.ProblemList // without the problems of a run
	previews        previewCache
	journal         document.Journal
	jobCount        int    // the number of jobs started so far
	baseline        string // the file to compare with once the model is open
	changedOnDisk   bool   // another program has changed the file
	writableChecked bool   // the first edit has checked that the file can be overwritten

	theme         themes.Theme
	terminal      themes.Terminal
	ascii         bool
	renderer      text.Renderer
	width, height int
	frame         []text.Line
	lastMouse     tea.Mouse

	pendingCmds []tea.Cmd
	userQuit    bool
	exitErr     error // why the program ends
}

// taskDoneMsg carries the result of background work to Update, as the function that shows it.
type taskDoneMsg func()

func newRoot(ctx context.Context, options Options, theme themes.Theme) *root {
	r := &root{ctx: ctx, theme: theme, ascii: options.ASCII, stopAnalysis: func() {}}
	r.prompt = dialog.Prompt{App: r, Commands: r.commands(), Run: r.runCommand}
	r.state.CheckOptions.Runtime = options.Runtime
	r.finder = finder.Finder{App: r}
	r.restyle()
	r.start(options)
	return r
}

func (r *root) restyle() { r.renderer = text.NewRenderer(r.theme.Styles(r.terminal), r.ascii) }

func (r *root) Init() tea.Cmd {
	r.pendingCmds = append(r.pendingCmds, tea.RequestBackgroundColor)
	return r.flush()
}

func (r *root) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	r.recoverUpdate(func() {
		r.route(msg)
		// Draw after each queued key, so that it acts as if it had been typed slowly.
		for r.draw(); r.job == nil && len(r.queuedInput) > 0; r.draw() {
			msg, r.queuedInput = r.queuedInput[0], r.queuedInput[1:]
			r.route(msg)
		}
	})
	return r, r.flush()
}

func (r *root) flush() tea.Cmd {
	r.loadPreviews()
	if r.job != nil && !r.job.watched {
		r.pendingCmds = append(r.pendingCmds, r.job.watch())
	}
	for _, t := range r.tasks {
		if !t.watched {
			r.pendingCmds = append(r.pendingCmds, t.watch())
		}
	}
	next := tea.Batch(r.pendingCmds...)
	r.pendingCmds = nil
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
		r.handleKey(msg)
	case tea.MouseMsg:
		r.handleMouse(msg)
	}
	if r.job == nil {
		training.CommitIfEnded(r)
	}
}

func (r *root) State() *ui.State { return &r.state }

func (r *root) Open(d ui.Dialog) { r.dialogs = append(r.dialogs, d) }

// askUnexpected asks a question that the user did not expect. Keys typed ahead are discarded, so that they cannot answer it.
func (r *root) askUnexpected(title, message string, answers ...ui.Action) {
	r.queuedInput = nil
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
	r.pendingCmds = append(r.pendingCmds, func() tea.Msg { return taskDoneMsg(r.recoverTask(func() func() { return work(r.ctx) })) })
}

func (r *root) Copy(s string) {
	r.pendingCmds = append(r.pendingCmds, tea.SetClipboard(s))
	r.ShowInfo("Copied " + s)
}

// exit ends the program at the user's request, and discards any unsaved edits.
func (r *root) exit() { r.pendingCmds, r.userQuit = append(r.pendingCmds, tea.Quit), true }
