package gradient

import (
	"math"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/opset"
)

// The inputs of the recurrent operators.
const (
	xSlot = iota
	inputWeightSlot
	hiddenWeightSlot
	gateBiasSlot
	lengthsSlot
	initialHiddenSlot
	initialCellSlot
	peepholeSlot
	recurrentSlots
)

func recurrentRules() ruleTable {
	return ruleTable{
		"RNN":  recurrentRule(rnnCellGrad, "Tanh"),
		"GRU":  recurrentRule(gruCellGrad, "Sigmoid", "Tanh"),
		"LSTM": recurrentRule(lstmCellGrad, "Sigmoid", "Tanh", "Tanh"),
	}
}

// direction is one direction of a recurrent node. A time series has the shape [time steps, batch, width], and a state
// [batch, width].
//
// The node's output holds every hidden state, so the gates of all steps are recomputed at once. Only the recurrence needs a Scan.
type direction struct {
	*call
	index       int64
	isReversed  bool
	activations []activation

	inputs, previousHidden expr // time series: the input X, and the hidden state before each step
	stepMask               expr // true where a step is within the sample's length; set only with sequence_lens
}

// cellGradients holds the gradients of the loss that an RNN, GRU or LSTM cell computes, each with respect to what its field names.
type cellGradients struct {
	inputProjection, hiddenProjection expr // time series; the projections are the products with W and with R
	hiddenWeight                      expr
	initialHidden                     expr
	initialCell, peepholes            expr
}

func recurrentRule(cell func(d direction) cellGradients, defaults ...string) rule {
	return allInputsRule(func(c *call) []expr {
		activations := c.activations(defaults)
		all, perDirection := make([]expr, recurrentSlots), make([][]expr, recurrentSlots)
		for index := range c.node.Directions() {
			d := c.newDirection(index, activations[int(index)*len(defaults):])
			g := cell(d)
			all[xSlot] = sumOf(all[xSlot], g.inputProjection.matMul(d.weight(inputWeightSlot)))
			for slot, v := range []expr{
				inputWeightSlot: weightGrad(g.inputProjection, d.inputs), hiddenWeightSlot: g.hiddenWeight,
				gateBiasSlot:      c.concat(0, g.inputProjection.sumDropAxes(0, 1), g.hiddenProjection.sumDropAxes(0, 1)),
				initialHiddenSlot: g.initialHidden, initialCellSlot: g.initialCell, peepholeSlot: g.peepholes,
			} {
				if v.exists() {
					perDirection[slot] = append(perDirection[slot], v.unsqueeze(0))
				}
			}
		}
		for slot, parts := range perDirection {
			if parts != nil {
				all[slot] = c.concat(0, parts...)
			}
		}
		for _, slot := range []int{xSlot, initialHiddenSlot, initialCellSlot} {
			if all[slot].exists() {
				all[slot] = c.timeMajor(all[slot])
			}
		}
		return all
	})
}

// weightGrad returns the gradient of a weight, given two time series: the gradient of its projection, and what it multiplies.
func weightGrad(projectionGradient, x expr) expr {
	rows := model.IntAttr("axis", 2)
	return projectionGradient.unary("Flatten", rows).transpose(1, 0).matMul(x.unary("Flatten", rows))
}

// timeMajor converts a rank-3 value from the node's layout to [steps, batch, width], or back.
func (c *call) timeMajor(v expr) expr {
	if c.node.Flag("layout") {
		return v.transpose(1, 0, 2)
	}
	return v
}

func (c *call) newDirection(index int64, activations []activation) direction {
	d := direction{call: c, index: index, isReversed: index == 1 || c.node.Text("direction") == "reverse", activations: activations}
	d.inputs = c.timeMajor(c.x.expr)
	y := c.y.expr
	if !y.exists() {
		// The two Negs keep onnxruntime from merging this node with the original. The merge would fail, because the original omits this
		// output.
		y = c.reapply(c.x.original.unary("Neg").unary("Neg"), c.node.Attributes()...).cast(c.elem)
	}
	y, initial := d.selectFromY(y), d.initialState(initialHiddenSlot)
	if d.isReversed {
		d.previousHidden = c.concat(0, y, initial.unsqueeze(0)).slice(c.ints(1), c.ints(math.MaxInt32), 0)
	} else {
		d.previousHidden = c.concat(0, initial.unsqueeze(0), y).slice(c.ints(0), c.ints(-1), 0)
	}
	if c.hasInput(lengthsSlot) {
		steps := d.inputs.unary("Shape").indexAxis(0, 0).arange().unsqueeze(1, 2)
		d.stepMask = steps.binary("Less", d.lengths())
		d.inputs = d.inputs.zeroUnless(d.stepMask) // padding may hold anything
		if d.isReversed {                          // in reverse, each sample starts at the last step within its length
			d.previousHidden = steps.add(c.ints(1)).binary("Less", d.lengths()).where(d.previousHidden, initial)
		}
	}
	return d
}

// lengths returns sequence_lens as [batch, 1].
func (d direction) lengths() expr { return d.in(lengthsSlot).original.cast(model.Int64).unsqueeze(1) }

// selectFromY selects this direction from a value that has the shape of the output Y.
func (d direction) selectFromY(v expr) expr {
	if d.node.Flag("layout") {
		return v.indexAxis(2, d.index).transpose(1, 0, 2)
	}
	return v.indexAxis(1, d.index)
}

func (d direction) weight(slot int) expr { return d.in(slot).indexAxis(0, d.index) }

func (d direction) zeroState() expr {
	return d.full(d.concatInts(d.x.sizes(1-d.node.Int("layout")), d.in(hiddenWeightSlot).sizes(2)), 0)
}

func (d direction) initialState(slot int) expr {
	if !d.hasInput(slot) {
		return d.zeroState()
	}
	return d.timeMajor(d.in(slot).expr).indexAxis(0, d.index)
}

// finalGradient returns the gradient of the output Y_h or Y_c. A sample of length 0 outputs zeros, so its gradient is zero.
func (d direction) finalGradient(slot int) expr {
	if slot >= len(d.outputGradients) || !d.outputGradients[slot].exists() {
		return d.zeroState()
	}
	g := d.timeMajor(d.outputGradients[slot]).indexAxis(0, d.index)
	if d.stepMask.exists() {
		return g.zeroUnless(d.lengths().cast(d.elem).greater(0))
	}
	return g
}

// project multiplies a time series by a weight's transpose, and adds the bias that goes with that weight.
func (d direction) project(x expr, slot int) expr {
	product := x.matMul(d.weight(slot).transpose(1, 0))
	if !d.hasInput(gateBiasSlot) {
		return product
	}
	return product.add(d.weight(gateBiasSlot).split(0, 2)[slot-inputWeightSlot])
}

// scanBody computes the next states and one scan output from the current states and one time step of each scan input.
type scanBody func(body *subgraph, states, step []expr) (next []expr, scanOutput expr)

// scan emits a Scan, and returns the final states and the scan output. Steps beyond a sample's length keep the states and output zeros.
func (d direction) scan(fromEnd bool, states, scanInputs []expr, advance scanBody) (last []expr, scanOutput expr) {
	body, state := d.newSubgraph("body"), model.TensorOf(d.elem, model.Dim{}, model.Dim{})
	var inputs []expr
	for range len(states) + len(scanInputs) {
		inputs = append(inputs, body.input(state))
	}
	next, scanOutput := advance(body, inputs[:len(states)], inputs[len(states):])
	if d.stepMask.exists() {
		isWithinLength := body.input(model.TensorOf(model.Bool, model.Dim{}, model.Dim{}))
		scanInputs, scanOutput = append(scanInputs, d.stepMask), scanOutput.zeroUnless(isWithinLength)
		for i := range next {
			next[i] = isWithinLength.where(next[i], inputs[i])
		}
	}
	for _, v := range append(next, scanOutput) {
		body.output(v, state)
	}
	attributes := []model.Attribute{body.attribute(), model.IntAttr("num_scan_inputs", int64(len(scanInputs)))}
	if fromEnd {
		attributes = append(attributes,
			model.IntsAttr("scan_input_directions", repeat(1, len(scanInputs))...), model.IntsAttr("scan_output_directions", 1))
	}
	results := d.emit("Scan", slices.Concat(states, scanInputs), len(states)+1, attributes...)
	return results[:len(states)], results[len(states)]
}

// scanBackward scans in the opposite direction, starting from the gradients of the final states. Before each step, it adds the gradient
// of that step's output to the first state.
func (d direction) scanBackward(states int, scanInputs []expr, backward scanBody) (initial []expr, scanOutput expr) {
	var final []expr
	for i := range states {
		final = append(final, d.finalGradient(1+i))
	}
	if !d.dy.exists() {
		return d.scan(!d.isReversed, final, scanInputs, backward)
	}
	withOutputGradient := slices.Concat(scanInputs, []expr{d.selectFromY(d.dy)})
	return d.scan(!d.isReversed, final, withOutputGradient, func(body *subgraph, states, step []expr) ([]expr, expr) {
		return backward(body, append([]expr{states[0].add(step[len(scanInputs)])}, states[1:]...), step)
	})
}

// An activation returns a function's value and its derivative.
type activation func(x expr) (value, derivative expr)

var activationDerivatives = map[string]func(x, y expr, alpha float64) expr{
	"Sigmoid":   func(_, y expr, _ float64) expr { return sigmoidDerivative(y) },
	"Tanh":      func(_, y expr, _ float64) expr { return tanhDerivative(y) },
	"Relu":      func(x, _ expr, _ float64) expr { return x.greater(0).cast(x.e.elem) },
	"LeakyRelu": func(x, _ expr, alpha float64) expr { return x.greater(0).where(x.e.scalar(1), x.e.scalar(alpha)) },
	"HardSigmoid": func(x, y expr, alpha float64) expr {
		return x.e.scalar(alpha).zeroUnless(y.greater(0)).zeroUnless(y.less(1))
	},
	"Softsign": func(x, _ expr, _ float64) expr { return x.unary("Abs").addScalar(1).squared().unary("Reciprocal") },
}

// activations returns the activation functions of all directions, in order. Each function that has an alpha or beta attribute takes the
// next value of activation_alpha or activation_beta.
func (c *call) activations(defaults []string) (list []activation) {
	given, _ := c.node.Attr("activations")
	names := given.Texts()
	if len(names) == 0 {
		names = slices.Repeat(defaults, int(c.node.Directions()))
	}
	settings := map[string][]float32{"alpha": c.node.Floats("activation_alpha"), "beta": c.node.Floats("activation_beta")}
	for _, name := range names[:len(defaults)*int(c.node.Directions())] {
		for known := range activationDerivatives {
			if strings.EqualFold(known, name) {
				name = known
			}
		}
		if activationDerivatives[name] == nil {
			patch.Refuse("its activation %q has no gradient rule", name)
		}
		attributes, alpha := []model.Attribute{}, 0.0
		for _, setting := range []string{"beta", "alpha"} {
			if _, takes := opset.Lookup(model.DefaultDomain, name, c.Opset).Attribute(setting); !takes {
				continue
			}
			if len(settings[setting]) == 0 { // runtimes differ on the default
				patch.Refuse("its activation %s lacks a value in activation_%s", name, setting)
			}
			attributes, alpha = append(attributes, model.FloatAttr(setting, settings[setting][0])), float64(settings[setting][0])
			settings[setting] = settings[setting][1:]
		}
		list = append(list, func(x expr) (value, derivative expr) {
			value = x.unary(name, attributes...)
			return value, activationDerivatives[name](x, value, alpha)
		})
	}
	return list
}

// applyActivation applies one of the direction's activations, after clipping x if the node has the attribute clip.
func (d direction) applyActivation(function int, x expr) (value, derivative expr) {
	clip, given := d.node.Attr("clip")
	if !given {
		return d.activations[function](x)
	}
	bound := float64(clip.Float())
	value, derivative = d.activations[function](x.binary("Min", x.e.scalar(bound)).binary("Max", x.e.scalar(-bound)))
	return value, derivative.zeroUnless(x.unary("Abs").less(bound))
}
