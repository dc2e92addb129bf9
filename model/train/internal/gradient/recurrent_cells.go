package gradient

func rnnCellGrad(d direction) cellGradients {
	_, slope := d.gate(0, d.project(d.series, inputWeightSlot).add(d.project(d.previousHidden, hiddenWeightSlot)))
	initial, gates := d.scanBackward(1, []expr{slope}, func(body *subgraph, states, step []expr) ([]expr, expr) {
		gate := states[0].mul(step[0])
		return []expr{gate.matMul(body.capture(d.weight(hiddenWeightSlot)))}, gate
	})
	hiddenWeight := weightGrad(gates, d.previousHidden)
	return cellGradients{inputGates: gates, hiddenGates: gates, hiddenWeight: hiddenWeight, initialHidden: initial[0]}
}

// gruCellGrad differentiates a GRU cell. The order of the gates is update, reset, candidate.
func gruCellGrad(d direction) cellGradients {
	weight := d.weight(hiddenWeightSlot)
	fromInput, fromHidden := d.project(d.series, inputWeightSlot).split(2, 3), d.project(d.previousHidden, hiddenWeightSlot).split(2, 3)
	update, updateSlope := d.gate(0, fromInput[0].add(fromHidden[0]))
	reset, resetSlope := d.gate(0, fromInput[1].add(fromHidden[1]))

	// slopes returns the derivatives of the hidden state with respect to the inputs of the update gate and of the candidate.
	slopes := func(recurrence expr) (byUpdate, byCandidate expr) {
		candidate, slope := d.gate(1, fromInput[2].add(recurrence))
		return d.previousHidden.sub(candidate).mul(updateSlope), update.subFrom(1).mul(slope)
	}
	if d.node.Flag("linear_before_reset") {
		byUpdate, byCandidate := slopes(reset.mul(fromHidden[2]))
		byReset := byCandidate.mul(fromHidden[2]).mul(resetSlope)
		byHidden := d.concat(2, byUpdate, byReset, byCandidate.mul(reset))
		initial, hidden := d.scanBackward(1, []expr{byHidden, update}, func(body *subgraph, states, step []expr) ([]expr, expr) {
			dh := states[0]
			return []expr{body.concat(1, dh, dh, dh).mul(step[0]).matMul(body.capture(weight)).add(dh.mul(step[1]))}, dh
		})
		hidden = d.concat(2, hidden, hidden, hidden)
		g := cellGradients{inputGates: hidden.mul(d.concat(2, byUpdate, byReset, byCandidate)), hiddenGates: hidden.mul(byHidden)}
		g.hiddenWeight, g.initialHidden = weightGrad(g.hiddenGates, d.previousHidden), initial[0]
		return g
	}

	weights, resetHidden := weight.split(0, 3), reset.mul(d.previousHidden)
	recurrence := resetHidden.matMul(weights[2].transpose(1, 0))
	if d.hasInput(gateBiasSlot) {
		recurrence = recurrence.add(d.weight(gateBiasSlot).split(0, 6)[5])
	}
	byUpdate, byCandidate := slopes(recurrence)
	series, gateWeights := []expr{byUpdate, d.previousHidden.mul(resetSlope), byCandidate, update, reset}, d.concat(0, weights[:2]...)
	initial, gates := d.scanBackward(1, series, func(body *subgraph, states, step []expr) ([]expr, expr) {
		dh := states[0]
		candidate := dh.mul(step[2])
		throughReset := candidate.matMul(body.capture(weights[2]))
		gates := body.concat(1, dh.mul(step[0]), throughReset.mul(step[1]))
		earlier := gates.matMul(body.capture(gateWeights)).add(dh.mul(step[3])).add(throughReset.mul(step[4]))
		return []expr{earlier}, body.concat(1, gates, candidate)
	})
	parts := gates.split(2, 3)
	hiddenWeight := d.concat(0,
		weightGrad(parts[0], d.previousHidden), weightGrad(parts[1], d.previousHidden), weightGrad(parts[2], resetHidden))
	return cellGradients{inputGates: gates, hiddenGates: gates, hiddenWeight: hiddenWeight, initialHidden: initial[0]}
}

// The order of an LSTM's gates. The first three have peepholes.
const inputGate, outputGate, forgetGate, candidateGate = 0, 1, 2, 3

// An lstm is a direction with its peepholes, if it has any.
type lstm struct {
	direction
	peepholes []expr
}

// peepholeGate applies the input, output or forget gate, and adds the peephole term if the LSTM has peepholes.
func (l lstm) peepholeGate(gate int, sum, cell expr) (value, slope expr) {
	if l.peepholes != nil {
		sum = sum.add(cell.mul(l.peepholes[gate]))
	}
	return l.gate(0, sum)
}

// inputAndForgetGates returns both gates and their derivatives. With input_forget, the forget gate is 1 minus the input gate.
func (l lstm) inputAndForgetGates(inputSum, forgetSum, cell expr) (input, inputSlope, forget, forgetSlope expr) {
	input, inputSlope = l.peepholeGate(inputGate, inputSum, cell)
	if l.node.Flag("input_forget") {
		return input, inputSlope, input.subFrom(1), input.e.scalar(0)
	}
	forget, forgetSlope = l.peepholeGate(forgetGate, forgetSum, cell)
	return input, inputSlope, forget, forgetSlope
}

// cellStates recomputes the cell state before each step, because the LSTM does not output it.
func (l lstm) cellStates(sums []expr, candidate expr) expr {
	series := []expr{sums[inputGate], sums[forgetGate], candidate}
	advance := func(_ *subgraph, cell, step []expr) ([]expr, expr) {
		input, _, forget, _ := l.inputAndForgetGates(step[0], step[1], cell[0])
		return []expr{forget.mul(cell[0]).add(input.mul(step[2]))}, cell[0]
	}
	if l.peepholes == nil { // the gates do not depend on the cell state, so compute them outside the Scan
		input, _, forget, _ := l.inputAndForgetGates(sums[inputGate], sums[forgetGate], expr{})
		series = []expr{forget, input.mul(candidate)}
		advance = func(_ *subgraph, cell, step []expr) ([]expr, expr) {
			return []expr{step[0].mul(cell[0]).add(step[1])}, cell[0]
		}
	}
	_, before := l.scan(l.isReversed, []expr{l.initialState(initialCellSlot)}, series, advance)
	return before
}

func lstmCellGrad(d direction) cellGradients {
	l := lstm{direction: d}
	if d.hasInput(peepholeSlot) {
		l.peepholes = d.weight(peepholeSlot).split(0, 3)
	}
	sums := d.project(d.series, inputWeightSlot).add(d.project(d.previousHidden, hiddenWeightSlot)).split(2, 4)
	candidate, candidateSlope := d.gate(1, sums[candidateGate])
	before := l.cellStates(sums, candidate)
	input, inputSlope, forget, forgetSlope := l.inputAndForgetGates(sums[inputGate], sums[forgetGate], before)
	after := forget.mul(before).add(input.mul(candidate))
	output, outputSlope := l.peepholeGate(outputGate, sums[outputGate], after)
	activated, activatedSlope := d.activations[2](after)

	// byGate holds derivatives with respect to each gate's input: of the hidden state for the output gate, and of the cell state for
	// the other gates.
	byGate := []expr{candidate.mul(inputSlope), activated.mul(outputSlope), before.mul(forgetSlope), input.mul(candidateSlope)}
	if d.node.Flag("input_forget") {
		byGate[inputGate] = candidate.sub(before).mul(inputSlope)
	}
	hiddenByCell, cellByCell := output.mul(activatedSlope), forget
	if p := l.peepholes; p != nil {
		hiddenByCell = hiddenByCell.add(byGate[outputGate].mul(p[outputGate]))
		cellByCell = cellByCell.add(byGate[inputGate].mul(p[inputGate])).add(byGate[forgetGate].mul(p[forgetGate]))
	}
	series := []expr{d.concat(2, byGate...), hiddenByCell, cellByCell}
	initial, gates := d.scanBackward(2, series, func(body *subgraph, states, step []expr) ([]expr, expr) {
		dh := states[0]
		dc := states[1].add(dh.mul(step[1]))
		gates := body.concat(1, dc, dh, dc, dc).mul(step[0])
		return []expr{gates.matMul(body.capture(d.weight(hiddenWeightSlot))), dc.mul(step[2])}, gates
	})
	g := cellGradients{inputGates: gates, hiddenGates: gates, hiddenWeight: weightGrad(gates, d.previousHidden)}
	if g.initialHidden, g.initialCell = initial[0], initial[1]; l.peepholes != nil {
		g.peepholes = d.concat(2, gates.split(2, 4)[:candidateGate]...).mul(d.concat(2, before, after, before)).sumDropAxes(0, 1)
	}
	return g
}
