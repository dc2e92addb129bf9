package infer

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// An axisMap returns the axis of output 0 that an axis of an input becomes, if the operator treats each position along that
// axis independently. Like a rule, it may stop early.
type axisMap func(c *call, slot, axis int) int

// The results of an axisMap that are not axes.
const (
	axisMixed   = -1 // the operator combines, selects or moves positions along the axis
	axisUnknown = -2 // the operator's effect on the axis is unknown
)

func allAxisMaps() op.Table[axisMap] {
	axisMaps := op.Table[axisMap]{}
	for names := range elementwiseRules() {
		axisMaps.Add(model.DefaultDomain, map[string]axisMap{names: broadcastAxisMap})
	}
	for names := range convolutionRules() {
		axisMaps.Add(model.DefaultDomain, map[string]axisMap{names: batchFirst(0)})
	}
	for names := range reductionRules() {
		axisMaps.Add(model.DefaultDomain, map[string]axisMap{names: reduceAxisMap})
	}
	for names := range mlRules() {
		axisMaps.Add("ai.onnx.ml", map[string]axisMap{names: mlAxisMap})
	}
	axisMaps.Add(model.DefaultDomain, standardAxisMaps())
	axisMaps.Add("com.microsoft", contribAxisMaps())
	return axisMaps
}

func standardAxisMaps() map[string]axisMap {
	return map[string]axisMap{
		"Dropout RandomNormalLike RandomUniformLike Bernoulli RegexFullMatch": broadcastAxisMap,

		"InstanceNormalization GroupNormalization LRN DepthToSpace SpaceToDepth AffineGrid STFT": batchFirst(0),

		"MaxPool":                         maxPoolAxisMap,
		"MaxUnpool":                       constantAxis(axisMixed), // the indices are flat over the whole batch
		"DFT":                             keepsAxesExcept(dftSpans),
		"GridSample":                      batchFirst(0, 1),
		"DeformConv":                      batchFirst(0, 2, 4),
		"Attention":                       attentionAxisMap,
		"RotaryEmbedding":                 rotaryAxisMap,
		"RNN GRU LSTM":                    recurrentAxisMap,
		"QuantizeLinear DequantizeLinear": quantizeAxisMap,
		"DynamicQuantizeLinear":           constantAxis(axisMixed), // the scale depends on the whole tensor

		"Softmax LogSoftmax Hardmax": keepsAxesExcept(softmaxSpans),
		"LpNormalization TopK Split": keepsAxesExcept(func(c *call, axis int) bool { return axis == c.axisAttribute() }),
		"BatchNormalization":         keepsAxesExcept(batchNormSpans),
		"CumSum CumProd":             keepsAxesExcept(cumulativeSpans),
		"Trilu Det":                  keepsAxesExcept(func(c *call, axis int) bool { return axis >= c.rank(0)-2 }),
		"Tile":                       keepsAxesExcept(tileSpans),
		"Pad":                        keepsAxesExcept(padSpans),
		"Slice":                      keepsAxesExcept(sliceSpans),
		"Resize Upsample":            keepsAxesExcept(resizeSpans),
		"SequenceAt":                 keepsAxesExcept(func(*call, int) bool { return false }),

		"LayerNormalization SimplifiedLayerNormalization RMSNormalization": keepsAxesExcept(layerNormSpans),

		"Concat GatherElements ScatterElements Scatter": func(c *call, _, axis int) int { return mixedIf(axis == c.axisAttribute(), axis) },

		"ArgMax ArgMin": func(c *call, _, axis int) int {
			return axisAfterReduce(axis, []int{c.axisAttribute()}, c.flag("keepdims"))
		},
		"SplitToSequence": func(c *call, slot, axis int) int {
			return mixedIf(slot > 0, axisAfterReduce(axis, []int{c.axisAttribute()}, c.hasInput(1) || c.flag("keepdims")))
		},
		"Flatten":   flattenAxisMap,
		"Transpose": transposeAxisMap,
		"Squeeze":   squeezeAxisMap,
		"Unsqueeze": unsqueezeAxisMap,
		"Expand":    func(c *call, slot, axis int) int { return mixedIf(slot > 0, axis+max(len(c.intList(1))-c.rank(0), 0)) },
		"Gather":    gatherAxisMap,
		"GatherND":  gatherNDAxisMap,
		"OneHot": func(c *call, slot, axis int) int {
			return mixedIf(slot > 0, axisAfterInsert(axis, []int{c.axis(c.int("axis"), c.rank(0)+1)}))
		},

		"MatMul MatMulInteger": matMulAxisMap(1),
		"QLinearMatMul":        matMulAxisMap(3),
		"Gemm":                 gemmAxisMap(1, 2),
		"Einsum":               einsumAxisMap,
	}
}

func contribAxisMaps() map[string]axisMap {
	lastAxisMixes := func(c *call, slot, axis int) int {
		return mixedIf(axis == c.rank(slot)-1, axis+c.rank(0)-c.rank(slot))
	}
	return map[string]axisMap{
		"Gelu FastGelu BiasGelu QuickGelu QLinearAdd QLinearMul QLinearLeakyRelu QLinearSigmoid QLinearWhere": broadcastAxisMap,

		"NhwcConv NhwcMaxPool QLinearConv QLinearAveragePool QLinearGlobalAveragePool GroupNorm": batchFirst(0),

		"SkipLayerNormalization SkipSimplifiedLayerNormalization": lastAxisMixes,

		"MatMulNBits MatMulBnb4": keepsAxesExcept(func(c *call, axis int) bool { return axis == c.rank(0)-1 }),
		"FusedMatMul":            fusedMatMulAxisMap,

		"Attention":                       fusedAttentionAxisMap,
		"EmbedLayerNormalization":         batchFirst(0, 1, 7),
		"FusedConv":                       batchFirst(0, 3),
		"FusedGemm":                       gemmAxisMap(1, 2),
		"QGemm":                           gemmAxisMap(3, 6),
		"MatMulIntegerToFloat":            matMulAxisMap(1),
		"QuantizeLinear DequantizeLinear": quantizeAxisMap,
	}
}

// broadcasts reports whether the operator broadcasts an axis of size 1 against its other inputs.
func (c *call) broadcasts() bool {
	needEqualSizes := []string{
		"Concat", "GatherElements", "ScatterElements", "Scatter", "GatherND", "RNN", "GRU", "LSTM", "GridSample",
		"DeformConv", "FusedConv", "Attention", "RotaryEmbedding", "EmbedLayerNormalization",
	}
	return !slices.Contains(needEqualSizes, c.node.OpType())
}

// try runs code that may stop early like a rule, and reports whether the code finished.
func (c *call) try(run func()) (finished bool) {
	outputs := slices.Clone(c.outputs) // a conflict would reset the outputs
	defer func() {
		if cause := recover(); cause != nil && cause != (stopRule{}) {
			c.result.panics = append(c.result.panics, c.node.OpType())
		}
		copy(c.outputs, outputs)
	}()
	run()
	return true
}

// mapPosition maps a position in an input, whose old shape is given, to output 0. The axis is negative if there is no such position.
func (c *call) mapPosition(mapAxis axisMap, slot int, p dimPosition, old shape) dimPosition {
	to := dimPosition{axisUnknown, p.outer}
	if mapAxis != nil && c.schema != nil {
		c.try(func() { to.axis = mapAxis(c, slot, p.axis) })
	}
	if to.axis >= 0 && c.node.OpType() == "Flatten" {
		to.outer = dim.Mul(dim.Product(old[to.axis*flattenAxis(c):p.axis]), p.outer)
	}
	return to
}

// outputAxisShift returns the offset of an output's axes relative to the axes of output 0.
func (c *call) outputAxisShift(slot int) (shift int) {
	if slot > 0 && c.schema != nil && slices.Contains([]string{"RNN", "GRU", "LSTM"}, c.node.OpType()) {
		c.try(func() {
			if !c.flag("layout") {
				shift = -1
			}
		})
	}
	return shift
}

// sizesInput returns the slot of the input that gives the output's sizes, or -1.
func (c *call) sizesInput() int {
	switch c.node.OpType() {
	case "ConstantOfShape":
		return 0
	case "Reshape", "Expand", "Tile", "AffineGrid":
		return 1
	case "Slice":
		return 2
	case "Resize":
		return 3
	}
	return -1
}
