package convert

import (
	"math"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/opset"
)

// This file has the fallbacks for element types that an older version of an operator does not accept.

// Operators that only select, compare or move elements give the same result in any type that can represent the elements. Integer
// arithmetic gives the same result in a wider integer type, because the Cast back wraps around.
const (
	selectionOps = "ArgMax ArgMin Clip Equal Expand Flatten Greater GreaterOrEqual Less LessOrEqual Max MaxPool Min " +
		"Pad ReduceMax ReduceMin Relu Tile TopK Where"
	wrappingOps = "Add CumSum Div Mul Sub"
)

// widerTypes returns the wider types in which an operator gives the same result, best first.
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
	case slices.Contains(strings.Fields(selectionOps), op):
		return []model.Elem{integer, floating}
	case slices.Contains(strings.Fields(wrappingOps), op):
		return []model.Elem{integer}
	}
	return nil
}

// widen computes the node in a type wider than the input at slot. It reports whether such a type exists.
func (n *node) widen(s *opset.Schema, slot int) bool {
	convertsTypes := slices.Contains([]string{"Cast", "CastLike", "BitCast", "QuantizeLinear", "DequantizeLinear"}, n.op)
	if slot < 0 || !n.hasInput(slot) || convertsTypes {
		return false
	}
	if n.op == "Where" {
		slot = 1
	}
	p, _ := s.Input(slot)
	originalElem := n.dataType(n.in(slot)).Elem
	for _, wider := range widerTypes(n.op, originalElem) {
		types := n.dataTypes(n.inputs)
		for i := range types {
			if in, _ := s.Input(i); in.TypeName == p.TypeName {
				types[i] = model.UnrankedTensorOf(wider)
			}
		}
		if !p.Mixed && p.Types.Admits(types[slot]) && (s.Runs(n.target, types, nil) || !n.originalHasKernel()) {
			n.computeIn(s, p.TypeName, wider, originalElem)
			return true
		}
	}
	return false
}

// computeIn casts the inputs of a type parameter to wider, and the outputs of that type parameter back to originalElem.
func (n *node) computeIn(s *opset.Schema, typeName string, wider, originalElem model.Elem) {
	for slot, name := range n.inputs {
		if p, _ := s.Input(slot); p.TypeName == typeName && name != "" {
			n.setInput(slot, n.cast(name, wider))
		}
	}
	results := n.emit()
	for slot, name := range results {
		if p, _ := s.Output(slot); p.TypeName == typeName && name != "" {
			results[slot] = n.cast(name, originalElem)
		}
	}
	n.replaceWith(results...)
}

// applyTypeFallback replaces the node by operators that accept its type, and reports whether it could.
func (n *node) applyTypeFallback() bool {
	if fallback := n.typeFallbacks[n.op]; fallback != nil {
		fallback(n)
	}
	return n.results != nil
}

// typeFallbackRules holds the rules for types that cannot be widened, such as int64. The rules receive a node of the target opset.
func typeFallbackRules() map[string]rule {
	choose := func(comparison string) rule {
		return func(n *node) {
			if best := n.in(0); n.elem(best).IsInteger() {
				for _, other := range n.inputs[1:] {
					best = n.apply("Where", n.apply(comparison, other, best), other, best)
				}
				n.replaceWith(best)
			}
		}
	}
	return map[string]rule{
		"Max": choose("Greater"), "Min": choose("Less"), "Clip": clipByMinAndMax,
		"Equal": equalByComparison, "Constant": constantToInitializer,
		"Greater": compareAsFloats, "Less": compareAsFloats,
		"Swish": (*node).expand,
		"Relu":  func(n *node) { n.replaceWith(n.apply("Max", n.in(0), n.scalarLike(n.in(0), 0))) },
	}
}

// compareAsFloats applies if one operand is a small constant. The result is exact, because rounding cannot move the other operand
// across that constant.
func compareAsFloats(n *node) {
	if slices.ContainsFunc(n.inputs, func(x string) bool {
		elements, known := n.knownFloats(x)
		return known && !slices.ContainsFunc(elements, func(v float64) bool { return math.Abs(v) >= 1<<24 })
	}) {
		n.replaceWith(n.apply(n.op, n.cast(n.in(0), model.Float32), n.cast(n.in(1), model.Float32)))
	}
}

func equalByComparison(n *node) {
	if a, b := n.in(0), n.in(1); n.elem(a).IsFloat() {
		unordered := n.apply("Or", n.apply("IsNaN", a), n.apply("IsNaN", b))
		n.replaceWith(n.apply("Not", n.apply("Or", n.apply("Or", n.apply("Less", a, b), n.apply("Greater", a, b)), unordered)))
	}
}

// constantToInitializer handles the opsets in which a Constant can hold only floats.
func constantToInitializer(n *node) {
	t := n.attribute("value").Tensors()[0]
	if out, _ := n.original.Output(0); out.Type().Contradicts(t.Type()) {
		n.refuse("is not valid now: it holds %s, and is declared as %s", t.Type(), out.Type())
	}
	if t.Elem() < model.BFloat16 {
		n.replaceWith(n.constant(t))
	}
}
