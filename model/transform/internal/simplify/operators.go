package simplify

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/patch"
)

// patterns lists the decomposed forms that exporters write for operators, keyed by the operator of the last node. Each function
// rewrites the node or refuses.
var patterns = map[string][]func(*state, op.Node){
	"Mul":     {matchActivation, matchReciprocalSqrt},
	"Div":     {matchActivation, matchNormalization},
	"Add":     {matchGemm},
	"Gemm":    {matchTransposedGemm},
	"Reshape": {matchFlattenedGemm},
}

func matchPatterns(s *state, n op.Node) bool {
	if opsetOf(n) < oldestOpset || !output(n).IsUsed() {
		return false
	}
	return slices.ContainsFunc(patterns[n.OpType()], func(pattern func(*state, op.Node)) bool {
		return patch.Attempt(func() { pattern(s, n) }) == nil
	})
}

// matchActivation matches x times a gate that is a function of x.
func matchActivation(s *state, n op.Node) {
	p := s.productAt(n)
	require(matchEitherOrder(p.factors, func(x, gate model.Value) {
		g := s.requireProducer(gate, "Add", "Sigmoid", "HardSigmoid", "Clip", "Tanh")
		isOfX, isAbout := input(g, 0) == x, func(got, want float64) bool { return s.isClose(got, want, x) }
		switch g.OpType() {
		case "Add":
			require(isAbout(p.coefficient, 0.5))
			s.replaceWithOp(n, "Gelu", x, nil, s.matchGeluGate(x, gate)...)
		case "Sigmoid":
			require(isOfX && p.coefficient == 1)
			s.replaceWithOp(n, "Swish", x, nil)
		case "HardSigmoid":
			require(isOfX && p.coefficient == 1 && isAbout(g.Float("alpha"), 1.0/6) && g.Float("beta") == 0.5)
			s.replaceWithOp(n, "HardSwish", x, nil)
		case "Clip":
			shifted, shift := s.splitSum(input(g, 0))
			require(shifted == x && shift == 3 && isAbout(p.coefficient, 1.0/6) && isAll(input(g, 1), 0) && isAll(input(g, 2), 6))
			s.replaceWithOp(n, "HardSwish", x, nil)
		default:
			require(p.coefficient == 1 && input(s.requireProducer(input(g, 0), "Softplus"), 0) == x)
			s.replaceWithOp(n, "Mish", x, nil)
		}
	}))
}

// matchGeluGate matches 1 + erf(x/√2), or its approximation by tanh, and returns Gelu's attributes.
func (s *state) matchGeluGate(x, gate model.Value) []model.Attribute {
	const cubicFactor = 0.044715
	odd, one := s.splitSum(gate)
	f := s.requireProducer(odd, "Erf", "Tanh")
	argument := s.productOf(input(f, 0))
	if require(one == 1); f.OpType() == "Erf" {
		require(s.isPower(argument, math.Sqrt2/2, x, 1))
		return nil
	}
	require(s.isClose(argument.coefficient, math.Sqrt(2/math.Pi), x))
	if len(argument.factors) == 1 { // x + 0.044715 x³
		require(matchEitherOrder(operands(s.requireProducer(argument.factors[0], "Add")), func(linear, cubic model.Value) {
			require(linear == x && s.isPower(s.productOf(cubic), cubicFactor, x, 3))
		}))
	} else { // x (1 + 0.044715 x²)
		require(matchEitherOrder(argument.factors, func(linear, sum model.Value) {
			square, one := s.splitSum(sum)
			require(linear == x && one == 1 && s.isPower(s.productOf(square), cubicFactor, x, 2))
		}))
	}
	return []model.Attribute{model.TextAttr("approximate", "tanh")}
}

// matchReciprocalSqrt rewrites x * (1/Sqrt(y)) as x / Sqrt(y), the form that matchNormalization expects.
func matchReciprocalSqrt(s *state, n op.Node) {
	require(matchEitherOrder(operands(n), func(x, inverse model.Value) {
		r := s.requireProducer(inverse, "Reciprocal", "Div")
		root := input(r, r.NumInputs()-1)
		_, isRoot := producer(root, "Sqrt")
		require(isRoot && x != inverse && (r.OpType() == "Reciprocal" || isAll(input(r, 0), 1) && s.keepsShape(root, input(r, 0))))
		require(s.rewrite(n, func(e *patch.Emitter) string { return e.Op("Div", x.Name(), root.Name()) }))
	}))
}

// matchNormalization matches d / sqrt(mean(d²) + epsilon), where d may be x - mean(x). The new node has a scale of ones, into which a
// following Mul is fused later.
func matchNormalization(s *state, n op.Node) {
	d := input(n, 0)
	variance, epsilon := s.splitSum(input(s.requireProducer(input(n, 1), "Sqrt"), 0))
	mean := s.requireProducer(variance, "ReduceMean")
	require(s.isPower(s.productOf(input(mean, 0)), 1, d, 2) && epsilon >= 0)
	operator, x, axis := "RMSNormalization", d, s.firstReducedAxis(mean)
	if centering, found := producer(d, "Sub"); found {
		first, found := producer(input(centering, 1), "ReduceMean")
		if found && input(first, 0) == input(centering, 0) && s.firstReducedAxis(first) == axis {
			operator, x = "LayerNormalization", input(centering, 0)
		}
	}
	shape, _ := s.shape(x)
	dims, fixed := dim.Ints(shape[axis:])
	elem := s.types().Elem(x)
	require(fixed && elem != model.Float64 && array.ShapeOf(dims).Len() <= maxConstantElements) // the operators compute in float32
	s.replaceWithOp(n, operator, x, func(e *patch.Emitter) []string {
		ones := slices.Repeat([]float64{1}, array.ShapeOf(dims).Len())
		return []string{e.Constant(model.NewRawTensor(elem, must(elem.Encode(ones)), dims...))}
	}, model.IntAttr("axis", int64(axis-len(shape))), model.FloatAttr("epsilon", float32(epsilon)))
}

// firstReducedAxis returns the first axis of a reduction. It refuses unless the reduction has keepdims=1 and also reduces all later axes.
func (s *state) firstReducedAxis(n op.Node) int {
	rank := s.rank(input(n, 0))
	axes := must(n.ReducedAxes(constantInts(n, "axes"), rank))
	require(n.Flag("keepdims") && len(axes) > 0 && axes[0] == rank-len(axes))
	return axes[0]
}

// matchGemm matches a product of two matrices plus a bias.
func matchGemm(s *state, n op.Node) {
	require(matchEitherOrder(operands(n), func(product, bias model.Value) {
		m := s.requireProducer(product, "MatMul")
		_, isConstant := constantTensor(bias)
		require(isConstant && s.rank(input(m, 0)) == 2 && s.rank(input(m, 1)) == 2 && s.keepsShape(product, bias))
		require(s.types().Elem(product).IsFloat() && s.types().Elem(product) != model.BFloat16)
		require(s.rewrite(n, func(e *patch.Emitter) string { return e.Op("Gemm", m.Inputs()[0], m.Inputs()[1], bias.Name()) }))
	}))
}

// matchTransposedGemm fuses the Transpose of an operand into the Gemm.
func matchTransposedGemm(s *state, n op.Node) {
	for slot, flag := range []string{"transA", "transB"} {
		if t, found := producer(input(n, slot), "Transpose"); found && slices.Equal(must(t.Permutation(2)), []int{1, 0}) {
			inputs := n.Inputs()
			inputs[slot] = t.Inputs()[0]
			s.replaceInputs(n, inputs, model.IntAttr(flag, int64(array.FromBool(!n.Flag(flag)))))
			return
		}
	}
	require(false)
}

// matchFlattenedGemm replaces Reshape, Gemm, Reshape by a MatMul, where the Reshapes only flatten and restore the leading axes.
func matchFlattenedGemm(s *state, n op.Node) {
	g := s.requireProducer(input(n, 0), "Gemm")
	flattening, found := producer(input(g, 0), "Reshape", "Flatten")
	require(found && !g.Flag("transA") && !g.Flag("transB") && g.Float("alpha") == 1 && g.Float("beta") == 1)
	x, bias := input(flattening, 0), input(g, 2)
	rank := s.rank(x)
	from, _ := s.shape(x)
	to, _ := s.shape(output(n))
	weight, _ := s.shape(input(g, 1))
	require(rank > 2 && len(to) == rank && slices.EqualFunc(from[:rank-1], to[:rank-1], dim.Same) && dim.Same(from[rank-1], weight[0]))
	require(dim.Same(to[rank-1], weight[1]) && (bias == noValue || s.rank(bias) <= 1))
	require(s.rewrite(n, func(e *patch.Emitter) string {
		product := e.Op("MatMul", x.Name(), g.Inputs()[1])
		if bias == noValue {
			return product
		}
		return e.Op("Add", product, bias.Name())
	}))
}
