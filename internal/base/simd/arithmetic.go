package simd

import (
	"encoding/binary"
	"math"
	"unsafe"

	"onnxtui/internal/base/minifloat"
	"onnxtui/model/onnxpb"
)

// Add sets out to a + b.
func Add[T Number](out, a, b []T) {
	for i := runFullVectors(active.add, out, a, b, 0, 0); i < len(out); i++ {
		out[i] = a[i] + b[i]
	}
}

// Subtract sets out to a - b.
func Subtract[T Number](out, a, b []T) {
	for i := runFullVectors(active.subtract, out, a, b, 0, 0); i < len(out); i++ {
		out[i] = a[i] - b[i]
	}
}

// Multiply sets out to a * b.
func Multiply[T Number](out, a, b []T) {
	for i := runFullVectors(active.multiply, out, a, b, 0, 0); i < len(out); i++ {
		out[i] = a[i] * b[i]
	}
}

// Divide sets out to a / b.
func Divide[T Number](out, a, b []T) {
	for i := runFullVectors(active.divide, out, a, b, 0, 0); i < len(out); i++ {
		out[i] = a[i] / b[i]
	}
}

// Max is Go's max: NaN propagates, and 0 is larger than -0.
func Max[T Number](out, a, b []T) {
	for i := runFullVectors(active.max, out, a, b, 0, 0); i < len(out); i++ {
		out[i] = max(a[i], b[i])
	}
}

// Min is Go's min.
func Min[T Number](out, a, b []T) {
	for i := runFullVectors(active.min, out, a, b, 0, 0); i < len(out); i++ {
		out[i] = min(a[i], b[i])
	}
}

// LeakyRelu multiplies the negative elements of x by their slopes.
func LeakyRelu[T Number](out, x, slopes []T) {
	for i := runFullVectors(active.leakyRelu, out, x, slopes, 0, 0); i < len(out); i++ {
		if x[i] < 0 {
			out[i] = x[i] * slopes[i]
		} else {
			out[i] = x[i]
		}
	}
}

// Affine sets out to x*scale + shift, and rounds after each step. A shift of 0 adds nothing, so -0 stays.
func Affine[T Number](out, x []T, scale, shift T) {
	if shift == 0 {
		shift = T(math.Copysign(0, -1))
	}
	for i := runFullVectors(active.affine, out, x, x, scale, shift); i < len(out); i++ {
		out[i] = T(x[i]*scale) + shift //nolint:unconvert // the conversion keeps the compiler from fusing the two steps
	}
}

// DivideBy sets out to x / divisor.
func DivideBy[T Float](out, x []T, divisor T) {
	for i := runFullVectors(active.divideBy, out, x, x, divisor, 0); i < len(out); i++ {
		out[i] = x[i] / divisor
	}
}

// RoundAndClamp rounds to the nearest integers, with ties to even, and clamps them between two integer limits. NaN becomes low,
// and -0 becomes 0.
func RoundAndClamp(out, x []float32, low, high float32) {
	done := 0
	if -1<<22 < low && high < 1<<22 {
		done = runFullVectors(active.roundAndClamp, out, x, x, low, high)
	}
	for i := done; i < len(out); i++ {
		if v := x[i]; v > low {
			out[i] = float32(math.RoundToEven(float64(min(v, high)))) + 0
		} else {
			out[i] = low + 0
		}
	}
}

// Clip clamps x between low and high. If low > high, the result is high. NaN stays NaN.
func Clip[T Number](out, x []T, low, high T) {
	for i := runFullVectors(active.clip, out, x, x, low, high); i < len(out); i++ {
		v := x[i]
		if v < low {
			v = low
		}
		if v > high {
			v = high
		}
		out[i] = v
	}
}

// Sqrt sets out to the square roots.
func Sqrt[T Float](out, x []T) {
	for i := runFullVectors(active.sqrt, out, x, x, 0, 0); i < len(out); i++ {
		out[i] = T(math.Sqrt(float64(x[i])))
	}
}

// RoundToFloat16 sets out to the nearest values that float16 has.
func RoundToFloat16(out, x []float32) {
	format := minifloat.Of(onnxpb.TensorProto_FLOAT16)
	for i := runWithTail(active.roundToFloat16, out, x, 0, 0); i < len(out); i++ {
		out[i] = float32(format.Round(float64(x[i])))
	}
}

// EncodeFloat16 sets out to the nearest values that float16 has, as two little-endian bytes each. A NaN stays some NaN.
func EncodeFloat16(out []byte, x []float32) {
	done, format := 0, minifloat.Of(onnxpb.TensorProto_FLOAT16)
	if n := len(x) &^ (active.lanes - 1); n > 0 && Accelerates[float32]() {
		call(active.encodeFloat16, unsafe.Pointer(&runArguments{out: address(out[:2*n]), a: address(x), vectors: n / active.lanes}))
		done = n
	}
	for i := done; i < len(x); i++ {
		binary.LittleEndian.PutUint16(out[2*i:], format.Encode(float64(x[i])))
	}
}

// FromIntegers converts integers to floats.
func FromIntegers(out []float32, x []int32) {
	for i := runFullVectors(active.fromIntegers, out, asFloat32Bits(x), out, 0, 0); i < len(out); i++ {
		out[i] = float32(x[i])
	}
}

// AddToIntegers adds floats, which must be whole numbers within the range of int32.
func AddToIntegers(sums []int32, x []float32) {
	for i := runFullVectors(active.addToIntegers, asFloat32Bits(sums), asFloat32Bits(sums), x, 0, 0); i < len(sums); i++ {
		sums[i] += int32(x[i])
	}
}

func asFloat32Bits(x []int32) []float32 { return unsafe.Slice((*float32)(address(x)), len(x)) }
