package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

func indexingKernels() family {
	return family{
		"Gather":         gather,
		"GatherElements": func(c *call) { c.set(0, c.take(c.in(0), elementIndexes(c), 1, c.in(1).Shape...)) },
		"GatherND": func(c *call) {
			indexes, block, shape := ndIndexes(c)
			c.set(0, c.take(c.in(0), indexes, block, shape...))
		},
		"ScatterElements Scatter": func(c *call) { scatter(c, elementIndexes(c), 1, c.in(1).Shape) },
		"ScatterND": func(c *call) {
			indexes, block, shape := ndIndexes(c)
			scatter(c, indexes, block, shape)
		},
		"Compress": compress, "NonZero": nonZero, "OneHot": oneHot, "Trilu": trilu, "ReverseSequence": reverseSequence,
	}
}

// normalizeIndex counts a negative index of input 1 from the end of an axis of input 0.
func (c *call) normalizeIndex(index int64, axis int) int {
	return c.normalizeIndexIn(index, axis, int64(c.in(0).Shape[axis]))
}

func (c *call) normalizeIndexIn(index int64, axis int, size int64) int {
	if index < -size || index >= size {
		c.fail("%s holds the index %d, and axis %d of %s has only %d elements", c.operand(1), index, axis, c.operand(0), size)
	}
	if index < 0 {
		return int(index + size)
	}
	return int(index)
}

// takeAlong returns the elements at some positions of an axis.
func (c *call) takeAlong(x *array.Array, axis int, positions []int) *array.Array {
	_, size, inner := x.Shape.SplitAt(axis)
	y, n := c.zeros(x.Elem, x.Shape.With(axis, len(positions))...), len(positions)
	c.parallelChunks(y.Len()/max(inner, 1), inner, func(from, to int) {
		for from < to {
			outer, first := from/n, from%n
			count := min(n-first, to-from)
			y.Range(from*inner, (from+count)*inner).Take(x.Range(outer*size*inner, x.Len()), positions[first:][:count], inner)
			from += count
		}
	})
	return y
}

// elementIndexes returns the flat index of each element that GatherElements or ScatterElements names.
func elementIndexes(c *call) []int {
	x := c.in(0)
	axis, indices := c.axis(c.Int("axis"), x.Rank()), as[int64](c, c.inOfRank(1, x.Rank()))
	for other, size := range indices.shape {
		c.require(other == axis || size <= x.Shape[other], "%s is larger than %s along axis %d", c.operand(1), c.operand(0), other)
	}
	return flatIndexes(c, indices, axis)
}

// flatIndexes is like [elementIndexes] for indices whose shape is known to fit.
func flatIndexes(c *call, indices tensor[int64], axis int) []int {
	strides := c.in(0).Shape.Layout().Strides
	others := array.Layout{Shape: indices.shape, Strides: array.Shape(strides).With(axis, 0)}
	indexes := scratch[int](c, len(indices.data))
	walk, size := array.NewWalk(indices.shape.Layout(), others), int64(c.in(0).Shape[axis])
	c.parallelChunks(len(indexes), 4, func(from, to int) {
		walk.Runs(from, to, func(at array.Offsets, n int) {
			step, stride := walk.Steps()[1], strides[axis]
			for i, index := range indices.data[at[0]:][:n] {
				if index < 0 || index >= size {
					index = int64(c.normalizeIndex(index, axis))
				}
				indexes[at[0]+i] = at[1] + i*step + int(index)*stride
			}
		})
	})
	return indexes
}

// ndIndexes returns the index of each block of elements that GatherND or ScatterND addresses, the length of one block, and the shape of
// GatherND's output.
func ndIndexes(c *call) (indexes []int, block int, shape array.Shape) {
	x, indices := c.in(0), as[int64](c, c.inOfMinRank(1, 1))
	last := len(indices.shape) - 1
	batchRank, depth := int(c.Int("batch_dims")), indices.shape[last]
	ranksFit := batchRank >= 0 && batchRank <= last && depth <= x.Rank()-batchRank
	c.require(ranksFit && slices.Equal(x.Shape[:batchRank], indices.shape[:batchRank]),
		"%s cannot index %s with %d batch dims", c.operand(1), c.operand(0), batchRank)
	perBatch, rest := indices.shape[batchRank:last].Len(), x.Shape[batchRank+depth:]
	indexes = scratch[int](c, indices.shape[:last]...)
	c.parallelFor(len(indexes), 4*depth, func(i int) {
		indexes[i] = i / perBatch
		for j, index := range indices.row(i, depth) {
			indexes[i] = indexes[i]*x.Shape[batchRank+j] + c.normalizeIndex(index, batchRank+j)
		}
	})
	return indexes, rest.Len(), slices.Concat(indices.shape[:last], rest)
}

// scatter writes the updates in order, so that the last update of an element wins.
func scatter(c *call, indexes []int, block int, shape array.Shape) {
	x, updates := c.in(0), c.inOfShape(2, shape...)
	if _, given := c.Attr("reduction"); given && c.Text("reduction") != "none" {
		numericKernel(scatterReduce[float32](indexes, block), scatterReduce[float64](indexes, block),
			scatterReduce[int64](indexes, block), scatterReduce[uint64](indexes, block))(c)
		return
	}
	y := c.clone(x)
	c.serialChunks(len(indexes), block, func(from, to int) {
		for i := from; i < to; i++ {
			y.CopyRun(indexes[i]*block, updates, i*block, block)
		}
	})
	c.set(0, y)
}

func scatterReduce[T array.Number](indexes []int, block int) Kernel {
	return func(c *call) {
		names := []string{"add", "mul", "max", "min"}
		if !c.Since(18) {
			names = names[:2]
		}
		runs := []func(out, a, b []T){simd.Add[T], simd.Multiply[T], simd.Max[T], simd.Min[T]}
		reduction := c.enumAttribute("reduction", names...)
		run, addsElements := runs[slices.Index(names, reduction)], reduction == "add" && block == 1
		y, updates := as[T](c, c.clone(c.in(0))), input[T](c, 2)
		c.serialChunks(len(indexes), block, func(from, to int) {
			for i := from; i < to; i++ {
				if addsElements { // fast path for gradients, where a call would cost more than the addition
					y.data[indexes[i]] += updates.data[i]
				} else {
					run(y.row(indexes[i], block), y.row(indexes[i], block), updates.row(i, block))
				}
			}
		})
		c.setResult(0, y)
	}
}

// clone returns a copy that the kernel may change.
func (c *call) clone(x *array.Array) *array.Array {
	y := c.uninitialized(x.Elem, x.Shape...)
	c.copy(y, x.Shape.Layout(), x, x.Shape.Layout())
	return y
}

// nonZeroIndexes returns the flat indexes of the elements that are not zero.
func (c *call) nonZeroIndexes(x *array.Array) []int {
	if x.Elem == model.String {
		x = mapEach(c, as[string](c, x), func(text string) int64 { return int64(len(text)) }).array()
	}
	flags, count := as[uint8](c, c.cast(x, model.Bool)).data, 0
	for _, flag := range flags {
		count += int(flag)
	}
	positions := scratch[int](c, count)[:0]
	c.serialChunks(len(flags), 1, func(from, to int) {
		for i := from; i < to; i++ {
			if flags[i] != 0 {
				positions = append(positions, i)
			}
		}
	})
	return positions
}

// inputAlongAxis returns input 0 and the attribute "axis". Without the attribute, the input is flattened and the axis is 0.
func (c *call) inputAlongAxis() (x *array.Array, axis int) {
	x = c.in(0)
	if a, given := c.Attr("axis"); given {
		return x, c.axis(a.Int(), x.Rank())
	}
	return x.Reshaped(x.Len()), 0
}

func compress(c *call) {
	x, axis := c.inputAlongAxis()
	positions := c.nonZeroIndexes(c.inOfRank(1, 1))
	inRange, _ := slices.BinarySearch(positions, x.Shape[axis])
	c.set(0, c.takeAlong(x, axis, positions[:inRange]))
}

// nonZero gives a scalar one coordinate, as onnxruntime does.
func nonZero(c *call) {
	shape, positions := c.in(0).Shape, c.nonZeroIndexes(c.in(0))
	y := zeroTensor[int64](c, max(len(shape), 1), len(positions))
	c.parallelFor(len(positions), 8*len(shape), func(i int) {
		rest := positions[i]
		for axis, size := range slices.Backward(shape) {
			y.data[axis*len(positions)+i], rest = int64(rest%size), rest/size
		}
	})
	c.set(0, y.array())
}

func oneHot(c *call) {
	indices, depth, values := input[int64](c, 0), c.scalarInt(1), c.inOfLen(2, 2)
	c.require(depth > 0, "its depth is %d, and must be positive", depth)
	axis := c.axis(c.Int("axis"), len(indices.shape)+1)
	shape := slices.Insert(slices.Clone(indices.shape), axis, int(depth))
	y, inner := c.zeros(values.Elem, shape...), indices.shape[axis:].Len()
	c.copy(y, shape.Layout(), values, array.Layout{}.BroadcastTo(shape))
	c.parallelFor(len(indices.data), 8, func(i int) {
		if index := indices.data[i]; index >= -depth && index < depth {
			y.CopyRun((i/inner*int(depth)+int((index+depth)%depth))*inner+i%inner, values, 1, 1)
		}
	})
	c.set(0, y)
}

func trilu(c *call) {
	x, upper := c.inOfMinRank(0, 2), c.Flag("upper")
	rows, columns := x.Shape[x.Rank()-2], x.Shape[x.Rank()-1]
	diagonal := 0
	if c.hasInput(1) {
		diagonal = min(max(int(c.scalarInt(1)), -rows-1), columns)
	}
	y := c.zeros(x.Elem, x.Shape...)
	c.parallelFor(x.Len()/max(columns, 1), columns, func(row int) {
		from, to := 0, min(max(row%rows+diagonal+1, 0), columns)
		if upper {
			from, to = min(max(row%rows+diagonal, 0), columns), columns
		}
		y.CopyRun(row*columns+from, x, row*columns+from, to-from)
	})
	c.set(0, y)
}

func reverseSequence(c *call) {
	x, time, batch := c.inOfMinRank(0, 2), int(c.Int("time_axis")), int(c.Int("batch_axis"))
	c.require(time+batch == 1 && time*batch == 0, "its time_axis and batch_axis must be 0 and 1, in either order")
	y := c.clone(x)
	for i, length := range as[int64](c, c.inOfShape(1, x.Shape[batch])).data {
		c.require(length >= 0 && length <= int64(x.Shape[time]),
			"%s holds the length %d, which %s does not have", c.operand(1), length, c.operand(0))
		row, n := x.Shape.Layout().Sliced(batch, i, 1, 1), int(length)
		c.copy(y, row.Sliced(time, 0, n, 1), x, row.Sliced(time, n-1, n, -1))
	}
	c.set(0, y)
}
