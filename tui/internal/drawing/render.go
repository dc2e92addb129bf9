package drawing

import (
	"strings"

	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/layout"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// Render returns exactly height lines of exactly width cells.
func (d *Drawing) Render(s *ui.State, width, height int) []text.Line {
	if d.Len() == 0 || width < 1 || height < 1 {
		return text.Block([]text.Line{text.Muted("  This graph is empty.")}, width, height)
	}
	if resized := width != d.width || height != d.height; resized || d.needsScroll {
		d.width, d.height, d.positioned = width, height, d.positioned && !resized
		d.scrollToCursor()
	}
	d.clampViewport()
	c, sections := newCanvas(width, height), d.visibleSections()
	for _, section := range sections {
		for _, edge := range section.Edges {
			if edge.Points[len(edge.Points)-1].Y+section.origin.Y >= 0 && edge.Points[0].Y+section.origin.Y < height {
				highlighted := section.Boxes[edge.Source].Item == d.Cursor || section.Boxes[edge.Target].Item == d.Cursor
				c.drawEdge(edge.Points, section.origin, int32(section.number<<16+edge.Net), highlighted)
			}
		}
	}
	var visible []layout.Box
	for i, section := range sections {
		for j, b := range section.Boxes {
			if b = section.toViewport(b); b.Y+b.Height > 0 && b.Y < height && b.X+b.Width > 0 && b.X < width && (i == 0 || j > 0) {
				visible = append(visible, b)
				d.drawBox(c, s, b)
			}
		}
	}
	for _, b := range visible {
		d.drawType(c, s, b)
	}
	for _, b := range visible {
		d.drawModuleName(c, b)
	}
	return c.lines()
}

// A borderStyle holds the glyphs for the corners, sides and ports of a box.
type borderStyle struct{ topLeft, topRight, bottomLeft, bottomRight, horizontal, vertical, in, out, boldIn, boldOut rune }

var (
	nodeBorder     = borderStyle{'╭', '╮', '╰', '╯', '─', '│', '┴', '┬', '┸', '┰'}
	groupBorder    = borderStyle{'╔', '╗', '╚', '╝', '═', '║', '╧', '╤', '╧', '╤'}
	selectedBorder = borderStyle{'┏', '┓', '┗', '┛', '━', '┃', '┷', '┯', '┻', '┳'}
)

func (d *Drawing) drawBox(c *canvas, s *ui.State, b layout.Box) {
	if b.Item == layout.NoItem {
		other := b.Edges[0].To
		if b.Incoming {
			other = b.Edges[0].From
		}
		label := d.stubLabel(b.Edges, b.Incoming).Centre(b.Width)
		if other != layout.NoItem {
			label = label.OnClick(func() { d.OnClick(other) })
		}
		c.write(b.X, b.Y, label)
		return
	}
	lines, role := d.content(b.Item)
	if d.Colouring.Name(s) != "" {
		_, role = d.Colouring.Label(s, d.Outline, d.Item(b.Item))
		lines[0] = lines[0].WithRole(role)
	}
	border, icon, click := nodeBorder, d.icon(s, b.Item), func() { d.OnClick(b.Item) }
	if d.Item(b.Item).Group != nil {
		border = groupBorder
	}
	if b.Item == d.Cursor {
		border = selectedBorder
	}
	inside := func(l text.Line, width int) text.Line {
		if l = l.Centre(width); b.Item == d.Cursor {
			return l.Selected()
		}
		return l
	}
	if d.zoom.Compact {
		c.write(b.X, b.Y, inside(text.Join(lines[0], icon), b.Width).OnClick(click))
		return
	}
	top := borderRow(c, b, b.Y, border.topLeft, border.topRight, border.horizontal, border.in, border.boldIn)
	bottom := borderRow(c, b, b.Y+b.Height-1, border.bottomLeft, border.bottomRight, border.horizontal, border.out, border.boldOut)
	c.write(b.X, b.Y, text.Join(text.New(role, top).Cut(0, b.Width-icon.Width()), icon).OnClick(click))
	for i, l := range lines {
		side := text.Repeat(role, border.vertical, 1)
		c.write(b.X, b.Y+1+i, text.Join(side, inside(l, b.Width-2), side).OnClick(click))
	}
	c.write(b.X, b.Y+b.Height-1, text.New(role, bottom).OnClick(click))
}

// icon returns the icon of a marked node, or else of the worst problem in an item.
func (d *Drawing) icon(s *ui.State, item int) text.Line {
	if it := d.Item(item); it.Group != nil {
		return describe.GroupIcon(s, d.Outline, it.Group)
	}
	if icon := describe.MarkIcon(s, d.Item(item).Place); icon != nil {
		return icon.Cut(0, 1)
	}
	return describe.ProblemIcon(s, d.Item(item).Place)
}

func borderRow(c *canvas, b layout.Box, y int, first, last, horizontal, port, boldPort rune) string {
	var row strings.Builder
	row.WriteRune(first)
	for x := b.X + 1; x < b.X+b.Width-1; x++ {
		switch here := c.at(x, y); {
		case here.directions == 0:
			row.WriteRune(horizontal)
		case here.highlighted != 0:
			row.WriteRune(boldPort)
		default:
			row.WriteRune(port)
		}
	}
	row.WriteRune(last)
	return row.String()
}

// drawType writes a box's output type, or its metric, at its lower right if there is room.
func (d *Drawing) drawType(c *canvas, s *ui.State, b layout.Box) {
	if b.Item == layout.NoItem || d.Item(b.Item).Output > 0 {
		return
	}
	x, y, it := b.X+b.Width+1, b.Y+b.Height-1, d.Item(b.Item)
	if it.Group != nil {
		it.Place = ui.AtNode(d.OutputNode(it.Group))
	}
	t := describe.PlaceType(s, it.Place)
	if d.Colouring.Name(s) != "" {
		t, _ = d.Colouring.Label(s, d.Outline, d.Item(b.Item))
	}
	if room := c.emptyCells(x, y, t.Width()+1) - 1; t.String() != "?" && room >= min(t.Width(), 12) {
		c.write(x, y, describe.FitType(t, room))
	}
}

// drawModuleName writes a node's module beside its box, if there is room. A node outside all modules gets its own name.
func (d *Drawing) drawModuleName(c *canvas, b layout.Box) {
	if b.Item == layout.NoItem || d.zoom.Compact {
		return
	}
	it := d.Item(b.Item)
	if !it.IsNode() || it.Group != nil {
		return
	}
	g := d.GroupOf(it.Node)
	name := g.Name
	if g.Parent == nil {
		name = it.Node.Name()
	} else if g.Parent.Name != "" {
		name = g.Parent.Name + "/" + name
	}
	x, y := b.X+b.Width+1, b.Y+b.Height-2
	if room := c.emptyCells(x, y, 32) - 1; room >= min(text.Width(g.Name), 16) && room >= 4 {
		if text.Width(name) > room && g.Parent != nil {
			name = g.Name
		}
		c.write(x, y, text.Name(themes.Muted, name, room))
	}
}
