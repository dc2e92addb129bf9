package convert

import (
	"slices"

	"onnxtui/model"
)

// numericAdapters holds the changes to arithmetic, casts and quantization.
func numericAdapters() []Adapter {
	const saturation = "Saturating an infinity to a float8 without negative zero gives the largest number, and not NaN"
	return []Adapter{
		{"Max Mean Min Sum", 8, "The inputs broadcast", nil, removeBroadcast},
		{"Pow", 12, "The exponent may have a type of its own", nil, downgradePow},
		{"Erf", 13, "It no longer takes integers", nil, nil},
		{"Cast CastLike", 19, "It has saturate, for float8", nil, func(n *node) { n.dropAttributes("saturate") }},
		{"Cast CastLike", 24, saturation + "; it has round_mode, for float8e8m0", requireSameSaturation, func(n *node) {
			requireSameSaturation(n)
			n.dropAttributes("round_mode")
		}},
		{"DequantizeLinear QuantizeLinear", 13, "It supports per-axis quantization", nil, func(n *node) {
			if t := n.typeOf(n.in(1)); t.Ranked && (len(t.Shape) == 0 || t.Shape[0] == model.Fixed(1)) {
				n.dropAttributes("axis")
			} else {
				n.changeReason = "has a scale for each position of an axis, which needs opset 13"
				n.expand()
			}
		}},
		{"DequantizeLinear", 19, "The scale may be float16 or bfloat16", nil, nil},
		{
			"QuantizeLinear", 19, "It has saturate, for float8, and the scale has the type of the input",
			castInputToScaleType, func(n *node) { n.dropAttributes("saturate") },
		},
		{"DequantizeLinear", 21, "It supports blocked quantization", nil, nil},
		{"QuantizeLinear", 21, "It supports blocked quantization, and has output_dtype", nil, outputTypeToZeroPoint},
		{"QLinearMatMul", 21, "The scales may be float16 or bfloat16", nil, nil},
		{"DequantizeLinear", 23, "It has output_dtype", nil, func(n *node) { n.dropIfTypeOfScale("output_dtype") }},
		{"QuantizeLinear", 23, "It has precision, and the scale may have a type of its own", nil, func(n *node) {
			n.dropIfTypeOfScale("precision")
			castInputToScaleType(n)
		}},
		{"QuantizeLinear", 24, saturation, requireSameSaturation, requireSameSaturation},
		{"Range", 27, "It takes float16 and bfloat16, and counts those in stash_type", nil, func(n *node) {
			if n.dataType(n.in(0)).Elem.Bits() != 16 || !n.elem(n.in(0)).IsFloat() {
				n.dropAttributes("stash_type")
			}
		}},
	}
}

func removeBroadcast(n *node) {
	first := n.typeOf(n.in(0))
	isStatic := first.Ranked && !slices.Contains(first.Shape, model.Dim{})
	if !slices.ContainsFunc(n.inputs, func(x string) bool { return x != n.in(0) && (!isStatic || !n.typeOf(x).Equal(first)) }) {
		return
	}
	n.changeReason = "may broadcast its inputs, which needs opset 8"
	sum := n.in(0)
	for _, x := range n.inputs[1:] {
		sum = n.apply("Add", sum, x)
	}
	switch n.op {
	case "Sum":
		n.replaceWith(sum)
	case "Mean":
		n.replaceWith(n.apply("Div", sum, n.scalarLike(sum, float64(len(n.inputs)))))
	default:
		for slot, x := range n.inputs {
			n.setInput(slot, n.apply("Expand", x, n.shape(sum)))
		}
	}
}

// downgradePow casts both operands to float32 or float64, as runtimes do. Like runtimes, it multiplies out an int64 square or
// cube, which is exact.
func downgradePow(n *node) {
	base, exponent := n.dataType(n.in(0)).Elem, n.dataType(n.in(1)).Elem
	if base == exponent && !base.IsInteger() {
		return
	}
	if x := n.in(0); base == model.Int64 {
		if power, _ := n.knownFloats(n.in(1)); len(power) == 1 && (power[0] == 2 || power[0] == 3) && n.rank(n.in(1)) == 0 {
			y := x
			for range int(power[0]) - 1 {
				y = n.apply("Mul", y, x)
			}
			n.replaceWith(y)
			return
		}
		n.warn(RoundedPower)
	}
	common := model.Float64
	if n.elem(n.in(0)).IsFloat() && base != common && n.elem(n.in(1)) != common {
		common = model.Float32
	}
	n.replaceWith(n.cast(n.apply("Pow", n.cast(n.in(0), common), n.cast(n.in(1), common)), base))
}

func requireSameSaturation(n *node) {
	if !n.isOriginal {
		return
	}
	var to model.Elem
	if n.op == "Cast" && n.original.Graph().Function() == nil { // this avoids running inference
		to = model.Elem(n.int("to"))
	} else {
		to = n.dataType(n.outputs[0]).Elem
	}
	if to != model.Float8E4M3FNUZ && to != model.Float8E5M2FNUZ || !n.flag("saturate") {
		return
	}
	if from := n.dataType(n.in(0)).Elem; !from.IsInteger() && from != to {
		n.refuse("saturates to %s, so it would compute something else for an infinity, whose handling changed at opset 24", to)
	}
}

// castInputToScaleType casts the input of a QuantizeLinear to the type of the scale, if the target opset needs the two to match.
func castInputToScaleType(n *node) {
	const ownTypeSince, sameTypeSince = 23, 19
	x, scale := n.dataType(n.in(0)).Elem, n.dataType(n.in(1)).Elem
	if x != scale && min(x, scale) != model.Undefined && n.target < ownTypeSince && (n.target >= sameTypeSince || x != model.Int32) {
		if scale != model.Float32 {
			n.refuse("mixes %s and %s, which needs opset 23", x, scale)
		}
		n.setInput(0, n.cast(n.in(0), scale))
	}
}

func (n *node) dropIfTypeOfScale(name string) {
	if n.flag(name) && model.Elem(n.int(name)) == n.elem(n.in(1)) {
		n.dropAttributes(name)
	}
}

func outputTypeToZeroPoint(n *node) {
	if elem := model.Elem(n.int("output_dtype")); elem != model.Undefined && elem != model.Uint8 && !n.hasInput(2) {
		var dims []int64
		count := int64(1)
		for axis := range n.rank(n.in(1)) {
			dims = append(dims, n.staticDim(n.in(1), axis, "the shape of its scale"))
			count *= dims[axis]
			n.requireSmall(count)
		}
		n.setInput(2, n.typedConstant(elem, make([]float64, count), dims...))
	}
	n.dropAttributes("output_dtype")
}
