package convert

import (
	"math"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/opset"
)

// This file has the ways around an element type that an older version of an operator does not take.

// Operators that only choose, compare or move elements give the same in any type that holds them all.
// Those that add and multiply integers give the same in a wider integer, as the Cast back wraps around.
const (
	choosingOps = "ArgMax ArgMin Clip Equal Expand Flatten Greater GreaterOrEqual Less LessOrEqual Max MaxPool Min Pad ReduceMax ReduceMin " +
		"Relu Tile TopK Where"
	wrappingOps = "Add CumSum Div Mul Sub"
)

// widerTypes returns the types in which an operator gives what it would in its own, best first.
func widerTypes(op string, elem model.Elem) []model.Elem {
	var integer, floating model.Elem
	switch elem {
	case model.Float16, model.BFloat16:
		return []model.Elem{model.Float32}
	case model.Bool, model.Int8, model.Uint8, model.Int16, model.Uint16:
		integer, floating = model.Int32, model.Float32
	case model.Int32, model.Uint32:
		integer, floating = model.Int64, model.Float64
	default:
		return nil
	}
	switch {
	case slices.Contains(strings.Fields(choosingOps), op):
		return []model.Elem{integer, floating}
	case slices.Contains(strings.Fields(wrappingOps), op):
		return []model.Elem{integer}
	}
	return nil
}

// widen computes the node in a wider type than an input has, if one serves.
func (n *node) widen(s *opset.Schema, slot int) bool {
	if slot < 0 || !n.has(slot) || slices.Contains([]string{"Cast", "CastLike", "BitCast", "QuantizeLinear", "DequantizeLinear"}, n.op) {
		return false
	}
	if n.op == "Where" {
		slot = 1
	}
	p, _ := s.Input(slot)
	own := n.kind(n.in(slot)).Elem
	for _, wider := range widerTypes(n.op, own) {
		kinds := n.kinds(n.inputs)
		for i := range kinds {
			if in, _ := s.Input(i); in.TypeName == p.TypeName {
				kinds[i] = model.Type{Kind: model.TensorKind, Elem: wider}
			}
		}
		if !p.Mixed && p.Types.Admits(kinds[slot]) && (s.Runs(n.target, kinds, nil) || !n.originRuns()) {
			n.computeIn(s, p.TypeName, wider, own)
			return true
		}
	}
	return false
}

// computeIn casts the inputs that share a type name, and casts the outputs that have it back.
func (n *node) computeIn(s *opset.Schema, typeName string, wider, own model.Elem) {
	for slot, name := range n.inputs {
		if p, _ := s.Input(slot); p.TypeName == typeName && name != "" {
			n.setInput(slot, n.cast(name, wider))
		}
	}
	results := n.emit()
	for slot, name := range results {
		if p, _ := s.Output(slot); p.TypeName == typeName && name != "" {
			results[slot] = n.cast(name, own)
		}
	}
	n.become(results...)
}

// substitute writes the node in operators that take its type, if there is a way.
func (n *node) substitute() bool {
	if otherwise := n.otherwiseBy[n.op]; otherwise != nil {
		otherwise(n)
	}
	return n.results != nil
}

// typeSubstitutes holds the rules for types that no other holds, such as int64. They get a node of the target opset.
func typeSubstitutes() map[string]rule {
	choose := func(comparison string) rule {
		return func(n *node) {
			if best := n.in(0); n.elem(best).IsInteger() {
				for _, other := range n.inputs[1:] {
					best = n.do("Where", n.do(comparison, other, best), other, best)
				}
				n.become(best)
			}
		}
	}
	return map[string]rule{
		"Max": choose("Greater"), "Min": choose("Less"), "Clip": clipByMinAndMax, "Equal": equalByOrder, "Constant": constantAsWeight,
		"Greater": compareAsFloats, "Less": compareAsFloats,
		"Swish": (*node).expand,
		"Relu":  func(n *node) { n.become(n.do("Max", n.in(0), n.like(n.in(0), 0))) },
	}
}

// compareAsFloats is exact for an operand that is a small constant, as rounding the other cannot take that past it.
func compareAsFloats(n *node) {
	if slices.ContainsFunc(n.inputs, func(x string) bool {
		values, known := n.floats(x)
		return known && !slices.ContainsFunc(values, func(v float64) bool { return math.Abs(v) >= 1<<24 })
	}) {
		n.become(n.do(n.op, n.cast(n.in(0), model.Float32), n.cast(n.in(1), model.Float32)))
	}
}

func equalByOrder(n *node) {
	if a, b := n.in(0), n.in(1); n.elem(a).IsFloat() {
		unordered := n.do("Or", n.do("IsNaN", a), n.do("IsNaN", b))
		n.become(n.do("Not", n.do("Or", n.do("Or", n.do("Less", a, b), n.do("Greater", a, b)), unordered)))
	}
}

// constantAsWeight serves the opsets in which a Constant holds only floats.
func constantAsWeight(n *node) {
	t := n.setting("value").Tensors()[0]
	if out, _ := n.origin.Output(0); out.Type().Contradicts(t.Type()) {
		n.refuse("is not valid now: it holds %s, and is declared as %s", t.Type(), out.Type())
	}
	if t.Elem() < model.BFloat16 {
		n.become(n.constant(t))
	}
}
