package inspector

import (
	"math"
	"math/bits"

	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// viewHeatMap draws the current slice with two elements per cell. It enlarges a small slice, and samples a large one at even intervals.
func (in *inspector) viewHeatMap(width, height int) []text.Line {
	allRows, allColumns := in.size()
	at := in.flatIndex
	if in.rank == 1 { // a vector is wrapped into rows
		length := allRows * allColumns
		allColumns = int64(math.Ceil(math.Sqrt(float64(length) * 3)))
		allRows, at = (length+allColumns-1)/allColumns, func(row, column int64) int64 { return min(row*allColumns+column, length-1) }
	}
	roomX, roomY := int64(max(width, 1)), int64(2*max(height-2, 1))
	rows, columns := min(allRows, roomY), min(allColumns, roomX)
	zoom := max(min(roomY/rows, roomX/columns, 12), 1)
	var indexes []int64
	for i := range rows * columns {
		y, x := i/columns, i%columns
		// This is y*allRows/rows and x*allColumns/columns, without overflow.
		indexes = append(indexes, at(y*(allRows/rows)+y*(allRows%rows)/rows, x*(allColumns/columns)+x*(allColumns%columns)/columns))
	}
	for _, index := range in.nonFinite {
		row, column := in.cellOf(index)
		if in.rank == 1 {
			row, column = index/allColumns, index%allColumns
		}
		if at(row, column) == index { // otherwise the element is in another slice
			indexes[bucketOf(row, allRows, rows)*columns+bucketOf(column, allColumns, columns)] = index
		}
	}
	if ready := in.fetch(&in.heat, indexes); in.heat.err != nil {
		return text.Wrap(themes.Error, "✗ "+in.heat.err.Error(), width)
	} else if !ready && len(in.heat.elements) != len(indexes) {
		return []text.Line{text.Muted("reading…")}
	}
	scale := in.colourScale()
	heat := func(y, column int64) themes.Heat {
		if y >= rows*zoom {
			return 0
		}
		return themes.HeatOf(in.heat.elements[y/zoom*columns+column].Value / scale)
	}
	var lines []text.Line
	for y := int64(0); y < rows*zoom; y += 2 {
		var l text.Line
		for column := range columns {
			l = append(l, text.HeatCells(heat(y, column), heat(y+1, column), int(zoom))...)
		}
		lines = append(lines, l)
	}
	return append(lines, nil, in.legend(scale, rows < allRows || columns < allColumns))
}

// bucketOf returns the bucket of an index, when total indexes are split evenly into buckets.
func bucketOf(index, total, buckets int64) int64 {
	high, low := bits.Mul64(uint64(index), uint64(buckets))
	bucket, _ := bits.Div64(high, low, uint64(total))
	return int64(bucket)
}

// colourScale returns the magnitude that gets the strongest colour. A few outliers do not affect it.
func (in *inspector) colourScale() float64 {
	largest, squares, count := 0.0, 0.0, 0.0
	if s := in.stats; s != nil && s.Err == nil && s.Finite > 0 {
		largest, squares, count = max(-s.Min, s.Max), s.Mean*s.Mean+s.Std*s.Std, 1
	} else {
		for _, e := range in.heat.elements {
			if !math.IsNaN(e.Value) && !math.IsInf(e.Value, 0) {
				largest, squares, count = max(largest, math.Abs(e.Value)), squares+e.Value*e.Value, count+1
			}
		}
	}
	if largest == 0 {
		return 1
	}
	return min(largest, 3*math.Sqrt(squares/count))
}

func (in *inspector) legend(scale float64, sampled bool) text.Line {
	l := text.Muted(display.Approx(-scale) + " ")
	for step := -5; step <= 5; step++ {
		heat := themes.HeatOf(float64(step) / 5)
		l = append(l, text.HeatCells(heat, heat, 2)...)
	}
	l = text.Join(l, text.Muted(" "+display.Approx(scale)))
	if in.stats != nil && in.stats.NaN+in.stats.Inf > 0 {
		l = text.Join(l, text.Space(3), text.HeatCells(themes.NotFinite, themes.NotFinite, 2), text.Muted(" not finite"))
	}
	if sampled {
		l = text.Join(l, text.Muted("   sampled"))
	}
	return l
}
