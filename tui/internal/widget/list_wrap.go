package widget

import "onnxtui/tui/internal/text"

// wrapped returns the lines of every row if [Rows.Wrap] is set and height has lines to spare, and otherwise nil.
// Where the rows do not all fit whole, the longest ones are cut first.
func (l *List) wrapped(width, height int) [][]text.Line {
	if l.rows.Wrap == nil || l.Len() == 0 || l.Len() >= height {
		return nil
	}
	rows, counts := make([][]text.Line, l.Len()), make([]int, l.Len())
	for position := range rows {
		rows[position] = l.rows.Wrap(l.Row(position), width, height)
	}
	for most, free := 1, height; most <= height; most++ {
		for position, lines := range rows {
			if free > 0 && len(lines) >= most {
				counts[position], free = most, free-1
			}
		}
	}
	for position, count := range counts {
		if count < len(rows[position]) {
			rows[position] = l.rows.Wrap(l.Row(position), width, count)
		}
	}
	return rows
}

// Height returns how many lines the list would use of most, in a [List.View] of this width.
func (l *List) Height(width, most int) (lines int) {
	for _, row := range l.wrapped(width-gutter, most) {
		lines += len(row)
	}
	return min(max(lines, l.rows.Len), most)
}
