package simd

import "unsafe"

// TileRows is the most rows that a [Tile] has.
const TileRows = 6

// PanelWidth returns how many columns a panel has. A panel is a strip of a matrix whose rows follow one another.
func PanelWidth() int { return active.lanes * active.panelVectors }

// A Tile is the innermost step of a matrix product: a few rows of A times some panels of B.
type Tile[T Number] struct {
	Rows, Columns, Depth int

	Out, A, B                       []T
	OutStride, AStride, PanelStride int

	// Start holds a number for each row, to which the product is added. If it is nil, the product is added to Out.
	Start []T

	// Prefetch is data that a later tile needs, to be brought into the cache meanwhile.
	Prefetch []T

	dots int // see [Tile.Prepare]
}

type tileArguments struct {
	a, out       [TileRows]unsafe.Pointer // unused rows repeat the last row of A, and write to discardRow
	b            unsafe.Pointer           // never moved past the last panel, since the garbage collector follows it
	panels       int
	panelStride  int // in bytes, like the other distances
	fours, ones  int // the depth is 4*fours + ones
	column       int
	nextRows     int
	prefetch     uintptr
	prefetchStep int
	adds         int
	start        [TileRows]float32
}

// MaxTileColumns is the most columns that a [Tile] has.
const MaxTileColumns = 512

// A Workspace is the memory with which one goroutine multiplies tiles.
type Workspace struct {
	discardRow [MaxTileColumns]float32
	edge       [TileRows][4 * maxLanes]float32
	columns    [maxDotColumns * maxDotDepth]float32
	sums       [maxDotColumns * TileRows * maxLanes]float32
}

// Multiply computes the tile. The order of each element's sum does not depend on its row.
func (t *Tile[T]) Multiply(w *Workspace) {
	if !Accelerates[T]() {
		t.multiplyInGo()
		return
	}
	width := PanelWidth()
	panels, rest := (t.Columns-t.dots)/width, (t.Columns-t.dots)%width
	_, _, _ = t.A[(t.Rows-1)*t.AStride:][t.Depth-1], t.Out[(t.Rows-1)*t.OutStride:][t.Columns-1], w.discardRow[t.Columns-1]
	_ = t.B[(t.Columns-1)/width*t.PanelStride:][t.Depth*width-1]
	a := tileArguments{
		b: address(t.B), panels: panels, panelStride: 4 * t.PanelStride, fours: t.Depth / 4, ones: t.Depth % 4,
		prefetch: uintptr(address(t.B)),
	}
	// A prefetch from a page that is not mapped walks the page tables each time, and halves the speed.
	if len(t.A) > 2*TileRows*t.AStride {
		a.nextRows = 4 * TileRows * t.AStride
	}
	if len(t.Prefetch) > 0 && a.fours > 0 {
		a.prefetch, a.prefetchStep = uintptr(address(t.Prefetch)), min(4*len(t.Prefetch)/(2*a.fours*((t.Columns-1)/width+1)), cacheLine)
	}
	if t.Start == nil {
		a.adds = 1
	}
	for i := range TileRows {
		a.a[i], a.out[i] = address(t.A[min(i, t.Rows-1)*t.AStride:]), address(w.discardRow[:])
		if i < t.Rows {
			if a.out[i] = address(t.Out[i*t.OutStride:]); t.Start != nil {
				a.start[i] = float32(t.Start[i])
			}
		}
	}
	if panels > 0 {
		call(active.tile[active.panelVectors-1], unsafe.Pointer(&a))
	}
	if rest > 0 {
		a.b, a.panels, a.column = address(t.B[panels*t.PanelStride:]), 1, 4*panels*width
		t.multiplyEdge(w, &a, t.Out[panels*width:], rest)
	}
	if t.dots > 0 {
		t.multiplyDots(w, &a.a)
	}
}

const cacheLine = 64

// multiplyEdge does the last panel, through the workspace if it ends within a vector.
func (t *Tile[T]) multiplyEdge(w *Workspace, a *tileArguments, out []T, columns int) {
	r := active.tile[(columns-1)/active.lanes]
	if columns%active.lanes == 0 {
		call(r, unsafe.Pointer(a))
		return
	}
	edge := func(i int) []T { return unsafe.Slice((*T)(address(w.edge[i][:])), columns) }
	a.column = 0
	for i := range t.Rows {
		if a.out[i] = address(edge(i)); t.Start == nil {
			copy(edge(i), out[i*t.OutStride:])
		}
	}
	call(r, unsafe.Pointer(a))
	for i := range t.Rows {
		copy(out[i*t.OutStride:], edge(i))
	}
}

func (t *Tile[T]) multiplyInGo() {
	width := PanelWidth()
	for column := 0; column < t.Columns; column += width {
		for i := range t.Rows {
			var buffer [4 * maxLanes]T
			sums, out := buffer[:min(width, t.Columns-column)], t.Out[i*t.OutStride+column:]
			addRowProduct(sums, t.A[i*t.AStride:][:t.Depth], t.B[column/width*t.PanelStride:], width)
			if t.Start == nil {
				Add(out[:len(sums)], sums, out)
				continue
			}
			for j, sum := range sums {
				out[j] = t.Start[i] + sum
			}
		}
	}
}

// addRowProduct takes four rows of the panel at a time, which saves loading and storing the sums.
func addRowProduct[T Number](sums, a, panel []T, width int) {
	row := func(k int) []T { return panel[k*width:][:len(sums)] }
	k := 0
	for ; k+4 <= len(a); k += 4 {
		a0, a1, a2, a3, b0, b1, b2, b3 := a[k], a[k+1], a[k+2], a[k+3], row(k), row(k+1), row(k+2), row(k+3)
		for j := range sums {
			sums[j] = sums[j] + a0*b0[j] + a1*b1[j] + a2*b2[j] + a3*b3[j]
		}
	}
	for ; k < len(a); k++ {
		for j, b := range row(k) {
			sums[j] += a[k] * b
		}
	}
}
