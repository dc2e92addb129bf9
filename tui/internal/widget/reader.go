package widget

import (
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A Reader scrolls through a page and moves among its links.
type Reader struct {
	// Write fills a page. It is called again after [Reader.Refresh] and when
	// the width changes.
	Write func(*Page)

	// Short is passed on to the page.
	Short bool

	page        Page
	current     bool
	top, height int
	cursor      int // the row of a link, if it is one and in view
}

// Refresh has the page written again, and keeps the place in it.
func (r *Reader) Refresh() { r.current = false }

// Rewind has the page written again, and goes to its start.
func (r *Reader) Rewind() { r.current, r.top, r.cursor = false, 0, 0 }

// Page returns the page as it is in a box of this width.
func (r *Reader) Page(boxWidth int) *Page {
	if width := max(boxWidth-5, 8); !r.current || r.page.Width != width || r.page.Short != r.Short {
		r.page, r.current = Page{Width: width, Short: r.Short}, true
		r.Write(&r.page)
	}
	return &r.page
}

// Height returns the height of a box of this width that holds the whole page.
func (r *Reader) Height(boxWidth int) int { return len(r.Page(boxWidth).rows) + 2 }

// Link returns the link under the cursor.
func (r *Reader) Link() (Link, bool) {
	if !r.isLinkInView(r.cursor) {
		return Link{}, false
	}
	return r.page.rows[r.cursor].Link, true
}

func (r *Reader) isLinkInView(i int) bool {
	return i >= r.top && i < min(r.top+r.height, len(r.page.rows)) && r.page.rows[i].Follow != nil
}

// seek moves to the nearest link in view, from a row on in one direction.
func (r *Reader) seek(from, step int) bool {
	for i := min(max(from, r.top), r.top+r.height-1); i >= r.top && i < r.top+r.height; i += step {
		if r.isLinkInView(i) && (i-from)*step >= 0 {
			r.cursor = i
			return true
		}
	}
	return false
}

func (r *Reader) scroll(rows int) { r.top = max(min(r.top+rows, len(r.page.rows)-r.height), 0) }

// move goes from link to link, and scrolls where there is none in view.
func (r *Reader) move(rows int) {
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
func (r *Reader) Actions(app ui.App) []ui.Action {
	actions := Movement(r.move, r.height, len(r.page.rows))
	if link, ok := r.Link(); ok {
		actions = append(actions, ui.Do("enter", "follow", "Follow the link", link.Follow))
		if link.Name != "" {
			actions = append(actions, ui.Do("y", "", "Copy the name", func() { app.Copy(link.Name) }))
		}
	}
	return actions
}

// View draws the page in a box.
func (r *Reader) View(width, height int, focused bool) []text.Line {
	page := r.Page(width)
	r.height = max(height-2, 0)
	if r.scroll(0); !r.isLinkInView(r.cursor) && !r.seek(r.cursor, 1) {
		r.seek(r.cursor, -1)
	}
	var rows []text.Line
	for i := r.top; i < min(r.top+r.height, len(page.rows)); i++ {
		row := page.rows[i]
		rows = append(rows, Marked(row.line, width-2, focused && i == r.cursor && row.Follow != nil, true))
		text.Respond(rows[len(rows)-1:], row.Follow, nil)
	}
	lines := text.Box{Title: page.Title, Corner: page.Corner, Focused: focused, Top: r.top, Total: len(page.rows)}.Draw(rows, width, height)
	return text.Respond(lines, nil, r.scroll)
}
