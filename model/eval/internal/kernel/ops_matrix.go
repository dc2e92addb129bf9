package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model/eval/internal/gemm"
)

func matrixKernels() family {
	return family{
		"MatMul": numericKernel(matMul[float32], matMul[float64], matMul[int64], matMul[int64]),
		"Gemm":   numericKernel(gemmKernel[float32], gemmKernel[float64], gemmKernel[int64], gemmKernel[int64]),
		"Einsum": numericKernel(einsum[float32], einsum[float64], einsum[int64], einsum[int64]),
		"Det":    determinant,
	}
}

func matMul[T gemm.Number](c *call) { c.setResult(0, matMulTensors(c, input[T](c, 0), input[T](c, 1))) }

// matMulTensors is numpy.matmul.
func matMulTensors[T gemm.Number](c *call, a, b tensor[T]) tensor[T] {
	c.require(len(a.shape) > 0 && len(b.shape) > 0, "it cannot multiply %s by %s, since one is a scalar", a.shape, b.shape)
	left, right := a.shape, b.shape
	if len(left) == 1 {
		left = array.Shape{1, left[0]}
	}
	if len(right) == 1 {
		right = array.Shape{right[0], 1}
	}
	y := matMulViews(c, a.data, left.Layout(), b.data, right.Layout())
	if len(a.shape) == 1 {
		y.shape = withoutAxes(y.shape, len(y.shape)-2)
	}
	if len(b.shape) == 1 {
		y.shape = y.shape[:len(y.shape)-1]
	}
	return y
}

// matMulViews multiplies the matrices in the last two axes of two views, and broadcasts their other axes.
func matMulViews[T gemm.Number](c *call, a []T, left array.Layout, b []T, right array.Layout) tensor[T] {
	leftBatch, x := matrices(a, left)
	rightBatch, w := matrices(b, right)
	if x.Columns != w.Rows {
		c.fail("it cannot multiply %s by %s: the inner dimensions %d and %d differ", left.Shape, right.Shape, x.Columns, w.Rows)
	}
	batch := c.broadcast(leftBatch.Shape, rightBatch.Shape)
	shape := slices.Concat(batch, array.Shape{x.Rows, w.Columns})
	if shape.Len() == 0 || x.Columns == 0 {
		return zeroTensor[T](c, shape...)
	}
	y, source := uninitializedTensor[T](c, shape...), func(i int) gemm.Source[T] { return w.Offset(rightBatch.At(i)) }
	if rightBatch.Shape.Len() == 1 {
		weight := cachedPacked(c, b, w, rightBatch.Offset)
		source = func(int) gemm.Source[T] { return weight }
	}
	if rightBatch.Shape.Len() == 1 && left.IsContiguous() {
		x.Rows, x.RowStride, batch, leftBatch.Shape, rightBatch.Shape = len(y.data)/w.Columns, x.Columns, nil, nil, nil
	}
	leftBatch, rightBatch = leftBatch.BroadcastTo(batch), rightBatch.BroadcastTo(batch)
	gemm.MultiplyBatch(c.scheduler(), batch.Len(), func(i int) gemm.Product[T] {
		return gemm.Product[T]{Out: y.row(i, x.Rows*w.Columns), A: x.Offset(leftBatch.At(i)), B: source(i), Overwrite: true}
	})
	return y
}

// cachedPacked returns the matrix that starts at an offset in data. If data is a cached weight, the matrix is packed once and
// cached too.
func cachedPacked[T gemm.Number](c *call, data []T, m gemm.Matrix[T], offset int) gemm.Source[T] {
	type derivation struct{ rows, columns, rowStride, columnStride, offset int }
	bytes := array.BytesFor(array.ElemOf[T](), array.Shape{gemm.PackedLen(m.Rows, m.Columns)})
	cached := c.host.Derive(derivation{m.Rows, m.Columns, m.RowStride, m.ColumnStride, offset}, bytes, func() *array.Array {
		panels := packed(c, m.Offset(offset)).Data
		return array.Of(panels, len(panels))
	}, array.Of(data, len(data)))
	if cached == nil {
		return m.Offset(offset)
	}
	return gemm.Packed[T]{Data: array.Data[T](cached), Rows: m.Rows, Columns: m.Columns}
}

func packed[T gemm.Number](c *call, m gemm.Matrix[T]) gemm.Packed[T] {
	p := gemm.Packed[T]{Data: uninitializedTensor[T](c, gemm.PackedLen(m.Rows, m.Columns)).data, Rows: m.Rows, Columns: m.Columns}
	p.Fill(c.scheduler(), m)
	return p
}

// matrices splits a view into where its matrices start, and the one at offset 0.
func matrices[T gemm.Number](data []T, view array.Layout) (array.Layout, gemm.Matrix[T]) {
	row := len(view.Shape) - 2
	return array.Layout{Shape: view.Shape[:row], Strides: view.Strides[:row], Offset: view.Offset}, gemm.Matrix[T]{
		Data: data, Rows: view.Shape[row], Columns: view.Shape[row+1], RowStride: view.Strides[row], ColumnStride: view.Strides[row+1],
	}
}

// matrixView returns the layout of a shape, with its last two axes swapped if asked.
func matrixView(shape array.Shape, transpose bool) array.Layout {
	if rank := len(shape); transpose {
		return shape.Layout().Transposed(axesLast(rank, rank-2)...)
	}
	return shape.Layout()
}

func gemmKernel[T gemm.Number](c *call) { c.setResult(0, gemmResult[T](c)) }

// gemmResult returns alpha*A*B + beta*C.
func gemmResult[T gemm.Number](c *call) tensor[T] {
	a, b, alpha, beta := as[T](c, c.inOfRank(0, 2)), as[T](c, c.inOfRank(1, 2)), c.Float("alpha"), c.Float("beta")
	if c.elem.IsInteger() && (alpha != math.Trunc(alpha) || beta != math.Trunc(beta)) {
		c.unsupported("on integers with a fraction in alpha or beta")
	}
	y := matMulViews(c, a.data, matrixView(a.shape, c.Flag("transA")), b.data, matrixView(b.shape, c.Flag("transB")))
	bias := tensor[T]{data: []T{0}}
	if c.hasInput(2) && beta != 0 {
		bias = input[T](c, 2)
		c.require(bias.shape.BroadcastsTo(y.shape), "%s does not broadcast to the product's shape %s", c.operand(2), y.shape)
	}
	if alpha == 1 && beta == 1 {
		return zipRuns(c, y, bias, simd.Add[T])
	}
	return zipEach(c, y, bias, func(v, bias T) T { return T(alpha)*v + T(beta)*bias })
}

// squareMatrices returns a copy of input 0, which must hold matrices of n by n.
func squareMatrices(c *call) (x tensor[float64], n int) {
	x = as[float64](c, c.clone(c.inOfMinRank(0, 2)))
	n = x.shape[len(x.shape)-1]
	c.require(x.shape[len(x.shape)-2] == n, "%s must hold square matrices", c.operand(0))
	return x, n
}

// determinant uses Gaussian elimination with partial pivoting.
func determinant(c *call) {
	x, n := squareMatrices(c)
	y := zeroTensor[float64](c, x.shape[:len(x.shape)-2]...)
	c.parallelFor(len(y.data), n*n*n, func(i int) {
		rows := slices.Collect(slices.Chunk(x.row(i, n*n), max(n, 1)))
		y.data[i] = 1
		for k := 0; k < n && y.data[i] != 0; k++ {
			c.checkCancelled()
			for r := k + 1; r < n; r++ {
				if math.Abs(rows[r][k]) > math.Abs(rows[k][k]) {
					rows[r], rows[k], y.data[i] = rows[k], rows[r], -y.data[i]
				}
			}
			y.data[i] *= rows[k][k]
			for _, row := range rows[k+1:] {
				addScaled(row[k:], rows[k][k:], -row[k]/rows[k][k])
			}
		}
	})
	c.setResult(0, y)
}
