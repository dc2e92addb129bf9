package model

import "slices"

// Identity passes w through.
func (w Wire) Identity() Wire { return w.apply("Identity", nil) }

// Cast converts w's elements.
func (w Wire) Cast(to Elem) Wire {
	return w.apply("Cast", nil, IntAttr("to", int64(to))).withType(to, w.rank)
}

// Relu applies max(0, x).
func (w Wire) Relu() Wire { return w.apply("Relu", nil) }

// LeakyRelu multiplies negative elements by alpha.
func (w Wire) LeakyRelu(alpha float32) Wire {
	return w.apply("LeakyRelu", nil, FloatAttr("alpha", alpha))
}

// Sigmoid applies the logistic function.
func (w Wire) Sigmoid() Wire { return w.apply("Sigmoid", nil) }

// Tanh applies the hyperbolic tangent.
func (w Wire) Tanh() Wire { return w.apply("Tanh", nil) }

// Softmax normalizes along one axis. Before opset 13 the operator also spans
// the later axes, so any other axis is transposed to the last position, and back afterwards.
func (w Wire) Softmax(axis int64) Wire {
	last := int64(w.rank - 1)
	if w.b.opset >= 13 || axis == -1 || w.rank > 0 && axis == last {
		return w.apply("Softmax", nil, IntAttr("axis", w.axis("Softmax", axis)))
	}
	if axis < 0 {
		axis += last + 1
	}
	if axis < 0 || axis > last {
		w.b.errorf("Softmax at opset %d needs an axis within a known rank", w.b.opset)
		return w.Identity()
	}
	swap := make([]int64, w.rank)
	for i := range swap {
		swap[i] = int64(i)
	}
	swap[axis], swap[last] = last, axis
	return w.Transpose(swap...).Softmax(last).Transpose(swap...)
}

// Add adds with broadcasting.
func (w Wire) Add(other Wire) Wire { return w.broadcast("Add", other) }

// Sub subtracts with broadcasting.
func (w Wire) Sub(other Wire) Wire { return w.broadcast("Sub", other) }

// Mul multiplies with broadcasting.
func (w Wire) Mul(other Wire) Wire { return w.broadcast("Mul", other) }

// Div divides with broadcasting.
func (w Wire) Div(other Wire) Wire { return w.broadcast("Div", other) }

func (w Wire) broadcast(op string, other Wire) Wire {
	rank := max(w.rank, other.rank)
	if min(w.rank, other.rank) == unknownRank {
		rank = unknownRank
	}
	return w.apply(op, []Wire{other}).withType(max(w.elem, other.elem), rank)
}

// MatMul multiplies matrices as numpy.matmul does.
func (w Wire) MatMul(other Wire) Wire {
	out := w.broadcast("MatMul", other)
	if min(w.rank, other.rank) == 1 {
		out.rank--
	}
	return out
}

// Gemm returns w·weight + bias. The bias may be omitted. Attributes such as
// transB and alpha are passed on.
func (w Wire) Gemm(weight, bias Wire, attributes ...Attribute) Wire {
	if bias.name == nil && w.b.opset < 11 {
		bias = w.scalar("Gemm", 0)
	}
	return w.apply("Gemm", []Wire{weight, bias}, attributes...).withType(w.elem, 2)
}

// Conv convolves w. The bias may be omitted. Attributes such as strides, pads
// and group are passed on.
func (w Wire) Conv(weight, bias Wire, attributes ...Attribute) Wire {
	return w.apply("Conv", []Wire{weight, bias}, attributes...)
}

// MaxPool takes the largest element of each window.
func (w Wire) MaxPool(kernel []int64, attributes ...Attribute) Wire {
	return w.pool("MaxPool", kernel, attributes)
}

// AveragePool takes the mean of each window.
func (w Wire) AveragePool(kernel []int64, attributes ...Attribute) Wire {
	return w.pool("AveragePool", kernel, attributes)
}

func (w Wire) pool(op string, kernel []int64, attributes []Attribute) Wire {
	return w.apply(op, nil, append([]Attribute{IntsAttr("kernel_shape", kernel...)}, attributes...)...)
}

// GlobalAveragePool takes the mean of each channel.
func (w Wire) GlobalAveragePool() Wire { return w.apply("GlobalAveragePool", nil) }

// BatchNormalization normalizes each channel with stored statistics.
func (w Wire) BatchNormalization(scale, bias, mean, variance Wire, epsilon float32) Wire {
	return w.apply("BatchNormalization", []Wire{scale, bias, mean, variance}, FloatAttr("epsilon", epsilon))
}

// Reshape gives w a new shape, in which 0 copies a dim and -1 is inferred.
func (w Wire) Reshape(shape ...int64) Wire {
	return w.apply("Reshape", []Wire{w.b.int64Initializer(shape)}).withType(w.elem, len(shape))
}

// Flatten makes a matrix of the axes before axis and those from it on.
func (w Wire) Flatten(axis int64) Wire {
	return w.apply("Flatten", nil, IntAttr("axis", w.axis("Flatten", axis))).withType(w.elem, 2)
}

// Transpose permutes the axes, or reverses them if perm is empty.
func (w Wire) Transpose(perm ...int64) Wire {
	if len(perm) == 0 {
		return w.apply("Transpose", nil)
	}
	return w.apply("Transpose", nil, IntsAttr("perm", perm...)).withType(w.elem, len(perm))
}

// Concat joins w and others along an axis.
func (w Wire) Concat(axis int64, others ...Wire) Wire {
	return w.apply("Concat", others, IntAttr("axis", w.axis("Concat", axis)))
}

// ReduceMean averages over axes, or over all if none is given.
func (w Wire) ReduceMean(keepDims bool, axes ...int64) Wire {
	return w.reduce("ReduceMean", 18, keepDims, axes)
}

// ReduceSum sums over axes, or over all if none is given.
func (w Wire) ReduceSum(keepDims bool, axes ...int64) Wire {
	return w.reduce("ReduceSum", 13, keepDims, axes)
}

func (w Wire) reduce(op string, axesInputFrom int64, keepDims bool, axes []int64) Wire {
	axes = mapSlice(axes, func(axis int64) int64 { return w.axis(op, axis) })
	keep, rank := int64(1), w.rank
	if !keepDims {
		keep, rank = 0, max(w.rank-len(axes), unknownRank)
	}
	if !keepDims && len(axes) == 0 {
		rank = 0
	}
	var inputs []Wire
	attributes := []Attribute{IntAttr("keepdims", keep)}
	if len(axes) > 0 && w.b.opset >= axesInputFrom {
		inputs = []Wire{w.b.int64Initializer(axes)}
	} else if len(axes) > 0 {
		attributes = slices.Insert(attributes, 0, IntsAttr("axes", axes...))
	}
	return w.apply(op, inputs, attributes...).withType(w.elem, rank)
}

// Dropout records a dropout ratio; at inference it passes w through.
func (w Wire) Dropout(ratio float32) Wire {
	if w.b.opset < 12 {
		return w.apply("Dropout", nil, FloatAttr("ratio", ratio))
	}
	return w.apply("Dropout", []Wire{w.b.Constant(Scalar(ratio))})
}

// Clip limits the elements to the range from low to high.
func (w Wire) Clip(low, high float64) Wire {
	if w.b.opset < 11 {
		return w.apply("Clip", nil, FloatAttr("min", float32(low)), FloatAttr("max", float32(high)))
	}
	return w.apply("Clip", []Wire{w.scalar("Clip", low), w.scalar("Clip", high)})
}

func (b *Builder) int64Initializer(values []int64) Wire {
	return b.addInitializer(NewTensor(values, int64(len(values))))
}
