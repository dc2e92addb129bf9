package checker

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func layerOperands() operandTable {
	return operandTable{
		"Conv":                       fitConv,
		"ConvTranspose":              fitConvTranspose,
		"DeformConv":                 fitDeformation,
		"MaxPool AveragePool LpPool": fitPool,
		"MaxUnpool":                  func(c *operandCheck) { c.like(1, 0) },
		"Resize":                     fitInterpolation,
		"Pad":                        fitPads,
		"RoiAlign":                   func(c *operandCheck) { c.shaped(1, anySize, model.Fixed(4)); c.shaped(2, c.dim(1, 0)) },
		"GridSample": func(c *operandCheck) {
			if grid, known := c.shape(1); known && len(grid) > 2 {
				c.shaped(1, append(grid[:len(grid)-1], model.Fixed(int64(len(grid)-2)))...)
			}
		},
		"NonMaxSuppression": func(c *operandCheck) {
			c.shaped(0, anySize, anySize, model.Fixed(4))
			c.shaped(1, c.dim(0, 0), anySize, c.dim(0, 1))
			lenient(single(2, 3, 4))(c)
		},

		"Gemm":                                func(c *operandCheck) { c.broadcastsTo(c.outputShape(), 2) },
		"InstanceNormalization":               func(c *operandCheck) { c.shaped(1, c.dim(0, 1)); c.shaped(2, c.dim(0, 1)) },
		"GroupNormalization":                  fitGroups,
		"LayerNormalization RMSNormalization": fitLayerNorm,
		"PRelu":                               fitSlope,
		"RNN":                                 recurrence(1),
		"GRU":                                 recurrence(3),
		"LSTM":                                recurrence(4),
		"Attention":                           fitAttention,
		"RotaryEmbedding":                     fitRotation,
		"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": lenient(func(c *operandCheck) {
			if scores, _ := c.shape(0); len(scores) > 1 {
				c.shaped(2, scores[1])
				c.shaped(1, slices.Delete(scores, 1, 2)...)
			}
		}),
	}
}

// fusedOperands covers the operators that onnxruntime's optimizers emit.
func fusedOperands() operandTable {
	perFeature := func(slots ...int) func(*operandCheck) {
		return func(c *operandCheck) {
			for _, slot := range slots {
				c.shaped(slot, c.dim(0, -1))
			}
		}
	}
	return operandTable{
		"FusedConv":         fitConv,
		"FusedGemm":         func(c *operandCheck) { c.broadcastsTo(c.outputShape(), 2) },
		"BiasGelu FastGelu": perFeature(1),

		"SkipLayerNormalization SkipSimplifiedLayerNormalization": func(c *operandCheck) {
			if t, _ := c.inputType(c.types, 0); t.Elem == model.Float32 {
				perFeature(2, 3, 4)(c)
			} else { // onnxruntime converts these when it loads the model, and may not check them
				lenient(perFeature(2, 3, 4))(c)
			}
		},
	}
}

func fitConv(c *operandCheck) {
	fitFilters(c)
	c.tolerated(func() { c.shaped(2, c.dim(1, 0)) })
}

func fitConvTranspose(c *operandCheck) {
	fitKernel(c)
	c.shaped(2, times(c.dim(1, 1), c.settings.Int("group")))
}

func fitKernel(c *operandCheck) {
	weight, _ := op.FilterSlot(c.Node)
	if kernel, given := c.Attribute("kernel_shape"); given {
		c.shaped(weight, append(shapeOf(anySize, anySize), model.Dims(kernel.Ints()...)...)...)
	}
}

func fitFilters(c *operandCheck) {
	fitKernel(c)
	weight, _ := op.FilterSlot(c.Node)
	if filters, groups := number(c.dim(weight, 0)), c.settings.Int("group"); filters > 0 && groups > 0 && filters%groups != 0 {
		c.fail("has %d filters, which do not divide into its %d groups", filters, groups)
	}
	if dilatesWithSamePadding(c) {
		c.warn("has both dilations and auto_pad, which onnxruntime cannot run; give it pads instead")
	}
}

func fitPool(c *operandCheck) {
	if dilatesWithSamePadding(c) {
		c.warn("has both dilations and auto_pad, for which onnxruntime gives a smaller output than the specification; " +
			"give it pads instead")
	}
}

func dilatesWithSamePadding(c *operandCheck) bool {
	dilations := c.settings.Ints("dilations")
	if len(dilations) == 0 {
		return false
	}
	w, err := c.settings.Window(len(dilations))
	return err == nil && w.DilatesWithSamePadding()
}

func fitDeformation(c *operandCheck) {
	fitKernel(c)
	c.shaped(3, c.dim(1, 0))
	weight, _ := c.shape(1)
	out := c.outputShape()
	if len(weight) < 3 || len(out) != len(weight) {
		return
	}
	points := model.Fixed(c.settings.Int("offset_group"))
	for _, d := range weight[2:] {
		points = times(points, number(d))
	}
	c.shaped(2, append(shapeOf(out[0], times(points, int64(len(weight)-2))), out[2:]...)...)
	c.shaped(4, append(shapeOf(out[0], points), out[2:]...)...)
}

// fitInterpolation follows onnxruntime, which interpolates images with their channels first or last.
func fitInterpolation(c *operandCheck) {
	in, _ := c.shape(0)
	out, mode := c.outputShape(), c.settings.Text("mode")
	if len(in) < 4 || len(in) != len(out) || mode != "linear" && mode != "cubic" {
		return
	}
	if !agree(in[0], out[0]) || !agree(in[1], out[1]) && (len(in) > 4 || !agree(in[3], out[3])) {
		c.warn("resizes %s to %s, and in %s mode onnxruntime cannot change the batch or the channels", shapeText(in), shapeText(out), mode)
	}
}

func fitPads(c *operandCheck) {
	single(2)(c)
	in, _ := c.shape(0)
	if c.settings.Text("mode") != "reflect" || c.NumInputs() > 3 {
		return
	}
	pads := c.integers(1)
	for i := 0; len(pads) == 2*len(in) && i < len(pads); i++ {
		if size := number(in[i%len(in)]); size > 0 && pads[i] >= size {
			c.warn("reflects %d values of an axis that has %d, and onnxruntime needs fewer", pads[i], size)
		}
	}
}

func fitGroups(c *operandCheck) {
	channels, groups := c.dim(0, 1), c.settings.Int("num_groups")
	if number(channels) > 0 && groups > 0 && number(channels)%groups != 0 {
		c.fail("has %s channels, which do not divide into its %d groups", channels, groups)
	}
	if c.settings.ScalesByGroup() {
		channels = model.Fixed(groups)
	}
	for slot := 1; slot <= 2; slot++ {
		if dims, _ := c.shape(slot); c.isSingle(slot) || len(dims) != 1 { // onnxruntime flattens it, and broadcasts one value
			c.tolerated(func() { c.shaped(slot, channels) })
		} else {
			c.shaped(slot, channels)
		}
	}
}

func fitLayerNorm(c *operandCheck) {
	in, _ := c.shape(0)
	c.broadcastsTo(in, 1)
	c.broadcastsTo(in, 2)
}

// fitSlope follows onnxruntime, which broadcasts both ways and so lets the output grow.
func fitSlope(c *operandCheck) {
	in, known := c.shape(0)
	slope, _ := c.shape(1)
	if !known || c.schema.Since() < 7 {
		return
	}
	c.broadcastsTo(append([]model.Dim{}, in...), 1)
	for back := 1; back <= min(len(in), len(slope)); back++ {
		if own, whole := number(slope[len(slope)-back]), number(in[len(in)-back]); own > 1 && whole > 1 && own != whole {
			return
		}
	}
	if c.fault != "" {
		c.warn("%s, so the output is larger than the input; axes are matched from the last", c.fault)
		c.fault = ""
	}
}

func recurrence(gates int64) func(*operandCheck) {
	return func(c *operandCheck) {
		hidden, directions := c.dim(2, 2), model.Fixed(c.settings.Directions())
		if size, given := c.Attribute("hidden_size"); given {
			hidden = model.Fixed(size.Int())
		}
		weights := func(c *operandCheck) {
			c.shaped(1, directions, times(hidden, gates), c.dim(0, 2))
			c.shaped(2, directions, times(hidden, gates), hidden)
		}
		if c.OpType() == "LSTM" { // onnxruntime reads its weights whatever their shapes
			weights = lenient(weights)
		}
		weights(c)
		fitRecurrentState(c, hidden, gates)
	}
}

func fitRecurrentState(c *operandCheck, hidden model.Dim, gates int64) {
	directions, batch := model.Fixed(c.settings.Directions()), c.dim(0, 1)
	state := shapeOf(directions, batch, hidden)
	if c.settings.Flag("layout") {
		batch = c.dim(0, 0)
		state = shapeOf(batch, directions, hidden)
	}
	c.shaped(3, directions, times(hidden, 2*gates))
	c.shaped(4, batch)
	c.shaped(5, state...)
	c.shaped(6, state...)
	c.shaped(7, directions, times(hidden, 3))
}

func fitAttention(c *operandCheck) {
	query, _ := c.shape(0)
	var heads model.Dim
	switch len(query) {
	case 3:
		heads = model.Fixed(c.settings.Int("q_num_heads"))
		c.shaped(1, query[0], anySize, anySize)
		c.shaped(2, query[0], anySize, anySize)
		c.tolerated(func() { c.shaped(2, anySize, c.dim(1, 1), anySize) })
	case 4:
		heads = query[1]
		c.shaped(1, query[0], anySize, anySize, query[3])
		c.shaped(2, query[0], c.dim(1, 1), c.dim(1, 2), anySize)
	default:
		return
	}
	c.broadcastsTo(shapeOf(query[0], heads, c.dim(0, -2), anySize), 3) // a mask may be shorter than the keys
}

func fitRotation(c *operandCheck) {
	batch, length := c.dim(0, 0), c.dim(0, -2)
	if _, positioned := c.inputType(c.types, 3); positioned {
		c.shaped(1, anySize, anySize)
		c.shaped(3, batch, length)
	} else {
		c.shaped(1, batch, length, anySize)
	}
	c.like(2, 1)
}
