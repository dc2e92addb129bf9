package gradient

// In this file, dh and dc are the gradients of the loss with respect to the hidden state and the cell state. dAdB is the element-wise
// derivative of A with respect to B, where a gate stands for its pre-activation.

func rnnCellGrad(d direction) cellGradients {
	_, derivative := d.applyActivation(0, d.project(d.inputs, inputWeightSlot).add(d.project(d.previousHidden, hiddenWeightSlot)))
	initial, gradients := d.scanBackward(1, []expr{derivative}, func(body *subgraph, states, step []expr) ([]expr, expr) {
		gradient := states[0].mul(step[0])
		return []expr{gradient.matMul(body.capture(d.weight(hiddenWeightSlot)))}, gradient
	})
	hiddenWeight := weightGrad(gradients, d.previousHidden)
	return cellGradients{inputProjection: gradients, hiddenProjection: gradients, hiddenWeight: hiddenWeight, initialHidden: initial[0]}
}

// gruCellGrad differentiates a GRU cell. The order of the gates is update, reset, candidate.
func gruCellGrad(d direction) cellGradients {
	weight := d.weight(hiddenWeightSlot)
	fromInput, fromHidden := d.project(d.inputs, inputWeightSlot).split(2, 3), d.project(d.previousHidden, hiddenWeightSlot).split(2, 3)
	update, updateDerivative := d.applyActivation(0, fromInput[0].add(fromHidden[0]))
	reset, resetDerivative := d.applyActivation(0, fromInput[1].add(fromHidden[1]))

	hiddenDerivatives := func(recurrence expr) (dHdUpdate, dHdCandidate expr) {
		candidate, derivative := d.applyActivation(1, fromInput[2].add(recurrence))
		return d.previousHidden.sub(candidate).mul(updateDerivative), update.subFrom(1).mul(derivative)
	}
	if d.node.Flag("linear_before_reset") {
		dHdUpdate, dHdCandidate := hiddenDerivatives(reset.mul(fromHidden[2]))
		dHdReset := dHdCandidate.mul(fromHidden[2]).mul(resetDerivative)
		dHdProjection := d.concat(2, dHdUpdate, dHdReset, dHdCandidate.mul(reset)) // of the previous hidden state
		initial, dh := d.scanBackward(1, []expr{dHdProjection, update}, func(body *subgraph, states, step []expr) ([]expr, expr) {
			dh := states[0]
			return []expr{body.concat(1, dh, dh, dh).mul(step[0]).matMul(body.capture(weight)).add(dh.mul(step[1]))}, dh
		})
		dh = d.concat(2, dh, dh, dh)
		g := cellGradients{inputProjection: dh.mul(d.concat(2, dHdUpdate, dHdReset, dHdCandidate)), hiddenProjection: dh.mul(dHdProjection)}
		g.hiddenWeight, g.initialHidden = weightGrad(g.hiddenProjection, d.previousHidden), initial[0]
		return g
	}

	weights, resetHidden := weight.split(0, 3), reset.mul(d.previousHidden)
	recurrence := resetHidden.matMul(weights[2].transpose(1, 0))
	if d.hasInput(gateBiasSlot) {
		recurrence = recurrence.add(d.weight(gateBiasSlot).split(0, 6)[5])
	}
	dHdUpdate, dHdCandidate := hiddenDerivatives(recurrence)
	scanInputs := []expr{dHdUpdate, d.previousHidden.mul(resetDerivative), dHdCandidate, update, reset}
	gateWeights := d.concat(0, weights[:2]...)
	initial, gradients := d.scanBackward(1, scanInputs, func(body *subgraph, states, step []expr) ([]expr, expr) {
		dh := states[0]
		candidateGradient := dh.mul(step[2])
		resetHiddenGradient := candidateGradient.matMul(body.capture(weights[2]))
		gateGradients := body.concat(1, dh.mul(step[0]), resetHiddenGradient.mul(step[1]))
		previousDh := gateGradients.matMul(body.capture(gateWeights)).add(dh.mul(step[3])).add(resetHiddenGradient.mul(step[4]))
		return []expr{previousDh}, body.concat(1, gateGradients, candidateGradient)
	})
	parts := gradients.split(2, 3)
	hiddenWeight := d.concat(0,
		weightGrad(parts[0], d.previousHidden), weightGrad(parts[1], d.previousHidden), weightGrad(parts[2], resetHidden))
	return cellGradients{inputProjection: gradients, hiddenProjection: gradients, hiddenWeight: hiddenWeight, initialHidden: initial[0]}
}

// The order of an LSTM's gates. The first three have peepholes.
const inputGate, outputGate, forgetGate, candidateGate = 0, 1, 2, 3

// An lstm is a direction with its peepholes, if it has any.
type lstm struct {
	direction
	peepholes []expr
}

// peepholeGate applies the input, output or forget gate, and adds the peephole term if the LSTM has peepholes.
func (l lstm) peepholeGate(gate int, preActivation, cell expr) (value, derivative expr) {
	if l.peepholes != nil {
		preActivation = preActivation.add(cell.mul(l.peepholes[gate]))
	}
	return l.applyActivation(0, preActivation)
}

// inputAndForgetGates computes both gates and their derivatives from the pre-activations. With input_forget, the forget gate is 1 minus
// the input gate.
func (l lstm) inputAndForgetGates(preInput, preForget, cell expr) (input, inputDerivative, forget, forgetDerivative expr) {
	input, inputDerivative = l.peepholeGate(inputGate, preInput, cell)
	if l.node.Flag("input_forget") {
		return input, inputDerivative, input.subFrom(1), input.e.scalar(0)
	}
	forget, forgetDerivative = l.peepholeGate(forgetGate, preForget, cell)
	return input, inputDerivative, forget, forgetDerivative
}

// previousCells recomputes the cell state before each time step, because the LSTM does not output it.
func (l lstm) previousCells(preActivations []expr, candidate expr) expr {
	scanInputs := []expr{preActivations[inputGate], preActivations[forgetGate], candidate}
	advance := func(_ *subgraph, cell, step []expr) ([]expr, expr) {
		input, _, forget, _ := l.inputAndForgetGates(step[0], step[1], cell[0])
		return []expr{forget.mul(cell[0]).add(input.mul(step[2]))}, cell[0]
	}
	if l.peepholes == nil { // the gates do not depend on the cell state, so compute them outside the Scan
		input, _, forget, _ := l.inputAndForgetGates(preActivations[inputGate], preActivations[forgetGate], expr{})
		scanInputs = []expr{forget, input.mul(candidate)}
		advance = func(_ *subgraph, cell, step []expr) ([]expr, expr) {
			return []expr{step[0].mul(cell[0]).add(step[1])}, cell[0]
		}
	}
	_, cells := l.scan(l.isReversed, []expr{l.initialState(initialCellSlot)}, scanInputs, advance)
	return cells
}

func lstmCellGrad(d direction) cellGradients {
	l := lstm{direction: d}
	if d.hasInput(peepholeSlot) {
		l.peepholes = d.weight(peepholeSlot).split(0, 3)
	}
	pre := d.project(d.inputs, inputWeightSlot).add(d.project(d.previousHidden, hiddenWeightSlot)).split(2, 4) // the pre-activations
	candidate, candidateDerivative := d.applyActivation(1, pre[candidateGate])
	previousCell := l.previousCells(pre, candidate)
	input, inputDerivative, forget, forgetDerivative := l.inputAndForgetGates(pre[inputGate], pre[forgetGate], previousCell)
	cell := forget.mul(previousCell).add(input.mul(candidate))
	output, outputDerivative := l.peepholeGate(outputGate, pre[outputGate], cell)
	activatedCell, activatedCellDerivative := d.activations[2](cell)

	// gateDerivatives are with respect to each gate: of the hidden state for the output gate, and of the cell state for the others.
	gateDerivatives := []expr{
		candidate.mul(inputDerivative), activatedCell.mul(outputDerivative),
		previousCell.mul(forgetDerivative), input.mul(candidateDerivative),
	}
	if d.node.Flag("input_forget") {
		gateDerivatives[inputGate] = candidate.sub(previousCell).mul(inputDerivative)
	}
	dHdC, dCdPreviousC := output.mul(activatedCellDerivative), forget
	if p := l.peepholes; p != nil {
		dHdC = dHdC.add(gateDerivatives[outputGate].mul(p[outputGate]))
		dCdPreviousC = dCdPreviousC.add(gateDerivatives[inputGate].mul(p[inputGate])).add(gateDerivatives[forgetGate].mul(p[forgetGate]))
	}
	scanInputs := []expr{d.concat(2, gateDerivatives...), dHdC, dCdPreviousC}
	initial, gradients := d.scanBackward(2, scanInputs, func(body *subgraph, states, step []expr) ([]expr, expr) {
		dh := states[0]
		dc := states[1].add(dh.mul(step[1]))
		gateGradients := body.concat(1, dc, dh, dc, dc).mul(step[0])
		return []expr{gateGradients.matMul(body.capture(d.weight(hiddenWeightSlot))), dc.mul(step[2])}, gateGradients
	})
	g := cellGradients{inputProjection: gradients, hiddenProjection: gradients, hiddenWeight: weightGrad(gradients, d.previousHidden)}
	if g.initialHidden, g.initialCell = initial[0], initial[1]; l.peepholes != nil {
		peepholeGradients := d.concat(2, gradients.split(2, 4)[:candidateGate]...)
		g.peepholes = peepholeGradients.mul(d.concat(2, previousCell, cell, previousCell)).sumDropAxes(0, 1)
	}
	return g
}
