package op

import (
	"fmt"
	"slices"
)

// Axis checks that an axis is in range, and makes it non-negative. A negative axis counts from the end.
func Axis(axis int64, rank int) (int, error) {
	if axis < -int64(rank) || axis >= int64(rank) {
		return 0, fmt.Errorf("axis %d is out of range for rank %d", axis, rank)
	}
	if axis < 0 {
		return int(axis) + rank, nil
	}
	return int(axis), nil
}

// Axes is like [Axis] for a list.
func Axes(list []int64, rank int) ([]int, error) {
	axes := make([]int, len(list))
	for i, axis := range list {
		var err error
		if axes[i], err = Axis(axis, rank); err != nil {
			return nil, err
		}
	}
	return axes, nil
}

// AxisRange returns the axes from, from+1, …, to-1.
func AxisRange(from, to int) []int {
	axes := make([]int, to-from)
	for i := range axes {
		axes[i] = from + i
	}
	return axes
}

// Range returns from, from+1, …, to-1 as the integers of an attribute or a constant. It is empty unless from < to.
func Range[T int | int64](from, to T) (numbers []int64) {
	for i := from; i < to; i++ {
		numbers = append(numbers, int64(i))
	}
	return numbers
}

// ReducedAxes returns the axes over which a Reduce operator works, sorted, given its list of axes.
func (n Node) ReducedAxes(list []int64, rank int) ([]int, error) {
	if len(list) == 0 && !n.Flag("noop_with_empty_axes") {
		return AxisRange(0, rank), nil
	}
	axes, err := Axes(list, rank)
	slices.Sort(axes)
	return slices.Compact(axes), err
}

// SoftmaxAxes returns the range of the axes over which Softmax, LogSoftmax or Hardmax normalizes.
func (n Node) SoftmaxAxes(rank int) (from, to int, err error) {
	from, err = Axis(n.Int("axis"), rank)
	if n.SoftmaxFlattens() {
		return from, rank, err
	}
	return from, from + 1, err
}

// FlattenAxis returns the first of the axes that Flatten merges into its second. It may be the rank.
func (n Node) FlattenAxis(rank int) (int, error) {
	if n.Int("axis") == int64(rank) {
		return rank, nil
	}
	return Axis(n.Int("axis"), rank)
}

// Permutation returns the axes in the order that Transpose gives them.
func (n Node) Permutation(rank int) ([]int, error) {
	list := n.Ints("perm")
	if len(list) == 0 {
		perm := AxisRange(0, rank)
		slices.Reverse(perm)
		return perm, nil
	}
	perm, seen := make([]int, len(list)), make([]bool, rank)
	for i, axis := range list {
		if len(list) != rank || axis < 0 || axis >= int64(rank) || seen[axis] {
			return nil, fmt.Errorf("perm %v must name each of %d axes once", list, rank)
		}
		perm[i], seen[axis] = int(axis), true
	}
	return perm, nil
}

// SliceRange returns the first index and the number of elements that Slice takes from an axis. The step must not be zero.
func SliceRange(size, start, end, step int64) (first, count int64) {
	if start < 0 {
		start += size
	}
	if end < 0 {
		end += size
	}
	if step > 0 {
		start, end = min(max(start, 0), size), min(max(end, 0), size)
		if end > start {
			count = (end-start-1)/step + 1
		}
		return start, count
	}
	start, end = min(max(start, 0), size-1), min(max(end, -1), size-1)
	if start > end {
		count = (end-start+1)/step + 1
	}
	return start, count
}

// FusedMatMulAxes returns the permutation that onnxruntime's FusedMatMul applies to an operand.
func FusedMatMulAxes(rank int, transBatch, trans bool) []int {
	perm := AxisRange(0, rank)
	if rank > 2 && transBatch {
		perm = append(AxisRange(1, rank-1), 0, rank-1)
	}
	if rank > 1 && trans {
		perm[rank-2], perm[rank-1] = perm[rank-1], perm[rank-2]
	}
	return perm
}
