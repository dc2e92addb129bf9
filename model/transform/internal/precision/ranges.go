package precision

import (
	"math"

	"onnxtui/internal/base/minifloat"
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// leastPositive returns the least number above zero that a type holds.
func leastPositive(elem model.Elem) float64 { return float64(minifloat.Of(elem).Values()[1]) }

func overflows(size float64, elem model.Elem) bool {
	return math.IsInf(minifloat.Of(elem).Round(size), 0)
}

// keptSteps is how many multiples of the least positive number a constant must reach to be rounded by less than 0.4%.
const keptSteps = 128

func (p *Plan) isTiny(size float64) bool { return size < keptSteps*leastPositive(p.To) }

// holdOutOfRange holds the nodes that compute with a constant that is too large or too small for the type.
// It returns the epsilons, which may be raised instead.
func (p *Plan) holdOutOfRange(masks map[model.Value]bool) (epsilons []*constant) {
	huge, tiny := map[model.Value]bool{}, map[model.Value]bool{}
	for _, c := range p.stored {
		isHeld := false
		switch {
		case masks[c.value] || c.largest == 0 || c.isComputed && p.masked[c.value]:
		case overflows(c.largest, p.To):
			isHeld = p.holdReaders(c, huge, func(u *unit) bool {
				return u.moves() || u.adds() || is(u.node, "Mul", "Neg", "Abs", "Min", "Max")
			})
		case p.isTiny(c.largest) && !c.isOverridable() && c.canStore(c.tensor.Elem()) && p.isEpsilon(c):
			epsilons = append(epsilons, c)
		case p.needsTinyElements(c):
			isHeld = p.holdReaders(c, tiny, func(u *unit) bool { return p.magnified.hasResultOf(u) || u.invertsOrMoves() })
		}
		if isHeld {
			p.unfit = append(p.unfit, c)
		}
	}
	p.holdNearOne()
	p.holdAttributes()
	return epsilons
}

// needsTinyElements reports whether a constant has elements that are too small for the type, and that show in a result.
func (p *Plan) needsTinyElements(c *constant) bool {
	if p.isTiny(c.largest) {
		return !p.isOnlyBias(c) || p.guardsPole(c)
	}
	return p.isTiny(c.leastNonzero) && p.isReadBy(c, p.dividesBy) || c.leastNonzero < leastPositive(p.To) && p.guardsPole(c)
}

// invertsOrMoves reports whether a unit's result is huge or tiny if its input is tiny.
func (u *unit) invertsOrMoves() bool { return u.moves() || is(u.node, "Div", "Reciprocal") }

// holdAttributes holds the nodes with an attribute out of range, or with a constant that a function's caller gives.
// It also holds their readers, and the way from those to a pole.
func (p *Plan) holdAttributes() {
	seen := map[model.Value]bool{}
	for _, u := range p.units {
		if u.isPort() {
			continue
		}
		why := unknownType
		if overflows(largestAttribute(u.node), p.To) || is(u.node, "Clip") && p.losesBound(u) {
			why = outOfRange
		} else if !is(u.node, "Constant", "ConstantOfShape", "Clip") || !op.Of(u.node).HasReferences() {
			continue
		}
		p.hold(u, why)
		for _, s := range u.outputs {
			p.spread(s.value, seen, func(reader *unit, _ model.Value) bool {
				p.hold(reader, why)
				return reader.moves() || p.toAnyPole.hasResultOf(reader)
			})
		}
	}
}

// losesBound reports whether a Clip has a bound as an attribute that would no longer keep its result from 0 or 1.
func (p *Plan) losesBound(clip *unit) bool {
	floor, _ := clip.node.Attribute("min")
	ceiling, _ := clip.node.Attribute("max")
	low, high := float64(floor.Float()), float64(ceiling.Float())
	return low > 0 && p.isTiny(low) || p.toAnyPole.hasResultOf(clip) && (p.losesGapToOne(low) || p.losesGapToOne(high))
}

// holdReaders holds the readers of a constant, and of what some of them make of it. It reports whether any would have been converted.
func (p *Plan) holdReaders(c *constant, seen map[model.Value]bool, passesOn func(*unit) bool) (isHeld bool) {
	if c.isComputed {
		p.holdMakers([]model.Value{c.value}, outOfRange, p.calculated, func(*unit) bool { return true })
	} else if port := p.makers[c.value]; port != nil {
		p.hold(port, outOfRange)
	}
	p.spread(c.value, seen, func(u *unit, _ model.Value) bool {
		isHeld = isHeld || p.converts(u) || p.why(u) == outOfRange
		p.hold(u, outOfRange)
		return passesOn(u)
	})
	return isHeld
}

// isOnlyBias reports whether a tensor is only added to others, in which its tiny elements are lost in any case.
func (p *Plan) isOnlyBias(c *constant) bool {
	for _, u := range p.readers[c.value] {
		isBias := is(u.node, "Conv", "ConvTranspose", "Gemm", "LayerNormalization", "BatchNormalization", "InstanceNormalization", "GroupNormalization")
		if !u.adds() && (!isBias || u.reads(c.value, 0) || u.reads(c.value, 1) || u.reads(c.value, 4)) {
			return false
		}
	}
	return c.tensor.Len() > 1 || len(c.tensor.Dims()) == 1 && !is(p.readers[c.value][0].node, "Add", "Sum")
}

// isReadBy reports whether a reader of a constant, or of what is only moved from it, passes a test.
func (p *Plan) isReadBy(c *constant, passes func(u *unit, read model.Value) bool) (found bool) {
	p.spread(c.value, map[model.Value]bool{}, func(u *unit, read model.Value) bool {
		found = found || passes(u, read)
		return u.moves()
	})
	return found
}

// dividesBy reports whether a node magnifies the tiny elements of a value. A variance is such a divisor unless epsilon hides them.
func (p *Plan) dividesBy(u *unit, read model.Value) bool {
	return hasPole(u, read) || is(u.node, "BatchNormalization") && u.reads(read, 4) && p.isTiny(float64(op.Of(u.node).Float("epsilon")))
}
