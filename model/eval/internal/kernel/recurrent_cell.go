package kernel

import (
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
)

// An rnnCell holds the state of one direction of an RNN, GRU or LSTM. Each step multiplies the whole batch's hidden state at
// once, and then computes each sample's gates with vector routines.
type rnnCell[T array.Float] struct {
	rnnLayer
	project     projection[T]
	lengths     []int64
	clip        T
	direction   int
	backward    bool
	activations []func(out, x []T)

	inputBias, hiddenBias  []T
	peepholes              []T // or nil
	hiddenState, cellState []T // by sample

	fromInput, y        tensor[T] // by time, then by sample
	fromHidden, scratch tensor[T] // by sample, for one step
}

// run takes each sample through its own length. One of length zero ends with a state of zeros, as in onnxruntime.
func (c *rnnCell[T]) run() {
	resetsFirst, couplesGates := c.gates == 3 && !c.Flag("linear_before_reset"), c.Flag("input_forget")
	for step := 0; step < c.steps && c.batch > 0; step++ {
		switch c.gates {
		case 1:
			c.stepRNN(step)
		case 3:
			c.stepGRU(step, resetsFirst)
		default:
			c.stepLSTM(step, couplesGates)
		}
	}
	for sample, length := range c.lengths {
		if length == 0 {
			clear(c.sampleState(sample, c.hiddenState))
			clear(c.sampleState(sample, c.cellState))
		}
	}
}

// sampleState returns a sample's part of a state.
func (c *rnnCell[T]) sampleState(sample int, state []T) []T {
	return state[sample*c.hidden:][:c.hidden]
}

// eachSample works on the samples that have not ended. It passes on the step's projected input, and its row of the output.
func (c *rnnCell[T]) eachSample(step int, work func(sample int, x, y []T)) {
	const operationsPerGate = 4
	width := c.gates * c.hidden
	c.parallelFor(c.batch, operationsPerGate*width, func(sample int) {
		time, length := step, int(c.lengths[sample])
		if c.backward {
			time = length - 1 - step
		}
		if step < length {
			work(sample, c.fromInput.row(time*c.batch+sample, width), c.y.row((time*c.directions+c.direction)*c.batch+sample, c.hidden))
		}
	})
}

// addHidden adds both biases and h, the projected hidden state, to a sample's first gates.
func (c *rnnCell[T]) addHidden(gates, h []T) {
	simd.Add(gates, gates, c.inputBias)
	simd.Add(h, h, c.hiddenBias)
	simd.Add(gates, gates, h)
}

// activate clips some gates and applies one of the functions, in place.
func (c *rnnCell[T]) activate(function int, gates []T) {
	if !math.IsInf(float64(c.clip), 1) {
		simd.Clip(gates, gates, -c.clip, c.clip)
	}
	c.activations[function](gates, gates)
}

func (c *rnnCell[T]) stepRNN(step int) {
	c.project(c.fromHidden.data, c.hiddenState, 2, c.direction, 0, c.hidden)
	c.eachSample(step, func(sample int, x, y []T) {
		c.addHidden(x, c.fromHidden.row(sample, c.hidden))
		c.activate(0, x)
		copy(y, x)
		copy(c.sampleState(sample, c.hiddenState), y)
	})
}

// stepGRU's gates are update, reset and candidate. The candidate has its own product, which may have to wait for the reset gate.
func (c *rnnCell[T]) stepGRU(step int, resetsFirst bool) {
	n, source := c.hidden, c.hiddenState
	if resetsFirst {
		source = c.scratch.data
	}
	c.project(c.fromHidden.data[:c.batch*2*n], c.hiddenState, 2, c.direction, 0, 2*n)
	c.eachSample(step, func(sample int, x, _ []T) {
		c.addHidden(x[:2*n], c.fromHidden.row(sample, 2*n))
		c.activate(0, x[:2*n])
		if resetsFirst {
			simd.Multiply(c.sampleState(sample, source), x[n:], c.sampleState(sample, c.hiddenState))
		}
	})
	c.project(c.fromHidden.data[:c.batch*n], source, 2, c.direction, 2*n, n)
	c.eachSample(step, func(sample int, x, y []T) {
		update, reset, candidate, h, state := x[:n], x[n:2*n], x[2*n:], c.fromHidden.row(sample, n), c.sampleState(sample, c.hiddenState)
		simd.Add(h, h, c.hiddenBias[2*n:])
		if !resetsFirst {
			simd.Multiply(h, h, reset)
		}
		simd.Add(candidate, candidate, c.inputBias[2*n:])
		simd.Add(candidate, candidate, h)
		c.activate(1, candidate)
		simd.Multiply(state, state, update)
		simd.Affine(update, update, -1, 1)
		simd.Multiply(candidate, candidate, update)
		simd.Add(state, state, candidate)
		copy(y, state)
	})
}

// stepLSTM's gates are input, output, forget and candidate.
func (c *rnnCell[T]) stepLSTM(step int, couplesGates bool) {
	n := c.hidden
	c.project(c.fromHidden.data, c.hiddenState, 2, c.direction, 0, 4*n)
	c.eachSample(step, func(sample int, x, y []T) {
		cellState, scratch := c.sampleState(sample, c.cellState), c.scratch.row(sample, n)
		gate := func(i int) []T {
			values := x[i*n:][:n]
			if c.peepholes != nil {
				simd.Multiply(scratch, c.peepholes[i*n:], cellState)
				simd.Add(values, values, scratch)
			}
			c.activate(0, values)
			return values
		}
		c.addHidden(x, c.fromHidden.row(sample, 4*n))
		input, forget, candidate := gate(0), gate(2), x[3*n:]
		if couplesGates {
			simd.Affine(forget, input, -1, 1)
		}
		c.activate(1, candidate)
		simd.Multiply(candidate, candidate, input)
		simd.Multiply(cellState, cellState, forget)
		simd.Add(cellState, cellState, candidate)
		c.activations[2](y, cellState)
		simd.Multiply(y, y, gate(1))
		copy(c.sampleState(sample, c.hiddenState), y)
	})
}
