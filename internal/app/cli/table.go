package cli

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// table prints rows with aligned columns.
func (out printer) table(indent string, rows [][]string) {
	for _, line := range out.align(rows) {
		out.line("%s%s", indent, line)
	}
}

// align returns a line for each row. A very long cell does not widen its column.
func (out printer) align(rows [][]string) []string {
	const maxWidth = 72
	rows = mapSlice(rows, func(row []string) []string { return mapSlice(row, out.escape) })
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			if width := ansi.StringWidth(cell); width <= maxWidth {
				widths[i] = max(widths[i], width)
			}
		}
	}
	return mapSlice(rows, func(row []string) string {
		var text strings.Builder
		for i, cell := range row {
			text.WriteString(cell + strings.Repeat(" ", 2+max(widths[i]-ansi.StringWidth(cell), 0)))
		}
		return strings.TrimRight(text.String(), " ")
	})
}

// wideTable prints a table whose first row is a header. If the terminal is too narrow, one line replaces the columns that are all 0. If
// that is not enough, the name in each row gets a line of its own, so that no name is cut.
func (out printer) wideTable(rows [][]string, nameColumn int) {
	var zeroColumns []string
	if !out.fits(rows) {
		for column := len(rows[0]) - 1; column > nameColumn; column-- {
			if !slices.ContainsFunc(rows[1:], func(row []string) bool { return column >= len(row) || row[column] != "0" }) {
				zeroColumns, rows = slices.Insert(zeroColumns, 0, rows[0][column]), withoutColumn(rows, column)
			}
		}
	}
	if out.fits(rows) {
		out.table("", rows)
	} else {
		for i, line := range out.align(withoutColumn(rows, nameColumn)) {
			out.line("%s", rows[i][nameColumn])
			if line != "" {
				out.line("    %s", line)
			}
		}
	}
	if len(zeroColumns) > 0 {
		out.line("0 in every row: %s", strings.Join(zeroColumns, ", "))
	}
}

func (out printer) fits(rows [][]string) bool {
	return out.width == 0 || !slices.ContainsFunc(out.align(rows), func(line string) bool { return ansi.StringWidth(line) > out.width })
}

func withoutColumn(rows [][]string, column int) [][]string {
	return mapSlice(rows, func(row []string) []string {
		return slices.Concat(row[:min(column, len(row))], row[min(column+1, len(row)):])
	})
}

func (out printer) section(title string, rows [][]string) {
	if len(rows) > 0 {
		out.line("")
		out.line("%s", title)
		out.table("  ", rows)
	}
}
