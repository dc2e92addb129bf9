package precision

import (
	"math"

	"onnxtui/internal/base/minifloat"
	"onnxtui/model"
)

// isEpsilon reports whether a tiny scalar only keeps a divisor or a root from being zero. Any tiny number does that as well.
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
		case !isAdded[read] || p.showsSize(u, read):
			isEpsilon = false
		}
		return false
	})
	return isEpsilon
}

// showsSize reports whether it matters to a reader how tiny a value is. It does to a logarithm and a reciprocal, and to a product
// that would be zero again on its way to a pole.
func (p *Plan) showsSize(u *unit, read model.Value) bool {
	if is(u.node, "Div") && u.reads(read, 1) {
		return p.toLog[read] || p.constants[u.inputs[0].root] != nil
	}
	return p.toLog[read] || hasPole(u, read) || is(u.node, "Mul", "Div") && p.magnified.hasResultOf(u)
}

// guardsPole reports whether a constant is added to a value that a pole magnifies, or is a bound of that value.
func (p *Plan) guardsPole(c *constant) bool {
	return p.isReadBy(c, func(u *unit, _ model.Value) bool {
		return (u.adds() || is(u.node, "Max", "Clip")) && p.magnified.hasResultOf(u)
	})
}

// losesGapToOne reports whether rounding changes how far a number is from 1 or -1, as it does for 0.9999.
func (p *Plan) losesGapToOne(number float64) bool {
	gap := math.Abs(1 - math.Abs(number))
	return gap < 0.5 && math.Abs(minifloat.Of(p.To).Round(number)-number) > gap/keptSteps
}

// holdNearOne holds the way from a number such as 1-epsilon to a pole, as in Log(1 - Clip(x, epsilon, 1-epsilon)).
func (p *Plan) holdNearOne() {
	seen := map[model.Value]bool{}
	for _, c := range p.stored {
		if p.toAnyPole[c.value] && p.losesGapToOne(c.scalar) {
			p.holdReaders(c, seen, func(u *unit) bool { return p.toAnyPole.hasResultOf(u) || u.invertsOrMoves() })
		}
	}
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
