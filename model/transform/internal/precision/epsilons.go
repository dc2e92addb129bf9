package precision

import (
	"math"

	"onnxtui/internal/base/minifloat"
	"onnxtui/model"
)

// isEpsilon reports whether a tiny scalar only keeps a divisor or a square root away from zero, so that its exact value does not
// matter.
func (p *Plan) isEpsilon(c *constant) bool {
	isEpsilon, isAdded := c.tensor.Len() == 1, map[model.Value]bool{}
	p.walkForward(c.value, map[model.Value]bool{}, func(u *unit, read model.Value) bool {
		adds := isOp(u.node, "Add", "Sum", "Max") || isOp(u.node, "Clip") && u.reads(read, 1)
		switch {
		case !isAdded[read] && adds, u.onlyMovesData() && !u.isModelPort:
			for _, s := range u.outputs {
				isAdded[s.value] = isAdded[read] || adds
			}
			return isEpsilon
		case !isAdded[read] || p.isSensitiveToMagnitude(u, read):
			isEpsilon = false
		}
		return false
	})
	return isEpsilon
}

// isSensitiveToMagnitude reports whether a consumer's result depends on how tiny a value is. That is true for a logarithm, a
// reciprocal, and a product that would underflow to zero before a singularity.
func (p *Plan) isSensitiveToMagnitude(u *unit, read model.Value) bool {
	if isOp(u.node, "Div") && u.reads(read, 1) {
		return p.toLog[read] || p.constants[u.inputs[0].castRoot] != nil
	}
	return p.toLog[read] || isSingularAtZero(u, read) || isOp(u.node, "Mul", "Div") && p.amplified.hasOutputOf(u)
}

// guardsSingularity reports whether a constant is added to, or bounds, a value whose error a singularity amplifies.
func (p *Plan) guardsSingularity(c *constant) bool {
	return p.reachesConsumer(c, func(u *unit, _ model.Value) bool {
		return (u.isAddition() || isOp(u.node, "Max", "Clip")) && p.amplified.hasOutputOf(u)
	})
}

// losesDistanceToOne reports whether rounding changes a number's distance from 1 or -1, as it does for 0.9999.
func (p *Plan) losesDistanceToOne(number float64) bool {
	gap := math.Abs(1 - math.Abs(number))
	return gap < 0.5 && math.Abs(minifloat.Of(p.To).Round(number)-number) > gap/minUlps
}

// excludeNearOne excludes the path from a number such as 1-epsilon to a singularity, as in Log(1 - Clip(x, epsilon, 1-epsilon)).
func (p *Plan) excludeNearOne() {
	seen := map[model.Value]bool{}
	for _, c := range p.constantList {
		if p.toSingularity[c.value] && p.losesDistanceToOne(c.scalar) {
			p.excludeConsumers(c, seen, func(u *unit) bool { return p.toSingularity.hasOutputOf(u) || u.invertsOrMovesData() })
		}
	}
}

// clampEpsilons raises the epsilons that would underflow to zero in a converted node, or in the Cast after an excluded node.
func (p *Plan) clampEpsilons(epsilons []*constant) {
	for _, c := range epsilons {
		isConverted := false
		p.walkForward(c.value, map[model.Value]bool{}, func(u *unit, read model.Value) bool {
			isConverted = isConverted || p.converts(u)
			return u.onlyMovesData() || read == c.value
		})
		if smallest := smallestPositive(p.To); isConverted && c.largest < smallest {
			p.clamped[c.value] = clampRange{lower: float32(smallest)}
		}
	}
}
