package checker

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func layerOperands() operandTable {
	return operandTable{
		"Conv":                       checkConv,
		"ConvTranspose":              checkConvTranspose,
		"DeformConv":                 checkDeformConv,
		"MaxPool AveragePool LpPool": checkPool,
		"MaxUnpool":                  func(c *operandCheck) { c.requireSameShape(1, 0) },
		"Resize":                     checkResize,
		"Pad":                        checkPad,
		"RoiAlign":                   func(c *operandCheck) { c.requireShape(1, anySize, model.Fixed(4)); c.requireShape(2, c.dim(1, 0)) },
		"GridSample": func(c *operandCheck) {
			if grid, known := c.shape(1); known && len(grid) > 2 {
				c.requireShape(1, append(grid[:len(grid)-1], model.Fixed(int64(len(grid)-2)))...)
			}
		},
		"NonMaxSuppression": func(c *operandCheck) {
			c.requireShape(0, anySize, anySize, model.Fixed(4))
			c.requireShape(1, c.dim(0, 0), anySize, c.dim(0, 1))
			warnOnly(scalarInputs(2, 3, 4))(c)
		},

		"Gemm":                                func(c *operandCheck) { c.requireBroadcastTo(c.outputShape(), 2) },
		"InstanceNormalization":               func(c *operandCheck) { c.requireShape(1, c.dim(0, 1)); c.requireShape(2, c.dim(0, 1)) },
		"GroupNormalization":                  checkGroupNorm,
		"LayerNormalization RMSNormalization": checkLayerNorm,
		"PRelu":                               checkPRelu,
		"RNN":                                 recurrentCheck(1),
		"GRU":                                 recurrentCheck(3),
		"LSTM":                                recurrentCheck(4),
		"Attention":                           checkAttention,
		"RotaryEmbedding":                     checkRotaryEmbedding,
		"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": warnOnly(func(c *operandCheck) {
			if scores, _ := c.shape(0); len(scores) > 1 {
				c.requireShape(2, scores[1])
				c.requireShape(1, slices.Delete(scores, 1, 2)...)
			}
		}),
	}
}

// fusedOperands covers the operators that onnxruntime's optimizers emit.
func fusedOperands() operandTable {
	perFeature := func(slots ...int) func(*operandCheck) {
		return func(c *operandCheck) {
			for _, slot := range slots {
				c.requireShape(slot, c.dim(0, -1))
			}
		}
	}
	return operandTable{
		"FusedConv":         checkConv,
		"FusedGemm":         func(c *operandCheck) { c.requireBroadcastTo(c.outputShape(), 2) },
		"BiasGelu FastGelu": perFeature(1),

		"SkipLayerNormalization SkipSimplifiedLayerNormalization": func(c *operandCheck) {
			if t, _ := c.inputType(c.types, 0); t.Elem == model.Float32 {
				perFeature(2, 3, 4)(c)
			} else { // onnxruntime converts these when it loads the model, and may not check them
				warnOnly(perFeature(2, 3, 4))(c)
			}
		},
	}
}

func checkConv(c *operandCheck) {
	checkFilters(c)
	c.asWarnings(func() { c.requireShape(2, c.dim(1, 0)) })
}

func checkConvTranspose(c *operandCheck) {
	checkKernelShape(c)
	c.requireShape(2, scaleDim(c.dim(1, 1), c.attrs.Int("group")))
}

func checkKernelShape(c *operandCheck) {
	weight, _ := op.FilterSlot(c.Node)
	if kernel, given := c.Attribute("kernel_shape"); given {
		c.requireShape(weight, append(shapeOf(anySize, anySize), model.Dims(kernel.Ints()...)...)...)
	}
}

func checkFilters(c *operandCheck) {
	checkKernelShape(c)
	weight, _ := op.FilterSlot(c.Node)
	if filters, groups := knownSize(c.dim(weight, 0)), c.attrs.Int("group"); filters > 0 && groups > 0 && filters%groups != 0 {
		c.fail("has %d filters, which do not divide into its %d groups", filters, groups)
	}
	if dilatesWithSamePadding(c) {
		c.warn("has both dilations and auto_pad, which onnxruntime cannot run; give it pads instead")
	}
}

func checkPool(c *operandCheck) {
	if dilatesWithSamePadding(c) {
		c.warn("has both dilations and auto_pad, for which onnxruntime gives a smaller output than the specification; " +
			"give it pads instead")
	}
}

func dilatesWithSamePadding(c *operandCheck) bool {
	dilations := c.attrs.Ints("dilations")
	if len(dilations) == 0 {
		return false
	}
	w, err := c.attrs.Window(len(dilations))
	return err == nil && w.DilatesWithSamePadding()
}

func checkDeformConv(c *operandCheck) {
	checkKernelShape(c)
	c.requireShape(3, c.dim(1, 0))
	weight, _ := c.shape(1)
	out := c.outputShape()
	if len(weight) < 3 || len(out) != len(weight) {
		return
	}
	points := model.Fixed(c.attrs.Int("offset_group"))
	for _, d := range weight[2:] {
		points = scaleDim(points, knownSize(d))
	}
	c.requireShape(2, append(shapeOf(out[0], scaleDim(points, int64(len(weight)-2))), out[2:]...)...)
	c.requireShape(4, append(shapeOf(out[0], points), out[2:]...)...)
}

// checkResize follows onnxruntime, which interpolates only the spatial axes of channels-first or channels-last images.
func checkResize(c *operandCheck) {
	in, _ := c.shape(0)
	out, mode := c.outputShape(), c.attrs.Text("mode")
	if len(in) < 4 || len(in) != len(out) || mode != "linear" && mode != "cubic" {
		return
	}
	if !compatibleDims(in[0], out[0]) || !compatibleDims(in[1], out[1]) && (len(in) > 4 || !compatibleDims(in[3], out[3])) {
		c.warn("resizes %s to %s, and in %s mode onnxruntime cannot change the batch or the channels", shapeText(in), shapeText(out), mode)
	}
}

func checkPad(c *operandCheck) {
	scalarInputs(2)(c)
	in, _ := c.shape(0)
	if c.attrs.Text("mode") != "reflect" || c.NumInputs() > 3 {
		return
	}
	pads := c.constantInts(1)
	for i := 0; len(pads) == 2*len(in) && i < len(pads); i++ {
		if size := knownSize(in[i%len(in)]); size > 0 && pads[i] >= size {
			c.warn("reflects %d elements of an axis that has %d, and onnxruntime needs fewer", pads[i], size)
		}
	}
}

func checkGroupNorm(c *operandCheck) {
	channels, groups := c.dim(0, 1), c.attrs.Int("num_groups")
	if knownSize(channels) > 0 && groups > 0 && knownSize(channels)%groups != 0 {
		c.fail("has %s channels, which do not divide into its %d groups", channels, groups)
	}
	if c.attrs.ScalesByGroup() {
		channels = model.Fixed(groups)
	}
	for slot := 1; slot <= 2; slot++ {
		if dims, _ := c.shape(slot); c.mayBeScalar(slot) || len(dims) != 1 { // onnxruntime flattens it, and broadcasts one element
			c.asWarnings(func() { c.requireShape(slot, channels) })
		} else {
			c.requireShape(slot, channels)
		}
	}
}

func checkLayerNorm(c *operandCheck) {
	in, _ := c.shape(0)
	c.requireBroadcastTo(in, 1)
	c.requireBroadcastTo(in, 2)
}

// checkPRelu follows onnxruntime, which broadcasts in both directions, so that the output can be larger than the input.
func checkPRelu(c *operandCheck) {
	in, known := c.shape(0)
	slope, _ := c.shape(1)
	if !known || c.schema.Since() < 7 {
		return
	}
	c.requireBroadcastTo(append([]model.Dim{}, in...), 1)
	for back := 1; back <= min(len(in), len(slope)); back++ {
		if own, whole := knownSize(slope[len(slope)-back]), knownSize(in[len(in)-back]); own > 1 && whole > 1 && own != whole {
			return
		}
	}
	if c.fault != "" {
		c.warn("%s, so the output is larger than the input; axes are matched from the last", c.fault)
		c.fault = ""
	}
}

func recurrentCheck(gates int64) func(*operandCheck) {
	return func(c *operandCheck) {
		hidden, directions := c.dim(2, 2), model.Fixed(c.attrs.Directions())
		if size, given := c.Attribute("hidden_size"); given {
			hidden = model.Fixed(size.Int())
		}
		weights := func(c *operandCheck) {
			c.requireShape(1, directions, scaleDim(hidden, gates), c.dim(0, 2))
			c.requireShape(2, directions, scaleDim(hidden, gates), hidden)
		}
		if c.OpType() == "LSTM" { // onnxruntime reads its weights whatever their shapes
			weights = warnOnly(weights)
		}
		weights(c)
		checkRecurrentState(c, hidden, gates)
	}
}

func checkRecurrentState(c *operandCheck, hidden model.Dim, gates int64) {
	directions, batch := model.Fixed(c.attrs.Directions()), c.dim(0, 1)
	state := shapeOf(directions, batch, hidden)
	if c.attrs.Flag("layout") {
		batch = c.dim(0, 0)
		state = shapeOf(batch, directions, hidden)
	}
	c.requireShape(3, directions, scaleDim(hidden, 2*gates))
	c.requireShape(4, batch)
	c.requireShape(5, state...)
	c.requireShape(6, state...)
	c.requireShape(7, directions, scaleDim(hidden, 3))
}

func checkAttention(c *operandCheck) {
	query, _ := c.shape(0)
	var heads model.Dim
	switch len(query) {
	case 3:
		heads = model.Fixed(c.attrs.Int("q_num_heads"))
		c.requireShape(1, query[0], anySize, anySize)
		c.requireShape(2, query[0], anySize, anySize)
		c.asWarnings(func() { c.requireShape(2, anySize, c.dim(1, 1), anySize) })
	case 4:
		heads = query[1]
		c.requireShape(1, query[0], anySize, anySize, query[3])
		c.requireShape(2, query[0], c.dim(1, 1), c.dim(1, 2), anySize)
	default:
		return
	}
	c.requireBroadcastTo(shapeOf(query[0], heads, c.dim(0, -2), anySize), 3) // a mask may be shorter than the keys
}

func checkRotaryEmbedding(c *operandCheck) {
	batch, length := c.dim(0, 0), c.dim(0, -2)
	if _, hasPositionIDs := c.inputType(c.types, 3); hasPositionIDs {
		c.requireShape(1, anySize, anySize)
		c.requireShape(3, batch, length)
	} else {
		c.requireShape(1, batch, length, anySize)
	}
	c.requireSameShape(2, 1)
}
