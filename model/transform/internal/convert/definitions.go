package convert

import (
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// definitionOf returns the rule that decomposes a node, or nil. Besides the [expansions], it covers operators that exist in every
// opset, and onnxruntime's fused operators.
func (c *Converter) definitionOf(n model.Node) rule {
	switch n.Domain() {
	case model.DefaultDomain:
		if expansion := c.expansions[n.OpType()]; expansion != nil {
			return expansion
		}
		return standardDefinitions[n.OpType()]
	case "com.microsoft":
		return fusedDefinitions[n.OpType()]
	}
	return nil
}

var standardDefinitions = map[string]rule{
	"Relu":      unary(func(n *node, x string) string { return n.apply("Max", x, n.scalarLike(x, 0)) }),
	"LeakyRelu": unary(func(n *node, x string) string { return n.ifNegative(x, n.mulScalar(x, n.float("alpha"))) }),
	"PRelu":     unary(func(n *node, x string) string { return n.ifNegative(x, n.apply("Mul", x, n.in(1))) }),
	"Elu":       unaryInFloat32(elu),
	"Selu":      unaryInFloat32(func(n *node, x string) string { return n.mulScalar(elu(n, x), n.float("gamma")) }),
	"Softsign":  unaryInFloat32(func(n *node, x string) string { return n.apply("Div", x, n.addScalar(n.apply("Abs", x), 1)) }),
	"Softplus": unaryInFloat32(func(n *node, x string) string { // in the form that cannot overflow
		return n.apply("Add", n.apply("Relu", x), n.apply("Log", n.addScalar(n.apply("Exp", n.apply("Neg", n.apply("Abs", x))), 1)))
	}),
	"HardSigmoid": unaryInFloat32(func(n *node, x string) string {
		linear := n.addScalar(n.mulScalar(x, n.float("alpha")), n.float("beta"))
		return n.apply("Max", n.apply("Min", linear, n.scalarLike(x, 1)), n.scalarLike(x, 0))
	}),
	"Shrink": unary(func(n *node, x string) string {
		bias, lambda := n.float("bias"), n.float("lambd")
		above := n.apply("Where", n.apply("Greater", x, n.scalarLike(x, lambda)), n.addScalar(x, -bias), n.scalarLike(x, 0))
		return n.apply("Where", n.apply("Less", x, n.scalarLike(x, -lambda)), n.addScalar(x, bias), above)
	}),

	"Clip": clipByMinAndMax, "Softmax": defineSoftmax, "LogSoftmax": defineSoftmax, "BatchNormalization": expandBatchNorm,

	"ReduceL1":        reduction("Abs", ""),
	"ReduceL2":        reduction("square", "Sqrt"),
	"ReduceSumSquare": reduction("square", ""),
	"ReduceLogSum":    reduction("", "Log"),

	"InstanceNormalization": unaryInFloat32(func(n *node, x string) string {
		centered, _, variance := n.moments(x, n.spatialAxes())
		perChannel := func(slot int) string { return n.unsqueeze(n.cast(n.in(slot), n.elem(x)), op.Range(1, n.rank(x)-1)...) }
		return n.apply("Add", n.apply("Mul", n.apply("Div", centered, n.deviation(variance)), perChannel(1)), perChannel(2))
	}),
	"GlobalAveragePool": unary(func(n *node, x string) string { return n.reduce("ReduceMean", x, n.spatialAxes()...) }),
	"GlobalMaxPool":     unary(func(n *node, x string) string { return n.reduce("ReduceMax", x, n.spatialAxes()...) }),
	"Gemm":              defineGemm,

	"SimplifiedLayerNormalization": func(n *node) {
		if n.isOutputUsed(1) {
			n.refuse("gives its statistics too, which cannot be decomposed")
		}
		expandRMSNorm(n)
	},
}

var fusedDefinitions = map[string]rule{
	"Gelu":     unary(func(n *node, x string) string { return n.apply("Gelu", x) }),
	"BiasGelu": unary(func(n *node, x string) string { return n.apply("Gelu", n.addOptionalInput(x, 1)) }),
	"FastGelu": unary(func(n *node, x string) string {
		return n.applyUnary("Gelu", n.addOptionalInput(x, 1), model.TextAttr("approximate", "tanh"))
	}),
	"QuickGelu": elementwiseExpansions()["Swish"],
	"FusedMatMul": func(n *node) {
		operand := func(slot int, letter string) string {
			x, isBatchMoved, isTransposed := n.in(slot), n.flag("transBatch"+letter), n.flag("trans"+letter)
			if !isBatchMoved && !isTransposed {
				return x
			}
			var perm []int64
			for _, axis := range op.FusedMatMulAxes(int(n.rank(x)), isBatchMoved, isTransposed) {
				perm = append(perm, int64(axis))
			}
			return n.transpose(x, perm...)
		}
		n.replaceWith(n.mulScalar(n.apply("MatMul", operand(0, "A"), operand(1, "B")), n.float("alpha")))
	},
	"SkipLayerNormalization":           skipNormalization("LayerNormalization", 4),
	"SkipSimplifiedLayerNormalization": skipNormalization("RMSNormalization", 3),
}

// spatialAxes returns the axes of the first input after the batch and the channels. It refuses if there are none, because a reduction
// with no axes reduces all of them.
func (n *node) spatialAxes() []int64 {
	rank := n.rank(n.in(0))
	if rank <= 2 {
		n.refuse("has an input of rank %d, with no spatial axes", rank)
	}
	return op.Range(2, rank)
}

// ifNegative returns instead where x is negative, and x elsewhere.
func (b *builder) ifNegative(x, instead string) string {
	return b.apply("Where", b.apply("Less", x, b.scalarLike(x, 0)), instead, x)
}

func elu(n *node, x string) string {
	return n.ifNegative(x, n.mulScalar(n.addScalar(n.apply("Exp", x), -1), n.float("alpha")))
}

// defineSoftmax decomposes Softmax and LogSoftmax. Before opset 13, they normalize over all axes from the axis attribute on.
func defineSoftmax(n *node) {
	const oneAxisSince = 13
	axes := []int64{n.int("axis")}
	if n.schema.Since() < oneAxisSince {
		axes = n.normalizedAxes()
	}
	softmaxOver(n, axes)
}

// reduction returns the rule for a ReduceSum with optional operators before and after it.
func reduction(before, after string) rule {
	return floatUnaryInFloat32(func(n *node, x string) string {
		switch before {
		case "":
		case "square":
			x = n.apply("Mul", x, x)
		default:
			x = n.apply(before, x)
		}
		axes, attributes := n.in(1), []model.Attribute{model.IntAttr("keepdims", n.int("keepdims"))}
		if n.hasAttribute("axes") {
			axes = n.vector(n.ints("axes")...)
		} else if n.hasAttribute("noop_with_empty_axes") {
			attributes = append(attributes, model.IntAttr("noop_with_empty_axes", n.int("noop_with_empty_axes")))
		}
		if x = n.addOp("ReduceSum", trimOmitted([]string{x, axes}), attributes...); after != "" {
			x = n.apply(after, x)
		}
		return x
	})
}

// floatUnaryInFloat32 is like unaryInFloat32, but refuses integers, which float32 would round.
func floatUnaryInFloat32(f func(n *node, x string) string) rule {
	return func(n *node) {
		if elem := n.elem(n.in(0)); !elem.IsFloat() {
			n.refuse("takes %s, and can be decomposed only for floating-point types", elem)
		}
		unaryInFloat32(f)(n)
	}
}

func defineGemm(n *node) {
	operand := func(slot int, attribute string) string {
		if n.flag(attribute) {
			return n.transpose(n.in(slot), 1, 0)
		}
		return n.in(slot)
	}
	y := n.mulScalar(n.apply("MatMul", operand(0, "transA"), operand(1, "transB")), n.float("alpha"))
	if n.hasInput(2) && n.float("beta") != 0 {
		y = n.apply("Add", y, n.mulScalar(n.in(2), n.float("beta")))
	}
	n.replaceWith(y)
}

// addOptionalInput returns x plus the input at slot, or x if that input is omitted.
func (n *node) addOptionalInput(x string, slot int) string {
	if !n.hasInput(slot) {
		return x
	}
	return n.apply("Add", x, n.in(slot))
}

// skipNormalization returns the rule that normalizes the sum of two inputs and a bias. The inputs from slot 2 up to the bias are the
// normalization's parameters.
func skipNormalization(normalization string, biasSlot int) rule {
	return func(n *node) {
		if n.isOutputUsed(1) || n.isOutputUsed(2) {
			n.refuse("gives its statistics too, which cannot be decomposed")
		}
		sum := n.addOptionalInput(n.apply("Add", n.in(0), n.in(1)), biasSlot)
		inputs := []string{sum}
		for slot := 2; slot < biasSlot; slot++ {
			inputs = append(inputs, n.in(slot))
		}
		n.replaceWith(n.addOp(normalization, trimOmitted(inputs), model.FloatAttr("epsilon", float32(n.float("epsilon")))), "", "", sum)
	}
}
