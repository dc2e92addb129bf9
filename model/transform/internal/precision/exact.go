package precision

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// origin classifies what a float value is computed from. A value with several origins has the highest one.
type origin int

const (
	fromData      origin = iota
	fromConstants        // scalars and vectors only
	fromIntegers         // sizes, positions or the scale of a quantized tensor, after a step that makes them small
	fromLargeIntegers
)

// excludeIndexArithmetic excludes arithmetic on sizes, positions and indices. float16 represents integers exactly only up to 2,048, and
// bfloat16 up to 256.
func (p *Plan) excludeIndexArithmetic() {
	origins := map[model.Value]origin{}
	for _, c := range p.constantList {
		if !c.isOverridable() && !c.isComputed && slices.Max(append(c.tensor.Dims(), 1)) >= c.tensor.Len() {
			origins[c.value] = fromConstants
		}
	}
	for v, source := range p.nonFloatCastSources {
		if isWideInteger(p.elem(source)) {
			origins[v] = fromLargeIntegers
		}
	}
	var needed []model.Value
	for _, u := range p.units {
		if p.propagateOrigin(u, origins) {
			p.exclude(u, needsExactValues)
			needed = append(needed, castRoots(u.inputs)...)
		}
	}
	needed = append(needed, p.excludeAngles()...)
	p.excludeProducers(needed, needsExactValues, map[*unit]bool{}, func(u *unit) bool { return origins[u.outputs[0].value] != fromData })
	p.excludeProducers(p.indexValues(), needsExactValues, map[*unit]bool{}, func(u *unit) bool {
		return u.isArithmetic() || u.accumulates() || isOp(u.node, "AffineGrid") || origins[u.outputs[0].value] != fromData
	})
	p.excludeQuantized()
}

// excludeAngles excludes the path to a Sin, Cos or Tan from a possible position or time step: an input, a CumSum, or a large constant.
// Rounding a large angle loses its phase. It returns the values that the excluded units read.
func (p *Plan) excludeAngles() (read []model.Value) {
	const manyTurns = 32
	isPeriodic := func(u *unit, _ model.Value) bool { return isOp(u.node, "Sin", "Cos", "Tan") }
	propagates := func(u *unit) bool { return u.isArithmetic() || isOp(u.node, "CumSum", "MatMul", "Einsum", "Resize") }
	upstream, seen := p.valuesReaching(isPeriodic, propagates), map[model.Value]bool{}
	exclude := func(u *unit) {
		p.exclude(u, needsExactValues)
		read = append(read, castRoots(u.inputs)...)
	}
	var starts []model.Value
	for _, u := range p.units {
		if (u.isModelPort || isOp(u.node, "CumSum")) && upstream.hasOutputOf(u) {
			if starts = append(starts, u.outputs[0].value); !u.isModelPort {
				exclude(u)
			}
		}
	}
	for _, c := range p.constantList {
		if c.largest >= manyTurns && upstream[c.value] {
			starts = append(starts, c.value)
		}
	}
	for _, v := range starts {
		p.walkForward(v, seen, func(u *unit, v model.Value) bool {
			continues := propagates(u) && upstream.hasOutputOf(u)
			if continues || isPeriodic(u, v) {
				exclude(u)
			}
			return continues
		})
	}
	return read
}

// isAccumulator reports whether a slot holds the integer sums of a quantized operator, which the consumer scales to real values.
func (d *Dataflow) isAccumulator(s slot) bool {
	source, isCast := d.nonFloatCastSources[s.castRoot]
	if !isCast {
		return false
	}
	n, _, isComputed := source.Producer()
	return isComputed && quant.IsQuantized(n)
}

func isWideInteger(elem model.Elem) bool { return elem.IsInteger() && elem.Bits() > 8 }

func castRoots(slots []slot) (values []model.Value) {
	for _, s := range slots {
		values = append(values, s.castRoot)
	}
	return values
}

// propagateOrigin records the origin of a unit's outputs, and reports whether the unit computes with integers. That includes the first
// node that combines large integers with data, such as the node that scales the output of a MatMulInteger.
func (p *Plan) propagateOrigin(u *unit, origins map[model.Value]origin) (isExact bool) {
	highest, hasData := fromData, false
	for _, s := range u.inputs {
		if u.isPort() || !op.IgnoresElements(u.node, s.index) {
			highest, hasData = max(highest, origins[s.castRoot]), hasData || origins[s.castRoot] == fromData
		}
	}
	if isOp(u.node, "CastLike") {
		if source, _ := u.node.Input(0); isWideInteger(p.elem(source)) {
			highest = fromLargeIntegers
		}
	}
	result := highest
	switch {
	case u.isModelPort || p.readsMask(u):
		return false
	case isOp(u.node, "Range"):
		highest, result = fromLargeIntegers, fromLargeIntegers
	case isOp(u.node, "DynamicQuantizeLinear"):
		result = fromIntegers
	case !u.isPort() && quant.IsQuantized(u.node):
		return false
	case hasData:
		return highest == fromLargeIntegers
	case isOp(u.node, "Sqrt", "Log", "Reciprocal"):
		result = min(highest, fromIntegers)
	case highest == fromConstants:
	case slices.ContainsFunc(u.inputs, p.isAccumulator) ||
		!u.isArithmetic() && !u.accumulates() && !isOp(u.node, "Pow", "Exp", "MatMul", "Einsum"):
		result = fromData
	}
	for _, s := range u.outputs {
		origins[s.value] = result
	}
	return highest >= fromIntegers
}

// castsToInteger reports whether a node casts to an integer.
func (d *Dataflow) castsToInteger(u *unit) bool {
	result, _ := u.node.Output(0)
	return isOp(u.node, "Cast", "CastLike") && d.elem(result).IsInteger()
}

// indexValues returns the values that are cast to an integer, or used as a size or a position. It also excludes those Casts.
func (p *Plan) indexValues() (values []model.Value) {
	for _, u := range p.units {
		if u.isPort() {
			continue
		}
		isTruncated := p.castsToInteger(u)
		for i, s := range u.inputs {
			if isTruncated || u.isExactInput(i) {
				values = append(values, s.castRoot)
			}
		}
		if isTruncated {
			p.exclude(u, needsExactValues)
		}
	}
	return values
}

// excludeProducers excludes the units upstream of the values, and stops at a unit that is in seen or does not match.
func (p *Plan) excludeProducers(values []model.Value, reason exclusion, seen map[*unit]bool, matches func(*unit) bool) {
	for len(values) > 0 {
		u := p.producers[values[len(values)-1]]
		if values = values[:len(values)-1]; u != nil && !seen[u] && matches(u) {
			seen[u], values = true, append(values, castRoots(u.inputs)...)
			p.exclude(u, reason)
		}
	}
}

// excludeQuantized excludes the nodes between DequantizeLinear and QuantizeLinear, because runtimes fuse them into integer kernels.
func (p *Plan) excludeQuantized() {
	isDequantized := func(s slot) bool {
		return p.producers[s.castRoot] != nil && !p.producers[s.castRoot].isPort() &&
			quant.IsQuantizeOrDequantize(p.producers[s.castRoot].node)
	}
	isQuantized := func(s slot) bool {
		return slices.ContainsFunc(p.consumers[s.value], func(u *unit) bool { return isOp(u.node, "QuantizeLinear") })
	}
	for _, u := range p.units {
		hasOthers := slices.ContainsFunc(u.inputs, func(s slot) bool { return !isDequantized(s) && p.constants[s.castRoot] == nil })
		if !u.isPort() && slices.ContainsFunc(u.inputs, isDequantized) && (!hasOthers || slices.ContainsFunc(u.outputs, isQuantized)) &&
			(!u.onlyMovesData() || slices.ContainsFunc(u.outputs, isQuantized)) {
			p.exclude(u, quantized)
		}
	}
}
