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

// holdOutOfRange holds the nodes that compute with a constant that is too large or too small for the type.
// It returns the epsilons, which may be raised instead.
func (p *Plan) holdOutOfRange(masks map[model.Value]bool) (epsilons []*constant) {
	huge, tiny, least := map[model.Value]bool{}, map[model.Value]bool{}, leastPositive(p.To)
	for _, c := range p.stored {
		isTiny, isHeld := c.largest > 0 && c.largest < keptSteps*least, false
		switch {
		case masks[c.value] || c.largest == 0:
		case overflows(c.largest, p.To):
			isHeld = p.holdReaders(c.value, huge, func(u *unit) bool {
				return u.moves() || u.adds() || is(u.node, "Mul", "Neg", "Abs", "Min", "Max")
			})
		case isTiny && !c.isOverridable() && c.canStore(c.tensor.Elem()) && p.isEpsilon(c):
			epsilons = append(epsilons, c)
		case isTiny && !p.isOnlyBias(c), c.leastNonzero < least && p.dividesBy(c):
			isHeld = p.holdReaders(c.value, tiny, func(u *unit) bool {
				isGuard := isTiny && c.tensor.Len() == 1 && is(u.node, "Add", "Sum", "Max", "Clip") && p.leadsToPole(u)
				return isGuard || u.moves() || is(u.node, "Div", "Reciprocal") // a quotient is huge or tiny in turn
			})
		}
		if isHeld {
			p.unfit = append(p.unfit, c)
		}
	}
	p.holdAttributes(huge)
	return epsilons
}

// holdAttributes holds the nodes with an attribute out of range, or with a constant that a function's caller gives, and their readers.
func (p *Plan) holdAttributes(seen map[model.Value]bool) {
	for _, u := range p.units {
		if u.isPort() {
			continue
		}
		why := unknownType
		floor, _ := u.node.Attribute("min")
		if least := float64(floor.Float()); overflows(largestAttribute(u.node), p.To) || is(u.node, "Clip") && least > 0 && least < leastPositive(p.To) {
			why = outOfRange
		} else if !is(u.node, "Constant", "ConstantOfShape") || !op.Of(u.node).HasReferences() {
			continue
		}
		p.hold(u, why)
		for _, s := range u.outputs {
			p.spread(s.value, seen, func(reader *unit, _ model.Value) bool {
				p.hold(reader, why)
				return reader.moves()
			})
		}
	}
}

// holdReaders holds the readers of a constant, and of what some of them make of it. It reports whether any would have been converted.
func (p *Plan) holdReaders(v model.Value, seen map[model.Value]bool, passesOn func(*unit) bool) (isHeld bool) {
	if port := p.makers[v]; port != nil {
		p.hold(port, outOfRange)
	}
	p.spread(v, seen, func(u *unit, _ model.Value) bool {
		isHeld = isHeld || p.converts(u) || p.why(u) == outOfRange
		p.hold(u, outOfRange)
		return passesOn(u)
	})
	return isHeld
}

// leadsToPole reports whether a unit's result, which may be just a tiny constant, is read by a node that magnifies it.
func (p *Plan) leadsToPole(u *unit) (found bool) {
	for _, s := range u.outputs {
		p.spread(s.value, map[model.Value]bool{}, func(reader *unit, read model.Value) bool {
			found = found || hasPole(reader, read) || is(reader.node, "Sqrt")
			return reader.moves()
		})
	}
	return found
}

// hasPole reports whether a node's result has no bound as one of its inputs nears zero.
func hasPole(u *unit, read model.Value) bool {
	return is(u.node, "Log", "Reciprocal") || is(u.node, "Div", "Mod") && u.reads(read, 1) || is(u.node, "Pow") && u.reads(read, 0)
}

// isEpsilon reports whether a tiny scalar only keeps a divisor or a root from being zero. Any tiny number does that as well.
// One that reaches a logarithm or a reciprocal is none, since its size then shows in the result.
func (p *Plan) isEpsilon(c *constant) bool {
	isEpsilon, isAdded := c.tensor.Len() == 1, map[model.Value]bool{}
	p.spread(c.value, map[model.Value]bool{}, func(u *unit, read model.Value) bool {
		adds := is(u.node, "Add", "Sum", "Max") || is(u.node, "Clip") && u.reads(read, 1)
		switch {
		case !isAdded[read] && adds, u.moves() && !u.isModelPort:
			for _, s := range u.outputs {
				isAdded[s.value] = isAdded[read] || adds
			}
			return isEpsilon
		case !isAdded[read] || hasPole(u, read) && !is(u.node, "Div"):
			isEpsilon = false
		}
		return false
	})
	return isEpsilon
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

func (p *Plan) dividesBy(c *constant) (found bool) {
	p.spread(c.value, map[model.Value]bool{}, func(u *unit, read model.Value) bool {
		found = found || hasPole(u, read)
		return u.moves()
	})
	return found
}

// boundEpsilons raises those that would become zero in a node that is converted, or in the Cast after one that is not.
func (p *Plan) boundEpsilons(epsilons []*constant) {
	for _, c := range epsilons {
		isConverted := false
		p.spread(c.value, map[model.Value]bool{}, func(u *unit, read model.Value) bool {
			isConverted = isConverted || p.converts(u)
			return u.moves() || read == c.value
		})
		if least := leastPositive(p.To); isConverted && c.largest < least {
			p.bounded[c.value] = bounds{least: float32(least)}
		}
	}
}
