// Package quant says which values of a model are quantized, and which real numbers they stand for.
package quant

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// An operand gives the input slots of a quantized tensor, its scale and its zero point, and the axis of a scale that is a vector.
type operand struct{ slot, scale, zero, axis int }

// result stands in an operand's slot for the node's first output.
const result = -1

var (
	unary  = []operand{{0, 1, 2, 0}, {result, 3, 4, 0}}
	binary = []operand{{0, 1, 2, 0}, {3, 4, 5, 0}, {result, 6, 7, 0}}
)

// operators holds those of ONNX and of com.microsoft whose scales are inputs.
var operators = map[string][]operand{
	"QuantizeLinear":           {{result, 1, 2, 1}},
	"DequantizeLinear":         {{0, 1, 2, 1}},
	"QLinearConv":              binary,
	"QLinearAdd":               binary,
	"QLinearMul":               binary,
	"QLinearMatMul":            {{0, 1, 2, -2}, {3, 4, 5, -1}, {result, 6, 7, 0}},
	"QGemm":                    {{0, 1, 2, 0}, {3, 4, 5, 1}, {result, 7, 8, 0}},
	"QLinearSigmoid":           unary,
	"QLinearLeakyRelu":         unary,
	"QLinearAveragePool":       unary,
	"QLinearGlobalAveragePool": unary,
	"QLinearReduceMean":        unary,
	"QLinearSoftmax":           unary,
	"QLinearWhere":             {{1, 2, 3, 0}, {4, 5, 6, 0}, {result, 7, 8, 0}},
	"QLinearConcat":            {{result, 0, 1, 0}},
	"MatMulIntegerToFloat":     {{0, 2, 4, -2}, {1, 3, 5, -1}},
	"DynamicQuantizeMatMul":    {{1, 2, 3, -1}},
	"DynamicQuantizeLSTM":      {{1, 8, 9, 0}, {2, 10, 11, 0}},
	"QAttention":               {{0, 3, 6, 0}, {1, 4, 7, -1}},
	"QEmbedLayerNormalization": {{2, 8, 13, 0}, {3, 9, 14, 0}, {4, 10, 15, 0}, {5, 11, 16, 0}, {6, 12, 17, 0}},
	"MatMulNBits":              {{1, 2, 3, 1}},
	"GatherBlockQuantized":     {{0, 2, 3, 1}},
}

// unscaled holds the quantized operators that have no scale among their inputs, or no evenly spaced levels.
var unscaled = []string{"DynamicQuantizeLinear", "MatMulInteger", "ConvInteger", "MatMulBnb4", "QMoE"}

// movers holds the operators whose result has elements of their first input, unchanged.
var movers = []string{
	"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Gather", "Slice", "Split", "Expand", "Tile",
	"MaxPool", "NhwcMaxPool", "DepthToSpace", "SpaceToDepth",
}

func isKnown(n model.Node) bool {
	return n.Domain() == model.DefaultDomain || n.Domain() == "com.microsoft"
}

// IsQuantized reports whether a node reads or writes quantized numbers as such.
func IsQuantized(n model.Node) bool {
	return isKnown(n) && (operators[n.OpType()] != nil || slices.Contains(unscaled, n.OpType()))
}

// Converts reports whether a node's first result stands for the same real numbers as its first input.
func Converts(n model.Node) bool {
	return isKnown(n) && slices.Contains([]string{"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"}, n.OpType())
}

// Moves reports whether a node's result has only elements of its first input.
func Moves(n model.Node) bool { return isKnown(n) && slices.Contains(movers, n.OpType()) }

// PackedBits returns the width of the numbers that a node's weight holds several to a byte, or 0.
func PackedBits(n model.Node) int {
	if n.Domain() == "com.microsoft" && slices.Contains([]string{"MatMulNBits", "GatherBlockQuantized", "MatMulBnb4"}, n.OpType()) {
		return int(op.Of(n).IntOr("bits", 4))
	}
	return 0
}

func operandsOf(n model.Node) []operand {
	operands := slices.Clone(operators[n.OpType()])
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
