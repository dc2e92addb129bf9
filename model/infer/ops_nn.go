package infer

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

func layerRules() family {
	return family{
		"InstanceNormalization GroupNormalization LpNormalization LRN MeanVarianceNormalization": sameShape,

		"Softmax LogSoftmax Hardmax": func(c *call) {
			if sameShape(c); c.since(11) {
				c.axis(c.int("axis"), len(c.shape(0)))
			}
		},
		"Dropout":            func(c *call) { sameShape(c); c.copyShape(1, 0) },
		"BatchNormalization": batchNormalization,
		"RMSNormalization":   sameShape,

		"LayerNormalization SimplifiedLayerNormalization": layerNormalization,

		"RNN GRU LSTM":              recurrent,
		"NegativeLogLikelihoodLoss": loss,
		"SoftmaxCrossEntropyLoss":   func(c *call) { c.copyShape(1, 0); loss(c) },
	}
}

func batchNormalization(c *call) {
	sameShape(c)
	for slot := 1; slot < len(c.outputs); slot++ {
		c.copyShape(slot, 3)
	}
	if in := c.shape(0); len(in) > 1 && c.intOr("spatial", 1) == 1 {
		for slot := 1; slot <= 4; slot++ {
			c.unifyDims(in[1], c.shapeOfRank(slot, 1)[0], 0, slot, "channels")
		}
	}
}

func layerNormalization(c *call) {
	sameShape(c)
	for slot := 1; slot <= 2; slot++ {
		c.setElem(slot, model.Elem(c.int("stash_type")))
	}
	statistics := c.shape(0)
	if c.in(1).ranked {
		c.broadcast(statistics, c.shape(1))
	}
	for axis := c.axis(c.int("axis"), len(statistics)); axis < len(statistics); axis++ {
		statistics[axis] = one
	}
	c.setShape(1, statistics...)
	c.setShape(2, statistics...)
}

func recurrent(c *call) {
	in, directions := c.shapeOfRank(0, 3), dim.Const(c.attributesFor("direction").Directions())
	hidden := c.shapeOfRank(2, 3)[2]
	if a, ok := c.attribute("hidden_size"); ok {
		hidden = dim.Const(a.Int())
	}
	all, last := shape{in[0], directions, in[1], hidden}, shape{directions, in[1], hidden}
	if c.flag("layout") {
		all, last = shape{in[0], in[1], directions, hidden}, shape{in[0], directions, hidden}
	}
	c.setShape(0, all...)
	c.setShape(1, last...)
	c.setShape(2, last...)
	c.recordMACs(elementCount(in[:2]...) * (elementCount(c.shape(1)...) + elementCount(c.shape(2)...)))
}

func loss(c *call) {
	if c.text("reduction") != "none" {
		c.setShape(0)
		return
	}
	c.copyShape(0, 1)
	c.setShape(0, slices.Delete(c.shapeOfMinRank(0, 2), 1, 2)...)
}

func trainingRules() family {
	// The inputs are the learning rate, the step count, the weights, their gradients, and their moments.
	// The outputs are the new weights and moments.
	update := func(moments int) rule {
		return func(c *call) {
			weights := len(c.outputs) / (1 + moments)
			for slot := range c.outputs {
				from := 2 + slot
				if slot >= weights {
					from += weights
				}
				c.outputs[slot] = c.in(from).withoutData()
			}
		}
	}
	return family{
		"Adagrad Momentum": update(1),
		"Adam":             update(2),
		"Gradient": func(c *call) {
			for slot := range c.outputs {
				c.outputs[slot] = c.in(slot).withoutData()
			}
		},
	}
}
