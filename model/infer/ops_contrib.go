package infer

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// contribRules covers the contrib operators (domain com.microsoft) that onnxruntime's optimizers emit.
func contribRules() family {
	return family{
		`Gelu FastGelu BiasGelu QuickGelu BiasAdd BiasSoftmax GroupNorm RotaryEmbedding GemmaRotaryEmbedding Inverse Trilu
		 MoE QMoE`: sameShape,

		"SkipLayerNormalization SkipSimplifiedLayerNormalization": func(c *call) {
			c.copyShape(0, 0)
			c.copyShape(3, 0)
			statistics := c.shapeOfMinRank(0, 1)
			statistics[len(statistics)-1] = one
			c.setShape(1, statistics...)
			c.setShape(2, statistics...)
		},
		"EmbedLayerNormalization QEmbedLayerNormalization": func(c *call) {
			ids := c.shapeOfRank(0, 2)
			c.setShape(0, ids[0], ids[1], c.shapeOfRank(2, 2)[1])
			c.setShape(1, ids[0])
			c.setShape(2, c.out(0).shape...)
		},
		"SkipGroupNorm BiasDropout": func(c *call) { sameShape(c); c.copyShape(1, 0) },
		"BiasSplitGelu":             func(c *call) { c.setLastAxis(dim.Div(c.shapeOfRank(0, 3)[2], two)) },

		"FusedConv":                   convolve,
		"FusedGemm":                   func(c *call) { gemm(c, 1, 2) },
		"GemmFastGelu":                matMul,
		"FusedMatMul TransposeMatMul": func(c *call) { matMulShapes(c, fusedOperand(c, 0), fusedOperand(c, 1), 1) },
		"NhwcMaxPool":                 func(c *call) { pool(c, true) },

		"CDist":       func(c *call) { c.setShape(0, c.shapeOfRank(0, 2)[0], c.shapeOfRank(1, 2)[0]) },
		"ExpandDims":  func(c *call) { unsqueeze(c, c.intList(1)) },
		"GatherND":    gatherND,
		"GridSample":  gridSample,
		"Range":       inferRange,
		"Tokenizer":   tokenizer,
		"MurmurHash3": murmurHash,
	}
}

func fusedOperand(c *call, slot int) shape {
	return permuted(c.shapeOfMinRank(slot, 1), fusedAxes(c, slot))
}

func fusedAxes(c *call, slot int) []int {
	letter := []string{"A", "B"}[slot]
	return op.FusedMatMulAxes(c.rank(slot), c.flag("transBatch"+letter), c.flag("trans"+letter))
}

// tokenizer gives an empty input no new axis, as onnxruntime does.
func tokenizer(c *call) {
	in := c.shape(0)
	if slices.ContainsFunc(in, func(size dim.Expr) bool { return size.Is(0) }) {
		c.setShape(0, append(in[:len(in)-1], zero)...)
	} else {
		c.setShape(0, append(in, dim.Expr{})...)
	}
}

func murmurHash(c *call) {
	sameShape(c)
	if c.setElem(0, model.Int32); c.flag("positive") {
		c.setElem(0, model.Uint32)
	}
}

// quantizedRules covers the operators that onnxruntime's quantizers emit.
func quantizedRules() family {
	return family{
		"QLinearLeakyRelu QLinearSigmoid QLinearSoftmax":             sameShape,
		"DynamicQuantizeMatMul MatMulIntegerToFloat MatMulInteger16": matMul,

		"QuantizeLinear":           quantize,
		"DequantizeLinear":         dequantize,
		"DynamicQuantizeLSTM":      recurrent,
		"QLinearAdd QLinearMul":    func(c *call) { c.setShape(0, c.broadcastInputs(0, 3)...) },
		"QLinearWhere":             func(c *call) { c.setShape(0, c.broadcastInputs(0, 1, 4)...) },
		"QLinearConv":              convolve,
		"QLinearAveragePool":       func(c *call) { pool(c, c.flag("channels_last")) },
		"QLinearGlobalAveragePool": func(c *call) { globalPool(c, c.flag("channels_last")) },
		"QLinearReduceMean":        func(c *call) { reduceAxes(c, constDims(c.ints("axes")...)) },
		"QLinearConcat": func(c *call) {
			var slots []int
			for slot := 2; slot < len(c.inputs); slot += 3 {
				slots = append(slots, slot)
			}
			concat(c, slots)
		},
		"QGemm": func(c *call) {
			if c.setElem(0, model.Float32); c.hasInput(8) {
				c.setElem(0, c.in(8).elem)
			}
			gemm(c, 3, 6)
		},
		"MatMulNBits MatMulBnb4": func(c *call) {
			weight := constDims(c.int("K"), c.int("N"))
			if c.intOr("transB", 1) == 0 {
				slices.Reverse(weight)
			}
			matMulShapes(c, c.shapeOfMinRank(0, 1), weight, 1)
		},
		"GatherBlockQuantized": gatherBlockQuantized,
	}
}

func gatherBlockQuantized(c *call) {
	data, indices := c.shapeOfMinRank(0, 2), c.shape(1)
	if bits := c.intOr("bits", 4); c.in(0).elem == model.Uint8 && bits > 0 { // several elements are packed in each byte
		data[len(data)-1] = data[len(data)-1].Times(8 / bits)
	}
	axis := c.axis(c.int("gather_axis"), len(data))
	c.setShape(0, slices.Concat(data[:axis], indices, data[axis+1:])...)
}
