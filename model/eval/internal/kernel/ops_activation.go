package kernel

import (
	"math"

	"onnxtui/internal/base/array"
)

// An activation is a function of one number with up to two settings, which fused and recurrent operators also name.
type activation struct {
	apply    func(v, alpha, beta float64) float64
	settings []string // the attributes of its own operator that give alpha and beta
}

func plain(f func(float64) float64) activation {
	return activation{apply: func(v, _, _ float64) float64 { return f(v) }}
}

func below(limit, v, otherwise float64) float64 {
	if v < limit {
		return otherwise
	}
	return v
}

var activations = map[string]activation{
	"Relu":      plain(func(v float64) float64 { return max(v, 0) }),
	"Sigmoid":   plain(sigmoid),
	"Tanh":      plain(math.Tanh),
	"Softplus":  plain(softplus),
	"Softsign":  plain(func(v float64) float64 { return v / (1 + math.Abs(v)) }),
	"Mish":      plain(func(v float64) float64 { return v * math.Tanh(softplus(v)) }),
	"HardSwish": plain(func(v float64) float64 { return v * min(max(v/6+0.5, 0), 1) }),

	"Swish":     {func(v, alpha, _ float64) float64 { return v * sigmoid(alpha*v) }, []string{"alpha"}},
	"LeakyRelu": {func(v, alpha, _ float64) float64 { return below(0, v, alpha*v) }, []string{"alpha"}},
	"Elu":       {func(v, alpha, _ float64) float64 { return below(0, v, alpha*math.Expm1(v)) }, []string{"alpha"}},
	"Celu":      {func(v, alpha, _ float64) float64 { return below(0, v, alpha*math.Expm1(v/alpha)) }, []string{"alpha"}},
	"Selu":      {func(v, alpha, gamma float64) float64 { return gamma * below(0, v, alpha*math.Expm1(v)) }, []string{"alpha", "gamma"}},

	"ThresholdedRelu":    {thresholdedRelu, []string{"alpha"}},
	"Shrink":             {shrink, []string{"lambd", "bias"}},
	"HardSigmoid":        {func(v, alpha, beta float64) float64 { return min(max(alpha*v+beta, 0), 1) }, []string{"alpha", "beta"}},
	"Affine":             {func(v, alpha, beta float64) float64 { return alpha*v + beta }, []string{"alpha", "beta"}},
	"ScaledTanh":         {func(v, alpha, beta float64) float64 { return alpha * math.Tanh(beta*v) }, []string{"alpha", "beta"}},
	"ParametricSoftplus": {func(v, alpha, beta float64) float64 { return alpha * softplus(beta*v) }, []string{"alpha", "beta"}},
	"Scale":              {func(v, scale, _ float64) float64 { return scale * v }, []string{"scale"}},
}

func (a activation) with(alpha, beta float64) func(float64) float64 {
	return func(v float64) float64 { return a.apply(v, alpha, beta) }
}

func (a activation) kernel(c *call) {
	var settings [2]float64
	for i, name := range a.settings {
		settings[i] = c.Float(name)
	}
	pointwise(a.with(settings[0], settings[1]))(c)
}

func activationKernels() family {
	kernels := family{
		"Gelu": func(c *call) {
			if c.choice("approximate", "none", "tanh") == "tanh" {
				pointwise(tanhGelu)(c)
			} else {
				pointwise(gelu)(c)
			}
		},
		"PRelu": numbers(prelu[float32], prelu[float64], prelu[int64], prelu[uint64]),
	}
	for name, a := range activations {
		kernels[name] = a.kernel
	}
	kernels["Relu"] = numbers(exactly(relu[float32]), exactly(relu[float64]), exactly(relu[int64]), nil)
	return kernels
}

func relu[T array.Number](v T) T { return max(v, 0) }

func sigmoid(v float64) float64 { return 1 / (1 + math.Exp(-v)) }

func softplus(v float64) float64 { return max(v, 0) + math.Log1p(math.Exp(-math.Abs(v))) }

func gelu(v float64) float64 { return v / 2 * math.Erfc(-v/math.Sqrt2) }

func tanhGelu(v float64) float64 {
	return v / 2 * (1 + math.Tanh(math.Sqrt2/math.SqrtPi*(v+0.044715*v*v*v)))
}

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

// prelu lets the slope broadcast the input up, as onnxruntime does. Before version 7, a vector has one slope for each channel.
func prelu[T array.Number](c *call) {
	x, slope := input[T](c, 0), input[T](c, 1)
	if !c.Since(7) && len(slope.shape) == 1 && len(x.shape) > 2 {
		slope.shape = alongAxis(len(slope.data), 1, len(x.shape))
	}
	c.result(0, zipEach(c, x, slope, func(v, slope T) T {
		if v < 0 {
			return v * slope
		}
		return v
	}))
}

// alongAxis returns the shape in which a vector broadcasts along one axis.
func alongAxis(size, axis, rank int) array.Shape {
	shape := make(array.Shape, rank)
	fill(shape, 1)
	shape[axis] = size
	return shape
}
