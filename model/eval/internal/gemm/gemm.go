// Package gemm multiplies matrices.
package gemm

// Number is the types in which products are accumulated.
type Number interface {
	float32 | float64 | int32 | int64
}

// A Matrix is a strided view of some data.
type Matrix[T Number] struct {
	Data                    []T
	Rows, Columns           int
	RowStride, ColumnStride int
}

// RowMajor returns the matrix whose rows follow one another in data.
func RowMajor[T Number](data []T, rows, columns int) Matrix[T] {
	return Matrix[T]{data, rows, columns, columns, 1}
}

// Transposed returns the view with rows and columns swapped.
func (m Matrix[T]) Transposed() Matrix[T] {
	return Matrix[T]{m.Data, m.Columns, m.Rows, m.ColumnStride, m.RowStride}
}

// From returns the like matrix that starts further on in the data.
func (m Matrix[T]) From(offset int) Matrix[T] {
	m.Data = m.Data[offset:]
	return m
}

// Size returns the numbers of rows and columns.
func (m Matrix[T]) Size() (rows, columns int) { return m.Rows, m.Columns }

// Pack implements [Source].
func (m Matrix[T]) Pack(to []T, stride int, b Block) {
	for i := range b.Rows {
		row, from := to[i*stride:][:b.Columns], m.Data[(b.Row+i)*m.RowStride+b.Column*m.ColumnStride:]
		if m.ColumnStride == 1 {
			copy(row, from)
			continue
		}
		for j := range row {
			row[j] = from[j*m.ColumnStride]
		}
	}
}

// A Block is a rectangle within a matrix.
type Block struct{ Row, Column, Rows, Columns int }

// A Source is a matrix that need not exist in memory, such as the patches of an image.
type Source[T Number] interface {
	Size() (rows, columns int)

	// Pack writes a block, with its rows a stride apart.
	Pack(to []T, stride int, b Block)
}

// A Product asks that A times B be added to Out, which is row-major.
type Product[T Number] struct {
	Out []T
	A   Matrix[T]
	B   Source[T]
}

// A Scheduler runs n tasks of about one cost each, in any order and on any goroutines.
type Scheduler func(n, cost int, task func(i int))

// The block of a product that one task computes, and the depth that it packs at a time.
const blockRows, blockColumns, blockDepth = 64, 128, 128

// Multiply computes one product.
func Multiply[T Number](schedule Scheduler, p Product[T]) {
	MultiplyBatch(schedule, 1, func(int) Product[T] { return p })
}

// MultiplyBatch computes n products of one size. The result does not depend on the scheduler.
func MultiplyBatch[T Number](schedule Scheduler, n int, product func(i int) Product[T]) {
	if n == 0 {
		return
	}
	rows := product(0).A.Rows
	depth, columns := product(0).B.Size()
	down, across := (rows+blockRows-1)/blockRows, (columns+blockColumns-1)/blockColumns
	schedule(n*down*across, min(rows, blockRows)*min(columns, blockColumns)*depth, func(task int) {
		row, column := task/across%down*blockRows, task%across*blockColumns
		product(task / (down * across)).multiply(Block{row, column, min(rows-row, blockRows), min(columns-column, blockColumns)})
	})
}

func (p Product[T]) multiply(out Block) {
	depth, columns := p.B.Size()
	panel := make([]T, min(depth, blockDepth)*out.Columns)
	for start := 0; start < depth; start += blockDepth {
		count := min(depth-start, blockDepth)
		p.B.Pack(panel, out.Columns, Block{start, out.Column, count, out.Columns})
		for i := out.Row; i < out.Row+out.Rows; i++ {
			sums := p.Out[i*columns+out.Column:][:out.Columns]
			for k := range count {
				a := p.A.Data[i*p.A.RowStride+(start+k)*p.A.ColumnStride]
				for j, b := range panel[k*out.Columns:][:len(sums)] {
					sums[j] += a * b
				}
			}
		}
	}
}
