package simd

import "math"

// In float32, these functions are within 3 units in the last place of the true value.

// Exp sets out to e to the power of x + shift.
func Exp[T Float](out, x []T, shift T) {
	for i := runWithTail(active.exp, out, x, shift, 0); i < len(out); i++ {
		out[i] = T(math.Exp(float64(x[i] + shift)))
	}
}

// Sigmoid sets out to 1 / (1 + e^-x).
func Sigmoid[T Float](out, x []T) {
	for i := runWithTail(active.sigmoid, out, x, 0, 0); i < len(out); i++ {
		out[i] = T(1 / (1 + math.Exp(-float64(x[i]))))
	}
}

// Tanh sets out to the hyperbolic tangents.
func Tanh[T Float](out, x []T) {
	for i := runWithTail(active.tanh, out, x, 0, 0); i < len(out); i++ {
		out[i] = T(math.Tanh(float64(x[i])))
	}
}

// Erf sets out to the error function.
func Erf[T Float](out, x []T) {
	for i := runWithTail(active.erf, out, x, 0, 0); i < len(out); i++ {
		out[i] = T(math.Erf(float64(x[i])))
	}
}
