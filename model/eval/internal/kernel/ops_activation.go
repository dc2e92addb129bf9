package kernel

import (
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
)

// An activation is a function of one number with up to two parameters. Fused and recurrent operators refer to activations by name.
type activation struct {
	apply      func(v, alpha, beta float64) float64
	attributes []string         // the names of the operator's attributes for alpha and beta
	vector     vectorActivation // optional
}

func simpleActivation(f func(float64) float64, vector vectorActivation) activation {
	return activation{apply: func(v, _, _ float64) float64 { return f(v) }, vector: vector}
}

func replaceNegative(v, instead float64) float64 {
	if v < 0 {
		return instead
	}
	return v
}

var activations = map[string]activation{
	"Relu":      simpleActivation(func(v float64) float64 { return max(v, 0) }, vectorRelu),
	"Sigmoid":   simpleActivation(sigmoid, vectorSigmoid),
	"Tanh":      simpleActivation(math.Tanh, vectorTanh),
	"Softplus":  simpleActivation(softplus, nil),
	"Softsign":  simpleActivation(func(v float64) float64 { return v / (1 + math.Abs(v)) }, nil),
	"Mish":      simpleActivation(func(v float64) float64 { return v * math.Tanh(softplus(v)) }, nil),
	"HardSwish": simpleActivation(func(v float64) float64 { return v * min(max(v/6+0.5, 0), 1) }, vectorHardSwish),

	"Swish":     {func(v, alpha, _ float64) float64 { return v * sigmoid(alpha*v) }, []string{"alpha"}, vectorSwish},
	"LeakyRelu": {func(v, alpha, _ float64) float64 { return replaceNegative(v, alpha*v) }, []string{"alpha"}, vectorLeakyRelu},
	"Elu":       {func(v, alpha, _ float64) float64 { return replaceNegative(v, alpha*math.Expm1(v)) }, []string{"alpha"}, nil},
	"Celu":      {func(v, alpha, _ float64) float64 { return replaceNegative(v, alpha*math.Expm1(v/alpha)) }, []string{"alpha"}, nil},
	"Selu":      {selu, []string{"alpha", "gamma"}, nil},

	"ThresholdedRelu":    {thresholdedRelu, []string{"alpha"}, nil},
	"Shrink":             {shrink, []string{"lambd", "bias"}, nil},
	"HardSigmoid":        {hardSigmoid, []string{"alpha", "beta"}, vectorHardSigmoid},
	"Affine":             {func(v, alpha, beta float64) float64 { return alpha*v + beta }, []string{"alpha", "beta"}, nil},
	"ScaledTanh":         {func(v, alpha, beta float64) float64 { return alpha * math.Tanh(beta*v) }, []string{"alpha", "beta"}, nil},
	"ParametricSoftplus": {func(v, alpha, beta float64) float64 { return alpha * softplus(beta*v) }, []string{"alpha", "beta"}, nil},
	"Scale":              {func(v, scale, _ float64) float64 { return scale * v }, []string{"scale"}, nil},
}

func (a activation) bind(alpha, beta float64) func(float64) float64 {
	return func(v float64) float64 { return a.apply(v, alpha, beta) }
}

// activationFunc returns a function that applies an activation to a slice.
func activationFunc[T array.Float](a activation, alpha, beta float64) func(out, x []T) {
	vector := func(out, x []float32) { a.vector(out, x, float32(alpha), float32(beta)) }
	if run, isFloat32 := any(vector).(func(out, x []T)); isFloat32 && a.vector != nil {
		return run
	}
	return inFloat64[T](a.bind(alpha, beta))
}

func (a activation) kernelWith(alpha, beta float64) Kernel {
	return vectorizedUnary(activationFunc[float32](a, alpha, beta), activationFunc[float64](a, alpha, beta))
}

func (a activation) kernel(c *call) {
	var params [2]float64
	for i, name := range a.attributes {
		params[i] = c.Float(name)
	}
	a.kernelWith(params[0], params[1])(c)
}

func activationKernels() family {
	kernels := family{
		"Gelu": func(c *call) {
			if c.enumAttribute("approximate", "none", "tanh") == "tanh" {
				tanhGelu.kernel(c)
			} else {
				gelu.kernel(c)
			}
		},
		"PRelu": inPlace(numericKernel(prelu[float32], prelu[float64], prelu[int64], prelu[uint64])),
	}
	for name, a := range activations {
		kernels[name] = a.kernel
	}
	kernels["Relu"] = numericKernel(kernels["Relu"], kernels["Relu"], typedUnary(relu[int64]), nil)
	return kernels
}

func relu[T array.Number](v T) T { return max(v, 0) }

func sigmoid(v float64) float64 { return 1 / (1 + math.Exp(-v)) }

func softplus(v float64) float64 { return max(v, 0) + math.Log1p(math.Exp(-math.Abs(v))) }

// The tanh form of Gelu is v times the sigmoid of geluSlope * (v + geluCubic * v^3).
const geluSlope, geluCubic = 2 * math.Sqrt2 / math.SqrtPi, 0.044715

var (
	gelu     = simpleActivation(func(v float64) float64 { return v / 2 * math.Erfc(-v/math.Sqrt2) }, vectorGelu)
	tanhGelu = simpleActivation(func(v float64) float64 { return v * sigmoid(geluSlope*(v+geluCubic*v*v*v)) }, vectorTanhGelu)
)

// silu is Swish with an alpha of 1.
func silu() func(out, x []float32) { return activationFunc[float32](activations["Swish"], 1, 0) }

func selu(v, alpha, gamma float64) float64 { return gamma * replaceNegative(v, alpha*math.Expm1(v)) }

func hardSigmoid(v, alpha, beta float64) float64 { return min(max(alpha*v+beta, 0), 1) }

func thresholdedRelu(v, alpha, _ float64) float64 {
	if v > alpha {
		return v
	}
	return 0
}

func shrink(v, limit, bias float64) float64 {
	switch {
	case v < -limit:
		return v + bias
	case v > limit:
		return v - bias
	}
	return 0
}

// prelu also broadcasts the input to the slope's shape, as onnxruntime does. Before version 7, a vector has one slope for each channel.
func prelu[T array.Number](c *call) {
	x, slope := input[T](c, 0), input[T](c, 1)
	if !c.Since(7) && len(slope.shape) == 1 && len(x.shape) > 2 {
		slope.shape = alongAxis(len(slope.data), 1, len(x.shape))
	}
	c.setResult(0, zipRuns(c, x, slope, simd.LeakyRelu[T]))
}

// alongAxis returns the shape in which a vector broadcasts along one axis.
func alongAxis(size, axis, rank int) array.Shape {
	shape := make(array.Shape, rank)
	fill(shape, 1)
	shape[axis] = size
	return shape
}
