package widget

import (
	"slices"

	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// WideScreen is the least width at which a detail stands beside its list.
const WideScreen = 116

// A Browser is a list and the detail of its selected row.
type Browser struct {
	List
	Title, Foot text.Line

	// Header, if set, names the list's columns.
	Header func(width int) text.Line

	// Whole gives the list all the room, until the detail is entered.
	Whole bool

	app      ui.App
	detail   Reader
	inDetail bool
	selected func(row int)
}

// NewBrowser returns a browser. It calls selected, which may be nil, with each
// row that the person moves to.
func NewBrowser(app ui.App, describe func(row int, p *Page), selected func(row int)) *Browser {
	b := &Browser{app: app, selected: selected}
	b.detail.Write = func(p *Page) {
		if row, ok := b.Selected(); ok {
			describe(row, p)
		}
	}
	b.Moved, b.Chosen = b.follow, func() { b.inDetail = !b.inDetail }
	return b
}

func (b *Browser) follow() {
	b.inDetail = false
	b.detail.Rewind()
	if row, ok := b.Selected(); ok && b.selected != nil {
		b.selected(row)
	}
}

// SetRows is like [List.SetRows], and renews the detail.
func (b *Browser) SetRows(rows Rows, selected int) {
	b.List.SetRows(rows, selected)
	b.detail.Refresh()
}

// Select is like [List.Select], and renews the detail.
func (b *Browser) Select(row int) {
	b.List.Select(row)
	b.follow()
}

// Actions puts a pane's own actions among those of the list or the detail.
func (b *Browser) Actions(own ...ui.Action) []ui.Action {
	if b.inDetail {
		leave := ui.Do("esc", "list", "Go back to the list", func() { b.inDetail = false })
		return slices.Concat(b.detail.Actions(b.app), []ui.Action{leave}, own)
	}
	if b.Len() > 0 {
		own = append(own, ui.Do("enter", "detail", "Read the detail and follow its links", func() { b.inDetail = true }).Or("space"))
	}
	return slices.Concat(own, b.FilterActions(b.app), b.List.Actions())
}

// View draws the two side by side, or on a narrow screen one above the other,
// where the one in use gets the room.
func (b *Browser) View(width, height int) []text.Line {
	if b.Whole && !b.inDetail || b.rows.Len == 0 {
		return b.viewList(width, height)
	}
	if width >= WideScreen {
		detailWidth := min(width*42/100, 84)
		return text.Beside(b.viewList(width-detailWidth, height), b.viewDetail(detailWidth, height))
	}
	detailHeight := height / 2
	if b.inDetail {
		detailHeight = height - 3
	} else if height < 14 {
		return b.viewList(width, height)
	} else if needed := b.Height(width-2, height-detailHeight-2) + 3; needed < height-detailHeight {
		detailHeight = height - needed
	}
	return append(b.viewList(width, height-detailHeight), b.viewDetail(width, detailHeight)...)
}

func (b *Browser) viewList(width, height int) []text.Line {
	var rows []text.Line
	if b.Header != nil && height > 3 && b.rows.Len > 0 {
		rows = append(rows, text.Join(text.Space(2), b.Header(width-5)))
	}
	box := text.Box{Title: b.Title, Corner: b.Position(), Foot: b.Foot, Focused: !b.inDetail}
	headers := len(rows)
	rows = append(rows, b.List.View(width-2, max(height-2-headers, 0), !b.inDetail)...)
	box = b.Scrolled(box)
	box.Total += headers
	return box.Draw(rows, width, height)
}

func (b *Browser) viewDetail(width, height int) []text.Line {
	b.detail.Short = height < 14
	lines := b.detail.View(width, height, b.inDetail)
	return text.Respond(lines, func() { b.inDetail = true }, nil)
}
