package infer

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// A route returns the axis of the first output that an axis of an input becomes, if the
// operator computes each position along it apart from the others. Like a rule, it may end early.
type route func(c *call, slot, axis int) int

// What a route returns in place of an axis.
const (
	mixed   = -1 // positions are combined, picked or moved
	noRoute = -2 // nothing is known
)

func allRoutes() op.Table[route] {
	routes := op.Table[route]{}
	for names := range elementwiseRules() {
		routes.Add(model.DefaultDomain, map[string]route{names: broadcastRoute})
	}
	for names := range convolutionRules() {
		routes.Add(model.DefaultDomain, map[string]route{names: batchFirst(0)})
	}
	for names := range reductionRules() {
		routes.Add(model.DefaultDomain, map[string]route{names: reduceRoute})
	}
	for names := range classicalRules() {
		routes.Add("ai.onnx.ml", map[string]route{names: rowRoute})
	}
	routes.Add(model.DefaultDomain, standardRoutes())
	routes.Add("com.microsoft", runtimeRoutes())
	return routes
}

func standardRoutes() map[string]route {
	return map[string]route{
		"Dropout RandomNormalLike RandomUniformLike Bernoulli RegexFullMatch": broadcastRoute,

		"InstanceNormalization GroupNormalization LRN DepthToSpace SpaceToDepth AffineGrid STFT": batchFirst(0),

		"MaxPool":                         maxPoolRoute,
		"MaxUnpool":                       always(mixed), // its indices count through the whole batch
		"DFT":                             onData(transforms),
		"GridSample":                      batchFirst(0, 1),
		"DeformConv":                      batchFirst(0, 2, 4),
		"Attention":                       attentionRoute,
		"RotaryEmbedding":                 rotaryRoute,
		"RNN GRU LSTM":                    recurrentRoute,
		"QuantizeLinear DequantizeLinear": quantizeRoute,
		"DynamicQuantizeLinear":           always(mixed), // one range serves the whole tensor

		"Softmax LogSoftmax Hardmax": onData(softmaxSpans),
		"LpNormalization TopK Split": onData(func(c *call, axis int) bool { return axis == c.ownAxis() }),
		"BatchNormalization":         onData(batchNormSpans),
		"CumSum CumProd":             onData(func(c *call, axis int) bool { return slices.Contains(c.axes(c.list(1), c.rank(0)), axis) }),
		"Trilu Det":                  onData(func(c *call, axis int) bool { return axis >= c.rank(0)-2 }),
		"Tile":                       onData(func(c *call, axis int) bool { return !c.since(6) || !entry(c, c.list(1), axis).Is(1) }),
		"Pad":                        onData(pads),
		"Slice":                      onData(cuts),
		"Resize Upsample":            onData(resizes),
		"SequenceAt":                 onData(func(*call, int) bool { return false }),

		"LayerNormalization SimplifiedLayerNormalization RMSNormalization": onData(layerNormSpans),

		"Concat GatherElements ScatterElements Scatter": func(c *call, _, axis int) int { return unless(axis == c.ownAxis(), axis) },

		"ArgMax ArgMin": func(c *call, _, axis int) int { return without(axis, []int{c.ownAxis()}, c.flag("keepdims")) },
		"SplitToSequence": func(c *call, slot, axis int) int {
			return unless(slot > 0, without(axis, []int{c.ownAxis()}, c.has(1) || c.flag("keepdims")))
		},
		"Flatten":   flattenRoute,
		"Transpose": transposeRoute,
		"Squeeze":   squeezeRoute,
		"Unsqueeze": unsqueezeRoute,
		"Expand":    func(c *call, slot, axis int) int { return unless(slot > 0, axis+max(len(c.list(1))-c.rank(0), 0)) },
		"Gather":    gatherRoute,
		"GatherND":  gatherNDRoute,
		"OneHot": func(c *call, slot, axis int) int {
			return unless(slot > 0, with(axis, []int{c.axis(c.int("axis"), c.rank(0)+1)}))
		},

		"MatMul MatMulInteger": matMulRoute(1),
		"QLinearMatMul":        matMulRoute(3),
		"Gemm":                 gemmRoute(1, 2),
		"Einsum":               einsumRoute,
	}
}

func runtimeRoutes() map[string]route {
	lastAxisMixes := func(c *call, slot, axis int) int {
		return unless(axis == c.rank(slot)-1, axis+c.rank(0)-c.rank(slot))
	}
	return map[string]route{
		"Gelu FastGelu BiasGelu QuickGelu QLinearAdd QLinearMul QLinearLeakyRelu QLinearSigmoid QLinearWhere": broadcastRoute,

		"NhwcConv NhwcMaxPool QLinearConv QLinearAveragePool QLinearGlobalAveragePool GroupNorm": batchFirst(0),

		"SkipLayerNormalization SkipSimplifiedLayerNormalization": lastAxisMixes,

		"MatMulNBits MatMulBnb4": onData(func(c *call, axis int) bool { return axis == c.rank(0)-1 }),
		"FusedMatMul":            fusedMatMulRoute,

		"Attention":                       fusedAttentionRoute,
		"EmbedLayerNormalization":         batchFirst(0, 1, 7),
		"FusedConv":                       batchFirst(0, 3),
		"FusedGemm":                       gemmRoute(1, 2),
		"QGemm":                           gemmRoute(3, 6),
		"MatMulIntegerToFloat":            matMulRoute(1),
		"QuantizeLinear DequantizeLinear": quantizeRoute,
	}
}

// broadcasts reports whether an input of size 1 on an axis serves every position of the other inputs.
func (c *call) broadcasts() bool {
	strict := []string{
		"Concat", "GatherElements", "ScatterElements", "Scatter", "GatherND", "RNN", "GRU", "LSTM", "GridSample",
		"DeformConv", "FusedConv", "Attention", "RotaryEmbedding", "EmbedLayerNormalization",
	}
	return !slices.Contains(strict, c.node.OpType())
}

// attempt runs what may end early like a rule, and reports whether it got to its end.
func (c *call) attempt(run func()) (finished bool) {
	outputs := slices.Clone(c.outputs) // a conflict replaces them
	defer func() {
		if cause := recover(); cause != nil && cause != (ruleEnded{}) {
			c.result.faults = append(c.result.faults, c.node.OpType())
		}
		copy(c.outputs, outputs)
	}()
	run()
	return true
}

// move returns the place in the first output of a place in an input, whose old shape is given.
// Its axis is negative if there is none.
func (c *call) move(r route, slot int, p place, old shape) place {
	to := place{noRoute, p.outer}
	if r != nil && c.schema != nil {
		c.attempt(func() { to.axis = r(c, slot, p.axis) })
	}
	if to.axis >= 0 && c.node.OpType() == "Flatten" {
		to.outer = dim.Mul(dim.Product(old[to.axis*flattenAxis(c):p.axis]), p.outer)
	}
	return to
}

// outputShift is how far an output's axes lie from those of the first output.
func (c *call) outputShift(slot int) (shift int) {
	if slot > 0 && c.schema != nil && slices.Contains([]string{"RNN", "GRU", "LSTM"}, c.node.OpType()) {
		c.attempt(func() {
			if !c.flag("layout") {
				shift = -1
			}
		})
	}
	return shift
}

// sizesSlot returns the input that gives the sizes of the output, or -1.
func (c *call) sizesSlot() int {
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
