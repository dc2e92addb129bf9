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

type reading struct {
	app    ui.App
	reader widget.Reader
	offers []ui.Action
}

// Read opens a page. Each of the offers closes it.
func Read(app ui.App, heading string, write func(*widget.Page), offers ...ui.Action) {
	r := &reading{app: app, offers: offers}
	r.reader.Write = func(p *widget.Page) {
		p.Title = title(heading)
		write(p)
	}
	app.Open(r)
}

func (r *reading) Actions() []ui.Action {
	var actions []ui.Action
	for _, a := range r.offers {
		actions = append(actions, closing(r.app, r, a))
	}
	actions = append(actions, closing(r.app, r, ui.Do("esc", "close", "Close", nil).Or("q", "?")))
	return append(actions, r.reader.Actions(r.app)...)
}

func (r *reading) Type(tea.Msg) {}

func (r *reading) View(width, height int) ui.Layer {
	boxWidth := min(width-4, 104)
	return ui.Centred(r.reader.View(boxWidth, min(r.reader.Height(boxWidth), height), true), width, height)
}

// Help opens the keys that apply in a pane and everywhere, and the commands.
func Help(app ui.App, pane string, here, everywhere []ui.Action, commands command.Table) {
	Read(app, "Help", func(p *widget.Page) {
		writeKeys(p, "Here, in "+pane, here)
		writeKeys(p, "Everywhere", everywhere)
		p.Heading("Commands", "after :")
		for _, c := range commands {
			p.Text(themes.Accent, c.Usage())
			p.Add(text.Indent(4, text.Wrap(themes.Plain, c.Summary, p.Width-4))...)
		}
	})
}

// WithHelp adds the key that lists a dialog's keys.
func WithHelp(app ui.App, actions []ui.Action) []ui.Action {
	return append(actions, ui.Do("?", "help", "", func() { Read(app, "Help", func(p *widget.Page) { writeKeys(p, "Here", actions) }) }))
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
