package dialog

import (
	tea "charm.land/bubbletea/v2"

	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A Listing describes a full-screen dialog with a list and a detail panel.
type Listing struct {
	Title, Header text.Line
	Rows          widget.Rows
	Selected      int
	HideDetail    bool // shows the detail panel only on request
	Describe      func(row int, p *widget.Page)
	RowActions    func(row int) []ui.Action
	GlobalActions []ui.Action // apply even if no row is selected
}

type listingDialog struct {
	app           ui.App
	list          *widget.ListDetail
	rowActions    func(row int) []ui.Action
	globalActions []ui.Action
}

// OpenListing opens a [Listing].
func OpenListing(app ui.App, l Listing) {
	d := &listingDialog{app, widget.NewListDetail(app, l.Describe, nil), l.RowActions, l.GlobalActions}
	d.list.Title, d.list.HideDetail = l.Title, l.HideDetail
	if l.Header != nil {
		d.list.Header = l.Header.Clip
	}
	d.list.SetRows(l.Rows, l.Selected)
	app.Open(d)
}

func (d *listingDialog) Actions() []ui.Action {
	var rowActions []ui.Action
	if row, ok := d.list.Selected(); ok {
		rowActions = d.rowActions(row)
	}
	actions := d.list.Actions(append(rowActions, d.globalActions...)...)
	return WithHelp(d.app, append(actions, closeThen(d.app, d, ui.Bind("esc", "close", "Close", nil).Or("q"))))
}

// ReopensOnBack implements [ui.ReopenableDialog].
func (d *listingDialog) ReopensOnBack() {}

func (d *listingDialog) HandleInput(tea.Msg) {}

func (d *listingDialog) View(width, height int) ui.Layer {
	return ui.Layer{Lines: d.list.View(width, height-1), Y: 1}
}
