package pane

import (
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A section writes part of a page, or nothing if it has nothing to say.
type section func(describe.Page)

// columns shows sections side by side, in as many columns as fit.
type columns struct {
	app ui.App

	// arrange returns the title and the sections of each column at a width.
	arrange func(width int) []column

	width   int
	shown   []column
	readers []widget.Reader
	focus   int
}

type column struct {
	title    text.Line
	share    int // of the width, against the others'
	sections []section
}

func (c *columns) Refresh() {
	for i := range c.readers {
		c.readers[i].Refresh()
	}
}

func (c *columns) Actions() []ui.Action {
	if len(c.readers) == 0 {
		return nil
	}
	actions := c.readers[c.focus].Actions(c.app)
	if count := len(c.readers); count > 1 {
		actions = append(actions,
			ui.Do("right", "next column", "Go to the next column", func() { c.focus = (c.focus + 1) % count }).Or("l"),
			ui.Do("left", "", "Go to the previous column", func() { c.focus = (c.focus + count - 1) % count }).Or("h"))
	}
	return actions
}

func (c *columns) layOut(width int) {
	c.width, c.shown, c.focus = width, c.arrange(width), 0
	c.readers = make([]widget.Reader, len(c.shown))
	for i, col := range c.shown {
		c.readers[i].Write = func(p *widget.Page) {
			p.Title = col.title
			for _, write := range col.sections {
				write(describe.Page{Page: p, App: c.app})
			}
		}
	}
}

func (c *columns) View(width, height int) []text.Line {
	if width != c.width {
		c.layOut(width)
	}
	shares := 0
	for _, col := range c.shown {
		shares += col.share
	}
	blocks := make([][]text.Line, len(c.shown))
	for i, col := range c.shown {
		own := width * col.share / shares
		width, shares = width-own, shares-col.share
		blocks[i] = text.Respond(c.readers[i].View(own, height, i == c.focus), func() { c.focus = i }, nil)
	}
	return text.Beside(blocks...)
}
