package convert

import (
	"slices"

	"onnxtui/model"
)

// numberRows holds the changes to arithmetic, casts and quantization.
func numberRows() []Row {
	const saturation = "Saturating an infinity to a float8 without negative zero gives the largest number, and not NaN"
	return []Row{
		{"Max Mean Min Sum", 8, "The inputs broadcast", nil, withoutBroadcast},
		{"Pow", 12, "The exponent may have a type of its own", nil, powerInOneType},
		{"Erf", 13, "It no longer takes integers", nil, nil},
		{"Cast CastLike", 19, "It has saturate, for float8", nil, func(n *node) { n.drop("saturate") }},
		{"Cast CastLike", 24, saturation + "; it has round_mode, for float8e8m0", sameSaturation, func(n *node) {
			sameSaturation(n)
			n.drop("round_mode")
		}},
		{"DequantizeLinear QuantizeLinear", 13, "It may have a scale for each position of an axis", nil, func(n *node) {
			if t := n.typeOf(n.in(1)); t.Ranked && (len(t.Shape) == 0 || t.Shape[0] == model.Fixed(1)) {
				n.drop("axis")
			} else {
				n.cause = "has a scale for each position of an axis, which needs opset 13"
				n.expand()
			}
		}},
		{"DequantizeLinear", 19, "The scale may be float16 or bfloat16", nil, nil},
		{"QuantizeLinear", 19, "It has saturate, for float8, and the scale has the type of the input", inputAsScale, func(n *node) { n.drop("saturate") }},
		{"DequantizeLinear", 21, "It may have a scale for each block", nil, nil},
		{"QuantizeLinear", 21, "It may have a scale for each block, and has output_dtype", nil, typeByZeroPoint},
		{"QLinearMatMul", 21, "The scales may be float16 or bfloat16", nil, nil},
		{"DequantizeLinear", 23, "It has output_dtype", nil, func(n *node) { n.dropIfTypeOfScale("output_dtype") }},
		{"QuantizeLinear", 23, "It has precision, and the scale may have a type of its own", nil, func(n *node) {
			n.dropIfTypeOfScale("precision")
			inputAsScale(n)
		}},
		{"QuantizeLinear", 24, saturation, sameSaturation, sameSaturation},
		{"Range", 27, "It takes float16 and bfloat16, and counts those in stash_type", nil, func(n *node) {
			if n.kind(n.in(0)).Elem.Bits() != 16 || !n.elem(n.in(0)).IsFloat() {
				n.drop("stash_type")
			}
		}},
	}
}

func withoutBroadcast(n *node) {
	first := n.typeOf(n.in(0))
	isSure := first.Ranked && !slices.Contains(first.Shape, model.Dim{})
	if !slices.ContainsFunc(n.inputs, func(x string) bool { return x != n.in(0) && (!isSure || !n.typeOf(x).Equal(first)) }) {
		return
	}
	n.cause = "may broadcast its inputs, which needs opset 8"
	sum := n.in(0)
	for _, x := range n.inputs[1:] {
		sum = n.do("Add", sum, x)
	}
	switch n.op {
	case "Sum":
		n.become(sum)
	case "Mean":
		n.become(n.do("Div", sum, n.like(sum, float64(len(n.inputs)))))
	default:
		for slot, x := range n.inputs {
			n.setInput(slot, n.do("Expand", x, n.shape(sum)))
		}
	}
}

// powerInOneType computes in a float that holds both operands, as runtimes do. They multiply out a square or a cube, which for
// int64 is more exact.
func powerInOneType(n *node) {
	base, exponent := n.kind(n.in(0)).Elem, n.kind(n.in(1)).Elem
	if base == exponent && !base.IsInteger() {
		return
	}
	if x := n.in(0); base == model.Int64 {
		if power, _ := n.floats(n.in(1)); len(power) == 1 && (power[0] == 2 || power[0] == 3) && n.rank(n.in(1)) == 0 {
			y := x
			for range int(power[0]) - 1 {
				y = n.do("Mul", y, x)
			}
			n.become(y)
			return
		}
		n.warn(RoundedPower)
	}
	common := model.Float64
	if n.elem(n.in(0)).IsFloat() && base != common && n.elem(n.in(1)) != common {
		common = model.Float32
	}
	n.become(n.cast(n.do("Pow", n.cast(n.in(0), common), n.cast(n.in(1), common)), base))
}

func sameSaturation(n *node) {
	if !n.isOrigin {
		return
	}
	var to model.Elem
	if n.op == "Cast" && n.origin.Graph().Function() == nil { // which spares the inference
		to = model.Elem(n.int("to"))
	} else {
		to = n.kind(n.outputs[0]).Elem
	}
	if to != model.Float8E4M3FNUZ && to != model.Float8E5M2FNUZ || !n.flag("saturate") {
		return
	}
	if from := n.kind(n.in(0)).Elem; !from.IsInteger() && from != to {
		n.refuse("saturates to %s, so it would compute something else for an infinity on the other side of opset 24", to)
	}
}

// inputAsScale casts what QuantizeLinear takes to the type in which it divides.
func inputAsScale(n *node) {
	const ownTypeSince, sameTypeSince = 23, 19
	x, scale := n.kind(n.in(0)).Elem, n.kind(n.in(1)).Elem
	if x != scale && min(x, scale) != model.Undefined && n.target < ownTypeSince && (n.target >= sameTypeSince || x != model.Int32) {
		if scale != model.Float32 {
			n.refuse("mixes %s and %s, which needs opset 23", x, scale)
		}
		n.setInput(0, n.cast(n.in(0), scale))
	}
}

func (n *node) dropIfTypeOfScale(name string) {
	if n.flag(name) && model.Elem(n.int(name)) == n.elem(n.in(1)) {
		n.drop(name)
	}
}

func typeByZeroPoint(n *node) {
	if elem := model.Elem(n.int("output_dtype")); elem != model.Undefined && elem != model.Uint8 && !n.has(2) {
		var dims []int64
		count := int64(1)
		for axis := range n.rank(n.in(1)) {
			dims = append(dims, n.fixed(n.in(1), axis, "the shape of its scale"))
			count *= dims[axis]
			n.requireSmall(count)
		}
		n.setInput(2, n.numbers(elem, make([]float64, count), dims...))
	}
	n.drop("output_dtype")
}
