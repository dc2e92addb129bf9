package gemm

import "onnxtui/internal/base/simd"

// A Block is a rectangle within a matrix.
type Block struct{ Row, Column, Rows, Columns int }

// A Source is a matrix that need not exist in memory, such as the patches of an image.
type Source[T Number] interface {
	Size() (rows, columns int)

	// Pack writes a block of at most 256 rows.
	Pack(to *Panels[T], b Block)
}

// Panels holds a block of B as the micro-kernel reads it: in strips of columns, each with its rows one after another.
type Panels[T Number] struct {
	Data          []T
	width, stride int
	moves         *simd.Moves
}

// panelStride adds a spare row, because [Panels.Gather] writes whole vectors and may write past the last row.
func panelStride(rows int) int { return (rows + 1) * simd.PanelWidth() }

// Index returns where an element of the block lies in Data.
func (p *Panels[T]) Index(row, column int) int {
	return column/p.width*p.stride + row*p.width + column%p.width
}

// AddRun tells [Panels.Gather] that n columns lie side by side, at an offset from each row's start. Runs are added from left to right.
func (p *Panels[T]) AddRun(column, offset, n int) {
	for n > 0 {
		count := min(n, p.width-column%p.width)
		p.moves.Add(p.Index(0, column), offset, count)
		column, offset, n = column+count, offset+count, n-count
	}
}

// Gather copies the added runs of each row into the panels. The list rows holds the offset at which each row starts.
func (p *Panels[T]) Gather(from []T, rows []int) { simd.Gather(p.Data, p.width, from, rows, p.moves) }

// pack fills data with a block. It clears the unused columns of the last panel: the micro-kernel multiplies those too, and denormal numbers
// would slow it down.
func pack[T Number](data []T, moves *simd.Moves, source Source[T], b Block) {
	p := Panels[T]{data, simd.PanelWidth(), panelStride(b.Rows), moves}
	if b.Columns%p.width != 0 {
		clear(data[b.Columns/p.width*p.stride:][:p.stride])
	}
	moves.Reset()
	source.Pack(&p, b)
}

// A Packed is a whole matrix in panels, which saves packing it for each product.
type Packed[T Number] struct {
	Data          []T // of the length that [PackedLen] gives
	Rows, Columns int
}

// PackedLen returns how many elements a [Packed] needs.
func PackedLen(rows, columns int) int {
	return (rows + ceilDiv(rows, blockDepth)) * ceilDiv(columns, simd.PanelWidth()) * simd.PanelWidth()
}

// Fill packs a source of the same size.
func (p Packed[T]) Fill(s Scheduler, source Source[T]) {
	across := ceilDiv(p.Columns, simd.MaxTileColumns)
	s.Each(ceilDiv(p.Rows, blockDepth)*across, min(p.Rows, blockDepth)*min(p.Columns, simd.MaxTileColumns), func(i int) {
		row, column := i/across*blockDepth, i%across*simd.MaxTileColumns
		b := Block{row, column, min(p.Rows-row, blockDepth), min(p.Columns-column, simd.MaxTileColumns)}
		pack(p.panels(b), new(simd.Moves), source, b)
	})
}

func (p Packed[T]) panels(b Block) []T {
	stride := panelStride(b.Rows)
	return p.Data[PackedLen(b.Row, p.Columns)+b.Column/simd.PanelWidth()*stride:][:ceilDiv(b.Columns, simd.PanelWidth())*stride]
}

// Size implements [Source].
func (p Packed[T]) Size() (rows, columns int) { return p.Rows, p.Columns }

// Pack implements [Source]. A [Product] does not call Pack, but reads the panels in place.
func (p Packed[T]) Pack(to *Panels[T], b Block) { copy(to.Data, p.panels(b)) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
