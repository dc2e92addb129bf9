package drawing

import (
	"strings"

	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/layout"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// Paint returns exactly height lines of exactly width cells.
func (d *Drawing) Paint(s *ui.State, width, height int) []text.Line {
	if d.Len() == 0 || width < 1 || height < 1 {
		return text.Block([]text.Line{text.Muted("  This graph is empty.")}, width, height)
	}
	if resized := width != d.width || height != d.height; resized || d.following {
		d.width, d.height, d.placed = width, height, d.placed && !resized
		d.follow()
	}
	d.normalise()
	c, sheets := newCanvas(width, height), d.sheets()
	for _, sh := range sheets {
		for _, w := range sh.Connectors {
			if w.Points[len(w.Points)-1].Y+sh.origin.Y >= 0 && w.Points[0].Y+sh.origin.Y < height {
				lit := sh.Boxes[w.Source].Item == d.Cursor || sh.Boxes[w.Target].Item == d.Cursor
				c.connector(w.Points, sh.origin, int32(sh.number<<16+w.Net), lit)
			}
		}
	}
	var visible []layout.Box
	for i, sh := range sheets {
		for j, b := range sh.Boxes {
			if b = sh.moved(b); b.Y+b.Height > 0 && b.Y < height && b.X+b.Width > 0 && b.X < width && (i == 0 || j > 0) {
				visible = append(visible, b)
				d.paintBox(c, s, b)
			}
		}
	}
	for _, b := range visible {
		d.paintType(c, s, b)
	}
	for _, b := range visible {
		d.paintName(c, b)
	}
	return c.lines()
}

// A frame is the corners, sides and ports of a box.
type frame struct{ topLeft, topRight, bottomLeft, bottomRight, level, upright, in, out, litIn, litOut rune }

var (
	nodeFrame     = frame{'╭', '╮', '╰', '╯', '─', '│', '┴', '┬', '┸', '┰'}
	groupFrame    = frame{'╔', '╗', '╚', '╝', '═', '║', '╧', '╤', '╧', '╤'}
	selectedFrame = frame{'┏', '┓', '┗', '┛', '━', '┃', '┷', '┯', '┻', '┳'}
)

func (d *Drawing) paintBox(c *canvas, s *ui.State, b layout.Box) {
	if b.Item == layout.Nowhere {
		other := b.Edges[0].To
		if b.Incoming {
			other = b.Edges[0].From
		}
		label := d.stub(b.Edges, b.Incoming).Centre(b.Width)
		if other != layout.Nowhere {
			label = label.OnClick(func() { d.Clicked(other) })
		}
		c.write(b.X, b.Y, label)
		return
	}
	lines, role := d.content(b.Item)
	if d.Tint.Name(s) != "" {
		_, role = d.Tint.Of(s, d.Outline, d.Item(b.Item))
		lines[0] = lines[0].As(role)
	}
	f, mark, click := nodeFrame, d.mark(s, b.Item), func() { d.Clicked(b.Item) }
	if d.Item(b.Item).Group != nil {
		f = groupFrame
	}
	if b.Item == d.Cursor {
		f = selectedFrame
	}
	inside := func(l text.Line, width int) text.Line {
		if l = l.Centre(width); b.Item == d.Cursor {
			return l.Selected()
		}
		return l
	}
	if d.zoom.Compact {
		c.write(b.X, b.Y, inside(text.Join(lines[0], mark), b.Width).OnClick(click))
		return
	}
	top, bottom := border(c, b, b.Y, f.topLeft, f.topRight, f.level, f.in, f.litIn), border(c, b, b.Y+b.Height-1, f.bottomLeft, f.bottomRight, f.level, f.out, f.litOut)
	c.write(b.X, b.Y, text.Join(text.New(role, top).Cut(0, b.Width-mark.Width()), mark).OnClick(click))
	for i, l := range lines {
		side := text.Repeat(role, f.upright, 1)
		c.write(b.X, b.Y+1+i, text.Join(side, inside(l, b.Width-2), side).OnClick(click))
	}
	c.write(b.X, b.Y+b.Height-1, text.New(role, bottom).OnClick(click))
}

// mark returns the sign of a marked node, or else that of the worst problem in an item.
func (d *Drawing) mark(s *ui.State, item int) text.Line {
	if it := d.Item(item); it.Group != nil {
		return describe.GroupSign(s, d.Outline, it.Group)
	}
	if mark := describe.Mark(s, d.Item(item).Place); mark != nil {
		return mark.Cut(0, 1)
	}
	return describe.ProblemSign(s, d.Item(item).Place)
}

func border(c *canvas, b layout.Box, y int, first, last, level, port, litPort rune) string {
	var row strings.Builder
	row.WriteRune(first)
	for x := b.X + 1; x < b.X+b.Width-1; x++ {
		switch here := c.at(x, y); {
		case here.ways == 0:
			row.WriteRune(level)
		case here.lit != 0:
			row.WriteRune(litPort)
		default:
			row.WriteRune(port)
		}
	}
	row.WriteRune(last)
	return row.String()
}

// paintType writes the type of what leaves a box, or the figure of its tint, at its lower right, if there is room.
func (d *Drawing) paintType(c *canvas, s *ui.State, b layout.Box) {
	if b.Item == layout.Nowhere || d.Item(b.Item).Output > 0 {
		return
	}
	x, y, it := b.X+b.Width+1, b.Y+b.Height-1, d.Item(b.Item)
	if it.Group != nil {
		it.Place = ui.AtNode(d.Result(it.Group))
	}
	t := describe.PlaceType(s, it.Place)
	if d.Tint.Name(s) != "" {
		t, _ = d.Tint.Of(s, d.Outline, d.Item(b.Item))
	}
	if room := c.free(x, y, t.Width()+1) - 1; t.String() != "?" && room >= min(t.Width(), 12) {
		c.write(x, y, describe.FitType(t, room))
	}
}

// paintName writes a node's module beside its box, if there is room.
func (d *Drawing) paintName(c *canvas, b layout.Box) {
	if b.Item == layout.Nowhere || d.zoom.Compact {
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
	if room := c.free(x, y, 32) - 1; room >= min(text.Width(g.Name), 16) && room >= 4 {
		if text.Width(name) > room && g.Parent != nil {
			name = g.Name
		}
		c.write(x, y, text.Name(themes.Muted, name, room))
	}
}
