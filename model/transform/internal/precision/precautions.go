package precision

import (
	"slices"

	"onnxtui/model"
)

// This file holds nodes whose values often leave float16's range, where no run has told whether they do.

func (p *Plan) holdAsPrecaution() {
	if p.IsCautious && p.To == model.Float16 {
		p.holdGrowing()
		p.holdTotals()
		p.holdSoftmaxOfInputs()
		p.holdAccumulators()
	}
}

// exponent returns that of a Pow, which is 0 if it is no constant float scalar.
func (w *Network) exponent(pow *unit) float64 {
	if v, _ := pow.node.Input(1); w.constants[w.root(v)] != nil {
		return w.constants[w.root(v)].scalar
	}
	return 0
}

func (w *Network) isRoot(u *unit) bool {
	return is(u.node, "Sqrt") || is(u.node, "Pow") && w.exponent(u) != 0 && w.exponent(u) < 1
}

// grows reports whether a node's result has a wider range than its input, as a square and an exponential have.
func (w *Network) grows(u *unit) bool {
	isSquare := is(u.node, "Mul") && len(u.inputs) == 2 && u.inputs[0].root == u.inputs[1].root
	return isSquare || is(u.node, "Exp", "ReduceSumSquare") || is(u.node, "Pow") && !w.isRoot(u)
}

// holdGrowing holds the way from a square, an exponential or a sum to the root, logarithm or division that takes it back,
// as in a spelt-out normalization.
func (p *Plan) holdGrowing() {
	shrinks := func(u *unit, read model.Value) bool {
		return p.isRoot(u) || is(u.node, "Log", "Reciprocal") || is(u.node, "Div") && u.reads(read, 1)
	}
	carries := func(u *unit) bool {
		return !p.grows(u) && (u.isArithmetic() || u.counts() || is(u.node, "ReduceMean", "AveragePool", "GlobalAveragePool"))
	}
	leading, seen, seenAfter := p.leadingTo(shrinks, carries), map[model.Value]bool{}, map[model.Value]bool{}
	for _, first := range p.units {
		if !p.grows(first) && !first.counts() || !leading.hasResultOf(first) {
			continue
		}
		p.hold(first, growing)
		p.spread(first.outputs[0].value, seen, func(u *unit, read model.Value) bool {
			goesOn := carries(u) && leading.hasResultOf(u)
			if goesOn || shrinks(u, read) {
				p.hold(u, growing)
			}
			if shrinks(u, read) && !is(u.node, "Log") && p.readsOnly(u, read) && len(u.outputs) > 0 {
				p.holdStatistic(u.outputs[0].value, seenAfter)
			}
			return goesOn
		})
	}
}

// holdStatistic holds the way from a statistic, which may be tiny or huge, to the data that it is combined with.
func (p *Plan) holdStatistic(v model.Value, seen map[model.Value]bool) {
	p.spread(v, seen, func(u *unit, read model.Value) bool {
		computes := u.isArithmetic() || is(u.node, "Reciprocal")
		if computes {
			p.hold(u, growing)
		}
		return computes && p.readsOnly(u, read)
	})
}

// readsOnly reports whether a unit reads no floats but one value and constants.
func (w *Network) readsOnly(u *unit, v model.Value) bool {
	return !slices.ContainsFunc(u.inputs, func(s slot) bool { return s.root != v && w.constants[s.root] == nil })
}

// holdTotals holds a product of many elements, a sum of squares, and a sum that is scaled down to a mean.
func (p *Plan) holdTotals() {
	seen := map[model.Value]bool{}
	for _, total := range p.units {
		if !is(total.node, "ReduceSum", "ReduceMean", "ReduceSumSquare", "ReduceProd") || len(total.inputs) == 0 || len(total.outputs) == 0 {
			continue
		}
		terms := p.makers[total.inputs[0].root]
		hasGrown := terms != nil && p.grows(terms)
		if hasGrown {
			p.hold(terms, growing)
		}
		if hasGrown || is(total.node, "ReduceProd", "ReduceSumSquare") {
			p.hold(total, growing)
			p.holdStatistic(total.outputs[0].value, seen)
		}
		if !is(total.node, "ReduceSum") {
			continue
		}
		isFraction := func(s slot) bool { return p.constants[s.root] != nil && p.constants[s.root].largest < 1 }
		for _, u := range p.readers[total.outputs[0].value] {
			if is(u.node, "Div") || is(u.node, "Mul") && slices.ContainsFunc(u.inputs, isFraction) {
				p.hold(total, growing)
				p.hold(u, growing)
			}
		}
	}
}

// shifts reports whether a unit only moves, chooses and adds its inputs.
func (u *unit) shifts() bool { return u.moves() || u.adds() || is(u.node, "Min", "Max", "ReduceMax") }

// wideInputs returns the model's inputs that stay in float32.
func (p *Plan) wideInputs() (values []model.Value) {
	for _, u := range p.units {
		if u.isModelPort && len(u.outputs) > 0 && p.why(u) != free && !p.differs(u, model.Float32) {
			values = append(values, u.outputs[0].value)
		}
	}
	return values
}

// holdSoftmaxOfInputs holds the way from an input to a Softmax, for which only differences count. The input may be a mask, or
// logits of any size. What is added to a constant mask just before the Softmax is taken for ordinary scores.
func (p *Plan) holdSoftmaxOfInputs() {
	normalizes := func(u *unit, read model.Value) bool {
		maker := p.makers[read]
		isSpeltOut := is(u.node, "Exp") && maker != nil && is(maker.node, "Sub")
		return isSpeltOut || is(u.node, "Softmax", "LogSoftmax", "ReduceLogSumExp")
	}
	leading, seen := p.leadingTo(normalizes, (*unit).shifts), map[model.Value]bool{}
	for _, v := range p.wideInputs() {
		p.spread(v, seen, func(u *unit, read model.Value) bool {
			goesOn := u.shifts() && leading.hasResultOf(u)
			if goesOn && p.readsMask(u) && !p.masked[read] && p.isReadAt(u, normalizes) {
				return false
			}
			if goesOn || normalizes(u, read) {
				p.hold(u, unbounded)
			}
			return goesOn
		})
	}
}

// isReadAt reports whether a reader of a unit's first result passes a test.
func (w *Network) isReadAt(u *unit, passes func(reader *unit, read model.Value) bool) bool {
	return slices.ContainsFunc(w.readers[u.outputs[0].value], func(reader *unit) bool { return passes(reader, u.outputs[0].value) })
}

// narrowedMasks returns the inputs that an attention operator in float16 takes as its mask.
func (p *Plan) narrowedMasks() []model.Value {
	leading := p.leadingTo(func(u *unit, read model.Value) bool { return p.elems[u] != nil && u.takesAsMask(read) }, (*unit).shifts)
	return slices.DeleteFunc(p.wideInputs(), func(v model.Value) bool { return p.To != model.Float16 || !leading[v] })
}

// isCarried reports whether a unit is the port of a value that a loop carries from one iteration to the next.
func (u *unit) isCarried() bool { return len(u.outputs) > 1 && is(u.outputs[1].node, "Loop", "Scan") }

// holdAccumulators holds a carried value that each iteration adds to or multiplies, and the way on which it does.
func (p *Plan) holdAccumulators() {
	passes := func(u *unit) bool { return u.isArithmetic() && !u.isCarried() }
	leading := p.leadingTo(func(u *unit, read model.Value) bool {
		return u.isCarried() && len(u.inputs) > 0 && read == u.inputs[len(u.inputs)-1].root
	}, passes)
	for _, port := range p.units {
		if !port.isCarried() {
			continue
		}
		way := []*unit{port}
		p.spread(port.outputs[0].value, map[model.Value]bool{}, func(u *unit, _ model.Value) bool {
			goesOn := passes(u) && leading.hasResultOf(u)
			if goesOn {
				way = append(way, u)
			}
			return goesOn
		})
		if slices.ContainsFunc(way, func(u *unit) bool { return u.adds() || is(u.node, "Mul", "Div") }) {
			for _, u := range way {
				p.hold(u, accumulating)
			}
		}
	}
}
