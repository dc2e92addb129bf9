package precision

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

func isOp(n model.Node, operators ...string) bool {
	return isStandard(n) && slices.Contains(operators, n.OpType())
}

func isStandard(n model.Node) bool { return n != model.Node{} && n.Domain() == model.DefaultDomain }

func opsetOf(g *model.Graph) int64 {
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

func canCast(g *model.Graph) bool { return opsetOf(g) >= FirstOpset(model.Float32) }

// ignoresPrecision reports whether a node can read its input in any float type: it reads only the shape, or casts to bool or float64.
func ignoresPrecision(n model.Node) bool {
	if !isOp(n, "Cast") || op.Of(n).HasReferences() {
		return op.ReadsOnlyShape(n)
	}
	to := model.Elem(op.Of(n).Int("to"))
	return to == model.Bool || to == model.Float64
}

// onlyMovesData reports whether a unit's results hold only elements of its inputs.
func (u *unit) onlyMovesData() bool {
	return u.isPort() || quant.IsDataMovement(u.node) || isOp(u.node,
		"Concat", "Where", "Pad", "Trilu", "GatherElements", "GatherND", "ScatterElements", "ScatterND", "Compress", "CastLike", "Dropout",
		"SequenceAt", "SequenceConstruct", "SequenceInsert", "SequenceErase", "SplitToSequence", "ConcatFromSequence")
}

func (u *unit) isAddition() bool { return isOp(u.node, "Add", "Sub", "Sum") }

// isArithmetic reports whether a unit moves elements, or computes with them as one would with sizes and indices.
func (u *unit) isArithmetic() bool {
	return u.onlyMovesData() || u.isAddition() ||
		isOp(u.node, "Mul", "Div", "Neg", "Abs", "Mod", "Min", "Max", "Clip", "Floor", "Ceil", "Round", "ReduceMin", "ReduceMax")
}

// accumulates reports whether a unit can produce large integers from many small ones.
func (u *unit) accumulates() bool { return isOp(u.node, "CumSum", "ReduceSum", "ReduceProd") }

// isDiscrete reports whether a tiny change in a node's input can cause a jump in its output.
func isDiscrete(n model.Node) bool {
	return isOp(n, "ArgMax", "ArgMin", "TopK", "Hardmax", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual",
		"Floor", "Ceil", "Round", "Sign", "Mod", "NonZero", "Unique", "ThresholdedRelu", "Shrink", "NonMaxSuppression")
}

// typeAttributes names the attribute that chooses the type of an operator's result.
var typeAttributes = map[string]string{
	"Bernoulli": "dtype", "EyeLike": "dtype", "RandomNormal": "dtype", "RandomNormalLike": "dtype", "RandomUniform": "dtype",
	"RandomUniformLike": "dtype", "SequenceEmpty": "dtype", "Optional": "type", "DequantizeLinear": "output_dtype",
	"BlackmanWindow": "output_datatype", "HammingWindow": "output_datatype", "HannWindow": "output_datatype",
	"MelWeightMatrix": "output_datatype",
}

// exactInputs lists the inputs that hold sizes, positions or indices as floats.
var exactInputs = map[string][]string{
	"Resize": {"roi", "scales"}, "Upsample": {"scales"}, "OneHot": {"indices", "depth"}, "Range": {"start", "limit", "delta"},
	"MelWeightMatrix": {"lower_edge_hertz", "upper_edge_hertz"}, "RoiAlign": {"rois"}, "MaxRoiPool": {"rois"}, "GridSample": {"grid"},
}

func (u *unit) isExactInput(i int) bool {
	return isStandard(u.node) && slices.Contains(exactInputs[u.node.OpType()], u.parameter(i).Name)
}

// largestAttribute returns the largest finite magnitude among a standard node's float attributes, except a seed and the bounds of a Clip.
func largestAttribute(n model.Node) (largest float64) {
	for _, a := range n.Attributes() {
		size := math.Abs(float64(a.Float()))
		if a.Kind() == onnxpb.AttributeProto_FLOAT && a.Name() != "seed" && !math.IsInf(size, 0) && size > largest {
			largest = size
		}
	}
	if n.Domain() != model.DefaultDomain || isOp(n, "Clip") {
		return 0
	}
	return largest
}

// isUncomputedOutput reports whether v is a statistic that onnxruntime's SkipLayerNormalization never computes. A Cast of v would fail.
func isUncomputedOutput(v model.Value) bool {
	n, slot, isComputed := v.Producer()
	return isComputed && (slot == 1 || slot == 2) &&
		slices.Contains([]string{"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"}, n.OpType())
}

// failsIn16Bits reports whether onnxruntime fails on a node in 16 bits, although it registers a kernel for the type.
func failsIn16Bits(n model.Node) bool {
	_, givesScores := n.Output(3)
	reduction, reduces := n.Attribute("reduction")
	return isOp(n, "MeanVarianceNormalization") || isOp(n, "Attention") && givesScores ||
		isOp(n, "ScatterElements", "ScatterND") && reduces && reduction.Text() != "none"
}
