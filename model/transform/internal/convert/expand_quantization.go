package convert

import (
	"cmp"
	"math"

	"onnxtui/model"
)

func quantizationExpansions() map[string]rule {
	return map[string]rule{"QuantizeLinear": unary(quantize), "DequantizeLinear": unary(dequantize), "DynamicQuantizeLinear": quantizeDynamically}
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
	if after := rank - 1 - n.fromStart(n.int("axis"), rank); after > 0 {
		return n.unsqueeze(parameter, counting(1, after+1)...)
	}
	return parameter
}

func dequantize(n *node, x string) string {
	y := n.cast(x, model.Float32)
	if n.has(2) {
		y = n.do("Sub", y, n.quantizationParameter(2))
	}
	return n.cast(n.do("Mul", y, n.quantizationParameter(1)), n.elem(n.outputs[0]))
}

func quantize(n *node, x string) string {
	elem := n.elem(cmp.Or(n.in(2), n.outputs[0]))
	if !elem.IsInteger() || n.elem(n.in(1)) != model.Float32 || n.flag("precision") {
		n.refuse("quantizes to %s by a scale of %s, which older operators cannot", elem, n.elem(n.in(1)))
	}
	y := n.do("Round", n.do("Div", n.cast(x, model.Float32), n.quantizationParameter(1)))
	if n.has(2) {
		y = n.do("Add", y, n.quantizationParameter(2))
	}
	lowest, count := 0.0, math.Exp2(float64(elem.Bits()))
	if !elem.IsUnsigned() {
		lowest = -count / 2
	}
	return n.cast(n.do("Clip", y, n.like(y, lowest), n.like(y, lowest+count-1)), elem)
}

// quantizeDynamically gives a tensor of zeros the scale 1, as onnxruntime does.
func quantizeDynamically(n *node) {
	x := n.in(0)
	zero, all := n.like(x, 0), model.IntAttr("keepdims", 0)
	lowest, highest := n.do("Min", n.with("ReduceMin", x, all), zero), n.do("Max", n.with("ReduceMax", x, all), zero)
	scale := n.do("Div", n.do("Sub", highest, lowest), n.like(x, math.MaxUint8))
	scale = n.do("Add", scale, n.cast(n.do("Not", n.do("Greater", highest, lowest)), model.Float32))
	zeroPoint := n.cast(n.do("Round", n.do("Clip", n.do("Div", n.do("Neg", lowest), scale), zero, n.like(x, math.MaxUint8))), model.Uint8)
	n.become(n.do("QuantizeLinear", x, scale, zeroPoint), scale, zeroPoint)
}
