package precision

import (
	"maps"
	"math"
	"slices"

	"onnxtui/internal/base/minifloat"
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// maxMasks limits how many masks may be summed, because the masks must shrink so that their sum does not overflow.
const maxMasks = 8

// findMasks returns the constants that are attention masks, and records the values that they reach. A mask contains one huge number
// that is only moved, selected and added before a Softmax, so any large enough number can replace it.
func (p *Plan) findMasks() map[model.Value]bool {
	masks := map[model.Value]bool{}
	for _, c := range p.constantList {
		// A model that was converted from float16 may use the limit of float16's range as its mask.
		isHuge := c.largest >= 1e8 || c.largest <= minifloat.Of(p.To).Max
		if c.largest != c.smallestHuge || !isHuge || c.isOverridable() || !c.canStore(c.tensor.Elem()) {
			continue
		}
		reached, isMask := map[model.Value]bool{}, true
		p.walkForward(c.value, reached, func(u *unit, read model.Value) bool {
			if p.endsMask(u, read) {
				return false
			}
			isMask = isMask && p.passesMask(u, read)
			return isMask && !p.masked[read]
		})
		if isMask {
			masks[c.value] = true
			maps.Copy(p.masked, reached)
		}
	}
	if p.maxMasksSummed(masks) > maxMasks {
		clear(masks)
		clear(p.masked)
	}
	return masks
}

// endsMask reports whether a unit consumes a mask without passing it on.
func (p *Plan) endsMask(u *unit, read model.Value) bool {
	if isOp(u.node, "Softmax") {
		// If a Mul feeds the Softmax directly, the constant is a temperature and not a mask.
		producer := p.producers[read]
		return producer == nil || !isOp(producer.node, "Mul")
	}
	for i, s := range u.inputs {
		if s.castRoot == read && !u.isMaskInput(i) && !isOp(u.node, "Equal") && (u.isPort() || !op.ReadsOnlyType(u.node, s.index)) {
			return false
		}
	}
	return true
}

func (u *unit) isMaskInput(i int) bool {
	return slices.Contains([]string{"attn_mask", "attention_bias"}, u.parameter(i).Name)
}

func (u *unit) takesAsMask(v model.Value) bool {
	for i, s := range u.inputs {
		if s.castRoot == v && u.isMaskInput(i) {
			return true
		}
	}
	return false
}

// passesMask reports whether a unit's output is still a mask. After a Mul it is, only if the other factor looks like 0 or 1.
func (p *Plan) passesMask(u *unit, read model.Value) bool {
	if isOp(u.node, "Mul") {
		return !slices.ContainsFunc(u.inputs, func(s slot) bool { return s.castRoot != read && !p.isZeroOrOne(s.castRoot) })
	}
	return !u.isModelPort && (u.onlyMovesData() || u.isAddition() || isOp(u.node, "Min", "Max", "Neg"))
}

// isZeroOrOne reports whether a value is cast from a bool or an integer, has the form 1-x or x-1, or is a constant whose largest
// magnitude is 0 or 1.
func (p *Plan) isZeroOrOne(v model.Value) bool {
	u := p.producers[v]
	for u != nil && !u.isPort() && u.onlyMovesData() && !isOp(u.node, "CastLike") && len(u.inputs) == 1 {
		v = u.inputs[0].castRoot
		u = p.producers[v]
	}
	if source, isCast := p.nonFloatCastSources[v]; isCast {
		return !p.elem(source).IsFloat()
	}
	if c := p.constants[v]; c != nil {
		return c.largest == 0 || c.largest == 1
	}
	if u != nil && isOp(u.node, "CastLike") {
		source, _ := u.node.Input(0)
		return !p.elem(source).IsFloat()
	}
	isOne := func(s slot) bool { return p.constants[s.castRoot] != nil && p.constants[s.castRoot].largest == 1 }
	return u != nil && isOp(u.node, "Sub") && slices.ContainsFunc(u.inputs, isOne)
}

// maxMasksSummed returns the most masks that any value is the sum of.
func (p *Plan) maxMasksSummed(masks map[model.Value]bool) (maxCount int) {
	counts := map[model.Value]int{}
	for v := range masks {
		counts[v], maxCount = 1, 1
	}
	for _, u := range p.units {
		count := 0
		for _, s := range u.inputs {
			if summed := max(counts[s.castRoot], 1); p.masked[s.castRoot] && u.isAddition() {
				count = min(count+summed, maxMasks+1)
			} else if p.masked[s.castRoot] {
				count = max(count, summed)
			}
		}
		for _, s := range u.outputs {
			if p.masked[s.value] {
				counts[s.value], maxCount = count, max(maxCount, count)
			}
		}
	}
	return maxCount
}

func (p *Plan) readsMask(u *unit) bool {
	return slices.ContainsFunc(u.inputs, func(s slot) bool { return p.masked[s.castRoot] })
}

// clampMasks clamps all masks to the same magnitude, because a model may compare them. It does nothing if no consumer of a mask is
// converted.
func (p *Plan) clampMasks(masks map[model.Value]bool) {
	if !slices.ContainsFunc(p.units, func(u *unit) bool { return p.readsMask(u) && p.converts(u) }) {
		return
	}
	size := maskLimit(p.To) / math.Exp2(math.Ceil(math.Log2(float64(p.maxMasksSummed(masks)))))
	for v := range masks {
		p.clamped[v] = clampRange{upper: float32(size)}
	}
}
