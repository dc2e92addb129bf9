package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/simd"
)

// axesLast returns the permutation that moves some axes to the end.
func axesLast(rank int, axes ...int) []int {
	return append(slices.DeleteFunc(op.AxisRange(0, rank), func(axis int) bool { return slices.Contains(axes, axis) }), axes...)
}

func inversePermutation(perm []int) []int {
	inverse := make([]int, len(perm))
	for i, axis := range perm {
		inverse[axis] = i
	}
	return inverse
}

// mapRows applies a function to every vector along an axis. The result has the given size on that axis.
func mapRows[R, T array.Element](c *call, x tensor[T], axis, size int, f func(out []R, row []T)) tensor[R] {
	perm, length := axesLast(len(x.shape), axis), x.shape[axis]
	rows := transposed(c, x, perm...)
	y := zeroTensor[R](c, rows.shape.With(len(perm)-1, size)...)
	c.parallelFor(len(y.data)/max(size, 1), 4*length, func(i int) { f(y.row(i, size), rows.row(i, length)) })
	return transposed(c, y, inversePermutation(perm)...)
}

// mapAxes is like [mapRows] for a range of axes that count as one, and keeps the shape.
func mapAxes[T array.Element](c *call, x tensor[T], from, to int, f func(out, row []T)) tensor[T] {
	size := x.shape[from:to].Len()
	return mapRows(c, x.reshaped(x.shape[:from].Len(), size, x.shape[to:].Len()), 1, size, f).reshaped(x.shape...)
}

// reduceRows reduces the sorted axes with f. The reduced axes keep a size of 1.
func reduceRows[R, T array.Element](c *call, x tensor[T], axes []int, f func(row []T) R) tensor[R] {
	rows, shape := transposed(c, x, axesLast(len(x.shape), axes...)...), slices.Clone(x.shape)
	for _, axis := range axes {
		shape[axis] = 1
	}
	y, length := zeroTensor[R](c, shape...), rows.shape[len(shape)-len(axes):].Len()
	c.parallelFor(len(y.data), length, func(i int) { y.data[i] = f(rows.row(i, length)) })
	return y
}

// withoutAxes returns a shape that lacks some axes.
func withoutAxes(shape array.Shape, axes ...int) (rest array.Shape) {
	for axis, size := range shape {
		if !slices.Contains(axes, axis) {
			rest = append(rest, size)
		}
	}
	return rest
}

// softmaxRow may work in place. A row that is all -inf gives NaN.
func softmaxRow[T array.Float](out, row []T) {
	if len(row) == 0 {
		return
	}
	_, largest, _ := simd.MinMax(row) // with a NaN in the row, any shift gives a total of NaN
	simd.Exp(out, row, -largest)
	total, _ := simd.Moments(out, 0)
	simd.Affine(out, out, T(1/total), 0)
}

// logSumExp returns log(sum(exp(row))) in two parts: the largest element, and the rest.
func logSumExp[T array.Number](row []T) (largest, rest float64) {
	if len(row) == 0 {
		return math.Inf(-1), 0
	}
	largest = float64(slices.Max(row))
	if math.IsInf(largest, 0) {
		return largest, 0
	}
	for _, v := range row {
		rest += math.Exp(float64(v) - largest)
	}
	return largest, math.Log(rest)
}

// logSoftmaxRow cannot work in place.
func logSoftmaxRow[T array.Float](out, row []T) {
	_, high, _ := simd.MinMax(row)
	simd.Exp(out, row, -high)
	largest, rest := float64(high), math.Log(sumOf[float64](out))
	if math.IsNaN(rest) { // the row holds NaN, or its largest element is infinite
		largest, rest = logSumExp(row)
	}
	for i, v := range row {
		out[i] = T(float64(v) - largest - rest)
	}
}

// sumOf adds up a row in Sum, which may be wider than its elements.
func sumOf[Sum, T array.Number](row []T) (total Sum) {
	if _, isFloat64 := any(total).(float64); isFloat64 {
		sum, _ := simd.Moments(row, 0)
		return Sum(sum)
	}
	for _, v := range row {
		total += Sum(v)
	}
	return total
}

// moments returns the mean and the population variance.
func moments[T array.Float](row []T) (mean, variance float64) {
	mean = sumOf[float64](row) / float64(len(row))
	_, squares := simd.Moments(row, mean)
	return mean, squares / float64(len(row))
}

func sumOfSquares[Sum, T array.Number](row []T) (total Sum) {
	if _, isFloat64 := any(total).(float64); isFloat64 {
		_, squares := simd.Moments(row, 0)
		return Sum(squares)
	}
	for _, v := range row {
		total += Sum(v) * Sum(v)
	}
	return total
}

func l1Norm[T array.Float](row []T) (norm float64) {
	for _, v := range row {
		norm += math.Abs(float64(v))
	}
	return norm
}

// squaredDistance reads as many elements of b as a has.
func squaredDistance(a, b []float64) (sum float64) {
	for i, v := range a {
		sum += (v - b[i]) * (v - b[i])
	}
	return sum
}
