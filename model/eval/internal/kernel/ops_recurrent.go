package kernel

import (
	"math"
	"slices"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
	"onnxtui/model/eval/internal/gemm"
	"onnxtui/model/opset"
)

func recurrentKernels() family {
	return family{"RNN GRU LSTM": floats(recurrent[float32], recurrent[float64])}
}

// The inputs that the recurrent operators share.
const gateBiasSlot, lengthsSlot, initialHiddenSlot, initialCellSlot, peepholeSlot = 3, 4, 5, 6, 7

// A layer is the sizes of a recurrent operator.
type layer struct {
	*call
	steps, batch, features    int
	directions, gates, hidden int
}

// A projection adds the product of x's rows and some of a weight's columns to out. The input slot and the direction choose the weight.
type projection[T array.Float] func(out, x []T, slot, direction, firstColumn, columns int)

func newLayer(c *call) layer {
	x := c.inOfRank(0, 3).Shape
	l := layer{call: c, steps: x[0], batch: x[1], features: x[2], directions: 1, gates: 4}
	if c.Flag("layout") {
		l.steps, l.batch = l.batch, l.steps
	}
	if c.Text("direction") != "foward" && c.choice("direction", "forward", "reverse", "bidirectional") == "bidirectional" { //nolint:misspell // GRU version 1's default
		l.directions = 2
	}
	if gates, ok := map[string]int{"RNN": 1, "GRU": 3}[c.OpType()]; ok {
		l.gates = gates
	}
	if l.hidden = c.inOfRank(2, 3).Shape[2]; c.Flag("hidden_size") {
		l.hidden = c.positive("hidden_size")
	}
	c.require(l.hidden > 0 && l.features > 0, "it has no features or no hidden units")
	return l
}

func recurrent[T array.Float](c *call) {
	l := newLayer(c)
	width := l.gates * l.hidden
	weights := []tensor[T]{
		1: as[T](c, c.inOfShape(1, l.directions, width, l.features)), 2: as[T](c, c.inOfShape(2, l.directions, width, l.hidden)),
	}
	parts := map[[4]int]gemm.Source[T]{} // each step needs the same ones
	recur(l, func(out, x []T, slot, direction, firstColumn, columns int) {
		depth, key := weights[slot].shape[2], [4]int{slot, direction, firstColumn, columns}
		if parts[key] == nil {
			parts[key] = packed(c, gemm.RowMajor(weights[slot].data[(direction*width+firstColumn)*depth:], columns, depth).Transposed())
		}
		gemm.Multiply(c.scheduler(), gemm.Product[T]{Out: out, A: gemm.RowMajor(x, len(x)/depth, depth), B: parts[key]})
	})
}

// timeMajor returns an array with its batch as the second axis, whatever the node's layout. It is its own inverse.
func (l layer) timeMajor(a *array.Array) *array.Array {
	if l.Flag("layout") {
		return l.transpose(a, 1, 0, 2)
	}
	return a
}

// inputOrZeros returns a copy of an optional input.
func inputOrZeros[T array.Float](l layer, slot int, shape ...int) tensor[T] {
	if !l.has(slot) {
		return newTensor[T](l.call, shape...)
	}
	if len(shape) < 3 {
		return as[T](l.call, l.inOfShape(slot, shape...))
	}
	a := l.timeMajor(l.inOfRank(slot, 3))
	l.require(slices.Equal(a.Shape, shape),
		"%s must have %d directions, a batch of %d and %d hidden units", l.operand(slot), shape[0], shape[1], shape[2])
	return as[T](l.call, l.clone(a))
}

func (l layer) lengths() []int64 {
	if !l.has(lengthsSlot) {
		lengths := scratch[int64](l.call, l.batch)
		fill(lengths, int64(l.steps))
		return lengths
	}
	lengths := as[int64](l.call, l.inOfShape(lengthsSlot, l.batch)).data
	for _, length := range lengths {
		l.require(length >= 0 && length <= int64(l.steps),
			"%s holds the length %d, and %s has %d steps", l.operand(lengthsSlot), length, l.operand(0), l.steps)
	}
	return lengths
}

// activations returns the functions of each direction in turn. Each takes the next alpha and beta if it has them, or
// else its own operator's defaults.
func (l layer) activations() (functions []func(float64) float64) {
	defaults := map[int][]string{1: {"Tanh"}, 3: {"Sigmoid", "Tanh"}, 4: {"Sigmoid", "Tanh", "Tanh"}}[l.gates]
	given, _ := l.Given("activations")
	names, settings := given.Texts(), [][]float32{l.Floats("activation_alpha"), l.Floats("activation_beta")}
	if len(names) == 0 {
		names = slices.Repeat(defaults, l.directions)
	}
	l.require(len(names) >= len(defaults)*l.directions, "it has %d activations, and must have %d", len(names), len(defaults)*l.directions)
	known := strings.Fields("Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign Softplus")
	for _, name := range names[:len(defaults)*l.directions] {
		i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
		l.require(i >= 0, "its activation %q is not one of %s", name, strings.Join(known, ", "))
		var values [2]float64
		for j, setting := range activations[known[i]].settings {
			formal, _ := opset.Versions(model.DefaultDomain, known[i])[0].Attribute(setting)
			otherwise, _ := formal.Default()
			if values[j] = float64(otherwise.Float()); len(settings[j]) > 0 {
				values[j], settings[j] = float64(settings[j][0]), settings[j][1:]
			}
		}
		functions = append(functions, activations[known[i]].with(values[0], values[1]))
	}
	return functions
}

// A cell is one direction of a layer, as it goes from step to step.
type cell[T array.Float] struct {
	layer
	direction             int
	project               projection[T]
	functions             []func(float64) float64
	clip                  float64
	bias, peepholes       []T
	hiddenState, memory   []T // by sample
	fromHidden, resetting []T
}

func recur[T array.Float](l layer, project projection[T]) {
	c, width, states := l.call, l.gates*l.hidden, l.batch*l.hidden
	x, lengths, functions := as[T](c, l.timeMajor(c.in(0))), l.lengths(), l.activations()
	bias, peepholes := inputOrZeros[T](l, gateBiasSlot, l.directions, 2*width), inputOrZeros[T](l, peepholeSlot, l.directions, 3*l.hidden)
	hidden := inputOrZeros[T](l, initialHiddenSlot, l.directions, l.batch, l.hidden)
	memory := inputOrZeros[T](l, initialCellSlot, l.directions, l.batch, l.hidden)
	y, fromInput := newTensor[T](c, l.steps, l.directions, l.batch, l.hidden), newTensor[T](c, l.steps, l.batch, width)
	for direction := range l.directions {
		clear(fromInput.data)
		project(fromInput.data, x.data, 1, direction, 0, width)
		cell := cell[T]{
			l, direction, project, functions[direction*len(functions)/l.directions:], c.FloatOr("clip", math.Inf(1)),
			bias.row(direction, 2*width), peepholes.row(direction, 3*l.hidden), hidden.row(direction, states), memory.row(direction, states),
			newTensor[T](c, l.batch, width).data, newTensor[T](c, l.batch, l.hidden).data,
		}
		cell.run(fromInput, y, lengths)
	}
	if c.Flag("layout") {
		y = transposed(c, y, 2, 0, 1, 3)
	}
	c.result(0, y)
	c.result(1, as[T](c, l.timeMajor(hidden.array())))
	c.result(2, as[T](c, l.timeMajor(memory.array())))
}

// run takes each sample through its own length. One of length zero ends with a state of zeros, as in onnxruntime.
func (c *cell[T]) run(fromInput, y tensor[T], lengths []int64) {
	width, backward := c.gates*c.hidden, c.direction == 1 || c.Text("direction") == "reverse"
	resetsFirst, couplesGates := c.gates == 3 && !c.Flag("linear_before_reset"), c.Flag("input_forget")
	for step := 0; step < c.steps && c.batch > 0; step++ {
		clear(c.fromHidden)
		c.project(c.fromHidden, c.hiddenState, 2, c.direction, 0, width)
		for sample, length := range lengths {
			time := step
			if backward {
				time = int(length) - 1 - step
			}
			if step >= int(length) {
				continue
			}
			x, h := fromInput.row(time*c.batch+sample, width), c.fromHidden[sample*width:][:width]
			simd.Add(x, x, c.bias[:width])
			simd.Add(h, h, c.bias[width:])
			state := c.hiddenState[sample*c.hidden:][:c.hidden]
			switch c.gates {
			case 1:
				for i := range state {
					state[i] = c.activate(0, x[i]+h[i])
				}
			case 3:
				c.stepGRU(state, x, h, resetsFirst)
			default:
				simd.Add(x, x, h)
				c.stepLSTM(state, c.memory[sample*c.hidden:][:c.hidden], x, couplesGates)
			}
			copy(y.row((time*c.directions+c.direction)*c.batch+sample, c.hidden), state)
		}
	}
	for sample, length := range lengths {
		if length == 0 {
			clear(c.hiddenState[sample*c.hidden:][:c.hidden])
			clear(c.memory[sample*c.hidden:][:c.hidden])
		}
	}
}

func (c *cell[T]) activate(function int, v T) T {
	return T(c.functions[function](min(max(float64(v), -c.clip), c.clip)))
}

// stepGRU's gates are update, reset and candidate.
func (c *cell[T]) stepGRU(state, x, h []T, resetsFirst bool) {
	n := c.hidden
	reset, candidate := c.resetting[:n], h[2*n:]
	for i := range reset {
		reset[i] = c.activate(0, x[n+i]+h[n+i])
	}
	if resetsFirst {
		simd.Multiply(reset, reset, state)
		copy(candidate, c.bias[5*n:])
		c.project(candidate, reset, 2, c.direction, 2*n, n)
	} else {
		simd.Multiply(candidate, candidate, reset)
	}
	for i := range state {
		update := c.activate(0, x[i]+h[i])
		state[i] = (1-update)*c.activate(1, x[2*n+i]+candidate[i]) + update*state[i]
	}
}

// stepLSTM's gates are input, output, forget and candidate.
func (c *cell[T]) stepLSTM(state, memory, gates []T, couplesGates bool) {
	n := c.hidden
	for i := range state {
		admit, keep := c.activate(0, gates[i]+c.peepholes[i]*memory[i]), c.activate(0, gates[2*n+i]+c.peepholes[2*n+i]*memory[i])
		if couplesGates {
			keep = 1 - admit
		}
		memory[i] = keep*memory[i] + admit*c.activate(1, gates[3*n+i])
		state[i] = c.activate(0, gates[n+i]+c.peepholes[n+i]*memory[i]) * T(c.functions[2](float64(memory[i])))
	}
}
