package convert

import (
	"cmp"
	"math"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func quantizationExpansions() map[string]rule {
	return map[string]rule{
		"QuantizeLinear": unary(quantize), "DequantizeLinear": unary(dequantize), "DynamicQuantizeLinear": quantizeDynamically,
	}
}

// quantizationParameter returns the scale or the zero point as float32, shaped to broadcast to the input.
func (n *node) quantizationParameter(slot int) string {
	if n.flag("block_size") {
		n.refuse("has a scale for each block, which needs opset 21")
	}
	parameter := n.cast(n.in(slot), model.Float32)
	if n.rank(n.in(slot)) == 0 {
		return parameter
	}
	if n.dim(n.in(slot), 0) == model.Fixed(1) {
		return n.reshape(parameter)
	}
	rank := n.rank(n.in(0))
	if after := rank - 1 - n.normalizeAxis(n.int("axis"), rank); after > 0 {
		return n.unsqueeze(parameter, op.Range(1, after+1)...)
	}
	return parameter
}

func dequantize(n *node, x string) string {
	y := n.cast(x, model.Float32)
	if n.hasInput(2) {
		y = n.apply("Sub", y, n.quantizationParameter(2))
	}
	return n.cast(n.apply("Mul", y, n.quantizationParameter(1)), n.elem(n.outputs[0]))
}

func quantize(n *node, x string) string {
	elem := n.elem(cmp.Or(n.in(2), n.outputs[0]))
	if !elem.IsInteger() || n.elem(n.in(1)) != model.Float32 || n.flag("precision") {
		n.refuse("quantizes to %s by a scale of %s, which older operators cannot express", elem, n.elem(n.in(1)))
	}
	y := n.apply("Round", n.apply("Div", n.cast(x, model.Float32), n.quantizationParameter(1)))
	if n.hasInput(2) {
		y = n.apply("Add", y, n.quantizationParameter(2))
	}
	lowest, count := 0.0, math.Exp2(float64(elem.Bits()))
	if !elem.IsUnsigned() {
		lowest = -count / 2
	}
	return n.cast(n.apply("Clip", y, n.scalarLike(y, lowest), n.scalarLike(y, lowest+count-1)), elem)
}

// quantizeDynamically gives a tensor of zeros the scale 1, as onnxruntime does.
func quantizeDynamically(n *node) {
	x := n.in(0)
	zero, all := n.scalarLike(x, 0), model.IntAttr("keepdims", 0)
	lowest, highest := n.apply("Min", n.applyUnary("ReduceMin", x, all), zero), n.apply("Max", n.applyUnary("ReduceMax", x, all), zero)
	scale := n.apply("Div", n.apply("Sub", highest, lowest), n.scalarLike(x, math.MaxUint8))
	scale = n.apply("Add", scale, n.cast(n.apply("Not", n.apply("Greater", highest, lowest)), model.Float32))
	exactZeroPoint := n.apply("Div", n.apply("Neg", lowest), scale)
	zeroPoint := n.cast(n.apply("Round", n.apply("Clip", exactZeroPoint, zero, n.scalarLike(x, math.MaxUint8))), model.Uint8)
	n.replaceWith(n.apply("QuantizeLinear", x, scale, zeroPoint), scale, zeroPoint)
}
