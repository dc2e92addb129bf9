package convert

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// operandAdapters holds the changes in which a setting moved between an attribute and an input.
func operandAdapters() []Adapter {
	return []Adapter{
		{"Slice", 10, "The starts, ends and axes are inputs, and it has steps", func(n *node) {
			for i, name := range []string{"starts", "ends", "axes"} {
				n.listToInput(name, i+1)
			}
		}, sliceByAttributes},
		{"TopK", 10, "The count k is an input", func(n *node) {
			n.setInput(1, n.vector(n.int("k")))
			n.dropAttributes("k")
		}, func(n *node) {
			n.setAttribute(model.IntAttr("k", n.requireInts(1)[0]))
			n.setInputs(n.in(0))
		}},
		{"Clip", 11, "The bounds are inputs", boundsToInputs, boundsToAttributes},
		{"Gemm", 11, "The bias is optional", nil, func(n *node) {
			if !n.hasInput(2) {
				n.setInput(2, n.typedConstant(n.elem(n.in(0)), []float64{0}, 1))
			}
		}},
		{"Pad", 11, "The pads and the value are inputs", padsToInputs, padsToAttributes},
		{"Constant", 11, "It may be sparse", nil, nil},
		{"Constant", 12, "It may be given as a number, a string or a list", nil, constantAsTensor},
		{"Dropout", 10, "The mask is bool", removeDropoutMask, removeDropoutMask},
		{"Dropout", 12, "The ratio and training_mode are inputs, and the mask is all true at inference", ratioToInput, ratioToAttribute},
		{"DFT", 20, "The axis is an input, and its default changes from 1 to -2", func(n *node) {
			n.changesMeaning()
			n.setInput(2, n.scalar(n.int("axis")))
			n.dropAttributes("axis")
		}, dftAxisToAttribute},
	}
}

// listToInput moves an attribute to an input, unless it is empty and may be omitted.
func (n *node) listToInput(name string, slot int) {
	if p, _ := n.nextSchema.Input(slot); len(n.ints(name)) > 0 || !p.Optional {
		n.setInput(slot, n.vector(n.ints(name)...))
	}
	n.dropAttributes(name)
}

// inputToList moves the input at slot to an attribute, and drops the inputs after it.
func (n *node) inputToList(slot int, name string) {
	if n.hasInput(slot) {
		n.setAttribute(model.IntsAttr(name, n.requireInts(slot)...))
	}
	n.setInputs(n.inputs[:min(slot, len(n.inputs))]...)
}

// float32At returns the input at slot if it is a constant number that float32 holds exactly.
func (n *node) float32At(slot int) (float32, bool) {
	elements, known := n.knownFloats(n.in(slot))
	if !known || len(elements) != 1 || float64(float32(elements[0])) != elements[0] && !math.IsNaN(elements[0]) {
		return 0, false
	}
	return float32(elements[0]), true
}

func sliceByAttributes(n *node) {
	if slices.ContainsFunc(n.requireInts(4), func(step int64) bool { return step != 1 }) {
		sliceByGather(n)
		return
	}
	n.inputToList(3, "axes")
	n.inputToList(2, "ends")
	n.inputToList(1, "starts")
}

// boundsToInputs omits a bound that is not set. For float64 it passes the old default, which was the largest float32.
func boundsToInputs(n *node) {
	for i, name := range []string{"min", "max"} {
		if n.hasAttribute(name) || n.dataType(n.in(0)).Elem == model.Float64 {
			n.setInput(i+1, n.scalarLike(n.in(0), n.float(name)))
		}
		n.dropAttributes(name)
	}
}

func boundsToAttributes(n *node) {
	var bounds []model.Attribute
	for i, name := range []string{"min", "max"} {
		switch bound, isKnown := n.float32At(i + 1); {
		case isKnown && n.elem(n.in(0)).IsFloat():
			bounds = append(bounds, model.FloatAttr(name, bound))
		case n.hasInput(i+1) || n.dataType(n.in(0)).Elem == model.Float64:
			clipByMinAndMax(n)
			return
		}
	}
	if len(bounds) == 2 && bounds[0].Float() > bounds[1].Float() { // onnxruntime rejects min > max as attributes
		clipByMinAndMax(n)
		return
	}
	n.setInputs(n.in(0))
	for _, bound := range bounds {
		n.setAttribute(bound)
	}
}

func clipByMinAndMax(n *node) {
	y := n.in(0)
	for i, bound := range []struct{ name, op string }{{"min", "Max"}, {"max", "Min"}} {
		if n.hasAttribute(bound.name) {
			y = n.apply(bound.op, y, n.scalarLike(y, n.float(bound.name)))
		} else if n.hasInput(i + 1) {
			y = n.apply(bound.op, y, n.in(i+1))
		}
	}
	n.replaceWith(y)
}

func padsToInputs(n *node) {
	if n.listToInput("pads", 1); n.float("value") != 0 {
		n.setInput(2, n.scalarLike(n.in(0), n.float("value")))
	}
	n.dropAttributes("value")
}

func padsToAttributes(n *node) {
	if n.hasInput(2) && n.text("mode") == "constant" {
		value, isKnown := n.float32At(2)
		if !isKnown {
			n.refuseUnknown("its constant_value as a float32")
		}
		n.setAttribute(model.FloatAttr("value", value))
	}
	n.inputToList(1, "pads")
}

func constantAsTensor(n *node) {
	for _, name := range []string{"value_float", "value_floats", "value_int", "value_ints", "value_string", "value_strings"} {
		a, isGiven := n.explicitAttribute(name)
		if !isGiven {
			continue
		}
		n.dropAttributes(name)
		t, _ := op.InlineConstant(name, a)
		n.setAttribute(model.TensorAttr("value", t))
	}
}

func removeDropoutMask(n *node) {
	if n.isOutputUsed(1) {
		n.refuse("gives a mask, which runtimes fill differently before opset 12")
	}
	n.truncateOutputs(1)
}

func ratioToInput(n *node) {
	if n.isOutputUsed(1) {
		removeDropoutMask(n)
	}
	if n.hasAttribute("ratio") {
		n.setInput(1, n.constant(model.Scalar(float32(n.float("ratio")))))
	}
	n.dropAttributes("ratio")
}

func ratioToAttribute(n *node) {
	if training := n.requireInts(2); len(training) > 0 && training[0] != 0 {
		n.refuse("is in training mode, which needs opset 12")
	}
	if ratio, isKnown := n.knownFloats(n.in(1)); isKnown && len(ratio) == 1 {
		n.setAttribute(model.FloatAttr("ratio", float32(ratio[0])))
	}
	x := n.in(0)
	n.dropAttributes("seed")
	if n.setInputs(x); n.isOutputUsed(1) {
		n.replaceWith(x, n.apply("Expand", n.constant(model.Scalar(true)), n.shape(x)))
	}
}

func dftAxisToAttribute(n *node) {
	axis := append(n.requireInts(2), -2)[0]
	if n.typeOf(n.in(0)).Ranked {
		axis = n.normalizeAxis(axis, n.rank(n.in(0)))
	}
	if n.setInputs(n.in(0), n.in(1)); axis != 1 {
		n.changesMeaning()
		n.setAttribute(model.IntAttr("axis", axis))
	}
	n.inputs = trimOmitted(n.inputs)
}
