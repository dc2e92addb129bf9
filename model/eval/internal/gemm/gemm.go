// Package gemm multiplies matrices. A task takes a block of the result. For each block of the depth (K),
// the task packs that part of B into panels, which stay in the cache while [simd.Tile] goes down the rows of A.
//
// Only the sizes of the matrices decide the order in which an element is summed, so the result does not depend on the tasks or the threads.
package gemm

import (
	"onnxtui/internal/base/simd"
)

// Number is the types in which products are accumulated.
type Number interface {
	float32 | float64 | int32 | int64
}

// A Product describes Out += A × B. Out is row-major.
type Product[T Number] struct {
	Out []T
	A   Matrix[T]
	B   Source[T]

	// Overwrite ignores what Out holds, and starts each row from its Bias, if there is one.
	Overwrite bool
	Bias      []T
}

// A Scheduler runs the tasks of a product.
type Scheduler struct {
	Threads int

	// Each runs n tasks of about cost operations each, in any order and on any goroutines.
	Each func(n, cost int, task func(i int))

	// Poll is called every few milliseconds, and may panic to cancel the product.
	Poll func()
}

// ExactDepth is how many products of 8-bit numbers always have an exact sum in float32.
const ExactDepth = 256

const (
	blockDepth = ExactDepth

	// A block of B, and the block of the result that it adds to, fit in a core's own cache.
	blockElements = blockDepth * 256
	blockRows     = 86 * simd.TileRows

	// A task with fewer multiplications than this is not worth another thread.
	minTaskCost = 1 << 18
)

// Multiply computes one product.
func Multiply[T Number](s Scheduler, p Product[T]) {
	MultiplyBatch(s, 1, func(int) Product[T] { return p })
}

// MultiplyBatch computes n products of one size.
func MultiplyBatch[T Number](s Scheduler, n int, product func(i int) Product[T]) {
	if n == 0 {
		return
	}
	first := product(0)
	depth, columns := first.B.Size()
	if first.A.Rows == 0 || columns == 0 {
		return
	}
	g := newGrid(first.A.Rows, depth, columns, n, s.Threads)
	blocks := g.rowBlocks * g.columnBlocks
	s.Each(n*blocks, g.cost()/simd.Lanes(), func(task int) {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		product(task/blocks).multiply(w, g.block(task%blocks), s.Poll)
	})
}

func (p Product[T]) multiply(w *workspace, out Block, poll func()) {
	depth, columns := p.B.Size()
	if depth == 0 {
		for row := out.Row; row < out.Row+out.Rows && p.Overwrite; row++ {
			fill(p.Out[row*columns+out.Column:][:out.Columns], p.rowStarts(w, row, 1)[0])
		}
	}
	for k := 0; k < depth; k += blockDepth {
		poll()
		b := Block{k, out.Column, min(depth-k, blockDepth), out.Columns}
		t := simd.Tile[T]{Columns: b.Columns, Depth: b.Rows, OutStride: columns, PanelStride: panelStride(b.Rows)}
		var prefetch []T
		t.B, prefetch = p.panels(w, b)
		perTile, multiply := ceilDiv(len(prefetch), ceilDiv(out.Rows, simd.TileRows)), tileMultiplier(w, &t)
		for row := out.Row; row < out.Row+out.Rows; row += simd.TileRows {
			t.Rows, t.Out = min(out.Row+out.Rows-row, simd.TileRows), p.Out[row*columns+out.Column:]
			t.A, t.AStride = p.rows(w, Block{row, k, t.Rows, t.Depth})
			n := min(perTile, len(prefetch))
			if t.Prefetch, prefetch = prefetch[:n], prefetch[n:]; k == 0 && p.Overwrite {
				t.Start = p.rowStarts(w, row, t.Rows)
			}
			multiply()
		}
	}
}

// panels returns a block of B, and the next one down if that is already packed.
func (p Product[T]) panels(w *workspace, b Block) (panels, prefetch []T) {
	packed, isPacked := p.B.(Packed[T])
	if !isPacked {
		panels = viewAs[T](&w.panels, ceilDiv(b.Columns, simd.PanelWidth())*panelStride(b.Rows))
		pack(panels, &w.moves, p.B, b)
		return panels, nil
	}
	next := Block{b.Row + b.Rows, b.Column, min(packed.Rows-b.Row-b.Rows, blockDepth), b.Columns}
	if next.Rows == 0 { // the next task is likely the block to the right
		next = Block{0, b.Column + b.Columns, min(packed.Rows, blockDepth), min(packed.Columns-b.Column-b.Columns, b.Columns)}
	}
	return packed.panels(b), packed.panels(next)
}

// rows returns a block of A with the elements of each row side by side.
func (p Product[T]) rows(w *workspace, b Block) (data []T, stride int) {
	a := p.A.subMatrix(b)
	if a.ColumnStride == 1 {
		return a.Data, a.RowStride
	}
	data = viewAs[T](&w.rows, b.Rows*b.Columns)
	a.copyTo(data, b.Columns)
	return data, b.Columns
}

func (p Product[T]) rowStarts(w *workspace, row, n int) []T {
	if p.Bias == nil {
		return viewAs[T](&w.zeros, n)
	}
	return p.Bias[row:][:n]
}

func fill[T any](values []T, v T) {
	for i := range values {
		values[i] = v
	}
}
