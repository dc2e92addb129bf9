package precision

import (
	"math"

	"onnxtui/internal/base/minifloat"
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// smallestPositive returns the smallest positive number of a type.
func smallestPositive(elem model.Elem) float64 { return float64(minifloat.Of(elem).Values()[1]) }

func overflows(size float64, elem model.Elem) bool {
	return math.IsInf(minifloat.Of(elem).Round(size), 0)
}

// minUlps is the multiple of the type's smallest positive number from which the rounding error of a constant is below 0.4%.
const minUlps = 128

func (p *Plan) isTiny(size float64) bool { return size < minUlps*smallestPositive(p.To) }

// excludeOutOfRange excludes the nodes that compute with a constant that is too large or too small for the type. It returns the
// epsilons, which can be raised instead.
func (p *Plan) excludeOutOfRange(masks map[model.Value]bool) (epsilons []*constant) {
	huge, tiny := map[model.Value]bool{}, map[model.Value]bool{}
	for _, c := range p.constantList {
		isExcluded := false
		switch {
		case masks[c.value] || c.largest == 0 || c.isComputed && p.masked[c.value]:
		case overflows(c.largest, p.To):
			isExcluded = p.excludeConsumers(c, huge, func(u *unit) bool {
				return u.onlyMovesData() || u.isAddition() || isOp(u.node, "Mul", "Neg", "Abs", "Min", "Max")
			})
		case p.isTiny(c.largest) && !c.isOverridable() && c.canStore(c.tensor.Elem()) && p.isEpsilon(c):
			epsilons = append(epsilons, c)
		case p.needsTinyElements(c):
			isExcluded = p.excludeConsumers(c, tiny, func(u *unit) bool { return p.amplified.hasOutputOf(u) || u.invertsOrMovesData() })
		}
		if isExcluded {
			p.outOfRangeConstants = append(p.outOfRangeConstants, c)
		}
	}
	p.excludeNearOne()
	p.excludeByAttributes()
	return epsilons
}

// needsTinyElements reports whether a constant has elements that are too small for the type and that affect a result.
func (p *Plan) needsTinyElements(c *constant) bool {
	if p.isTiny(c.largest) {
		return !p.isOnlyBias(c) || p.guardsSingularity(c)
	}
	return p.isTiny(c.smallestNonzero) && p.reachesConsumer(c, p.dividesBy) ||
		c.smallestNonzero < smallestPositive(p.To) && p.guardsSingularity(c)
}

// invertsOrMovesData reports whether a unit's result is huge or tiny if its input is tiny.
func (u *unit) invertsOrMovesData() bool {
	return u.onlyMovesData() || isOp(u.node, "Div", "Reciprocal")
}

// excludeByAttributes excludes the nodes with an out-of-range attribute, or with a constant that comes from a function attribute. It
// also excludes their consumers, and the path from those consumers to a singularity.
func (p *Plan) excludeByAttributes() {
	seen := map[model.Value]bool{}
	for _, u := range p.units {
		if u.isPort() {
			continue
		}
		reason := unknownType
		if overflows(largestAttribute(u.node), p.To) || isOp(u.node, "Clip") && p.losesBound(u) {
			reason = outOfRange
		} else if !isOp(u.node, "Constant", "ConstantOfShape", "Clip") || !op.Of(u.node).HasReferences() {
			continue
		}
		p.exclude(u, reason)
		for _, s := range u.outputs {
			p.walkForward(s.value, seen, func(consumer *unit, _ model.Value) bool {
				p.exclude(consumer, reason)
				return consumer.onlyMovesData() || p.toSingularity.hasOutputOf(consumer)
			})
		}
	}
}

// losesBound reports whether a Clip has a bound as an attribute that, after rounding, would no longer keep its result away from 0 or 1.
func (p *Plan) losesBound(clip *unit) bool {
	floor, _ := clip.node.Attribute("min")
	ceiling, _ := clip.node.Attribute("max")
	low, high := float64(floor.Float()), float64(ceiling.Float())
	return low > 0 && p.isTiny(low) || p.toSingularity.hasOutputOf(clip) && (p.losesDistanceToOne(low) || p.losesDistanceToOne(high))
}

// excludeConsumers excludes the consumers of a constant, and continues through the units for which propagates is true. It reports
// whether any of those units would have been converted.
func (p *Plan) excludeConsumers(c *constant, seen map[model.Value]bool, propagates func(*unit) bool) (isExcluded bool) {
	if c.isComputed {
		p.excludeProducers([]model.Value{c.value}, outOfRange, p.excludedProducers, func(*unit) bool { return true })
	} else if port := p.producers[c.value]; port != nil {
		p.exclude(port, outOfRange)
	}
	p.walkForward(c.value, seen, func(u *unit, _ model.Value) bool {
		isExcluded = isExcluded || p.converts(u) || p.exclusionOf(u) == outOfRange
		p.exclude(u, outOfRange)
		return propagates(u)
	})
	return isExcluded
}

// isOnlyBias reports whether a tensor is used only as a bias. The addition loses its tiny elements in any type.
func (p *Plan) isOnlyBias(c *constant) bool {
	for _, u := range p.consumers[c.value] {
		isBias := isOp(u.node, "Conv", "ConvTranspose", "Gemm",
			"LayerNormalization", "BatchNormalization", "InstanceNormalization", "GroupNormalization")
		if !u.isAddition() && (!isBias || u.reads(c.value, 0) || u.reads(c.value, 1) || u.reads(c.value, 4)) {
			return false
		}
	}
	return c.tensor.Len() > 1 || len(c.tensor.Dims()) == 1 && !isOp(p.consumers[c.value][0].node, "Add", "Sum")
}

// reachesConsumer reports whether a constant reaches a matching consumer, directly or through data-movement nodes.
func (p *Plan) reachesConsumer(c *constant, matches func(u *unit, read model.Value) bool) (found bool) {
	p.walkForward(c.value, map[model.Value]bool{}, func(u *unit, read model.Value) bool {
		found = found || matches(u, read)
		return u.onlyMovesData()
	})
	return found
}

// dividesBy reports whether a node amplifies the tiny elements of a value. BatchNormalization does so for its variance, unless epsilon
// is much larger.
func (p *Plan) dividesBy(u *unit, read model.Value) bool {
	return isSingularAtZero(u, read) ||
		isOp(u.node, "BatchNormalization") && u.reads(read, 4) && p.isTiny(float64(op.Of(u.node).Float("epsilon")))
}
