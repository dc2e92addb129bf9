package precision

import (
	"slices"

	"onnxtui/model"
)

// This file excludes nodes that often overflow float16. It applies only with [Request.Precautions].

func (p *Plan) excludeOverflowProne() {
	if p.Precautions && p.To == model.Float16 {
		p.excludeWideRanges()
		p.excludeReductions()
		p.excludeSoftmaxOfInputs()
		p.excludeLoopAccumulators()
	}
}

// exponent returns the exponent of a Pow, or 0 if the exponent is not a constant float scalar.
func (d *Dataflow) exponent(pow *unit) float64 {
	if v, _ := pow.node.Input(1); d.constants[d.castRoot(v)] != nil {
		return d.constants[d.castRoot(v)].scalar
	}
	return 0
}

func (d *Dataflow) isSqrtLike(u *unit) bool {
	return isOp(u.node, "Sqrt") || isOp(u.node, "Pow") && d.exponent(u) != 0 && d.exponent(u) < 1
}

// widensRange reports whether a node's result has a wider range than its input, as a square and an exponential have.
func (d *Dataflow) widensRange(u *unit) bool {
	isSquare := isOp(u.node, "Mul") && len(u.inputs) == 2 && u.inputs[0].castRoot == u.inputs[1].castRoot
	return isSquare || isOp(u.node, "Exp", "ReduceSumSquare") || isOp(u.node, "Pow") && !d.isSqrtLike(u)
}

// excludeWideRanges excludes the path from a square, an exponential or a sum to the square root, logarithm or division that reduces the
// range again, as in a decomposed normalization.
func (p *Plan) excludeWideRanges() {
	shrinks := func(u *unit, read model.Value) bool {
		return p.isSqrtLike(u) || isOp(u.node, "Log", "Reciprocal") || isOp(u.node, "Div") && u.reads(read, 1)
	}
	propagates := func(u *unit) bool {
		return !p.widensRange(u) && (u.isArithmetic() || u.accumulates() || isOp(u.node, "ReduceMean", "AveragePool", "GlobalAveragePool"))
	}
	upstream, seen, seenAfter := p.valuesReaching(shrinks, propagates), map[model.Value]bool{}, map[model.Value]bool{}
	for _, first := range p.units {
		if !p.widensRange(first) && !first.accumulates() || !upstream.hasOutputOf(first) {
			continue
		}
		p.exclude(first, mayOverflow)
		p.walkForward(first.outputs[0].value, seen, func(u *unit, read model.Value) bool {
			continues := propagates(u) && upstream.hasOutputOf(u)
			if continues || shrinks(u, read) {
				p.exclude(u, mayOverflow)
			}
			if shrinks(u, read) && !isOp(u.node, "Log") && p.readsOnly(u, read) && len(u.outputs) > 0 {
				p.excludeStatistic(u.outputs[0].value, seenAfter)
			}
			return continues
		})
	}
}

// excludeStatistic excludes the path from a statistic, which may be tiny or huge, to the node that combines it with the data.
func (p *Plan) excludeStatistic(v model.Value, seen map[model.Value]bool) {
	p.walkForward(v, seen, func(u *unit, read model.Value) bool {
		computes := u.isArithmetic() || isOp(u.node, "Reciprocal")
		if computes {
			p.exclude(u, mayOverflow)
		}
		return computes && p.readsOnly(u, read)
	})
}

// readsOnly reports whether v is the only non-constant float input of a unit.
func (d *Dataflow) readsOnly(u *unit, v model.Value) bool {
	return !slices.ContainsFunc(u.inputs, func(s slot) bool { return s.castRoot != v && d.constants[s.castRoot] == nil })
}

// excludeReductions excludes a ReduceProd, a sum of squares, and a sum that is then scaled to a mean.
func (p *Plan) excludeReductions() {
	seen := map[model.Value]bool{}
	for _, total := range p.units {
		isReduction := isOp(total.node, "ReduceSum", "ReduceMean", "ReduceSumSquare", "ReduceProd")
		if !isReduction || len(total.inputs) == 0 || len(total.outputs) == 0 {
			continue
		}
		terms := p.producers[total.inputs[0].castRoot]
		hasGrown := terms != nil && p.widensRange(terms)
		if hasGrown {
			p.exclude(terms, mayOverflow)
		}
		if hasGrown || isOp(total.node, "ReduceProd", "ReduceSumSquare") {
			p.exclude(total, mayOverflow)
			p.excludeStatistic(total.outputs[0].value, seen)
		}
		if !isOp(total.node, "ReduceSum") {
			continue
		}
		isFraction := func(s slot) bool { return p.constants[s.castRoot] != nil && p.constants[s.castRoot].largest < 1 }
		for _, u := range p.consumers[total.outputs[0].value] {
			if isOp(u.node, "Div") || isOp(u.node, "Mul") && slices.ContainsFunc(u.inputs, isFraction) {
				p.exclude(total, mayOverflow)
				p.exclude(u, mayOverflow)
			}
		}
	}
}

// onlyMovesOrAdds reports whether a unit only moves, chooses and adds its inputs.
func (u *unit) onlyMovesOrAdds() bool {
	return u.onlyMovesData() || u.isAddition() || isOp(u.node, "Min", "Max", "ReduceMax")
}

// float32Inputs returns the model's inputs that stay in float32.
func (p *Plan) float32Inputs() (values []model.Value) {
	for _, u := range p.units {
		if u.isModelPort && len(u.outputs) > 0 && p.exclusionOf(u) != notExcluded && !p.hasTypeOtherThan(u, model.Float32) {
			values = append(values, u.outputs[0].value)
		}
	}
	return values
}

// excludeSoftmaxOfInputs excludes the path from a model input to a Softmax, because the input may be a mask or logits of any magnitude.
// A value that is added to a constant mask just before the Softmax is assumed to be ordinary scores.
func (p *Plan) excludeSoftmaxOfInputs() {
	normalizes := func(u *unit, read model.Value) bool {
		producer := p.producers[read]
		isExplicit := isOp(u.node, "Exp") && producer != nil && isOp(producer.node, "Sub")
		return isExplicit || isOp(u.node, "Softmax", "LogSoftmax", "ReduceLogSumExp")
	}
	upstream, seen := p.valuesReaching(normalizes, (*unit).onlyMovesOrAdds), map[model.Value]bool{}
	for _, v := range p.float32Inputs() {
		p.walkForward(v, seen, func(u *unit, read model.Value) bool {
			continues := u.onlyMovesOrAdds() && upstream.hasOutputOf(u)
			if continues && p.readsMask(u) && !p.masked[read] && p.hasConsumer(u, normalizes) {
				return false
			}
			if continues || normalizes(u, read) {
				p.exclude(u, unboundedInput)
			}
			return continues
		})
	}
}

// hasConsumer reports whether any consumer of a unit's first output matches.
func (d *Dataflow) hasConsumer(u *unit, matches func(consumer *unit, read model.Value) bool) bool {
	return slices.ContainsFunc(d.consumers[u.outputs[0].value], func(consumer *unit) bool { return matches(consumer, u.outputs[0].value) })
}

// narrowedMasks returns the inputs that an attention operator in float16 takes as its mask.
func (p *Plan) narrowedMasks() []model.Value {
	isNarrowMask := func(u *unit, read model.Value) bool { return p.elems[u] != nil && u.takesAsMask(read) }
	upstream := p.valuesReaching(isNarrowMask, (*unit).onlyMovesOrAdds)
	return slices.DeleteFunc(p.float32Inputs(), func(v model.Value) bool { return p.To != model.Float16 || !upstream[v] })
}

// isLoopCarried reports whether a unit is the port of a value that a loop carries from one iteration to the next.
func (u *unit) isLoopCarried() bool {
	return len(u.outputs) > 1 && isOp(u.outputs[1].node, "Loop", "Scan")
}

// excludeLoopAccumulators excludes a loop-carried value that each iteration adds to or multiplies, and the nodes that update it.
func (p *Plan) excludeLoopAccumulators() {
	matches := func(u *unit) bool { return u.isArithmetic() && !u.isLoopCarried() }
	upstream := p.valuesReaching(func(u *unit, read model.Value) bool {
		return u.isLoopCarried() && len(u.inputs) > 0 && read == u.inputs[len(u.inputs)-1].castRoot
	}, matches)
	for _, port := range p.units {
		if !port.isLoopCarried() {
			continue
		}
		path := []*unit{port}
		p.walkForward(port.outputs[0].value, map[model.Value]bool{}, func(u *unit, _ model.Value) bool {
			continues := matches(u) && upstream.hasOutputOf(u)
			if continues {
				path = append(path, u)
			}
			return continues
		})
		if slices.ContainsFunc(path, func(u *unit) bool { return u.isAddition() || isOp(u.node, "Mul", "Div") }) {
			for _, u := range path {
				p.exclude(u, loopAccumulator)
			}
		}
	}
}
