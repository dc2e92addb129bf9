package op_test

import (
	"fmt"
	"math"
	"testing"

	"onnxtui/internal/base/op"
	. "onnxtui/internal/dev/fixture"
)

func TestAxesCountFromEitherEnd(t *testing.T) {
	Equal(t, Must(op.Axes([]int64{0, 2, -1, -3}, 3)), []int{0, 2, 2, 0})
	for _, axis := range []int64{3, -4, math.MinInt64} {
		_, err := op.Axes([]int64{0, axis}, 3)
		Refused(t, err, "out of range for rank 3")
	}
	Equal(t, Must(node("y = Flatten x axis=3").FlattenAxis(3)), 3)
	Equal(t, Must(node("y = Flatten x axis=-1").FlattenAxis(3)), 2)
}

func TestReducedAxes(t *testing.T) {
	Equal(t, Must(node("y = ReduceSum x").ReducedAxes(nil, 3)), []int{0, 1, 2})
	Equal(t, Must(node("y = ReduceSum x").ReducedAxes([]int64{-1, 0, 2}, 3)), []int{0, 2})
	Equal(t, len(Must(node("y = ReduceSum x noop_with_empty_axes=1").ReducedAxes(nil, 3))), 0)
}

func TestSoftmaxSpansTheLaterAxesBeforeOpset13(t *testing.T) {
	for version, want := range map[int][2]int{12: {1, 4}, 13: {1, 2}} {
		from, to, err := node(fmt.Sprintf("opset ai.onnx %d; y = Softmax x axis=-3", version)).SoftmaxAxes(4)
		OK(t, err)
		Equal(t, [2]int{from, to}, want)
	}
}

func TestPermutations(t *testing.T) {
	Equal(t, Must(node("y = Transpose x").Permutation(3)), []int{2, 1, 0})
	Equal(t, Must(node("y = Transpose x perm=1,2,0").Permutation(3)), []int{1, 2, 0})
	for _, perm := range []string{"0,1", "0,1,1", "0,1,-1", "0,1,3"} {
		_, err := node("y = Transpose x perm=" + perm).Permutation(3)
		Refused(t, err, "each of 3 axes once")
	}
	Equal(t, op.FusedMatMulAxes(4, true, false), []int{1, 2, 0, 3})
	Equal(t, op.FusedMatMulAxes(4, true, true), []int{1, 2, 3, 0})
	Equal(t, op.FusedMatMulAxes(1, true, true), []int{0})
}

func TestSliceRangeClampsItsBounds(t *testing.T) {
	for given, want := range map[[4]int64][2]int64{ // size, start, end, step: first, count
		{5, 1, 4, 2}:                         {1, 2},
		{5, -2, math.MaxInt64, 1}:            {3, 2},
		{5, math.MinInt64, 9, math.MaxInt64}: {0, 1},
		{5, 3, 3, 1}:                         {3, 0},
		{5, -1, math.MinInt64, -1}:           {4, 5},
		{5, 9, 0, -2}:                        {4, 2},
		{5, -9, -9, -1}:                      {0, 1},
		{5, 4, math.MinInt64, math.MinInt64}: {4, 1},
	} {
		first, count := op.SliceRange(given[0], given[1], given[2], given[3])
		Equal(t, [2]int64{first, count}, want)
	}
	_, count := op.SliceRange(0, -1, math.MinInt64, -1)
	Equal(t, count, 0)
}
