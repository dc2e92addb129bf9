package kernel

import "math"

func optimizerKernels() family {
	return family{"Adagrad": adagrad, "Adam": adam, "Momentum": momentum}
}

// optimizerState is what an optimizer keeps for one element of a parameter.
type optimizerState [2]float64

// optimize updates each element of each parameter. After the learning rate and the step, the inputs are all the parameters, all their
// gradients, all their first states, and so on. The outputs are the same without the gradients.
func optimize(c *call, states int, update func(x, gradient float64, state optimizerState) (float64, optimizerState)) {
	const first = 2
	n, decay := (len(c.inputs)-first)/(2+states), c.Float("norm_coefficient")
	c.require(len(c.inputs) == first+n*(2+states) && len(c.outputs) == n*(1+states),
		"it has %d inputs and %d outputs; after R and T, each parameter needs %d inputs and %d outputs",
		len(c.inputs), len(c.outputs), 2+states, 1+states)
	for p := range n {
		parameter := c.in(first + p)
		operand := func(group int) []float64 {
			slot := first + group*n + p
			c.require(c.in(slot).Shape.BroadcastsTo(parameter.Shape), "%s does not broadcast to %s", c.operand(slot), c.operand(first+p))
			return as[float64](c, c.expand(c.in(slot), parameter.Shape)).data
		}
		x, gradient, y := operand(0), operand(1), zeroTensor[float64](c, parameter.Shape...)
		before, after := make([][]float64, states), make([]tensor[float64], states)
		for k := range states {
			before[k], after[k] = operand(2+k), zeroTensor[float64](c, parameter.Shape...)
		}
		c.parallelFor(len(x), 16, func(i int) {
			var state optimizerState
			for k := range states {
				state[k] = before[k][i]
			}
			y.data[i], state = update(x[i], gradient[i]+decay*x[i], state)
			for k := range states {
				after[k].data[i] = state[k]
			}
		})
		c.set(p, c.cast(y.array(), parameter.Elem))
		for k := range states {
			c.set((1+k)*n+p, c.cast(after[k].array(), c.in(first+(2+k)*n+p).Elem))
		}
	}
}

func adagrad(c *call) {
	learningRate, epsilon := c.scalarFloat(0)/(1+c.scalarFloat(1)*c.Float("decay_factor")), c.Float("epsilon")
	optimize(c, 1, func(x, gradient float64, state optimizerState) (float64, optimizerState) {
		squares := state[0] + gradient*gradient
		return x - learningRate*gradient/(math.Sqrt(squares)+epsilon), optimizerState{squares}
	})
}

func adam(c *call) {
	learningRate, step := c.scalarFloat(0), c.scalarFloat(1)
	alpha, beta, epsilon, postDecay := c.Float("alpha"), c.Float("beta"), c.Float("epsilon"), 1-c.Float("norm_coefficient_post")
	if step > 0 {
		learningRate *= math.Sqrt(1-math.Pow(beta, step)) / (1 - math.Pow(alpha, step))
	}
	optimize(c, 2, func(x, gradient float64, state optimizerState) (float64, optimizerState) {
		mean, square := alpha*state[0]+(1-alpha)*gradient, beta*state[1]+(1-beta)*gradient*gradient
		return postDecay * (x - learningRate*mean/(math.Sqrt(square)+epsilon)), optimizerState{mean, square}
	})
}

func momentum(c *call) {
	learningRate, alpha, beta := c.scalarFloat(0), c.Float("alpha"), 1.0
	if c.scalarInt(1) > 0 {
		beta = c.Float("beta")
	}
	nesterov := c.enumAttribute("mode", "standard", "nesterov") == "nesterov"
	optimize(c, 1, func(x, gradient float64, state optimizerState) (float64, optimizerState) {
		velocity := alpha*state[0] + beta*gradient
		if nesterov {
			return x - learningRate*(gradient+alpha*velocity), optimizerState{velocity}
		}
		return x - learningRate*velocity, optimizerState{velocity}
	})
}
