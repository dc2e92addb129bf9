package dialog

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"onnxtui/internal/app/command"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

type pageDialog struct {
	app          ui.App
	pager        widget.Pager
	extraActions []ui.Action
}

// OpenPage opens a scrollable page. Each of the extra actions closes it.
func OpenPage(app ui.App, heading string, write func(*widget.Page), extraActions ...ui.Action) {
	d := &pageDialog{app: app, extraActions: extraActions}
	d.pager.Write = func(p *widget.Page) {
		p.Title = title(heading)
		write(p)
	}
	app.Open(d)
}

func (d *pageDialog) Actions() []ui.Action {
	var actions []ui.Action
	for _, a := range d.extraActions {
		actions = append(actions, closeThen(d.app, d, a))
	}
	actions = append(actions, closeThen(d.app, d, ui.Bind("esc", "close", "Close", nil).Or("q", "?")))
	return append(actions, d.pager.Actions(d.app)...)
}

func (d *pageDialog) HandleInput(tea.Msg) {}

func (d *pageDialog) View(width, height int) ui.Layer {
	boxWidth := min(width-4, 104)
	return ui.Centred(d.pager.View(boxWidth, min(d.pager.Height(boxWidth), height), true), width, height)
}

// OpenHelp lists the keys of a pane, the global keys and the commands.
func OpenHelp(app ui.App, pane string, paneKeys, globalKeys []ui.Action, commands command.Table) {
	OpenPage(app, "Help", func(p *widget.Page) {
		writeKeys(p, "Here, in "+pane, paneKeys)
		writeKeys(p, "Everywhere", globalKeys)
		p.Heading("Commands", "after :")
		for _, c := range commands {
			p.Text(themes.Accent, c.Usage())
			p.Add(text.Indent(4, text.Wrap(themes.Plain, c.Summary, p.Width-4))...)
		}
	})
}

// WithHelp adds the key that lists a dialog's keys.
func WithHelp(app ui.App, actions []ui.Action) []ui.Action {
	return append(actions, ui.Bind("?", "help", "", func() {
		OpenPage(app, "Help", func(p *widget.Page) { writeKeys(p, "Here", actions) })
	}))
}

func writeKeys(p *widget.Page, heading string, actions []ui.Action) {
	const column = 16
	p.Heading(heading, "")
	for _, a := range ui.Reachable(actions) {
		if a.Help == "" {
			continue
		}
		var names []string
		for _, key := range a.Keys {
			names = append(names, ui.KeyName(key))
		}
		keys := text.New(themes.Key, strings.Join(names, " "))
		for _, l := range text.Wrap(themes.Plain, a.Help, p.Width-column) {
			p.Add(text.Join(keys.Fit(column), l))
			keys = nil
		}
	}
}
