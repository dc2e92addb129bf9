package simplify

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/patch"
)

// noOpRules maps an operator to a function that returns the value that the node's output always equals, or noValue.
var noOpRules = map[string]func(*state, op.Node) model.Value{
	"Identity": func(_ *state, n op.Node) model.Value { return input(n, 0) },
	"Dropout":  inferenceDropout,
	"Cast":     sameType, "CastLike": sameType,
	"Reshape": sameShape, "Flatten": sameShape, "Squeeze": sameShape, "Expand": sameShape, "Tile": sameShape,
	"Slice": fullSlice, "Pad": zeroPad, "Transpose": identityTranspose, "Split": singleOperand,
	"Concat": singleOperand, "Sum": singleOperand, "Mean": singleOperand, "Max": singleOperand, "Min": singleOperand,
	"Add": identityElement(0, 0, 1), "Sub": identityElement(0, 1),
	"Mul": identityElement(1, 0, 1), "Div": identityElement(1, 1), "Pow": identityElement(1, 1),
	"And": identityElement(1, 0, 1), "Or": identityElement(0, 0, 1), "Xor": identityElement(0, 0, 1),
	"Where": constantWhere,
	"Not":   selfInverse, "Neg": selfInverse,
	"Relu": idempotent, "Abs": idempotent, "Floor": idempotent, "Ceil": idempotent,
}

// removeNoOp bypasses a no-op. It also turns a CastLike into a Cast if the target type is known.
func removeNoOp(s *state, n op.Node) bool {
	find := noOpRules[n.OpType()]
	if find == nil || !usesOnlyFirstOutput(n) || !output(n).IsUsed() || opsetOf(n) < oldestOpset && n.OpType() != "Identity" {
		return false
	}
	if v := find(s, n); v != noValue {
		return s.patch.Bypass(n.Node, v)
	}
	if n.OpType() == "CastLike" && s.types().Elem(input(n, 1)) != model.Undefined {
		return s.rewrite(n, func(e *patch.Emitter) string {
			to := model.IntAttr("to", int64(s.types().Elem(input(n, 1))))
			return e.Emit("Cast", n.Inputs()[:1], 1, append(n.Attributes(), to)...)[0]
		})
	}
	return false
}

func valueIf(condition bool, v model.Value) model.Value {
	if condition {
		return v
	}
	return noValue
}

// isAll reports whether a value is a constant whose elements are all one number.
func isAll(v model.Value, number float64) bool {
	t, isConstant := constantTensor(v)
	if !isConstant || t.Len() == 0 {
		return false
	}
	if first, err := t.Floats(1); err != nil || len(first) == 0 || first[0] != number {
		return false
	}
	elements, _, found := constantFloats(v)
	return found && !slices.ContainsFunc(elements, func(x float64) bool { return x != number })
}

func inferenceDropout(_ *state, n op.Node) model.Value {
	const trainingMode = 2
	return valueIf(input(n, trainingMode) == noValue || isAll(input(n, trainingMode), 0), input(n, 0))
}

func sameType(s *state, n op.Node) model.Value {
	const minExactBits = 16 // a Cast to a smaller float may saturate an infinity
	elem := s.types().Elem(input(n, 0))
	isExact := !elem.IsFloat() || elem.Bits() >= minExactBits
	return valueIf(elem != model.Undefined && elem == s.types().Elem(output(n)) && isExact, input(n, 0))
}

func sameShape(s *state, n op.Node) model.Value {
	return valueIf(s.haveSameShape(input(n, 0), output(n)), input(n, 0))
}

func fullSlice(s *state, n op.Node) model.Value {
	return valueIf(!slices.ContainsFunc(constantInts(n, "steps"), func(step int64) bool { return step < 1 }), sameShape(s, n))
}

func zeroPad(_ *state, n op.Node) model.Value {
	return valueIf(!slices.ContainsFunc(constantInts(n, "pads"), func(pad int64) bool { return pad != 0 }), input(n, 0))
}

func identityTranspose(_ *state, n op.Node) model.Value {
	perm := n.Ints("perm")
	return valueIf(len(perm) > 0 && slices.IsSorted(must(n.Permutation(len(perm)))), input(n, 0))
}

// singleOperand returns the only operand of a variadic node. It ignores Concat operands that are empty along the axis.
func singleOperand(s *state, n op.Node) model.Value {
	if n.OpType() == "Split" {
		return valueIf(n.NumOutputs() == 1, input(n, 0))
	}
	var operands []model.Value
	for slot := range n.NumInputs() {
		if n.OpType() != "Concat" || n.NumInputs() == 1 || !s.isEmptyAlong(input(n, slot), n.Int("axis")) {
			operands = append(operands, input(n, slot))
		}
	}
	return valueIf(len(operands) == 1, append(operands, noValue)[0])
}

func (s *state) isEmptyAlong(v model.Value, axis int64) bool {
	shape, ranked := s.shape(v)
	return ranked && dim.Same(shape[must(op.Axis(axis, len(shape)))], dim.Const(0))
}

// identityElement makes the rule for x+0, x*1 and the like. number is the identity element, and slots are the inputs where it may be.
// The rule does not apply if the constant broadcasts x to a larger shape.
func identityElement(number float64, slots ...int) func(*state, op.Node) model.Value {
	return func(s *state, n op.Node) model.Value {
		for _, slot := range slots {
			if other := input(n, 1-slot); isAll(input(n, slot), number) && s.keepsShape(other, input(n, slot)) {
				return other
			}
		}
		return noValue
	}
}

// keepsShape reports whether broadcasting a value with another leaves its shape as it is.
func (s *state) keepsShape(v, other model.Value) bool {
	dims, isOtherRanked := s.shape(other)
	shape, ranked := s.shape(v)
	if !isOtherRanked || len(dims) > 0 && (!ranked || len(dims) > len(shape)) {
		return false
	}
	for i, d := range dims {
		if !d.Is(1) && !dim.Same(d, shape[len(shape)-len(dims)+i]) {
			return false
		}
	}
	return true
}

func constantWhere(s *state, n op.Node) model.Value {
	for taken, number := range []float64{1, 0} {
		if v := input(n, 1+taken); isAll(input(n, 0), number) && s.haveSameShape(v, output(n)) {
			return v
		}
	}
	return noValue
}

func selfInverse(_ *state, n op.Node) model.Value {
	if first, found := producer(input(n, 0), n.OpType()); found {
		return input(first, 0)
	}
	return noValue
}

func idempotent(_ *state, n op.Node) model.Value {
	_, found := producer(input(n, 0), n.OpType())
	return valueIf(found, input(n, 0))
}
