package simd

import (
	"math"
	"unsafe"
)

// reductionArguments holds the input of a reduction routine, and its results for each lane.
type reductionArguments struct {
	x             unsafe.Pointer
	vectors       int
	constants     *constants
	center        [maxLanes / 2]float64
	sums, squares [maxLanes / 2]float64

	lows, highs, nonzeros vector
}

// reduce is like [runFullVectors] for a reduction.
func reduce[T Number](r routine, x []T, arguments *reductionArguments) int {
	n := len(x) &^ (active.lanes - 1)
	if n == 0 || !Accelerates[T]() {
		return 0
	}
	arguments.x, arguments.vectors, arguments.constants = address(x), n/active.lanes, &table
	call(r, unsafe.Pointer(arguments))
	return n
}

// Moments returns the sum of x - center and the sum of its squares, both worked out in float64.
func Moments[T Number](x []T, center float64) (sum, squares float64) {
	var arguments reductionArguments
	for lane := range arguments.center {
		arguments.center[lane] = center
	}
	done := reduce(active.moments, x, &arguments)
	for lane := range min(done, active.lanes/2) {
		sum, squares = sum+arguments.sums[lane], squares+arguments.squares[lane]
	}
	for _, v := range x[done:] {
		distance := float64(v) - center
		sum, squares = sum+distance, squares+distance*distance
	}
	return sum, squares
}

// maxFloat32Count is the largest count that a float32 holds exactly.
const maxFloat32Count = 1 << 24

// MinMax returns the least and the greatest element, and how many are zero. If there is a NaN, the results mean nothing.
func MinMax[T Float](x []T) (low, high T, zeros int) {
	low, high = T(math.Inf(1)), T(math.Inf(-1))
	for Accelerates[T]() && len(x) >= active.lanes {
		var arguments reductionArguments
		done := reduce(active.extremes, x[:min(len(x), maxFloat32Count)], &arguments)
		x, zeros = x[done:], zeros+done
		for lane := range active.lanes {
			low, high = fastMin(low, T(arguments.lows[lane])), fastMax(high, T(arguments.highs[lane]))
			zeros -= int(arguments.nonzeros[lane])
		}
	}
	for _, v := range x {
		if low, high = fastMin(low, v), fastMax(high, v); v == 0 {
			zeros++
		}
	}
	return low, high, zeros
}

// fastMin and fastMax are faster than min and max, because they ignore NaN and -0.
func fastMin[T Float](a, b T) T {
	if b < a {
		return b
	}
	return a
}

func fastMax[T Float](a, b T) T {
	if b > a {
		return b
	}
	return a
}
