// Package quant says which values of a model are quantized, and which real numbers they stand for.
package quant

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// An operand gives the input slots of a quantized tensor, its scale and its zero point, and the axis of a scale that is a vector.
type operand struct{ slot, scale, zero, axis int }

// outputSlot, as an operand's slot, means the node's first output.
const outputSlot = -1

var (
	unary  = []operand{{0, 1, 2, 0}, {outputSlot, 3, 4, 0}}
	binary = []operand{{0, 1, 2, 0}, {3, 4, 5, 0}, {outputSlot, 6, 7, 0}}
)

// quantizedOperators lists the operands of the ONNX and com.microsoft operators that take scales as inputs.
var quantizedOperators = map[string][]operand{
	"QuantizeLinear":           {{outputSlot, 1, 2, 1}},
	"DequantizeLinear":         {{0, 1, 2, 1}},
	"QLinearConv":              binary,
	"QLinearAdd":               binary,
	"QLinearMul":               binary,
	"QLinearMatMul":            {{0, 1, 2, -2}, {3, 4, 5, -1}, {outputSlot, 6, 7, 0}},
	"QGemm":                    {{0, 1, 2, 0}, {3, 4, 5, 1}, {outputSlot, 7, 8, 0}},
	"QLinearSigmoid":           unary,
	"QLinearLeakyRelu":         unary,
	"QLinearAveragePool":       unary,
	"QLinearGlobalAveragePool": unary,
	"QLinearReduceMean":        unary,
	"QLinearSoftmax":           unary,
	"QLinearWhere":             {{1, 2, 3, 0}, {4, 5, 6, 0}, {outputSlot, 7, 8, 0}},
	"QLinearConcat":            {{outputSlot, 0, 1, 0}},
	"MatMulIntegerToFloat":     {{0, 2, 4, -2}, {1, 3, 5, -1}},
	"DynamicQuantizeMatMul":    {{1, 2, 3, -1}},
	"DynamicQuantizeLSTM":      {{1, 8, 9, 0}, {2, 10, 11, 0}},
	"QAttention":               {{0, 3, 6, 0}, {1, 4, 7, -1}},
	"QEmbedLayerNormalization": {{2, 8, 13, 0}, {3, 9, 14, 0}, {4, 10, 15, 0}, {5, 11, 16, 0}, {6, 12, 17, 0}},
	"MatMulNBits":              {{1, 2, 3, 1}},
	"GatherBlockQuantized":     {{0, 2, 3, 1}},
}

// operatorsWithoutScale holds the quantized operators that have no scale among their inputs, or no evenly spaced levels.
var operatorsWithoutScale = []string{"DynamicQuantizeLinear", "MatMulInteger", "ConvInteger", "MatMulBnb4", "QMoE"}

// dataMovementOps holds the operators whose result has elements of their first input, unchanged.
var dataMovementOps = []string{
	"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Gather", "Slice", "Split", "Expand", "Tile",
	"MaxPool", "NhwcMaxPool", "DepthToSpace", "SpaceToDepth",
}

func isKnownDomain(n model.Node) bool {
	return n.Domain() == model.DefaultDomain || n.Domain() == "com.microsoft"
}

// IsQuantized reports whether a node is a quantized operator. Operators that only move quantized data do not count.
func IsQuantized(n model.Node) bool {
	return isKnownDomain(n) && (quantizedOperators[n.OpType()] != nil || slices.Contains(operatorsWithoutScale, n.OpType()))
}

// IsQuantizeOrDequantize reports whether a node's first result stands for the same real numbers as its first input.
func IsQuantizeOrDequantize(n model.Node) bool {
	return isKnownDomain(n) && slices.Contains([]string{"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"}, n.OpType())
}

// IsDataMovement reports whether a node's result has only elements of its first input.
func IsDataMovement(n model.Node) bool {
	return isKnownDomain(n) && slices.Contains(dataMovementOps, n.OpType())
}

// PackedBits returns the bits per element of a node's weight, if the operator packs the weight into bytes. Otherwise it returns 0.
func PackedBits(n model.Node) int {
	if n.Domain() == "com.microsoft" && slices.Contains([]string{"MatMulNBits", "GatherBlockQuantized", "MatMulBnb4"}, n.OpType()) {
		return int(op.Of(n).IntOr("bits", 4))
	}
	return 0
}

func operandsOf(n model.Node) []operand {
	operands := slices.Clone(quantizedOperators[n.OpType()])
	switch o := op.Of(n); n.OpType() {
	case "QuantizeLinear", "DequantizeLinear":
		operands[0].axis = int(o.IntOr("axis", 1))
	case "GatherBlockQuantized":
		operands[0].axis = int(o.IntOr("quantize_axis", 1))
	case "QGemm":
		if o.Flag("transB") {
			operands[1].axis = 0
		}
	case "QLinearConcat":
		for slot := 2; slot < n.NumInputs(); slot += 3 {
			operands = append(operands, operand{slot, slot + 1, slot + 2, 0})
		}
	}
	return operands
}
