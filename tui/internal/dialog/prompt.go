package dialog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A Prompt is the command line, with completion and history.
type Prompt struct {
	App      ui.App
	Commands command.Table

	// Run executes a command, and calls done with the result.
	Run func(l command.Line, done func(error))

	input         *widget.Input
	history       []string
	historyOffset int // how many entries back in the history the input is

	completedText   string // the input that completion was computed for
	completion      command.Completion
	suggestionIndex int // the suggestion that is in the input, or -1
}

// Open shows the prompt, empty.
func (p *Prompt) Open() {
	p.input, p.historyOffset = widget.NewInput(""), 0
	p.App.Open(p)
	p.suggest()
}

// noCompletion never equals an input, because an input is a single line.
const noCompletion = "\n"

// suggest computes completions in the background, because a model can have many names and a disk can be slow.
func (p *Prompt) suggest() {
	typed, m := p.input.Value(), p.App.State().Model()
	p.suggestionIndex, p.completedText, p.completion.Suggestions = -1, noCompletion, nil
	p.App.Background(func(context.Context) func() {
		completion := p.Commands.Complete(m, typed)
		return func() {
			if typed == p.input.Value() && p.suggestionIndex < 0 {
				p.completedText, p.completion = typed, completion
			}
		}
	})
}

func (p *Prompt) cycle(step int) {
	if p.suggestionIndex < 0 && p.completedText != p.input.Value() { // the background completion has not finished
		p.completedText = p.input.Value()
		p.completion = p.Commands.Complete(p.App.State().Model(), p.completedText)
	}
	if count := len(p.completion.Suggestions); count > 0 {
		p.insert((max(p.suggestionIndex, min(-step, 0)) + step + count) % count)
	}
}

func (p *Prompt) insert(i int) {
	p.suggestionIndex = i
	p.input.Set(p.completedText[:p.completion.Start] + p.completion.Suggestions[i].Text)
	if len(p.completion.Suggestions) == 1 {
		p.suggest()
	}
}

func (p *Prompt) recall(step int) {
	p.historyOffset = min(max(p.historyOffset+step, 0), len(p.history))
	if p.input.Set(""); p.historyOffset > 0 {
		p.input.Set(p.history[len(p.history)-p.historyOffset])
	}
	p.suggest()
}

func (p *Prompt) submit() {
	p.App.Close(p)
	typed := p.input.Value()
	l, err := p.Commands.Parse(typed)
	if errors.Is(err, command.ErrBlank) {
		return
	}
	p.history = append(slices.DeleteFunc(p.history, func(earlier string) bool { return earlier == typed }), typed)
	done := func(err error) {
		if err != nil {
			p.App.ShowError(err)
		}
	}
	if done(err); err == nil {
		p.Run(l, done)
	}
}

// Actions implements [ui.Dialog].
func (p *Prompt) Actions() []ui.Action {
	return []ui.Action{
		ui.Bind("enter", "run", "Run the command", p.submit),
		ui.Bind("tab", "complete", "Insert the next suggestion", func() { p.cycle(1) }),
		ui.Bind("shift+tab", "", "Insert the previous suggestion", func() { p.cycle(-1) }),
		ui.Bind("up", "earlier", "Recall an earlier command", func() { p.recall(1) }),
		ui.Bind("down", "", "Recall a later command", func() { p.recall(-1) }),
		cancel(p.App, p),
	}
}

// HandleInput implements [ui.Dialog].
func (p *Prompt) HandleInput(msg tea.Msg) {
	if paste, ok := msg.(tea.PasteMsg); ok && strings.ContainsAny(strings.TrimSpace(paste.Content), "\r\n") {
		p.confirmScript(p.input.Value() + paste.Content)
		return
	}
	p.input.HandleInput(msg)
	p.suggest()
}

// confirmScript offers to run a multi-line paste as edit commands, in one undo step.
func (p *Prompt) confirmScript(pasted string) {
	script, err := command.Edits().ReadScript(strings.NewReader(pasted))
	if err != nil || len(script) == 0 {
		p.App.ShowError(fmt.Errorf("a paste of several lines must contain only edit commands: %w", cmp.Or(err, command.ErrBlank)))
		return
	}
	var lines []command.Line
	var shown []string
	for _, s := range script {
		lines, shown = append(lines, s.Line), append(shown, display.Truncate(s.String(), 200))
	}
	p.App.Close(p)
	Ask(p.App, "Run "+display.Plural(len(lines), "command")+"?", strings.Join(shown[:min(len(shown), 50)], "\n"),
		ui.Bind("enter", "run", "Run the commands as one undo step", func() { p.App.Apply(nil, lines...) }))
}

// View implements [ui.Dialog].
func (p *Prompt) View(width, height int) ui.Layer {
	suggestions := p.completion.Suggestions
	shown := max(min(len(suggestions), height/2-2, 10), 0)
	top := max(p.suggestionIndex+1-shown, 0)
	column := 0
	for _, s := range suggestions {
		column = max(column, min(text.Width(s.Text)+2, width*2/3))
	}
	var rows []text.Line
	for i := top; i < top+shown; i++ {
		row := text.Join(text.Name(themes.Accent, suggestions[i].Text, column-1).Fit(column), text.Muted(suggestions[i].Summary))
		rows = append(rows, widget.WithGutter(row, width-2, i == p.suggestionIndex, true).OnClick(func() { p.insert(i) }))
	}
	rows = append(rows, text.Join(text.New(themes.Key, " :"), p.input.View(width-5, true)))
	box := text.Box{Title: title("Command"), Focused: true, Top: top, Total: len(suggestions) + 1}
	if c := p.completion.Command; c != nil {
		box.Title, box.BottomRight = title(c.Usage()), text.Muted(c.Summary)
	}
	return ui.Layer{Lines: box.Draw(rows, width, len(rows)+2), Y: height - len(rows) - 2, NoDim: true}
}
