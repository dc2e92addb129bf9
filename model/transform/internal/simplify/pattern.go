package simplify

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/opset"
)

// This file has the helpers for matching arithmetic patterns. A helper refuses, by [patch.Refuse], if the pattern does not match.

func require(condition bool) {
	if !condition {
		patch.Refuse("the pattern does not match")
	}
}

// scalar returns the number in v, if v is a float constant with one element.
func scalar(v model.Value) (float64, bool) {
	if t, isConstant := constantTensor(v); !isConstant || t.Len() != 1 || !t.Elem().IsFloat() {
		return 0, false
	}
	elements, _, found := constantFloats(v)
	return append(elements, 0)[0], found
}

// isClose compares with a tolerance, because a constant may have been written with fewer digits or rounded to the type of like.
func (s *state) isClose(got, want float64, like model.Value) bool {
	tolerance := 1e-6
	if s.types().Elem(like).Bits() == 16 {
		tolerance = 1e-3
	}
	return math.Abs(got-want) <= tolerance*math.Abs(want)
}

// requireProducer returns v's producer. It refuses unless the producer is one of the operators and v has a single consumer.
func (s *state) requireProducer(v model.Value, operators ...string) op.Node {
	n, found := s.soleProducer(v, operators...)
	require(found)
	return n
}

// A product is some values times a number.
type product struct {
	factors     []model.Value
	coefficient float64
}

// productAt flattens a Mul or a Div into factors, through producers that have no other consumer. A Pow to 2 or 3 gives 2 or 3 factors.
func (s *state) productAt(n op.Node) product {
	p := product{coefficient: 1}
	const maxDepth = 5
	s.collectFactors(&p, n, maxDepth)
	return p
}

// productOf is like productAt for a value. A value that is not a product is its own single factor.
func (s *state) productOf(v model.Value) product {
	if n, found := s.soleProducer(v, "Mul", "Div", "Pow"); found {
		return s.productAt(n)
	}
	return product{[]model.Value{v}, 1}
}

func (s *state) collectFactors(p *product, n op.Node, depth int) {
	add := func(v model.Value) {
		if number, isScalar := scalar(v); isScalar {
			p.coefficient *= number
		} else if first, found := s.soleProducer(v, "Mul", "Div", "Pow"); found && depth > 0 {
			s.collectFactors(p, first, depth-1)
		} else {
			p.factors = append(p.factors, v)
		}
	}
	switch number, isScalar := scalar(input(n, 1)); {
	case n.OpType() == "Mul" && input(n, 0) == input(n, 1):
		p.factors = append(p.factors, input(n, 0), input(n, 0))
	case n.OpType() == "Mul":
		add(input(n, 0))
		add(input(n, 1))
	case n.OpType() == "Div" && isScalar:
		p.coefficient /= number
		add(input(n, 0))
	case n.OpType() == "Pow" && (number == 2 || number == 3 || isAll(input(n, 1), 2)):
		p.factors = append(p.factors, slices.Repeat([]model.Value{input(n, 0)}, int(max(number, 2)))...)
	default:
		p.factors = append(p.factors, output(n))
	}
}

// isPower reports whether p is number * x^power, within the tolerance of [state.isClose].
func (s *state) isPower(p product, number float64, x model.Value, power int) bool {
	return slices.Equal(p.factors, slices.Repeat([]model.Value{x}, power)) && s.isClose(p.coefficient, number, x)
}

// splitSum returns the operand and the scalar constant of the Add that produces v. v must have a single consumer.
func (s *state) splitSum(v model.Value) (model.Value, float64) {
	n := s.requireProducer(v, "Add")
	for slot := range 2 {
		if number, isScalar := scalar(input(n, slot)); isScalar {
			return input(n, 1-slot), number
		}
	}
	require(false)
	return noValue, 0
}

// matchEitherOrder tries a pattern on two values in both orders.
func matchEitherOrder(values []model.Value, pattern func(a, b model.Value)) bool {
	return len(values) == 2 &&
		(patch.Attempt(func() { pattern(values[0], values[1]) }) == nil || patch.Attempt(func() { pattern(values[1], values[0]) }) == nil)
}

func operands(n op.Node) []model.Value { return []model.Value{input(n, 0), input(n, 1)} }

// replaceWithOp replaces n by an operator applied to x, which must have the shape of n's output. It refuses if the opset or onnxruntime
// lacks the operator. extraInputs, which may be nil, returns the inputs after x.
func (s *state) replaceWithOp(
	n op.Node, operator string, x model.Value, extraInputs func(*patch.Emitter) []string, attributes ...model.Attribute,
) {
	schema, t := opset.Lookup(model.DefaultDomain, operator, opsetOf(n)), s.types().Type(x)
	require(schema != nil && t.Elem.IsFloat() && schema.Runs(opsetOf(n), []model.Type{t}, []model.Type{t}) && s.haveSameShape(x, output(n)))
	formal, _ := schema.Input(0)
	require(formal.Types.Admits(t) && s.rewrite(n, func(e *patch.Emitter) string {
		inputs := []string{x.Name()}
		if extraInputs != nil {
			inputs = append(inputs, extraInputs(e)...)
		}
		return e.Emit(operator, inputs, 1, attributes...)[0]
	}))
}
