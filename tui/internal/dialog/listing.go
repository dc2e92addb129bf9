package dialog

import (
	tea "charm.land/bubbletea/v2"

	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A Listing is rows with details, over the whole screen.
type Listing struct {
	Title, Header text.Line
	Rows          widget.Rows
	Selected      int
	Whole         bool // shows the detail only when it is asked for
	Describe      func(row int, p *widget.Page)
	Actions       func(row int) []ui.Action
	Always        []ui.Action // apply without a row too
}

type listing struct {
	app     ui.App
	browser *widget.Browser
	actions func(row int) []ui.Action
	always  []ui.Action
}

// Browse opens a listing.
func Browse(app ui.App, l Listing) {
	d := &listing{app, widget.NewBrowser(app, l.Describe, nil), l.Actions, l.Always}
	d.browser.Title, d.browser.Whole = l.Title, l.Whole
	if l.Header != nil {
		d.browser.Header = l.Header.Clip
	}
	d.browser.SetRows(l.Rows, l.Selected)
	app.Open(d)
}

func (d *listing) Actions() []ui.Action {
	var own []ui.Action
	if row, ok := d.browser.Selected(); ok {
		own = d.actions(row)
	}
	return WithHelp(d.app, append(d.browser.Actions(append(own, d.always...)...), closing(d.app, d, ui.Do("esc", "close", "Close", nil).Or("q"))))
}

// IsReturnedTo implements [ui.Waypoint].
func (d *listing) IsReturnedTo() {}

func (d *listing) Type(tea.Msg) {}

func (d *listing) View(width, height int) ui.Layer {
	return ui.Layer{Lines: d.browser.View(width, height-1), Y: 1}
}
