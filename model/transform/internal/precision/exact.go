package precision

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// An origin is what a float value is computed from. Each includes those before it.
type origin int

const (
	fromData      origin = iota
	fromConstants        // scalars and vectors only
	fromIntegers         // sizes, positions or the scale of a quantized tensor, after a step that makes them small
	fromLargeIntegers
)

// holdExact holds the arithmetic on sizes, positions and indices, since 16 bits count only to 2,048 or to 256.
func (p *Plan) holdExact() {
	origins := map[model.Value]origin{}
	for _, c := range p.stored {
		if !c.isOverridable() && !c.isComputed && slices.Max(append(c.tensor.Dims(), 1)) >= c.tensor.Len() {
			origins[c.value] = fromConstants
		}
	}
	for v, source := range p.fromCasts {
		if isWideInteger(p.elem(source)) {
			origins[v] = fromLargeIntegers
		}
	}
	var needed []model.Value
	for _, u := range p.units {
		if p.follow(u, origins) {
			p.hold(u, exact)
			needed = append(needed, roots(u.inputs)...)
		}
	}
	needed = append(needed, p.holdAngles()...)
	p.holdMakers(needed, exact, map[*unit]bool{}, func(u *unit) bool { return origins[u.outputs[0].value] != fromData })
	p.holdMakers(p.indices(), exact, map[*unit]bool{}, func(u *unit) bool {
		return u.isArithmetic() || u.counts() || is(u.node, "AffineGrid") || origins[u.outputs[0].value] != fromData
	})
	p.holdQuantized()
}

// holdAngles holds the way to a Sin or a Cos from what may be a position or a time step: an input, a CumSum, or a constant of many
// turns. Rounding such an angle loses its fraction of a turn. It returns what those units read.
func (p *Plan) holdAngles() (read []model.Value) {
	const manyTurns = 32
	isPeriodic := func(u *unit, _ model.Value) bool { return is(u.node, "Sin", "Cos", "Tan") }
	carries := func(u *unit) bool { return u.isArithmetic() || is(u.node, "CumSum", "MatMul", "Einsum", "Resize") }
	leading, seen := p.leadingTo(isPeriodic, carries), map[model.Value]bool{}
	hold := func(u *unit) {
		p.hold(u, exact)
		read = append(read, roots(u.inputs)...)
	}
	var starts []model.Value
	for _, u := range p.units {
		if (u.isModelPort || is(u.node, "CumSum")) && leading.hasResultOf(u) {
			if starts = append(starts, u.outputs[0].value); !u.isModelPort {
				hold(u)
			}
		}
	}
	for _, c := range p.stored {
		if c.largest >= manyTurns && leading[c.value] {
			starts = append(starts, c.value)
		}
	}
	for _, v := range starts {
		p.spread(v, seen, func(u *unit, v model.Value) bool {
			goesOn := carries(u) && leading.hasResultOf(u)
			if goesOn || isPeriodic(u, v) {
				hold(u)
			}
			return goesOn
		})
	}
	return read
}

// isAccumulator reports whether a slot holds the sums of a quantized operator, which its reader scales to ordinary numbers.
func (w *Network) isAccumulator(s slot) bool {
	source, isCast := w.fromCasts[s.root]
	if !isCast {
		return false
	}
	n, _, isComputed := source.Producer()
	return isComputed && quant.IsQuantized(n)
}

func isWideInteger(elem model.Elem) bool { return elem.IsInteger() && elem.Bits() > 8 }

func roots(slots []slot) (values []model.Value) {
	for _, s := range slots {
		values = append(values, s.root)
	}
	return values
}

// follow notes the origin of a unit's results, and reports whether it computes with integers. The first node that mixes large ones
// with data does too, as the one that scales the sums of a MatMulInteger.
func (p *Plan) follow(u *unit, origins map[model.Value]origin) (isExact bool) {
	most, hasData := fromData, false
	for _, s := range u.inputs {
		if u.isPort() || !op.IgnoresElements(u.node, s.index) {
			most, hasData = max(most, origins[s.root]), hasData || origins[s.root] == fromData
		}
	}
	if is(u.node, "CastLike") {
		if source, _ := u.node.Input(0); isWideInteger(p.elem(source)) {
			most = fromLargeIntegers
		}
	}
	result := most
	switch {
	case u.isModelPort || p.readsMask(u):
		return false
	case is(u.node, "Range"):
		most, result = fromLargeIntegers, fromLargeIntegers
	case is(u.node, "DynamicQuantizeLinear"):
		result = fromIntegers
	case !u.isPort() && quant.IsQuantized(u.node):
		return false
	case hasData:
		return most == fromLargeIntegers
	case is(u.node, "Sqrt", "Log", "Reciprocal"):
		result = min(most, fromIntegers)
	case most == fromConstants:
	case slices.ContainsFunc(u.inputs, p.isAccumulator) || !u.isArithmetic() && !u.counts() && !is(u.node, "Pow", "Exp", "MatMul", "Einsum"):
		result = fromData
	}
	for _, s := range u.outputs {
		origins[s.value] = result
	}
	return most >= fromIntegers
}

// truncates reports whether a node casts to an integer.
func (w *Network) truncates(u *unit) bool {
	result, _ := u.node.Output(0)
	return is(u.node, "Cast", "CastLike") && w.elem(result).IsInteger()
}

// indices returns the values that are cast to an integer, or that a node takes as a size or a position. It holds those Casts.
func (p *Plan) indices() (values []model.Value) {
	for _, u := range p.units {
		if u.isPort() {
			continue
		}
		isTruncated := p.truncates(u)
		for i, s := range u.inputs {
			if isTruncated || u.isExactInput(i) {
				values = append(values, s.root)
			}
		}
		if isTruncated {
			p.hold(u, exact)
		}
	}
	return values
}

// holdMakers holds the units that lead to some values, as far back as they pass a test. It passes over those that it has seen.
func (p *Plan) holdMakers(values []model.Value, why reason, seen map[*unit]bool, passes func(*unit) bool) {
	for len(values) > 0 {
		u := p.makers[values[len(values)-1]]
		if values = values[:len(values)-1]; u != nil && !seen[u] && passes(u) {
			seen[u], values = true, append(values, roots(u.inputs)...)
			p.hold(u, why)
		}
	}
}

// holdQuantized holds the nodes between DequantizeLinear and QuantizeLinear, which a runtime fuses with them into integer kernels.
func (p *Plan) holdQuantized() {
	isDequantized := func(s slot) bool {
		return p.makers[s.root] != nil && !p.makers[s.root].isPort() && quant.Converts(p.makers[s.root].node)
	}
	isQuantized := func(s slot) bool {
		return slices.ContainsFunc(p.readers[s.value], func(u *unit) bool { return is(u.node, "QuantizeLinear") })
	}
	for _, u := range p.units {
		hasOthers := slices.ContainsFunc(u.inputs, func(s slot) bool { return !isDequantized(s) && p.constants[s.root] == nil })
		if !u.isPort() && slices.ContainsFunc(u.inputs, isDequantized) && (!hasOthers || slices.ContainsFunc(u.outputs, isQuantized)) &&
			(!u.moves() || slices.ContainsFunc(u.outputs, isQuantized)) {
			p.hold(u, quantized)
		}
	}
}
