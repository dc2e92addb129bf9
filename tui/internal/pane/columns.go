package pane

import (
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A section writes part of a page. It may write nothing.
type section func(describe.Page)

// columnLayout shows sections side by side, in as many columns as fit.
type columnLayout struct {
	app ui.App

	// arrange returns the title and the sections of each column at a width.
	arrange func(width int) []column

	width   int
	columns []column
	pagers  []widget.Pager
	focus   int
}

type column struct {
	title    text.Line
	flex     int // the column's width relative to the other columns
	sections []section
}

func (c *columnLayout) Refresh() {
	for i := range c.pagers {
		c.pagers[i].Refresh()
	}
}

func (c *columnLayout) Actions() []ui.Action {
	if len(c.pagers) == 0 {
		return nil
	}
	actions := c.pagers[c.focus].Actions(c.app)
	if count := len(c.pagers); count > 1 {
		actions = append(actions,
			ui.Bind("right", "next column", "Go to the next column", func() { c.focus = (c.focus + 1) % count }).Or("l"),
			ui.Bind("left", "", "Go to the previous column", func() { c.focus = (c.focus + count - 1) % count }).Or("h"))
	}
	return actions
}

func (c *columnLayout) layOut(width int) {
	c.width, c.columns, c.focus = width, c.arrange(width), 0
	c.pagers = make([]widget.Pager, len(c.columns))
	for i, col := range c.columns {
		c.pagers[i].Write = func(p *widget.Page) {
			p.Title = col.title
			for _, write := range col.sections {
				write(describe.Page{Page: p, App: c.app})
			}
		}
	}
}

func (c *columnLayout) View(width, height int) []text.Line {
	if width != c.width {
		c.layOut(width)
	}
	totalFlex := 0
	for _, col := range c.columns {
		totalFlex += col.flex
	}
	blocks := make([][]text.Line, len(c.columns))
	for i, col := range c.columns {
		columnWidth := width * col.flex / totalFlex
		width, totalFlex = width-columnWidth, totalFlex-col.flex
		blocks[i] = text.OnMouse(c.pagers[i].View(columnWidth, height, i == c.focus), func() { c.focus = i }, nil)
	}
	return text.JoinHorizontal(blocks...)
}
