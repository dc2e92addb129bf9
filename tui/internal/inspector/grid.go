package inspector

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/elements"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

func (in *inspector) gridActions() []ui.Action {
	if in.tab != valuesTab {
		return nil
	}
	rows, columns := in.size()
	return append(widget.NavigationActions(func(by int) { in.move(int64(by), 0) }, int(in.pageRows), int(min(rows, math.MaxInt32))),
		ui.Bind("left", "", "Move left", func() { in.move(0, -1) }).Or("h"),
		ui.Bind("right", "", "Move right", func() { in.move(0, 1) }).Or("l"),
		ui.Bind("0", "", "Go to the first column", func() { in.move(0, -columns) }),
		ui.Bind("$", "", "Go to the last column", func() { in.move(0, columns) }))
}

func (in *inspector) cellWidth() int {
	switch elem := in.tensor.Elem(); {
	case elem == model.String || elem.IsComplex():
		return 24
	case elem.IsFloat() || elem.Bits() > 16:
		return 12
	}
	return 7
}

func (in *inspector) viewGrid(width, height int) []text.Line {
	allRows, allColumns := in.size()
	row, column := in.cursor()
	margin, cell := len(strconv.FormatInt(allRows, 10))+1, in.cellWidth()
	rows, columns := min(int64(max(height-3, 1)), allRows), min(int64(max((width-margin)/cell, 1)), allColumns)
	in.pageRows = rows
	if in.needsCentring {
		in.top, in.left, in.needsCentring = max(row-rows/2, 0), max(column-columns/2, 0), false
	}
	in.top, in.left = min(max(in.top, row+1-rows), row, allRows-rows), min(max(in.left, column+1-columns), column, allColumns-columns)
	var indexes []int64
	for i := range rows * columns {
		indexes = append(indexes, in.flatIndex(in.top+i/columns, in.left+i%columns))
	}
	if in.fetch(&in.grid, indexes); in.grid.err != nil {
		return text.Wrap(themes.Error, "✗ "+in.grid.err.Error(), width)
	}
	known := make(map[int64]elements.Element, len(in.grid.indexes))
	for i, index := range in.grid.indexes {
		known[index] = in.grid.elements[i]
	}
	header := text.Space(margin)
	for c := range columns {
		header = append(header, text.Newf(themes.Muted, "%d ", in.left+c).AlignRight(cell)...)
	}
	lines := []text.Line{header}
	for r := range rows {
		l := text.Newf(themes.Muted, "%d ", in.top+r).AlignRight(margin)
		for c, index := range indexes[r*columns:][:columns] {
			shown := text.Join(in.formatCell(known[index]).AlignRight(cell-1), text.Space(1)).OnClick(func() { in.moveTo(index) })
			if in.top+r == row && in.left+int64(c) == column {
				shown = shown.Bold().Selected()
			}
			l = append(l, shown...)
		}
		lines = append(lines, l)
	}
	position := strings.ReplaceAll(fmt.Sprint(in.position[:in.rank]), " ", ", ")
	selected := display.Truncate(known[in.flatIndex(row, column)].Text, 4*width)
	return append(lines, nil, text.Join(text.Muted(position+" = "), text.New(themes.Number, selected)))
}

func (in *inspector) formatCell(e elements.Element) text.Line {
	role := themes.Plain
	switch {
	case math.IsNaN(e.Value) || math.IsInf(e.Value, 0):
		role = themes.Error
	case e.Value == 0 && in.tensor.Elem() != model.String:
		role = themes.Muted
	case e.Value < 0:
		role = themes.Layer
	}
	if e.Text != "" && (in.tensor.Elem().IsFloat() || in.tensor.Elem().IsInteger() && len(e.Text) >= in.cellWidth()) {
		return text.New(role, display.Approx(e.Value))
	}
	return text.New(role, display.Truncate(e.Text, 100))
}
