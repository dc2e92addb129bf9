package convert

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// earlyAdapters holds the changes up to opset 7. The lowest target opset is 7, so they have no downgrade. For [Conversion.Keep], an adapter
// with an upgrade refuses to go down, except the one that only drops consumed_inputs.
func earlyAdapters() []Adapter {
	adapters := []Adapter{
		{"Pad", 2, "The attribute paddings is renamed pads", func(n *node) { n.renameList("paddings", "pads") }, nil},
		{"Split", 2, "The sizes can no longer be an input", func(n *node) {
			if n.hasInput(1) {
				n.refuse("has its sizes as an input of floats")
			}
		}, nil},
		{"GlobalLpPool LpPool", 2, "The attribute p is an integer", normOrderToInt, nil},
		{"GRU", 3, "The attribute linear_before_reset is new", nil, nil},
		{"Concat", 4, "The axis is required; its default was 1", func(n *node) {
			if !n.hasAttribute("axis") {
				n.setAttribute(model.IntAttr("axis", 1))
			}
		}, nil},
		{"Reshape", 5, "The shape is an input", func(n *node) { n.dropAttributes("consumed_inputs"); n.listToInput("shape", 1) }, nil},
		{
			"Abs Add BatchNormalization Ceil Clip Div Dropout Elu Exp Floor HardSigmoid InstanceNormalization LeakyRelu " +
				"Log Max Mean Min Mul Neg PRelu Reciprocal Relu Sigmoid Sqrt Sub Sum Tanh",
			6, "The hint consumed_inputs is gone", func(n *node) { n.dropAttributes("consumed_inputs") }, nil,
		},
		{"Selu", 6, "The defaults have more digits", func(n *node) {
			n.dropAttributes("consumed_inputs")
			n.setAttribute(n.attribute("alpha"))
			n.setAttribute(n.attribute("gamma"))
		}, nil},
		{"Cast", 6, "The attribute to is an integer instead of a string", func(n *node) {
			n.setAttribute(model.IntAttr("to", int64(onnxpb.TensorProto_DataType_value[n.text("to")])))
		}, nil},
		{"Tile", 6, "It takes a count for every axis", func(n *node) {
			n.refuse("has the form of opset 1, which no runtime defines")
		}, nil},
		{"Add And Div Equal Greater Less Mul Or Pow Sub Xor", 7, "Operands broadcast as in numpy", alignOperand, nil},
		{"Gemm", 7, "The bias always broadcasts", func(n *node) { n.dropAttributes("broadcast") }, nil},
		{"PRelu", 7, "The slope broadcasts as in numpy, and not by channel", alignSlope, nil},
		{"BatchNormalization Dropout", 7, "The attribute is_test, which runtimes ignore, is gone", func(n *node) {
			n.dropAttributes("is_test")
		}, nil},
		{"GRU LSTM RNN", 7, "The attribute output_sequence is gone", func(n *node) { n.dropAttributes("output_sequence") }, nil},
		{"AveragePool", 7, "The attribute count_include_pad is new", nil, nil},
		{"Upsample", 7, "It has a scale for every axis", scalesToList, nil},
	}
	for i, adapter := range adapters {
		if adapter.up != nil && !slices.Contains(adapter.Ops(), "Relu") {
			adapters[i].down = func(n *node) { n.refuse("has another form before opset %d", adapter.Version) }
		}
	}
	return adapters
}

func normOrderToInt(n *node) {
	if p := n.float("p"); p != float64(int64(p)) {
		n.refuse("has p=%g, which must be a whole number", p)
	} else if n.hasAttribute("p") {
		n.setAttribute(model.IntAttr("p", int64(p)))
	}
}

// alignOperand replaces the legacy broadcast axis by trailing axes of size 1 on the second operand.
func alignOperand(n *node) {
	if n.flag("broadcast") && n.hasAttribute("axis") {
		n.alignAt(n.normalizeAxis(n.int("axis"), n.rank(n.in(0))))
	}
	n.dropAttributes("broadcast", "axis")
}

func alignSlope(n *node) {
	if n.rank(n.in(1)) == 1 && n.dim(n.in(1), 0) != model.Fixed(1) {
		n.alignAt(1)
	}
}

func (n *node) alignAt(axis int64) {
	operandRank := n.rank(n.in(1))
	if missing := n.rank(n.in(0)) - axis - operandRank; missing > 0 {
		n.changesMeaning()
		n.setInput(1, n.unsqueeze(n.in(1), op.Range(operandRank, operandRank+missing)...))
	}
}

func scalesToList(n *node) {
	n.setAttribute(model.FloatsAttr("scales", 1, 1, float32(n.float("height_scale")), float32(n.float("width_scale"))))
	if n.dropAttributes("height_scale", "width_scale"); n.text("mode") == "bilinear" {
		n.setAttribute(model.TextAttr("mode", "linear"))
	}
}
