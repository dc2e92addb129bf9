package kernel

import (
	"math"

	"onnxtui/internal/base/simd"
)

// A vectorActivation computes an activation in float32 with vector routines. It may work in place.
type vectorActivation func(out, x []float32, alpha, beta float32)

func vectorRelu(out, x []float32, _, _ float32) { simd.Clip(out, x, 0, float32(math.Inf(1))) }

func vectorSigmoid(out, x []float32, _, _ float32) { simd.Sigmoid(out, x) }

func vectorTanh(out, x []float32, _, _ float32) { simd.Tanh(out, x) }

func vectorHardSigmoid(out, x []float32, alpha, beta float32) {
	simd.Affine(out, x, alpha, beta)
	simd.Clip(out, out, 0, 1)
}

func vectorLeakyRelu(out, x []float32, alpha, _ float32) {
	slopes := make([]float32, min(len(x), maxRunLength))
	fill(slopes, alpha)
	for from := 0; from < len(x); from += len(slopes) {
		simd.LeakyRelu(out[from:min(from+len(slopes), len(x))], x[from:], slopes)
	}
}

// gated returns the activation x * gate(x).
func gated(gate vectorActivation) vectorActivation {
	return func(out, x []float32, alpha, beta float32) {
		buffer := make([]float32, min(len(x), maxRunLength))
		for from := 0; from < len(x); from += len(buffer) {
			n := min(len(x)-from, len(buffer))
			gate(buffer[:n], x[from:][:n], alpha, beta)
			simd.Multiply(out[from:][:n], x[from:], buffer)
		}
	}
}

var (
	vectorHardSwish = gated(func(out, x []float32, _, _ float32) { vectorHardSigmoid(out, x, 1./6, 0.5) })

	vectorSwish = gated(func(out, x []float32, alpha, _ float32) {
		simd.Affine(out, x, alpha, 0)
		simd.Sigmoid(out, out)
	})

	vectorGelu = gated(func(out, x []float32, _, _ float32) {
		simd.Affine(out, x, 1/math.Sqrt2, 0)
		simd.Erf(out, out)
		simd.Affine(out, out, 0.5, 0.5)
	})

	vectorTanhGelu = gated(func(out, x []float32, _, _ float32) {
		simd.Multiply(out, x, x)
		simd.Affine(out, out, geluSlope*geluCubic, geluSlope)
		simd.Multiply(out, out, x)
		simd.Sigmoid(out, out)
	})
)
