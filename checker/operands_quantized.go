package checker

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func quantizedOperands() operandTable {
	return operandTable{
		"QuantizeLinear DequantizeLinear": fitScales,
		"QLinearConv":                     fitQLinearConv,
		"ConvInteger": func(c *operandCheck) {
			fitFilters(c)
			single(2)(c)
			perChannel(c, 3, c.dim(1, 0))
			onlyPerTensor(c, 3)
		},
		"MatMulInteger": func(c *operandCheck) { perRow(c, 0, 2); perColumn(c, 1, 3) },
		"QLinearMatMul": func(c *operandCheck) {
			perRow(c, 0, 1, 2)
			perColumn(c, 3, 4, 5)
			onlyPerTensor(c, 6, 7)
		},
	}
}

// contribQuantizedOperands covers the operators that onnxruntime's quantizers emit.
func contribQuantizedOperands() operandTable {
	return operandTable{
		"QuantizeLinear DequantizeLinear": fitScales,
		"QLinearConv":                     fitQLinearConv,

		`QLinearLeakyRelu QLinearSigmoid QLinearAveragePool QLinearGlobalAveragePool QLinearReduceMean`: single(1, 2, 3, 4),

		"QLinearSoftmax": lenient(single(1, 2, 3, 4)),
		"QLinearAdd QLinearMul": func(c *operandCheck) {
			for _, slot := range []int{1, 2, 4, 5, 6, 7} {
				c.shapedFor("(a scalar)", slot, nil)
			}
		},
		"QLinearWhere": single(2, 3, 5, 6, 7, 8),
		"QLinearConcat": func(c *operandCheck) {
			single(0, 1)(c)
			for slot := 2; slot < c.NumInputs(); slot += 3 {
				single(slot+1, slot+2)(c)
			}
		},
		"QGemm": func(c *operandCheck) {
			single(1, 2, 7, 8)(c)
			perChannel(c, 4, c.dim(3, 1-c.settings.Int("transB")))
			sameLayout(c, 5, 4)
			c.broadcastsTo(c.outputShape(), 6)
		},
		"DynamicQuantizeMatMul": func(c *operandCheck) { fitFloatProduct(c, 2, 3, 4) },
		"MatMulIntegerToFloat":  func(c *operandCheck) { single(4)(c); fitFloatProduct(c, 3, 5, 6) },
		"QAttention": func(c *operandCheck) {
			single(3, 6)(c)
			c.shaped(2, c.dim(1, 1))
			c.tolerated(func() { perChannel(c, 4, c.dim(1, 1)); perChannel(c, 7, c.dim(1, 1)) })
		},
		"QEmbedLayerNormalization": single(8, 9, 10, 11, 12, 13, 14, 15, 16, 17),
		"DynamicQuantizeLSTM":      fitQuantizedLSTM,
		"MatMulNBits":              fitMatMulNBits,
		"MatMulBnb4":               lenient(fitMatMulBnb4),
		"GatherBlockQuantized":     fitGatherBlocks,
	}
}

func perChannel(c *operandCheck, slot int, channels model.Dim) {
	if !c.isSingle(slot) {
		c.shapedFor("or one value", slot, shapeOf(channels))
	}
}

// sameLayout requires a zero point to have the shape of its scale. A scalar and a vector of one pass for each other.
func sameLayout(c *operandCheck, zeroPoint, scale int) {
	if !c.isSingle(zeroPoint) || !c.isSingle(scale) {
		c.like(zeroPoint, scale)
	}
}

// onlyPerTensor is for parameters of which the specification allows several.
func onlyPerTensor(c *operandCheck, slots ...int) {
	for _, slot := range slots {
		if formal, _ := c.schema.Input(slot); !c.isSingle(slot) {
			c.warn("has several values in %s, and onnxruntime takes only one; quantize it per tensor", formal.Name)
		}
	}
}

// perRow is for the parameters of a product's first matrix.
func perRow(c *operandCheck, matrix int, slots ...int) {
	dims, _ := c.shape(matrix)
	for _, slot := range slots {
		if len(dims) > 1 && !c.isSingle(slot) {
			rows := slices.Concat(dims[:len(dims)-1], model.Dims(1))
			c.shapedFor("(one for each row) or one value", slot, shapeOf(dims[len(dims)-2]), rows)
		}
	}
	onlyPerTensor(c, slots...)
}

// perColumn is for the parameters of a product's second matrix.
func perColumn(c *operandCheck, matrix int, slots ...int) {
	dims, _ := c.shape(matrix)
	for _, slot := range slots {
		if len(dims) > 1 && !c.isSingle(slot) {
			columns := slices.Replace(slices.Clone(dims), len(dims)-2, len(dims)-1, model.Fixed(1))
			c.shapedFor("(one for each column) or one value", slot, shapeOf(dims[len(dims)-1]), columns)
		}
	}
}

// fitFloatProduct only warns of a scale, since onnxruntime multiplies the result by one that does not fit the columns.
func fitFloatProduct(c *operandCheck, scale, zeroPoint, bias int) {
	c.tolerated(func() { perColumn(c, 1, scale); c.shaped(bias, c.dim(1, -1)) })
	perColumn(c, 1, zeroPoint)
}

func fitScales(c *operandCheck) {
	axis, blockSize := c.settings.IntOr("axis", 1), c.settings.Int("block_size")
	in, known := c.shape(0)
	_, hasAxis := c.schema.Attribute("axis")
	switch at, err := op.Axis(axis, len(in)); {
	case !hasAxis:
		single(1)(c)
	case !known || blockSize <= 0 && c.isSingle(1):
	case err != nil:
		c.fail("has a scale for each index of axis %d, but its input is %s; set axis", axis, shapeText(in))
	case blockSize > 0:
		in[at] = blocks(in[at], blockSize)
		c.shapedFor(fmt.Sprintf("for blocks of %d along axis %d", blockSize, axis), 1, in)
	default:
		c.shapedFor(fmt.Sprintf("for axis %d%s", axis, fittingAxis(c, in)), 1, shapeOf(c.dim(0, axis)))
	}
	sameLayout(c, 2, 1)
	if t, _ := c.inputType(c.types, 2); c.OpType() == "DequantizeLinear" && t.Elem == model.Int32 &&
		slices.ContainsFunc(c.integers(2), isNonZero) {
		c.warn("has an int32 zero point that is not 0, which the specification does not allow")
	}
}

func isNonZero(value int64) bool { return value != 0 }

// fittingAxis names an axis that has as many indices as there are scales.
func fittingAxis(c *operandCheck, in []model.Dim) string {
	if axis := slices.Index(in, c.dim(1, 0)); axis >= 0 && c.dim(1, 1) == anySize {
		return fmt.Sprintf(" (axis = %d would fit)", axis)
	}
	return ""
}

func fitQLinearConv(c *operandCheck) {
	fitFilters(c)
	single(1, 2, 6, 7)(c)
	perChannel(c, 4, c.dim(3, 0))
	perChannel(c, 5, c.dim(3, 0))
	c.tolerated(func() { c.shaped(8, c.dim(3, 0)) })
	if len(slices.Compact(c.integers(5))) > 1 {
		c.warn("has zero points in w_zero_point that differ between channels, and onnxruntime needs them equal; " +
			"quantize the filter symmetrically")
	}
}

func fitQuantizedLSTM(c *operandCheck) {
	const gates = 4
	hidden, directions := model.Fixed(c.settings.Int("hidden_size")), model.Fixed(c.settings.Directions())
	c.shaped(1, directions, c.dim(0, 2), times(hidden, gates))
	c.shaped(2, directions, hidden, times(hidden, gates))
	fitRecurrentState(c, hidden, gates)
	for slot := 8; slot <= 11; slot++ {
		c.shapedFor("or one value for each gate's column too", slot, shapeOf(directions), shapeOf(directions, times(hidden, gates)))
	}
}

func fitMatMulNBits(c *operandCheck) {
	depth, columns := model.Fixed(c.settings.Int("K")), model.Fixed(c.settings.Int("N"))
	bits, blockSize := c.settings.Int("bits"), c.settings.Int("block_size")
	if blockSize < 16 || blockSize&(blockSize-1) != 0 {
		c.fail("has block_size = %d, which must be a power of 2 and at least 16", blockSize)
		return
	}
	count := blocks(depth, blockSize)
	perColumn := func(reason string, slot int, each model.Dim) {
		c.shapedFor(reason, slot, shapeOf(columns, each), shapeOf(times(columns, number(each))))
	}
	// A weight that onnxruntime has prepacked is no longer checked.
	c.tolerated(func() { c.shaped(1, columns, count, model.Fixed(blockSize*bits/8)) })
	perColumn("(one for each block)", 2, count)
	if t, _ := c.inputType(c.types, 3); t.Elem == model.Uint8 {
		perColumn(fmt.Sprintf("(%d bits for each block, packed into bytes)", bits), 3, blocks(times(count, bits), 8))
	} else if t.Elem != model.Undefined {
		perColumn("(one for each block)", 3, count)
	}
	c.shapedFor("", 4, shapeOf(depth), shapeOf(times(count, blockSize)))
	c.shaped(5, columns)
}

func fitMatMulBnb4(c *operandCheck) {
	count := times(model.Fixed(c.settings.Int("K")), c.settings.Int("N"))
	if dims, _ := c.shape(1); len(dims) == 1 {
		c.shapedFor("(two values in each byte)", 1, shapeOf(blocks(count, 2)))
	}
	c.shapedFor("(one for each block)", 2, shapeOf(blocks(count, c.settings.Int("block_size"))))
}

func fitGatherBlocks(c *operandCheck) {
	data, _ := c.shape(0)
	axis, err := op.Axis(c.settings.Int("quantize_axis"), len(data))
	if err != nil {
		return
	}
	perByte := int64(1)
	if t, _ := c.inputType(c.types, 0); t.Elem == model.Uint8 {
		perByte = 8 / max(c.settings.Int("bits"), 1)
	}
	quantized := &data[axis]
	*quantized = blocks(times(*quantized, perByte), c.settings.Int("block_size"))
	c.shapedFor("(one for each block)", 2, data)
	*quantized = blocks(*quantized, perByte)
	c.shapedFor("(one for each block, packed like the data)", 3, data)
	fitIndices(c, c.dim(0, c.settings.Int("gather_axis")))
}
