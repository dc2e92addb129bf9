package kernel

import (
	"cmp"
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func reductionKernels() family {
	return family{
		"ReduceSum ReduceMean ReduceProd ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp": numericKernel(
			reduce[float32, float64], reduce[float64, float64], reduce[int64, int64], reduce[uint64, uint64]),

		"ArgMax ArgMin":              numericKernel(argMinMax[float32], argMinMax[float64], argMinMax[int64], argMinMax[uint64]),
		"CumSum CumProd":             numericKernel(cumulative[float32], cumulative[float64], cumulative[int64], cumulative[uint64]),
		"TopK":                       numericKernel(topK[float32], topK[float64], topK[int64], topK[uint64]),
		"Softmax LogSoftmax Hardmax": floatKernel(softmax[float32], softmax[float64]),
		"Unique": func(c *call) {
			if c.elem == model.String {
				unique[string](c)
			} else {
				numericKernel(unique[float32], unique[float64], unique[int64], unique[uint64])(c)
			}
		},
	}
}

// reduce accumulates in Sum, so that the error of a float does not grow with the size of the tensor.
func reduce[T, Sum array.Number](c *call) {
	x := input[T](c, 0)
	list, _ := c.inputOrAttribute("axes")
	axes, err := c.ReducedAxes(list, len(x.shape))
	c.checkAgainstInput(err)
	const manyColumns = 16
	if n := len(axes); c.OpType() == "ReduceSum" && n > 0 && axes[n-1]-axes[0] == n-1 && x.shape[axes[n-1]+1:].Len() >= manyColumns {
		c.setResult(0, applyKeepDims(c, sumColumns[T, Sum](c, x, axes[0], axes[n-1]+1), axes...))
		return
	}
	c.setResult(0, applyKeepDims(c, reduceRows(c, x, axes, reducer[T, Sum](c)), axes...))
}

// sumColumns sums over a range of axes without a transpose, which speeds up the gradient of a bias. The summed axes keep a size of 1.
func sumColumns[T, Sum array.Number](c *call, x tensor[T], from, to int) tensor[T] {
	const width = 256
	rows, columns := x.shape[from:to].Len(), x.shape[to:].Len()
	y := uninitializedTensor[T](c, slices.Concat(x.shape[:from], slices.Repeat([]int{1}, to-from), x.shape[to:])...)
	strips := (columns + width - 1) / width
	c.parallelFor(x.shape[:from].Len()*strips, rows*min(columns, width), func(i int) {
		var buffer [width]Sum
		matrix, first := i/strips, i%strips*width
		sums := buffer[:min(width, columns-first)]
		c.serialChunks(rows, len(sums), func(from, to int) {
			for row := from; row < to; row++ {
				addWidened(sums, x.data[(matrix*rows+row)*columns+first:])
			}
		})
		for j, sum := range sums {
			y.data[matrix*columns+first+j] = T(sum)
		}
	})
	return y
}

func addWidened[T, Sum array.Number](sums []Sum, row []T) {
	for i, v := range row[:len(sums)] {
		sums[i] += Sum(v)
	}
}

func applyKeepDims[T array.Element](c *call, y tensor[T], axes ...int) tensor[T] {
	if c.Flag("keepdims") {
		return y
	}
	return y.reshaped(withoutAxes(y.shape, axes...)...)
}

func reducer[T, Sum array.Number](c *call) func(row []T) T {
	accumulate := func(start Sum, step func(total, v Sum) Sum) func(row []T) T {
		return func(row []T) T {
			total := start
			for _, v := range row {
				total = step(total, Sum(v))
			}
			return T(total)
		}
	}
	lowest, highest := typeLimits[Sum](c.elem)
	switch c.OpType() {
	case "ReduceSum":
		return func(row []T) T { return T(sumOf[Sum](row)) }
	case "ReduceMean": // the mean of no elements is undefined; onnxruntime gives 0
		return func(row []T) T { return T(sumOf[Sum](row) / Sum(max(len(row), 1))) }
	case "ReduceProd":
		return accumulate(1, func(total, v Sum) Sum { return total * v })
	case "ReduceMax":
		return accumulate(lowest, func(total, v Sum) Sum { return max(total, v) })
	case "ReduceMin":
		return accumulate(highest, func(total, v Sum) Sum { return min(total, v) })
	case "ReduceL1":
		return accumulate(0, func(total, v Sum) Sum { return total + v*sign(v) })
	case "ReduceL2":
		return func(row []T) T { return T(math.Sqrt(sumOfSquares[float64](row))) }
	case "ReduceSumSquare":
		return func(row []T) T { return T(sumOfSquares[Sum](row)) }
	case "ReduceLogSum":
		return func(row []T) T { return T(math.Log(sumOf[float64](row))) }
	}
	return func(row []T) T {
		largest, rest := logSumExp(row)
		return T(largest + rest)
	}
}

// typeLimits returns the lowest and the highest value of a type, which for floats are the infinities.
func typeLimits[T array.Number](elem model.Elem) (lowest, highest T) {
	switch {
	case elem.IsFloat():
		return T(math.Inf(-1)), T(math.Inf(1))
	case elem == model.Bool:
		return 0, 1
	case elem.IsUnsigned():
		return 0, T(uint64(math.MaxUint64) >> (64 - elem.Bits()))
	}
	largest := int64(math.MaxInt64) >> (64 - elem.Bits())
	return T(-largest - 1), T(largest)
}

func isNaN[T cmp.Ordered](v T) bool { return v != v } //nolint:gocritic // the generic test for NaN

// argMinMaxIndex returns the index of the largest or smallest element. A tie goes to the first index, or to the last if last is
// set. As in numpy, NaN beats any number.
func argMinMaxIndex[T array.Number](row []T, largest, last bool) int {
	best := 0
	for i, v := range row {
		beats := largest && v > row[best] || !largest && v < row[best] || last && v == row[best]
		if beats || isNaN(v) && (last || !isNaN(row[best])) {
			best = i
		}
	}
	return best
}

func argMinMax[T array.Number](c *call) {
	x := input[T](c, 0)
	axis, largest, last := c.axis(c.Int("axis"), len(x.shape)), c.OpType() == "ArgMax", c.Flag("select_last_index")
	c.require(x.shape[axis] > 0 || x.shape.With(axis, 1).Len() == 0, "axis %d of %s is empty", axis, c.operand(0))
	y := reduceRows(c, x, []int{axis}, func(row []T) int64 { return int64(argMinMaxIndex(row, largest, last)) })
	c.set(0, applyKeepDims(c, y, axis).array())
}

func cumulative[T array.Number](c *call) {
	x := input[T](c, 0)
	axis := c.axis(c.scalarInt(1), len(x.shape))
	exclusive, reverse, isProduct := c.Flag("exclusive"), c.Flag("reverse"), c.OpType() == "CumProd"
	c.setResult(0, mapRows(c, x, axis, x.shape[axis], func(out, row []T) {
		total := T(array.FromBool(isProduct))
		for i := range row {
			if reverse {
				i = len(row) - 1 - i
			}
			if out[i] = total; isProduct {
				total *= row[i]
			} else {
				total += row[i]
			}
			if !exclusive {
				out[i] = total
			}
		}
	}))
}

// compareNaNLast orders NaN after every number.
func compareNaNLast[T cmp.Ordered](a, b T) int {
	if isNaN(a) || isNaN(b) {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// topK always sorts, and puts the earlier of two equal elements first.
func topK[T array.Number](c *call) {
	x := input[T](c, 0)
	axis, k, direction := c.axis(c.Int("axis"), len(x.shape)), c.Int("k"), 1
	if c.hasInput(1) {
		k = c.scalarInt(1)
	}
	c.require(k >= 0 && k <= int64(x.shape[axis]), "its k is %d, and axis %d of %s has %d elements", k, axis, c.operand(0), x.shape[axis])
	if c.IntOr("largest", 1) != 0 {
		direction = -1
	}
	indices := mapRows(c, x, axis, int(k), func(out []int64, row []T) {
		order := c.sortedIndexes(len(row), func(i, j int) int { return direction * compareNaNLast(row[i], row[j]) })
		for i := range out {
			out[i] = int64(order[i])
		}
	})
	c.set(0, c.take(c.in(0), flatIndexes(c, indices, axis), 1, indices.shape...))
	c.set(1, indices.array())
}

// sortedIndexes is a stable argsort of the indexes from 0 to n-1.
func (c *call) sortedIndexes(n int, compare func(i, j int) int) []int {
	order, comparisons := op.AxisRange(0, n), 0
	slices.SortFunc(order, func(i, j int) int {
		if comparisons++; comparisons%chunkCost == 0 {
			c.checkCancelled()
		}
		return cmp.Or(compare(i, j), i-j)
	})
	return order
}

func softmax[T array.Float](c *call) {
	x := input[T](c, 0)
	from, to, err := c.SoftmaxAxes(len(x.shape))
	c.checkAgainstInput(err)
	normalize := softmaxRow[T]
	switch c.OpType() {
	case "LogSoftmax":
		normalize = logSoftmaxRow[T]
	case "Hardmax":
		normalize = func(out, row []T) { out[argMinMaxIndex(row, true, false)] = 1 }
	}
	c.setResult(0, mapAxes(c, x, from, to, normalize))
}

func unique[T ordered](c *call) {
	x, axis := c.inputAlongAxis()
	n := x.Shape[axis]
	rows := as[T](c, c.transpose(x, slices.Concat([]int{axis}, axesLast(x.Rank(), axis)[:x.Rank()-1])...))
	length := rows.shape[1:].Len()
	compare := func(i, j int) int {
		return slices.CompareFunc(rows.row(i, length), rows.row(j, length), compareNaNLast)
	}

	firstOf, firsts := scratch[int](c, n), scratch[int](c, n)[:0]
	for _, i := range c.sortedIndexes(n, compare) {
		if len(firsts) == 0 || compare(firsts[len(firsts)-1], i) != 0 {
			firsts = append(firsts, i)
		}
		firstOf[i] = firsts[len(firsts)-1]
	}
	if !c.Flag("sorted") {
		slices.Sort(firsts)
	}
	inverse, counts := zeroTensor[int64](c, n), zeroTensor[int64](c, len(firsts))
	for group, i := range firsts {
		inverse.data[i] = int64(group)
	}
	for i, first := range firstOf {
		inverse.data[i] = inverse.data[first]
		counts.data[inverse.data[i]]++
	}
	c.set(0, c.takeAlong(x, axis, firsts))
	c.set(1, vector(array.Shape(firsts).Dims()))
	c.set(2, inverse.array())
	c.set(3, counts.array())
}
