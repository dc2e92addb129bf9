package simd

import "unsafe"

// A tile's last columns are done as dot products if they would fill at most a quarter of a vector, as with images of 7×7 or 14×14.
const maxDotColumns, maxDotDepth = maxLanes / 4, 256

type dotArguments struct {
	a              [TileRows]unsafe.Pointer
	columns, sums  unsafe.Pointer
	count, vectors int
}

// Prepare speeds up some tiles by computing their last columns as dot products, which changes the order of those sums. Call it
// again after B, Columns or Depth change, or after another tile is prepared in the workspace.
func (t *Tile[T]) Prepare(w *Workspace) {
	t.dots = t.Columns % active.lanes
	if !Accelerates[T]() || t.dots > active.lanes/4 || t.Depth%active.lanes != 0 || t.Depth > maxDotDepth {
		t.dots = 0
	}
	width := PanelWidth()
	for i := range t.dots {
		column := t.Columns - t.dots + i
		from := t.B[column/width*t.PanelStride+column%width:]
		for k := range t.Depth {
			w.columns[i*t.Depth+k] = float32(from[k*width])
		}
	}
}

func (t *Tile[T]) multiplyDots(w *Workspace, rows *[TileRows]unsafe.Pointer) {
	call(active.dots, unsafe.Pointer(&dotArguments{*rows, address(w.columns[:]), address(w.sums[:]), t.dots, t.Depth / active.lanes}))
	for i := range t.Rows {
		out := t.Out[i*t.OutStride+t.Columns-t.dots:][:t.dots]
		for j := range out {
			if t.Start != nil {
				out[j] = t.Start[i]
			}
			out[j] += T(w.sums[(j*TileRows+i)*active.lanes])
		}
	}
}
