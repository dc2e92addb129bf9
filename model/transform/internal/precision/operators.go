package precision

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

func is(n model.Node, operators ...string) bool {
	return n != model.Node{} && n.Domain() == model.DefaultDomain && slices.Contains(operators, n.OpType())
}

func version(g *model.Graph) int64 {
	v, _ := g.Opsets().Version(model.DefaultDomain)
	return v
}

// FirstOpset returns the first opset whose Cast can be used for a type.
func FirstOpset(elem model.Elem) int64 {
	if elem == model.BFloat16 {
		return 13
	}
	return 6
}

func canCast(g *model.Graph) bool { return version(g) >= FirstOpset(model.Float32) }

// ignoresPrecision reports whether a node takes any float type, and gives the same type for each.
func ignoresPrecision(n model.Node) bool {
	if !is(n, "Cast") || op.Of(n).HasReferences() {
		return op.ReadsOnlyShape(n)
	}
	to := model.Elem(op.Of(n).Int("to"))
	return to == model.Bool || to == model.Float64
}

// moves reports whether a unit's results hold only elements of its inputs.
func (u *unit) moves() bool {
	return u.isPort() || quant.Moves(u.node) || is(u.node,
		"Concat", "Where", "Pad", "Trilu", "GatherElements", "GatherND", "ScatterElements", "ScatterND", "Compress", "CastLike", "Dropout",
		"SequenceAt", "SequenceConstruct", "SequenceInsert", "SequenceErase", "SplitToSequence", "ConcatFromSequence")
}

func (u *unit) adds() bool { return is(u.node, "Add", "Sub", "Sum") }

// isArithmetic reports whether a unit moves elements, or computes with them as one would with sizes and indices.
func (u *unit) isArithmetic() bool {
	return u.moves() || u.adds() || is(u.node, "Mul", "Div", "Neg", "Abs", "Mod", "Min", "Max", "Clip", "Floor", "Ceil", "Round", "ReduceMin", "ReduceMax")
}

// isDiscrete reports whether the least change in a node's input can change its result by much.
func isDiscrete(n model.Node) bool {
	return is(n, "ArgMax", "ArgMin", "TopK", "Hardmax", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Floor", "Ceil", "Round",
		"Sign", "Mod", "NonZero", "Unique", "ThresholdedRelu", "Shrink", "NonMaxSuppression")
}

// typeAttributes names the attribute that chooses the type of an operator's result.
var typeAttributes = map[string]string{
	"Bernoulli": "dtype", "EyeLike": "dtype", "RandomNormal": "dtype", "RandomNormalLike": "dtype", "RandomUniform": "dtype",
	"RandomUniformLike": "dtype", "SequenceEmpty": "dtype", "Optional": "type", "DequantizeLinear": "output_dtype",
	"BlackmanWindow": "output_datatype", "HammingWindow": "output_datatype", "HannWindow": "output_datatype", "MelWeightMatrix": "output_datatype",
}

// exactInputs lists the inputs that hold sizes, positions or indices as floats.
var exactInputs = map[string][]string{
	"Resize": {"roi", "scales"}, "Upsample": {"scales"}, "OneHot": {"indices", "depth"}, "Range": {"start", "limit", "delta"},
	"MelWeightMatrix": {"lower_edge_hertz", "upper_edge_hertz"}, "RoiAlign": {"rois"}, "MaxRoiPool": {"rois"},
}

func isExactInput(s slot) bool {
	schema := opset.Of(s.node)
	if schema == nil || s.node.Domain() != model.DefaultDomain {
		return false
	}
	p, _ := schema.Input(s.index)
	return slices.Contains(exactInputs[s.node.OpType()], p.Name)
}

// largestAttribute returns the magnitude of the largest finite number that a standard operator has as an attribute.
func largestAttribute(n model.Node) (largest float64) {
	for _, a := range n.Attributes() {
		size := math.Abs(float64(a.Float()))
		if a.Kind() == onnxpb.AttributeProto_FLOAT && a.Name() != "seed" && !math.IsInf(size, 0) && size > largest {
			largest = size
		}
	}
	if n.Domain() != model.DefaultDomain || is(n, "Clip") {
		return 0
	}
	return largest
}

// retyping returns the type parameters of a node that can take another type, or why none can.
func (w *Network) retyping(u *unit, to model.Elem) (parameters []string, why reason) {
	n, schema := u.node, opset.Of(u.node)
	switch {
	case quant.IsQuantized(n) && to != model.Float32:
		return nil, quantized
	case is(n, "Cast"):
		return []string{"T1"}, free
	case schema == nil || schema.Deprecated() || is(n, "BitCast") || n.Domain() != model.DefaultDomain && n.Domain() != "com.microsoft":
		return nil, unsupported
	}
	attribute, hasAttribute := n.Attribute(typeAttributes[n.OpType()])
	if hasAttribute && attribute.Reference() != "" {
		return nil, unknownType
	}
	var refused []string
	for i, s := range u.slots() {
		isInput := i < len(u.inputs)
		p := parameter(schema, s, isInput)
		switch {
		case !p.Types.Admits(withElem(w.typeOf(s.value), to)) || isInput && to != model.Float32 && isExactInput(s):
			refused = append(refused, p.TypeName)
		case isInput || typeAttributes[n.OpType()] != "" || slices.ContainsFunc(u.slots(), func(s slot) bool { return !w.isTensor(s.value) }):
			parameters = append(parameters, p.TypeName)
		}
	}
	parameters = slices.DeleteFunc(parameters, func(name string) bool { return slices.Contains(refused, name) })
	// Apart from these, an operator's float parameters depend on one another in ways that its schema does not tell.
	if len(parameters) == 0 || len(refused) > 0 && !is(n, "Resize", "Upsample", "OneHot", "LayerNormalization") && to != model.Float32 {
		return nil, unsupported
	}
	return parameters, free
}

func parameter(schema *opset.Schema, s slot, isInput bool) (p opset.Parameter) {
	if isInput {
		p, _ = schema.Input(s.index)
	} else {
		p, _ = schema.Output(s.index)
	}
	return p
}

// retype returns the type that each of a unit's slots takes if it is to compute in a type, or why it cannot.
func (w *Network) retype(u *unit, to model.Elem) (elems []model.Elem, why reason) {
	var parameters []string
	if why = u.fixed; why == free && !u.isPort() {
		parameters, why = w.retyping(u, to)
	}
	slots := u.slots()
	for i, s := range slots {
		if why != free {
			return nil, why
		}
		elem, g := to, s.value.Graph()
		if s.node != (model.Node{}) {
			g = s.node.Graph()
		}
		switch schema := schemaAt(s); {
		case version(g) < FirstOpset(to):
			why = unsupported
		case u.isPort() && w.elem(s.value) != w.elem(slots[0].value):
			why = unknownType
		case schema == nil:
		case u.isPort() && !parameter(schema, s, i < len(u.inputs)).Types.Admits(withElem(w.typeOf(s.value), to)):
			why = unsupported
		case !u.isPort() && !slices.Contains(parameters, parameter(schema, s, i < len(u.inputs)).TypeName):
			if elem = w.elem(s.value); !w.isTensor(s.value) {
				why = unsupported
			}
		}
		elems = append(elems, elem)
	}
	if why == free && !u.isPort() && to != model.BFloat16 && !w.runs(u, elems) && w.runs(u, nil) {
		why = unsupported
	}
	return elems, why
}

func schemaAt(s slot) *opset.Schema {
	if s.node == (model.Node{}) {
		return nil
	}
	return opset.Of(s.node)
}

// runs reports whether onnxruntime's CPU provider runs a node with its slots at these types, or without any as it is.
func (w *Network) runs(u *unit, elems []model.Elem) bool {
	n := u.node
	inputs, outputs := make([]model.Type, n.NumInputs()), make([]model.Type, n.NumOutputs())
	for i := range inputs {
		if v, given := n.Input(i); given {
			inputs[i] = w.typeOf(v)
		}
	}
	for i := range outputs {
		if v, named := n.Output(i); named {
			outputs[i] = w.typeOf(v)
		}
	}
	for i, s := range u.slots()[:len(elems)] {
		if i < len(u.inputs) {
			inputs[s.index] = withElem(inputs[s.index], elems[i])
		} else {
			outputs[s.index] = withElem(outputs[s.index], elems[i])
		}
	}
	imported, _ := n.Graph().Opsets().Version(n.Domain())
	return opset.Of(n).Runs(imported, inputs, outputs)
}
