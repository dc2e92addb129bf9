package text

import (
	"slices"

	"onnxtui/themes"
)

// A Box is a frame with labels in its top and bottom edges.
type Box struct {
	Title, TopRight Line
	BottomRight     Line
	Focused         bool

	// Top is the scroll offset, and Total the number of rows in the whole content. They set the scroll bar.
	Top, Total int
}

// Draw returns exactly height lines of exactly width cells. The rows get width-2 cells and height-2 lines.
func (b Box) Draw(rows []Line, width, height int) []Line {
	if width < 4 || height < 2 {
		return Block(nil, width, height)
	}
	role := themes.Border
	if b.Focused {
		role = themes.Accent
	}
	inner, side := height-2, Repeat(role, '│', 1)
	thumb, thumbTop := 0, 0
	if b.Total > inner {
		thumb = max(inner*inner/b.Total, 1)
		thumbTop = (b.Top*(inner-thumb) + b.Total - inner - 1) / (b.Total - inner)
	}
	lines := append(make([]Line, 0, height), borderLine(role, '╭', '╮', b.Title, b.TopRight, width))
	for y, row := range Block(rows, width-2, inner) {
		if y >= thumbTop && y < thumbTop+thumb {
			lines = append(lines, Join(side, row, Repeat(themes.Muted, '┃', 1)))
		} else {
			lines = append(lines, Join(side, row, side))
		}
	}
	return append(lines, borderLine(role, '╰', '╯', nil, b.BottomRight, width))
}

func borderLine(role themes.Role, first, last rune, left, right Line, width int) Line {
	label := func(l Line, room int) Line {
		if l.Width() == 0 || room < 5 {
			return nil
		}
		return Join(Space(1), l.ClipMiddle(room-2), Space(1))
	}
	right = label(right, max(width-5-left.Width()-2, (width-4)/2))
	left = label(left, width-4-right.Width())
	rule := func(cells int) Line { return Repeat(role, '─', cells) }
	return Join(Repeat(role, first, 1), rule(1), left, rule(width-4-left.Width()-right.Width()), right, rule(1), Repeat(role, last, 1))
}

// Block fits rows to exactly width and height.
func Block(rows []Line, width, height int) []Line {
	block := make([]Line, max(height, 0))
	for y := range block {
		if y < len(rows) {
			block[y] = rows[y].Fit(width)
		} else {
			block[y] = Space(width)
		}
	}
	return block
}

// JoinHorizontal joins blocks of the same height, left to right.
func JoinHorizontal(blocks ...[]Line) []Line {
	joined := make([]Line, len(blocks[0]))
	for _, block := range blocks {
		for y := range joined {
			if joined[y] == nil {
				joined[y] = slices.Clip(block[y])
			} else {
				joined[y] = Join(joined[y], block[y])
			}
		}
	}
	return joined
}

// Overlay draws a block onto a screen, and clips it at the screen's edges.
func Overlay(screen, block []Line, x, y int) {
	for i, l := range block {
		if row := y + i; row >= 0 && row < len(screen) {
			width := screen[row].Width()
			screen[row] = Join(screen[row].Cut(0, x), l.Cut(0, width-x), screen[row].Cut(x+l.Width(), width))
		}
	}
}

// Indent moves lines to the right.
func Indent(cells int, lines []Line) []Line {
	moved := make([]Line, len(lines))
	for i, l := range lines {
		moved[i] = Join(Space(cells), l)
	}
	return moved
}
