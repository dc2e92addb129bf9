package checker

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func quantizedOperands() operandTable {
	return operandTable{
		"QuantizeLinear DequantizeLinear": checkQuantizeLinear,
		"QLinearConv":                     checkQLinearConv,
		"ConvInteger": func(c *operandCheck) {
			checkFilters(c)
			scalarInputs(2)(c)
			checkPerChannel(c, 3, c.dim(1, 0))
			warnUnlessPerTensor(c, 3)
		},
		"MatMulInteger": func(c *operandCheck) { checkPerRow(c, 0, 2); checkPerColumn(c, 1, 3) },
		"QLinearMatMul": func(c *operandCheck) {
			checkPerRow(c, 0, 1, 2)
			checkPerColumn(c, 3, 4, 5)
			warnUnlessPerTensor(c, 6, 7)
		},
	}
}

// contribQuantizedOperands covers the operators that onnxruntime's quantizers emit.
func contribQuantizedOperands() operandTable {
	return operandTable{
		"QuantizeLinear DequantizeLinear": checkQuantizeLinear,
		"QLinearConv":                     checkQLinearConv,

		`QLinearLeakyRelu QLinearSigmoid QLinearAveragePool QLinearGlobalAveragePool QLinearReduceMean`: scalarInputs(1, 2, 3, 4),

		"QLinearSoftmax": warnOnly(scalarInputs(1, 2, 3, 4)),
		"QLinearAdd QLinearMul": func(c *operandCheck) {
			for _, slot := range []int{1, 2, 4, 5, 6, 7} {
				c.requireAnyShape("(a scalar)", slot, nil)
			}
		},
		"QLinearWhere": scalarInputs(2, 3, 5, 6, 7, 8),
		"QLinearConcat": func(c *operandCheck) {
			scalarInputs(0, 1)(c)
			for slot := 2; slot < c.NumInputs(); slot += 3 {
				scalarInputs(slot+1, slot+2)(c)
			}
		},
		"QGemm": func(c *operandCheck) {
			scalarInputs(1, 2, 7, 8)(c)
			checkPerChannel(c, 4, c.dim(3, 1-c.attrs.Int("transB")))
			checkZeroPointShape(c, 5, 4)
			c.requireBroadcastTo(c.outputShape(), 6)
		},
		"DynamicQuantizeMatMul": func(c *operandCheck) { checkMatMulToFloat(c, 2, 3, 4) },
		"MatMulIntegerToFloat":  func(c *operandCheck) { scalarInputs(4)(c); checkMatMulToFloat(c, 3, 5, 6) },
		"QAttention": func(c *operandCheck) {
			scalarInputs(3, 6)(c)
			c.requireShape(2, c.dim(1, 1))
			c.asWarnings(func() { checkPerChannel(c, 4, c.dim(1, 1)); checkPerChannel(c, 7, c.dim(1, 1)) })
		},
		"QEmbedLayerNormalization": scalarInputs(8, 9, 10, 11, 12, 13, 14, 15, 16, 17),
		"DynamicQuantizeLSTM":      checkQuantizedLSTM,
		"MatMulNBits":              checkMatMulNBits,
		"MatMulBnb4":               warnOnly(checkMatMulBnb4),
		"GatherBlockQuantized":     checkGatherBlockQuantized,
	}
}

func checkPerChannel(c *operandCheck, slot int, channels model.Dim) {
	if !c.mayBeScalar(slot) {
		c.requireAnyShape("or a single element", slot, shapeOf(channels))
	}
}

// checkZeroPointShape requires a zero point to have the shape of its scale. A scalar also matches a vector of one element.
func checkZeroPointShape(c *operandCheck, zeroPoint, scale int) {
	if !c.mayBeScalar(zeroPoint) || !c.mayBeScalar(scale) {
		c.requireSameShape(zeroPoint, scale)
	}
}

// warnUnlessPerTensor is for parameters that the specification allows per axis, but onnxruntime supports only per tensor.
func warnUnlessPerTensor(c *operandCheck, slots ...int) {
	for _, slot := range slots {
		if formal, _ := c.schema.Input(slot); !c.mayBeScalar(slot) {
			c.warn("has several elements in %s, and onnxruntime takes only one; quantize it per tensor", formal.Name)
		}
	}
}

// checkPerRow checks the quantization parameters of the first matrix of a matrix product.
func checkPerRow(c *operandCheck, matrix int, slots ...int) {
	dims, _ := c.shape(matrix)
	for _, slot := range slots {
		if len(dims) > 1 && !c.mayBeScalar(slot) {
			rows := slices.Concat(dims[:len(dims)-1], model.Dims(1))
			c.requireAnyShape("(one for each row) or a single element", slot, shapeOf(dims[len(dims)-2]), rows)
		}
	}
	warnUnlessPerTensor(c, slots...)
}

// checkPerColumn checks the quantization parameters of the second matrix of a matrix product.
func checkPerColumn(c *operandCheck, matrix int, slots ...int) {
	dims, _ := c.shape(matrix)
	for _, slot := range slots {
		if len(dims) > 1 && !c.mayBeScalar(slot) {
			columns := slices.Replace(slices.Clone(dims), len(dims)-2, len(dims)-1, model.Fixed(1))
			c.requireAnyShape("(one for each column) or a single element", slot, shapeOf(dims[len(dims)-1]), columns)
		}
	}
}

// checkMatMulToFloat only warns about the scale and the bias, because onnxruntime may run the node even if they do not match the columns.
func checkMatMulToFloat(c *operandCheck, scale, zeroPoint, bias int) {
	c.asWarnings(func() { checkPerColumn(c, 1, scale); c.requireShape(bias, c.dim(1, -1)) })
	checkPerColumn(c, 1, zeroPoint)
}

func checkQuantizeLinear(c *operandCheck) {
	axis, blockSize := c.attrs.IntOr("axis", 1), c.attrs.Int("block_size")
	in, known := c.shape(0)
	_, hasAxis := c.schema.Attribute("axis")
	switch at, err := op.Axis(axis, len(in)); {
	case !hasAxis:
		scalarInputs(1)(c)
	case !known || blockSize <= 0 && c.mayBeScalar(1):
	case err != nil:
		c.fail("has a scale for each index of axis %d, but its input is %s; set axis", axis, shapeText(in))
	case blockSize > 0:
		in[at] = numBlocks(in[at], blockSize)
		c.requireAnyShape(fmt.Sprintf("for blocks of %d along axis %d", blockSize, axis), 1, in)
	default:
		c.requireAnyShape(fmt.Sprintf("for axis %d%s", axis, axisHint(c, in)), 1, shapeOf(c.dim(0, axis)))
	}
	checkZeroPointShape(c, 2, 1)
	if t, _ := c.inputType(c.types, 2); c.OpType() == "DequantizeLinear" && t.Elem == model.Int32 &&
		slices.ContainsFunc(c.constantInts(2), isNonZero) {
		c.warn("has an int32 zero point that is not 0, which the specification does not allow")
	}
}

func isNonZero(value int64) bool { return value != 0 }

// axisHint suggests an axis whose size equals the number of scales.
func axisHint(c *operandCheck, in []model.Dim) string {
	if axis := slices.Index(in, c.dim(1, 0)); axis >= 0 && c.dim(1, 1) == anySize {
		return fmt.Sprintf(" (axis = %d would fit)", axis)
	}
	return ""
}

func checkQLinearConv(c *operandCheck) {
	checkFilters(c)
	scalarInputs(1, 2, 6, 7)(c)
	checkPerChannel(c, 4, c.dim(3, 0))
	checkPerChannel(c, 5, c.dim(3, 0))
	c.asWarnings(func() { c.requireShape(8, c.dim(3, 0)) })
	if len(slices.Compact(c.constantInts(5))) > 1 {
		c.warn("has zero points in w_zero_point that differ between channels, and onnxruntime needs them equal; " +
			"quantize the filter symmetrically")
	}
}

func checkQuantizedLSTM(c *operandCheck) {
	const gates = 4
	hidden, directions := model.Fixed(c.attrs.Int("hidden_size")), model.Fixed(c.attrs.Directions())
	c.requireShape(1, directions, c.dim(0, 2), scaleDim(hidden, gates))
	c.requireShape(2, directions, hidden, scaleDim(hidden, gates))
	checkRecurrentState(c, hidden, gates)
	for slot := 8; slot <= 11; slot++ {
		c.requireAnyShape("or one element for each gate's column too", slot,
			shapeOf(directions), shapeOf(directions, scaleDim(hidden, gates)))
	}
}

func checkMatMulNBits(c *operandCheck) {
	depth, columns := model.Fixed(c.attrs.Int("K")), model.Fixed(c.attrs.Int("N"))
	bits, blockSize := c.attrs.Int("bits"), c.attrs.Int("block_size")
	if blockSize < 16 || blockSize&(blockSize-1) != 0 {
		c.fail("has block_size = %d, which must be a power of 2 and at least 16", blockSize)
		return
	}
	count := numBlocks(depth, blockSize)
	perColumn := func(reason string, slot int, each model.Dim) {
		c.requireAnyShape(reason, slot, shapeOf(columns, each), shapeOf(scaleDim(columns, knownSize(each))))
	}
	// A weight that onnxruntime has prepacked is no longer checked.
	c.asWarnings(func() { c.requireShape(1, columns, count, model.Fixed(blockSize*bits/8)) })
	perColumn("(one for each block)", 2, count)
	if t, _ := c.inputType(c.types, 3); t.Elem == model.Uint8 {
		perColumn(fmt.Sprintf("(%d bits for each block, packed into bytes)", bits), 3, numBlocks(scaleDim(count, bits), 8))
	} else if t.Elem != model.Undefined {
		perColumn("(one for each block)", 3, count)
	}
	c.requireAnyShape("", 4, shapeOf(depth), shapeOf(scaleDim(count, blockSize)))
	c.requireShape(5, columns)
}

func checkMatMulBnb4(c *operandCheck) {
	count := scaleDim(model.Fixed(c.attrs.Int("K")), c.attrs.Int("N"))
	if dims, _ := c.shape(1); len(dims) == 1 {
		c.requireAnyShape("(two elements in each byte)", 1, shapeOf(numBlocks(count, 2)))
	}
	c.requireAnyShape("(one for each block)", 2, shapeOf(numBlocks(count, c.attrs.Int("block_size"))))
}

func checkGatherBlockQuantized(c *operandCheck) {
	data, _ := c.shape(0)
	axis, err := op.Axis(c.attrs.Int("quantize_axis"), len(data))
	if err != nil {
		return
	}
	perByte := int64(1)
	if t, _ := c.inputType(c.types, 0); t.Elem == model.Uint8 {
		perByte = 8 / max(c.attrs.Int("bits"), 1)
	}
	quantized := &data[axis]
	*quantized = numBlocks(scaleDim(*quantized, perByte), c.attrs.Int("block_size"))
	c.requireAnyShape("(one for each block)", 2, data)
	*quantized = numBlocks(*quantized, perByte)
	c.requireAnyShape("(one for each block, packed like the data)", 3, data)
	checkIndexRange(c, c.dim(0, c.attrs.Int("gather_axis")))
}
