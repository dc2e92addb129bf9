// Package simd holds the inner loops that use vector instructions, and all of the project's assembly.
//
// Each routine is written once, in routines.h and tile.h, with macros that avx512_amd64.s,
// avx2_amd64.s and neon_arm64.s define as their own instructions. The routines work on float32.
// Other types, and other processors, take the Go loop beside each call, which is also the reference in tests.
//
// An element's result never depends on its index in a slice, so callers may split their work anywhere.
// Inputs must be at least as long as the output, which may be the same slice as an input.
package simd

import "unsafe"

// Float is the set of floating-point types.
type Float interface{ float32 | float64 }

// Number is the set of floating-point and integer types.
type Number interface {
	Float | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// A routine is the address of some assembly, or zero.
type routine uintptr

// routines is filled in by routines.h, which must keep this order.
type routines struct {
	add, subtract, multiply, divide, max, min, leakyRelu routine
	affine, divideBy, clip, roundAndClamp                routine
	sqrt, fromIntegers, addToIntegers                    routine
	roundToFloat16, encodeFloat16                        routine
	exp, sigmoid, tanh, erf                              routine
	moments, extremes                                    routine
	gather, gatherEvens, weightedTaps, maxOfTaps         routine
	dots                                                 routine
	tile                                                 [4]routine // by width in vectors, from 1
}

// An instructionSet is the routines for one kind of processor.
type instructionSet struct {
	name         string
	lanes        int // float32s in a vector; a power of two
	panelVectors int
	*routines
}

// maxLanes is the width of the widest vector.
const maxLanes = 16

type vector [maxLanes]float32

var portable = instructionSet{"Go", 8, 8, &routines{}}

// active is the best set that this processor has. GODEBUG=cpu.avx512f=off, and likewise cpu.avx2, chooses a lesser one.
var active = append(supported(), portable)[0]

// Lanes returns how many elements make a vector.
func Lanes() int { return active.lanes }

// Accelerates reports whether there are vector routines for a type.
func Accelerates[T Number]() bool {
	_, isFloat32 := any(T(0)).(float32)
	return isFloat32 && active.add != 0
}

func address[T any](values []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(values)) }

// runArguments are those of the routines that go through slices from start to end.
type runArguments struct {
	out, a, b   unsafe.Pointer
	vectors     int // at least 1
	constants   *constants
	alpha, beta float32
}

// runFullVectors runs a routine on the elements that fill whole vectors, and returns how many it processed. It returns 0 if T
// has no vector routines.
func runFullVectors[T Number](r routine, out, a, b []T, alpha, beta T) int {
	n := len(out) &^ (active.lanes - 1)
	if n == 0 || !Accelerates[T]() {
		return 0
	}
	call(r, unsafe.Pointer(&runArguments{
		address(out), address(a[:n]), address(b[:n]), n / active.lanes, &table, float32(alpha), float32(beta),
	}))
	return n
}

// runWithTail is like [runFullVectors], but also runs the routine on the remaining elements. It is for routines that round
// differently from Go.
func runWithTail[T Number](r routine, out, x []T, alpha, beta T) int {
	if !Accelerates[T]() {
		return 0
	}
	if done := runFullVectors(r, out, x, x, alpha, beta); done < len(out) {
		var buffer [maxLanes]T
		last := buffer[:active.lanes]
		copy(last, x[done:len(out)])
		runFullVectors(r, last, last, last, alpha, beta)
		copy(out[done:], last)
	}
	return len(out)
}
