package kernel

import (
	"math"
	"slices"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/model"
	"onnxtui/model/eval/internal/gemm"
	"onnxtui/model/opset"
)

func recurrentKernels() family {
	return family{"RNN GRU LSTM": floatKernel(recurrent[float32], recurrent[float64])}
}

// The inputs that the recurrent operators share.
const gateBiasSlot, lengthsSlot, initialHiddenSlot, initialCellSlot, peepholeSlot = 3, 4, 5, 6, 7

// An rnnLayer holds the sizes of an RNN, GRU or LSTM node.
type rnnLayer struct {
	*call
	steps, batch, features    int
	directions, gates, hidden int
}

// A projection sets out to the product of x's rows and some of a weight's columns. The input slot and the direction choose the weight.
type projection[T array.Float] func(out, x []T, slot, direction, firstColumn, columns int)

func newRNNLayer(c *call) rnnLayer {
	x := c.inOfRank(0, 3).Shape
	l := rnnLayer{call: c, steps: x[0], batch: x[1], features: x[2], directions: int(c.Directions()), gates: 4}
	if c.Flag("layout") {
		l.steps, l.batch = l.batch, l.steps
	}
	if c.Text("direction") != "foward" { //nolint:misspell // GRU version 1's default
		c.enumAttribute("direction", "forward", "reverse", "bidirectional")
	}
	if gates, ok := map[string]int{"RNN": 1, "GRU": 3}[c.OpType()]; ok {
		l.gates = gates
	}
	if l.hidden = c.inOfRank(2, 3).Shape[2]; c.Flag("hidden_size") {
		l.hidden = c.positiveInt("hidden_size")
	}
	c.require(l.hidden > 0 && l.features > 0, "it has no features or no hidden units")
	return l
}

func recurrent[T array.Float](c *call) {
	l := newRNNLayer(c)
	width := l.gates * l.hidden
	weights := []tensor[T]{
		1: as[T](c, c.inOfShape(1, l.directions, width, l.features)), 2: as[T](c, c.inOfShape(2, l.directions, width, l.hidden)),
	}
	parts := map[[4]int]gemm.Source[T]{} // each step needs the same ones
	runRNN(l, func(out, x []T, slot, direction, firstColumn, columns int) {
		depth, key := weights[slot].shape[2], [4]int{slot, direction, firstColumn, columns}
		if parts[key] == nil {
			parts[key] = packed(c, gemm.RowMajor(weights[slot].data[(direction*width+firstColumn)*depth:], columns, depth).Transposed())
		}
		gemm.Multiply(c.scheduler(), gemm.Product[T]{Out: out, A: gemm.RowMajor(x, len(x)/depth, depth), B: parts[key], Overwrite: true})
	})
}

// timeMajor returns an array with its batch as the second axis, whatever the node's layout. It is its own inverse.
func (l rnnLayer) timeMajor(a *array.Array) *array.Array {
	if l.Flag("layout") {
		return l.transpose(a, 1, 0, 2)
	}
	return a
}

// inputOrZeros returns an optional input, or zeros. An initial state (rank 3) is copied in time-major layout, and may be changed.
func inputOrZeros[T array.Float](l rnnLayer, slot int, shape ...int) tensor[T] {
	if !l.hasInput(slot) {
		return zeroTensor[T](l.call, shape...)
	}
	if len(shape) < 3 {
		return as[T](l.call, l.inOfShape(slot, shape...))
	}
	a := l.timeMajor(l.inOfRank(slot, 3))
	l.require(slices.Equal(a.Shape, shape),
		"%s must have %d directions, a batch of %d and %d hidden units", l.operand(slot), shape[0], shape[1], shape[2])
	return as[T](l.call, l.clone(a))
}

func (l rnnLayer) lengths() []int64 {
	if !l.hasInput(lengthsSlot) {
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

// activationsOf returns the activation functions for each direction, in order. An activation with parameters takes the next
// alpha and beta from the lists, or else the defaults of the operator with its name.
func activationsOf[T array.Float](l rnnLayer) (functions []func(out, x []T)) {
	defaults := map[int][]string{1: {"Tanh"}, 3: {"Sigmoid", "Tanh"}, 4: {"Sigmoid", "Tanh", "Tanh"}}[l.gates]
	given, _ := l.Attr("activations")
	names, params := given.Texts(), [][]float32{l.Floats("activation_alpha"), l.Floats("activation_beta")}
	if len(names) == 0 {
		names = slices.Repeat(defaults, l.directions)
	}
	l.require(len(names) >= len(defaults)*l.directions, "it has %d activations, and must have %d", len(names), len(defaults)*l.directions)
	known := strings.Fields("Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign Softplus")
	for _, name := range names[:len(defaults)*l.directions] {
		i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
		l.require(i >= 0, "its activation %q is not one of %s", name, strings.Join(known, ", "))
		var values [2]float64
		for j, setting := range activations[known[i]].attributes {
			formal, _ := opset.Versions(model.DefaultDomain, known[i])[0].Attribute(setting)
			otherwise, _ := formal.Default()
			if values[j] = float64(otherwise.Float()); len(params[j]) > 0 {
				values[j], params[j] = float64(params[j][0]), params[j][1:]
			}
		}
		functions = append(functions, activationFunc[T](activations[known[i]], values[0], values[1]))
	}
	return functions
}

func runRNN[T array.Float](l rnnLayer, project projection[T]) {
	c, width, states := l.call, l.gates*l.hidden, l.batch*l.hidden
	x, lengths, functions := as[T](c, l.timeMajor(c.in(0))), l.lengths(), activationsOf[T](l)
	bias, peepholes := inputOrZeros[T](l, gateBiasSlot, l.directions, 2*width), inputOrZeros[T](l, peepholeSlot, l.directions, 3*l.hidden)
	hidden := inputOrZeros[T](l, initialHiddenSlot, l.directions, l.batch, l.hidden)
	cellState := inputOrZeros[T](l, initialCellSlot, l.directions, l.batch, l.hidden)
	y := zeroTensor[T](c, l.steps, l.directions, l.batch, l.hidden)
	cell := rnnCell[T]{
		rnnLayer: l, project: project, lengths: lengths, clip: T(c.FloatOr("clip", math.Inf(1))), y: y,
		fromInput: uninitializedTensor[T](c, l.steps, l.batch, width), fromHidden: uninitializedTensor[T](c, l.batch, width),
		scratch: zeroTensor[T](c, l.batch, l.hidden),
	}
	for direction := range l.directions {
		project(cell.fromInput.data, x.data, 1, direction, 0, width)
		cell.direction, cell.backward = direction, direction == 1 || c.Text("direction") == "reverse"
		cell.activations = functions[direction*len(functions)/l.directions:]
		cell.inputBias, cell.hiddenBias = bias.row(2*direction, width), bias.row(2*direction+1, width)
		cell.hiddenState, cell.cellState = hidden.row(direction, states), cellState.row(direction, states)
		if l.hasInput(peepholeSlot) {
			cell.peepholes = peepholes.row(direction, 3*l.hidden)
		}
		cell.run()
	}
	if c.Flag("layout") {
		y = transposed(c, y, 2, 0, 1, 3)
	}
	c.setResult(0, y)
	c.setResult(1, as[T](c, l.timeMajor(hidden.array())))
	c.setResult(2, as[T](c, l.timeMajor(cellState.array())))
}
