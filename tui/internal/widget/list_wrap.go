package widget

import "onnxtui/tui/internal/text"

// wrappedRows returns the lines of every row, or nil unless [Rows.Wrap] is set and there are spare lines. If not all lines fit, the longest
// rows are truncated first.
func (l *List) wrappedRows(width, height int) [][]text.Line {
	if l.rows.Wrap == nil || l.Len() == 0 || l.Len() >= height {
		return nil
	}
	rows, counts := make([][]text.Line, l.Len()), make([]int, l.Len())
	for position := range rows {
		rows[position] = l.rows.Wrap(l.Row(position), width, height)
	}
	for maxLines, free := 1, height; maxLines <= height; maxLines++ {
		for position, lines := range rows {
			if free > 0 && len(lines) >= maxLines {
				counts[position], free = maxLines, free-1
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

// Height returns how many lines a [List.View] of this width needs, up to maxLines.
func (l *List) Height(width, maxLines int) (lines int) {
	for _, row := range l.wrappedRows(width-gutter, maxLines) {
		lines += len(row)
	}
	return min(max(lines, l.rows.Len), maxLines)
}
