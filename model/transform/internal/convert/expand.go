package convert

import (
	"maps"
	"math"

	"onnxtui/model"
)

// expansions holds the definitions of operators in older ones. Each takes a node of any version of its operator.
func expansions() map[string]rule {
	all := map[string]rule{}
	for _, family := range []map[string]rule{
		elementwiseExpansions(), quantizationExpansions(), normalizationExpansions(), tensorExpansions(), indexingExpansions(),
		attentionExpansions(), samplingExpansions(), fourierExpansions(), bitExpansions(), {"Einsum": expandEinsum},
	} {
		maps.Copy(all, family)
	}
	return all
}

// unary makes a rule of a function of the first input.
func unary(f func(n *node, x string) string) rule {
	return func(n *node) { n.become(f(n, n.in(0))) }
}

// stashed is like unary, and computes in float32 at least, so that float16 is rounded only once.
func stashed(f func(n *node, x string) string) rule {
	return unary(func(n *node, x string) string { return n.cast(f(n, n.atLeastFloat32(x)), n.elem(x)) })
}

func elementwiseExpansions() map[string]rule {
	orEqual := func(comparison string) rule {
		return unary(func(n *node, x string) string {
			if opposite := map[string]string{"Greater": "Less", "Less": "Greater"}[comparison]; n.kind(x).Elem.IsInteger() {
				return n.do("Not", n.do(opposite, x, n.in(1)))
			}
			return n.do("Or", n.do(comparison, x, n.in(1)), n.do("Equal", x, n.in(1)))
		})
	}
	return map[string]rule{
		"GreaterOrEqual": orEqual("Greater"), "LessOrEqual": orEqual("Less"),
		"Gelu": stashed(gelu), "Round": stashed(roundToEven), "IsInf": unary(isInfinite), "Mod": unary(integerModulo), "Where": unary(whereByArithmetic),
		"Sign": unary(func(n *node, x string) string {
			is := func(comparison string) string { return n.cast(n.do(comparison, x, n.like(x, 0)), n.elem(x)) }
			sign := n.do("Sub", is("Greater"), is("Less"))
			if !n.elem(x).IsFloat() {
				return sign
			}
			return n.do("Add", sign, n.times(n.do("Tanh", x), 0)) // which keeps a NaN
		}),
		"HardSwish": unary(func(n *node, x string) string {
			return n.do("Mul", x, n.with("HardSigmoid", x, model.FloatAttr("alpha", 1.0/6), model.FloatAttr("beta", 0.5)))
		}),
		"Mish": stashed(func(n *node, x string) string { return n.do("Mul", x, n.do("Tanh", n.do("Softplus", x))) }),
		"Swish": stashed(func(n *node, x string) string {
			return n.do("Mul", x, n.do("Sigmoid", n.times(x, n.float("alpha"))))
		}),
		"Celu": unary(func(n *node, x string) string {
			if alpha := n.float("alpha"); alpha < 0 {
				n.refuse("has a negative alpha, which needs opset 12")
			} else if alpha != 1 {
				return n.times(n.do("Elu", n.do("Div", x, n.like(x, alpha))), alpha)
			}
			return n.do("Elu", x)
		}),
		"ThresholdedRelu": unary(func(n *node, x string) string {
			return n.do("Where", n.do("Greater", x, n.like(x, n.float("alpha"))), x, n.like(x, 0))
		}),
		"IsNaN": unary(func(n *node, x string) string {
			return n.do("Not", n.do("Or", n.do("Greater", x, n.like(x, 0)), n.do("Less", x, n.like(x, 1))))
		}),
		"CastLike": unary(func(n *node, x string) string {
			return n.with("Cast", x, append(n.attributes, model.IntAttr("to", int64(n.elem(n.in(1)))))...)
		}),
	}
}

func (b *builder) times(x string, factor float64) string {
	if factor == 1 {
		return x
	}
	return b.do("Mul", x, b.like(x, factor))
}

func (b *builder) plus(x string, term float64) string { return b.do("Add", x, b.like(x, term)) }

// gelu has the form that runtimes fuse again.
func gelu(n *node, x string) string {
	var gate string
	if n.text("approximate") == "tanh" {
		gate = n.do("Tanh", n.times(n.do("Add", x, n.times(n.do("Pow", x, n.like(x, 3)), 0.044715)), math.Sqrt(2/math.Pi)))
	} else {
		gate = n.do("Erf", n.do("Div", x, n.like(x, math.Sqrt2)))
	}
	return n.times(n.do("Mul", x, n.plus(gate, 1)), 0.5)
}

func roundToEven(n *node, x string) string {
	whole, half := n.do("Floor", x), n.like(x, 0.5)
	rest := n.do("Sub", x, whole)
	isOdd := n.do("Greater", n.do("Sub", whole, n.times(n.do("Floor", n.times(whole, 0.5)), 2)), half)
	goesUp := n.do("Or", n.do("Greater", rest, half), n.do("And", isOdd, n.do("Not", n.do("Less", rest, half))))
	return n.do("Add", whole, n.cast(goesUp, n.elem(x)))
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
	return n.do("Or", n.do("Greater", x, n.like(x, limit(n.flag("detect_positive")))), n.do("Less", x, n.like(x, -limit(n.flag("detect_negative")))))
}

// integerModulo builds on Div, which rounds towards zero.
func integerModulo(n *node, x string) string {
	divisor := n.in(1)
	if !n.elem(x).IsInteger() {
		n.refuse("takes %s, which needs opset 10", n.elem(x))
	}
	rest := n.do("Sub", x, n.do("Mul", n.do("Div", x, divisor), divisor))
	if n.flag("fmod") || n.elem(x).IsUnsigned() {
		return rest
	}
	zero := n.like(x, 0)
	signsDiffer := n.do("Or", n.do("And", n.do("Less", rest, zero), n.do("Greater", divisor, zero)),
		n.do("And", n.do("Greater", rest, zero), n.do("Less", divisor, zero)))
	return n.do("Add", rest, n.do("Mul", n.cast(signsDiffer, n.elem(x)), divisor))
}

// whereByArithmetic serves bools and integers, and floats that are two scalars. Other floats may be infinite, and so not vanish.
func whereByArithmetic(n *node, condition string) string {
	x, y := n.in(1), n.in(2)
	switch elem := n.elem(x); {
	case elem == model.Bool:
		return n.do("Or", n.do("And", condition, x), n.do("And", n.do("Not", condition), y))
	case elem.IsInteger():
		return n.do("Add", n.do("Mul", n.cast(condition, elem), x), n.do("Mul", n.cast(n.do("Not", condition), elem), y))
	case n.rank(x)+n.rank(y) > 0:
		n.refuse("chooses between tensors of %s, which needs opset 9", elem)
	}
	return n.do("Gather", n.concat(0, n.unsqueeze(y, 0), n.unsqueeze(x, 0)), n.cast(condition, model.Int64))
}
