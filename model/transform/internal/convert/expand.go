package convert

import (
	"maps"
	"math"

	"onnxtui/model"
)

// expansions holds the rules that decompose operators into older ones. Each rule accepts any version of its operator.
func expansions() map[string]rule {
	all := map[string]rule{}
	for _, table := range []map[string]rule{
		elementwiseExpansions(), quantizationExpansions(), normalizationExpansions(), tensorExpansions(), indexingExpansions(),
		attentionExpansions(), samplingExpansions(), fourierExpansions(), bitExpansions(), {"Einsum": expandEinsum},
	} {
		maps.Copy(all, table)
	}
	return all
}

// unary makes a rule of a function of the first input.
func unary(f func(n *node, x string) string) rule {
	return func(n *node) { n.replaceWith(f(n, n.in(0))) }
}

// unaryInFloat32 is like unary, and computes in float32 at least, so that float16 is rounded only once.
func unaryInFloat32(f func(n *node, x string) string) rule {
	return unary(func(n *node, x string) string { return n.cast(f(n, n.atLeastFloat32(x)), n.elem(x)) })
}

func elementwiseExpansions() map[string]rule {
	orEqual := func(comparison string) rule {
		return unary(func(n *node, x string) string {
			if opposite := map[string]string{"Greater": "Less", "Less": "Greater"}[comparison]; n.dataType(x).Elem.IsInteger() {
				return n.apply("Not", n.apply(opposite, x, n.in(1)))
			}
			return n.apply("Or", n.apply(comparison, x, n.in(1)), n.apply("Equal", x, n.in(1)))
		})
	}
	return map[string]rule{
		"GreaterOrEqual": orEqual("Greater"), "LessOrEqual": orEqual("Less"),
		"Gelu": unaryInFloat32(gelu), "Round": unaryInFloat32(roundToEven), "IsInf": unary(isInfinite),
		"Mod": unary(integerModulo), "Where": unary(whereByArithmetic),
		"Sign": unary(func(n *node, x string) string {
			is := func(comparison string) string { return n.cast(n.apply(comparison, x, n.scalarLike(x, 0)), n.elem(x)) }
			sign := n.apply("Sub", is("Greater"), is("Less"))
			if !n.elem(x).IsFloat() {
				return sign
			}
			return n.apply("Add", sign, n.mulScalar(n.apply("Tanh", x), 0)) // the second term propagates NaN
		}),
		"HardSwish": unary(func(n *node, x string) string {
			return n.apply("Mul", x, n.applyUnary("HardSigmoid", x, model.FloatAttr("alpha", 1.0/6), model.FloatAttr("beta", 0.5)))
		}),
		"Mish": unaryInFloat32(func(n *node, x string) string { return n.apply("Mul", x, n.apply("Tanh", n.apply("Softplus", x))) }),
		"Swish": unaryInFloat32(func(n *node, x string) string {
			return n.apply("Mul", x, n.apply("Sigmoid", n.mulScalar(x, n.float("alpha"))))
		}),
		"Celu": unary(func(n *node, x string) string {
			if alpha := n.float("alpha"); alpha < 0 {
				n.refuse("has a negative alpha, which needs opset 12")
			} else if alpha != 1 {
				return n.mulScalar(n.apply("Elu", n.apply("Div", x, n.scalarLike(x, alpha))), alpha)
			}
			return n.apply("Elu", x)
		}),
		"ThresholdedRelu": unary(func(n *node, x string) string {
			return n.apply("Where", n.apply("Greater", x, n.scalarLike(x, n.float("alpha"))), x, n.scalarLike(x, 0))
		}),
		"IsNaN": unary(func(n *node, x string) string {
			return n.apply("Not", n.apply("Or", n.apply("Greater", x, n.scalarLike(x, 0)), n.apply("Less", x, n.scalarLike(x, 1))))
		}),
		"CastLike": unary(func(n *node, x string) string {
			return n.applyUnary("Cast", x, append(n.attributes, model.IntAttr("to", int64(n.elem(n.in(1)))))...)
		}),
	}
}

func (b *builder) mulScalar(x string, factor float64) string {
	if factor == 1 {
		return x
	}
	return b.apply("Mul", x, b.scalarLike(x, factor))
}

func (b *builder) addScalar(x string, term float64) string {
	return b.apply("Add", x, b.scalarLike(x, term))
}

// gelu emits the pattern that runtimes fuse back into Gelu.
func gelu(n *node, x string) string {
	var gate string
	if n.text("approximate") == "tanh" {
		cubic := n.mulScalar(n.apply("Pow", x, n.scalarLike(x, 3)), 0.044715)
		gate = n.apply("Tanh", n.mulScalar(n.apply("Add", x, cubic), math.Sqrt(2/math.Pi)))
	} else {
		gate = n.apply("Erf", n.apply("Div", x, n.scalarLike(x, math.Sqrt2)))
	}
	return n.mulScalar(n.apply("Mul", x, n.addScalar(gate, 1)), 0.5)
}

func roundToEven(n *node, x string) string {
	whole, half := n.apply("Floor", x), n.scalarLike(x, 0.5)
	rest := n.apply("Sub", x, whole)
	isOdd := n.apply("Greater", n.apply("Sub", whole, n.mulScalar(n.apply("Floor", n.mulScalar(whole, 0.5)), 2)), half)
	goesUp := n.apply("Or", n.apply("Greater", rest, half), n.apply("And", isOdd, n.apply("Not", n.apply("Less", rest, half))))
	return n.apply("Add", whole, n.cast(goesUp, n.elem(x)))
}

func isInfinite(n *node, x string) string {
	x = n.atLeastFloat32(x)
	limit := func(detects bool) float64 {
		switch {
		case !detects:
			return math.Inf(1)
		case n.elem(x) == model.Float64:
			return math.MaxFloat64
		}
		return math.MaxFloat32
	}
	isAbove := n.apply("Greater", x, n.scalarLike(x, limit(n.flag("detect_positive"))))
	isBelow := n.apply("Less", x, n.scalarLike(x, -limit(n.flag("detect_negative"))))
	return n.apply("Or", isAbove, isBelow)
}

// integerModulo builds on Div, which rounds towards zero.
func integerModulo(n *node, x string) string {
	divisor := n.in(1)
	if !n.elem(x).IsInteger() {
		n.refuse("takes %s, which needs opset 10", n.elem(x))
	}
	rest := n.apply("Sub", x, n.apply("Mul", n.apply("Div", x, divisor), divisor))
	if n.flag("fmod") || n.elem(x).IsUnsigned() {
		return rest
	}
	zero := n.scalarLike(x, 0)
	signsDiffer := n.apply("Or", n.apply("And", n.apply("Less", rest, zero), n.apply("Greater", divisor, zero)),
		n.apply("And", n.apply("Greater", rest, zero), n.apply("Less", divisor, zero)))
	return n.apply("Add", rest, n.apply("Mul", n.cast(signsDiffer, n.elem(x)), divisor))
}

// whereByArithmetic supports bools, integers, and two float scalars. Float tensors may contain infinities, which multiplying by 0 would
// turn into NaN.
func whereByArithmetic(n *node, condition string) string {
	x, y := n.in(1), n.in(2)
	switch elem := n.elem(x); {
	case elem == model.Bool:
		return n.apply("Or", n.apply("And", condition, x), n.apply("And", n.apply("Not", condition), y))
	case elem.IsInteger():
		return n.apply("Add", n.apply("Mul", n.cast(condition, elem), x), n.apply("Mul", n.cast(n.apply("Not", condition), elem), y))
	case n.rank(x)+n.rank(y) > 0:
		n.refuse("chooses between tensors of %s, which needs opset 9", elem)
	}
	return n.apply("Gather", n.concat(0, n.unsqueeze(y, 0), n.unsqueeze(x, 0)), n.cast(condition, model.Int64))
}
