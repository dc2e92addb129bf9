package widget

import (
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A Pager scrolls through a page and moves between its links.
type Pager struct {
	// Write fills the page. It is called again after [Pager.Refresh] and when the width changes.
	Write func(*Page)

	// Compact is passed on to the page.
	Compact bool

	page        Page
	upToDate    bool
	top, height int
	cursor      int // the row of the selected link
}

// Refresh rebuilds the page, and keeps the scroll position.
func (p *Pager) Refresh() { p.upToDate = false }

// Reset rebuilds the page, and scrolls to the top.
func (p *Pager) Reset() { p.upToDate, p.top, p.cursor = false, 0, 0 }

// Page returns the page as it is in a box of this width.
func (p *Pager) Page(boxWidth int) *Page {
	if width := max(boxWidth-5, 8); !p.upToDate || p.page.Width != width || p.page.Compact != p.Compact {
		p.page, p.upToDate = Page{Width: width, Compact: p.Compact}, true
		p.Write(&p.page)
	}
	return &p.page
}

// Height returns the height of a box of this width that holds the whole page.
func (p *Pager) Height(boxWidth int) int { return len(p.Page(boxWidth).rows) + 2 }

// Link returns the link under the cursor, if it is visible.
func (p *Pager) Link() (Link, bool) {
	if !p.isLinkInView(p.cursor) {
		return Link{}, false
	}
	return p.page.rows[p.cursor].Link, true
}

func (p *Pager) isLinkInView(i int) bool {
	return i >= p.top && i < min(p.top+p.height, len(p.page.rows)) && p.page.rows[i].Follow != nil
}

// seek selects the nearest visible link, searching from a row in the direction of step.
func (p *Pager) seek(from, step int) bool {
	for i := min(max(from, p.top), p.top+p.height-1); i >= p.top && i < p.top+p.height; i += step {
		if p.isLinkInView(i) && (i-from)*step >= 0 {
			p.cursor = i
			return true
		}
	}
	return false
}

func (p *Pager) scroll(rows int) { p.top = max(min(p.top+rows, len(p.page.rows)-p.height), 0) }

// move goes from link to link, and scrolls if no further link is visible.
func (p *Pager) move(rows int) {
	step := direction(rows)
	if rows == step && p.seek(p.cursor+step, step) {
		return
	}
	p.scroll(rows)
	if target := min(max(p.cursor+rows, p.top), p.top+p.height-1); !p.seek(target, step) && rows != step {
		p.seek(target, -step)
	}
}

// Actions returns the keys that move, follow and copy.
func (p *Pager) Actions(app ui.App) []ui.Action {
	actions := NavigationActions(p.move, p.height, len(p.page.rows))
	if link, ok := p.Link(); ok {
		actions = append(actions, ui.Bind("enter", "follow", "Follow the link", link.Follow))
		if link.Name != "" {
			actions = append(actions, ui.Bind("y", "", "Copy the name", func() { app.Copy(link.Name) }))
		}
	}
	return actions
}

// View draws the page in a box.
func (p *Pager) View(width, height int, focused bool) []text.Line {
	page := p.Page(width)
	p.height = max(height-2, 0)
	if p.scroll(0); !p.isLinkInView(p.cursor) && !p.seek(p.cursor, 1) {
		p.seek(p.cursor, -1)
	}
	var rows []text.Line
	for i := p.top; i < min(p.top+p.height, len(page.rows)); i++ {
		row := page.rows[i]
		rows = append(rows, WithGutter(row.line, width-2, focused && i == p.cursor && row.Follow != nil, true))
		text.OnMouse(rows[len(rows)-1:], row.Follow, nil)
	}
	box := text.Box{Title: page.Title, TopRight: page.TopRight, Focused: focused, Top: p.top, Total: len(page.rows)}
	lines := box.Draw(rows, width, height)
	return text.OnMouse(lines, nil, p.scroll)
}
