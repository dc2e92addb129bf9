package train

import (
	"regexp"
	"slices"
	"strings"

	"onnxtui/model"
)

// exclusion says why a weight is not trained by default. The zero value means that the weight is trainable.
type exclusion struct {
	reason   string
	isStrict bool // see [Candidate.Never]
}

var (
	excludeStatistic = exclusion{"a running statistic", true}
	excludeScale     = exclusion{"a quantization scale", true}
	excludeGeometry  = exclusion{"a size or coordinate", true}
	excludeConstant  = exclusion{"a constant", false}
	excludeTable     = exclusion{"a position table or mask", false}
)

// nonTrainableInputs lists, by operator, the input slots that do not take a trainable parameter.
var nonTrainableInputs = map[string]struct {
	why   exclusion
	slots []int
}{
	"BatchNormalization":    {excludeStatistic, []int{3, 4}},
	"QuantizeLinear":        {excludeScale, []int{1, 2}},
	"DequantizeLinear":      {excludeScale, []int{1, 2}},
	"MatMulNBits":           {excludeScale, []int{2, 3}},
	"MatMulBnb4":            {excludeScale, []int{2}},
	"GatherBlockQuantized":  {excludeScale, []int{2}},
	"MatMulIntegerToFloat":  {excludeScale, []int{2, 3}},
	"DynamicQuantizeMatMul": {excludeScale, []int{2}},
	"DynamicQuantizeLSTM":   {excludeScale, []int{8, 10}},
	"QAttention":            {excludeScale, []int{3, 4}},
	"Resize":                {excludeGeometry, []int{1, 2}},
	"Upsample":              {excludeGeometry, []int{1}},
	"Range":                 {excludeGeometry, []int{0, 1, 2}},
	"NonMaxSuppression":     {excludeGeometry, []int{3, 4}},
	"Clip":                  {excludeConstant, []int{1, 2}},
	"Pow":                   {excludeConstant, []int{1}},
	"Pad":                   {excludeConstant, []int{2}},
	"Dropout":               {excludeConstant, []int{1}},
	"OneHot":                {excludeConstant, []int{1, 2}},
	"STFT":                  {excludeConstant, []int{2}},
	"Where":                 {excludeTable, []int{1, 2}},
	"RotaryEmbedding":       {excludeTable, []int{1, 2, 3}},
	"GroupQueryAttention":   {excludeTable, []int{7, 8}},
}

// Exporters write a module's buffers in the same way as its parameters, so only the name identifies a buffer.
var bufferName = regexp.MustCompile(`(^|[./_])(inv_freq|(cos|sin)_cached?|(causal|attn|attention)_mask|masked_bias|running_(mean|var))$`)

var parameterName = regexp.MustCompile(`(^|[./_])(weight|bias|gamma|beta)$`)

var (
	passThroughOps = []string{"Identity", "Cast", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Expand"}
	recurrentOps   = []string{"LSTM", "GRU", "RNN"}
	layerOps       = []string{
		"Conv", "ConvTranspose", "Gemm", "MatMul", "PRelu",
		"BatchNormalization", "LayerNormalization", "InstanceNormalization", "GroupNormalization",
	}
)

func (u weightUsage) exclusion(v model.Value, t model.Tensor) exclusion {
	if _, _, sparse := t.Sparse(); sparse {
		return exclusion{"sparse", true}
	}
	if t.Elem().Bits() < 16 {
		return exclusion{"quantized", true}
	}
	if t.Len() == 0 {
		return exclusion{"empty", true}
	}
	switch {
	case u.excluded.isStrict, u.excluded.reason != "" && t.Len() > 1:
		return u.excluded
	case !u.used:
		return exclusion{"unused", false}
	case len(t.Dims()) == 0, t.Len() == 1 && !u.inLayer:
		return excludeConstant
	case bufferName.MatchString(v.Name()):
		return excludeTable
	case u.isInitialState && isAll(t, 0):
		return exclusion{"an initial state of zeros", false}
	case u.isGroupNormConstant && !parameterName.MatchString(v.Name()) && (isAll(t, 0) || isAll(t, 1)):
		return exclusion{"a constant of an exported GroupNorm", false}
	}
	return exclusion{}
}

// isAll reports whether the first elements of a tensor all equal value.
func isAll(t model.Tensor, value float64) bool {
	const sample = 4096
	values, err := t.Floats(sample)
	return err == nil && !slices.ContainsFunc(values, func(v float64) bool { return v != value })
}

// weightUsage describes how a weight is used, looking through pass-through operators and function calls.
type weightUsage struct {
	seen          map[model.Value]bool
	excluded      exclusion
	used, inLayer bool

	isInitialState      bool // of a recurrent layer; only some models train the initial state
	isGroupNormConstant bool // see [isExportedGroupNorm]
}

func usageOf(v model.Value) weightUsage {
	u := weightUsage{seen: map[model.Value]bool{}}
	u.visitUses(v)
	return u
}

func (u *weightUsage) visitUses(v model.Value) {
	if u.seen[v] {
		return
	}
	u.seen[v], u.used = true, u.used || v.IsOutput()
	for _, use := range v.Uses() {
		n := use.Node
		switch f := n.Function(); {
		case n.Domain() == model.TrainingDomain, isBackward(n):
		case f != nil && use.Slot >= 0 && use.Slot < f.Body().NumDeclaredInputs():
			u.visitUsesIf(f.Body().Value(f.Body().DeclaredInput(use.Slot).Name))
		case use.Slot == 0 && slices.Contains(passThroughOps, n.OpType()):
			u.visitUsesIf(n.Output(0))
		default:
			u.used, u.inLayer = true, u.inLayer || isLayerInput(use)
			u.isInitialState = u.isInitialState || slices.Contains(recurrentOps, n.OpType()) && (use.Slot == 5 || use.Slot == 6)
			u.isGroupNormConstant = u.isGroupNormConstant || use.Slot > 0 && isExportedGroupNorm(n)
			if excluded := exclusionAt(use); excluded.reason != "" && !u.excluded.isStrict {
				u.excluded = excluded
			}
		}
	}
}

func (u *weightUsage) visitUsesIf(v model.Value, defined bool) {
	if defined {
		u.visitUses(v)
	}
}

func exclusionAt(use model.Use) exclusion {
	op := use.Node.OpType()
	fixed := nonTrainableInputs[op]
	switch {
	case slices.Contains(fixed.slots, use.Slot):
		return fixed.why
	case op == "Concat" && producesGeometry(use.Node):
		return excludeGeometry
	case strings.HasPrefix(op, "QLinear"), op == "QGemm":
		return excludeScale
	case op == "Mul" && producerOp(use.Node, 1-use.Slot) == "DynamicQuantizeLinear":
		return excludeScale
	case op == "Attention" && use.Node.Domain() == model.DefaultDomain && use.Slot == 3,
		(op == "MatMul" || op == "Mul") && reachesCos(use.Node, 3):
		return excludeTable
	}
	return exclusion{}
}

// isExportedGroupNorm reports whether n is an InstanceNormalization between two Reshapes, which is how exporters write a GroupNorm. The
// node's scale and bias are then ones and zeros, and the real parameters are applied after the second Reshape.
func isExportedGroupNorm(n model.Node) bool {
	v, ok := n.Output(0)
	return ok && n.OpType() == "InstanceNormalization" && producerOp(n, 0) == "Reshape" &&
		slices.ContainsFunc(v.Uses(), func(use model.Use) bool { return use.Node.OpType() == "Reshape" && !isBackward(use.Node) })
}

// producesGeometry reports whether n's output is used as a size or coordinate, such as the scales of a Resize.
func producesGeometry(n model.Node) bool {
	v, ok := n.Output(0)
	return ok && slices.ContainsFunc(v.Uses(), func(use model.Use) bool {
		fixed := nonTrainableInputs[use.Node.OpType()]
		return fixed.why == excludeGeometry && slices.Contains(fixed.slots, use.Slot)
	})
}

// reachesCos reports whether n's output reaches a Cos within a number of hops, as rotary embedding frequencies do.
func reachesCos(n model.Node, hops int) bool {
	v, ok := n.Output(0)
	return ok && hops > 0 && slices.ContainsFunc(v.Uses(), func(use model.Use) bool {
		op := use.Node.OpType()
		return op == "Cos" || (op == "Transpose" || op == "Concat") && reachesCos(use.Node, hops-1)
	})
}

// isLayerInput reports whether a use is any input of a layer, or a bias that is added to a layer's output.
func isLayerInput(use model.Use) bool {
	op := use.Node.OpType()
	return slices.Contains(layerOps, op) || slices.Contains(recurrentOps, op) ||
		op == "Add" && slices.Contains(layerOps, producerOp(use.Node, 1-use.Slot))
}

func producerOp(n model.Node, slot int) string {
	if v, ok := n.Input(slot); ok {
		if producer, _, ok := v.Producer(); ok {
			return producer.OpType()
		}
	}
	return ""
}
