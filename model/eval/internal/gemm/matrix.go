package gemm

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

// Offset returns a matrix of the same size and strides that starts offset elements later.
func (m Matrix[T]) Offset(offset int) Matrix[T] {
	m.Data = m.Data[offset:]
	return m
}

// Size implements [Source].
func (m Matrix[T]) Size() (rows, columns int) { return m.Rows, m.Columns }

func (m Matrix[T]) subMatrix(b Block) Matrix[T] {
	return Matrix[T]{m.Data[b.Row*m.RowStride+b.Column*m.ColumnStride:], b.Rows, b.Columns, m.RowStride, m.ColumnStride}
}

// Pack implements [Source].
func (m Matrix[T]) Pack(to *Panels[T], b Block) {
	if m.ColumnStride == 1 {
		var rows [blockDepth]int
		for i := range b.Rows {
			rows[i] = (b.Row + i) * m.RowStride
		}
		to.AddRun(0, b.Column, b.Columns)
		to.Gather(m.Data, rows[:b.Rows])
		return
	}
	for column := 0; column < b.Columns; column += to.width {
		panel := m.subMatrix(Block{b.Row, b.Column + column, b.Rows, min(b.Columns-column, to.width)})
		panel.copyTo(to.Data[to.Index(0, column):], to.width)
	}
}

// copyTo writes the rows a stride apart. It reads four columns side by side, which suits a transposed matrix.
func (m Matrix[T]) copyTo(to []T, stride int) {
	j := 0
	for ; m.RowStride == 1 && j+4 <= m.Columns; j += 4 {
		column := func(j int) []T { return m.Data[j*m.ColumnStride:][:m.Rows] }
		a, b, c, d := column(j), column(j+1), column(j+2), column(j+3)
		for i := range a {
			four := (*[4]T)(to[i*stride+j:])
			four[0], four[1], four[2], four[3] = a[i], b[i], c[i], d[i]
		}
	}
	for ; j < m.Columns; j++ {
		for i := range m.Rows {
			to[i*stride+j] = m.Data[i*m.RowStride+j*m.ColumnStride]
		}
	}
}
