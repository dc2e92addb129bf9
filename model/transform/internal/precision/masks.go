package precision

import (
	"maps"
	"math"
	"slices"

	"onnxtui/internal/base/minifloat"
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// mostMasks is how many masks may be summed, since each doubling halves their size.
const mostMasks = 8

// findMasks returns the constants that are attention masks, and notes the values that they reach. A mask holds one huge
// number, which is only moved, chosen and added on its way to a Softmax, so any number that is large enough does as well.
func (p *Plan) findMasks() map[model.Value]bool {
	masks := map[model.Value]bool{}
	for _, c := range p.stored {
		// The end of float16's range is a mask too, in a model that once had that type.
		isHuge := c.largest >= 1e8 || c.largest <= minifloat.Of(p.To).Max
		if c.largest != c.leastHuge || !isHuge || c.isOverridable() || !c.canStore(c.tensor.Elem()) {
			continue
		}
		reached, isMask := map[model.Value]bool{}, true
		p.spread(c.value, reached, func(u *unit, read model.Value) bool {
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
	if p.summedMasks(masks) > mostMasks {
		clear(masks)
		clear(p.masked)
	}
	return masks
}

func (p *Plan) endsMask(u *unit, read model.Value) bool {
	if is(u.node, "Softmax") {
		// A product that goes straight to the Softmax is a temperature.
		maker := p.makers[read]
		return maker == nil || !is(maker.node, "Mul")
	}
	for i, s := range u.inputs {
		if s.root == read && !u.isMaskInput(i) && !is(u.node, "Equal") && (u.isPort() || !op.ReadsOnlyType(u.node, s.index)) {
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
		if s.root == v && u.isMaskInput(i) {
			return true
		}
	}
	return false
}

// passesMask takes a product for a scale, and not a mask, unless its other factor looks like 0 or 1.
func (p *Plan) passesMask(u *unit, read model.Value) bool {
	if is(u.node, "Mul") {
		return !slices.ContainsFunc(u.inputs, func(s slot) bool { return s.root != read && !p.isFlag(s.root) })
	}
	return !u.isModelPort && (u.moves() || u.adds() || is(u.node, "Min", "Max", "Neg"))
}

// isFlag reports whether a value is cast from a bool or an integer, has the form 1-x or x-1, or is a constant whose largest magnitude is 0 or 1.
func (p *Plan) isFlag(v model.Value) bool {
	u := p.makers[v]
	for u != nil && !u.isPort() && u.moves() && !is(u.node, "CastLike") && len(u.inputs) == 1 {
		v = u.inputs[0].root
		u = p.makers[v]
	}
	if source, isCast := p.fromCasts[v]; isCast {
		return !p.elem(source).IsFloat()
	}
	if c := p.constants[v]; c != nil {
		return c.largest == 0 || c.largest == 1
	}
	if u != nil && is(u.node, "CastLike") {
		source, _ := u.node.Input(0)
		return !p.elem(source).IsFloat()
	}
	isOne := func(s slot) bool { return p.constants[s.root] != nil && p.constants[s.root].largest == 1 }
	return u != nil && is(u.node, "Sub") && slices.ContainsFunc(u.inputs, isOne)
}

// summedMasks returns the most masks that any value is the sum of.
func (p *Plan) summedMasks(masks map[model.Value]bool) (most int) {
	counts := map[model.Value]int{}
	for v := range masks {
		counts[v], most = 1, 1
	}
	for _, u := range p.units {
		count := 0
		for _, s := range u.inputs {
			if own := max(counts[s.root], 1); p.masked[s.root] && u.adds() {
				count = min(count+own, mostMasks+1)
			} else if p.masked[s.root] {
				count = max(count, own)
			}
		}
		for _, s := range u.outputs {
			if p.masked[s.value] {
				counts[s.value], most = count, max(most, count)
			}
		}
	}
	return most
}

func (p *Plan) readsMask(u *unit) bool {
	return slices.ContainsFunc(u.inputs, func(s slot) bool { return p.masked[s.root] })
}

// boundMasks gives all masks one size, since a model may compare them. They stay as they are if no node that they reach is converted.
func (p *Plan) boundMasks(masks map[model.Value]bool) {
	if !slices.ContainsFunc(p.units, func(u *unit) bool { return p.readsMask(u) && p.converts(u) }) {
		return
	}
	size := maskLimit(p.To) / math.Exp2(math.Ceil(math.Log2(float64(p.summedMasks(masks)))))
	for v := range masks {
		p.bounded[v] = bounds{most: float32(size)}
	}
}
