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
func (r *Pager) Refresh() { r.upToDate = false }

// Reset rebuilds the page, and scrolls to the top.
func (r *Pager) Reset() { r.upToDate, r.top, r.cursor = false, 0, 0 }

// Page returns the page as it is in a box of this width.
func (r *Pager) Page(boxWidth int) *Page {
	if width := max(boxWidth-5, 8); !r.upToDate || r.page.Width != width || r.page.Compact != r.Compact {
		r.page, r.upToDate = Page{Width: width, Compact: r.Compact}, true
		r.Write(&r.page)
	}
	return &r.page
}

// Height returns the height of a box of this width that holds the whole page.
func (r *Pager) Height(boxWidth int) int { return len(r.Page(boxWidth).rows) + 2 }

// Link returns the link under the cursor.
func (r *Pager) Link() (Link, bool) {
	if !r.isLinkInView(r.cursor) {
		return Link{}, false
	}
	return r.page.rows[r.cursor].Link, true
}

func (r *Pager) isLinkInView(i int) bool {
	return i >= r.top && i < min(r.top+r.height, len(r.page.rows)) && r.page.rows[i].Follow != nil
}

// seek selects the nearest visible link, searching from a row in the direction of step.
func (r *Pager) seek(from, step int) bool {
	for i := min(max(from, r.top), r.top+r.height-1); i >= r.top && i < r.top+r.height; i += step {
		if r.isLinkInView(i) && (i-from)*step >= 0 {
			r.cursor = i
			return true
		}
	}
	return false
}

func (r *Pager) scroll(rows int) { r.top = max(min(r.top+rows, len(r.page.rows)-r.height), 0) }

// move goes from link to link, and scrolls if no further link is visible.
func (r *Pager) move(rows int) {
	step := direction(rows)
	if rows == step && r.seek(r.cursor+step, step) {
		return
	}
	r.scroll(rows)
	if target := min(max(r.cursor+rows, r.top), r.top+r.height-1); !r.seek(target, step) && rows != step {
		r.seek(target, -step)
	}
}

// Actions returns the keys that move, follow and copy.
func (r *Pager) Actions(app ui.App) []ui.Action {
	actions := NavigationActions(r.move, r.height, len(r.page.rows))
	if link, ok := r.Link(); ok {
		actions = append(actions, ui.Bind("enter", "follow", "Follow the link", link.Follow))
		if link.Name != "" {
			actions = append(actions, ui.Bind("y", "", "Copy the name", func() { app.Copy(link.Name) }))
		}
	}
	return actions
}

// View draws the page in a box.
func (r *Pager) View(width, height int, focused bool) []text.Line {
	page := r.Page(width)
	r.height = max(height-2, 0)
	if r.scroll(0); !r.isLinkInView(r.cursor) && !r.seek(r.cursor, 1) {
		r.seek(r.cursor, -1)
	}
	var rows []text.Line
	for i := r.top; i < min(r.top+r.height, len(page.rows)); i++ {
		row := page.rows[i]
		rows = append(rows, WithGutter(row.line, width-2, focused && i == r.cursor && row.Follow != nil, true))
		text.OnMouse(rows[len(rows)-1:], row.Follow, nil)
	}
	box := text.Box{Title: page.Title, TopRight: page.TopRight, Focused: focused, Top: r.top, Total: len(page.rows)}
	lines := box.Draw(rows, width, height)
	return text.OnMouse(lines, nil, r.scroll)
}
