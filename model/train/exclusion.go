package train

import (
	"regexp"
	"slices"
	"strings"

	"onnxtui/model"
)

// An exclusion says why a weight is no parameter. The zero one lets it be trained.
type exclusion struct {
	reason string
	final  bool
}

var (
	statistic = exclusion{"a running statistic", true}
	scale     = exclusion{"a quantization scale", true}
	geometry  = exclusion{"a size or coordinate", true}
	constant  = exclusion{"a constant", false}
	table     = exclusion{"a position table or mask", false}
)

// fixedInputs lists the slots at which operators take something other than a parameter.
var fixedInputs = map[string]struct {
	why   exclusion
	slots []int
}{
	"BatchNormalization":    {statistic, []int{3, 4}},
	"QuantizeLinear":        {scale, []int{1, 2}},
	"DequantizeLinear":      {scale, []int{1, 2}},
	"MatMulNBits":           {scale, []int{2, 3}},
	"MatMulBnb4":            {scale, []int{2}},
	"GatherBlockQuantized":  {scale, []int{2}},
	"MatMulIntegerToFloat":  {scale, []int{2, 3}},
	"DynamicQuantizeMatMul": {scale, []int{2}},
	"DynamicQuantizeLSTM":   {scale, []int{8, 10}},
	"QAttention":            {scale, []int{3, 4}},
	"Resize":                {geometry, []int{1, 2}},
	"Upsample":              {geometry, []int{1}},
	"Range":                 {geometry, []int{0, 1, 2}},
	"NonMaxSuppression":     {geometry, []int{3, 4}},
	"Clip":                  {constant, []int{1, 2}},
	"Pow":                   {constant, []int{1}},
	"Pad":                   {constant, []int{2}},
	"Dropout":               {constant, []int{1}},
	"OneHot":                {constant, []int{1, 2}},
	"STFT":                  {constant, []int{2}},
	"Where":                 {table, []int{1, 2}},
	"RotaryEmbedding":       {table, []int{1, 2, 3}},
	"GroupQueryAttention":   {table, []int{7, 8}},
}

// Exporters write a module's buffers like its parameters, so only their usual names tell.
var bufferName = regexp.MustCompile(`(^|[./_])(inv_freq|(cos|sin)_cached?|(causal|attn|attention)_mask|masked_bias|running_(mean|var))$`)

var parameterName = regexp.MustCompile(`(^|[./_])(weight|bias|gamma|beta)$`)

var (
	passThroughOps = []string{"Identity", "Cast", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Expand"}
	recurrentOps   = []string{"LSTM", "GRU", "RNN"}
	layerOps       = []string{"Conv", "ConvTranspose", "Gemm", "MatMul", "PRelu", "BatchNormalization", "LayerNormalization", "InstanceNormalization", "GroupNormalization"}
)

func (s weightUsage) exclusion(v model.Value, t model.Tensor) exclusion {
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
	case s.why.final, s.why.reason != "" && t.Len() > 1:
		return s.why
	case !s.used:
		return exclusion{"unused", false}
	case len(t.Dims()) == 0, t.Len() == 1 && !s.inLayer:
		return constant
	case bufferName.MatchString(v.Name()):
		return table
	case s.isInitialState && isAll(t, 0):
		return exclusion{"an initial state of zeros", false}
	case s.isGroupNormHelper && !parameterName.MatchString(v.Name()) && (isAll(t, 0) || isAll(t, 1)):
		return exclusion{"a constant of an exported GroupNorm", false}
	}
	return exclusion{}
}

func isAll(t model.Tensor, value float64) bool {
	const sample = 4096
	values, err := t.Floats(sample)
	return err == nil && !slices.ContainsFunc(values, func(v float64) bool { return v != value })
}

// A weightUsage says how a weight is used, looking through copies and calls.
type weightUsage struct {
	seen          map[model.Value]bool
	why           exclusion
	used, inLayer bool

	isInitialState    bool // of a recurrent layer, which only some models learn
	isGroupNormHelper bool // see [normalizesGroups]
}

func usageOf(v model.Value) weightUsage {
	s := weightUsage{seen: map[model.Value]bool{}}
	s.follow(v)
	return s
}

func (s *weightUsage) follow(v model.Value) {
	if s.seen[v] {
		return
	}
	s.seen[v], s.used = true, s.used || v.IsOutput()
	for _, use := range v.Uses() {
		n := use.Node
		switch f := n.Function(); {
		case n.Domain() == model.TrainingDomain, isBackward(n):
		case f != nil && use.Slot >= 0 && use.Slot < f.Body().NumDeclaredInputs():
			s.followIf(f.Body().Value(f.Body().DeclaredInput(use.Slot).Name))
		case use.Slot == 0 && slices.Contains(passThroughOps, n.OpType()):
			s.followIf(n.Output(0))
		default:
			s.used, s.inLayer = true, s.inLayer || isLayerInput(use)
			s.isInitialState = s.isInitialState || slices.Contains(recurrentOps, n.OpType()) && (use.Slot == 5 || use.Slot == 6)
			s.isGroupNormHelper = s.isGroupNormHelper || use.Slot > 0 && normalizesGroups(n)
			if why := exclusionAt(use); why.reason != "" && !s.why.final {
				s.why = why
			}
		}
	}
}

func (s *weightUsage) followIf(v model.Value, defined bool) {
	if defined {
		s.follow(v)
	}
}

func exclusionAt(use model.Use) exclusion {
	op := use.Node.OpType()
	fixed := fixedInputs[op]
	switch {
	case slices.Contains(fixed.slots, use.Slot):
		return fixed.why
	case op == "Concat" && givesGeometry(use.Node):
		return geometry
	case strings.HasPrefix(op, "QLinear"), op == "QGemm":
		return scale
	case op == "Mul" && producerOp(use.Node, 1-use.Slot) == "DynamicQuantizeLinear":
		return scale
	case op == "Attention" && use.Node.Domain() == model.DefaultDomain && use.Slot == 3,
		(op == "MatMul" || op == "Mul") && becomesCosine(use.Node, 3):
		return table
	}
	return exclusion{}
}

// normalizesGroups reports whether n is an InstanceNormalization between two Reshapes, which is how exporters write a GroupNorm.
// Its scale and bias are then ones and zeros. The module's own parameters come after the second Reshape.
func normalizesGroups(n model.Node) bool {
	v, ok := n.Output(0)
	return ok && n.OpType() == "InstanceNormalization" && producerOp(n, 0) == "Reshape" &&
		slices.ContainsFunc(v.Uses(), func(use model.Use) bool { return use.Node.OpType() == "Reshape" && !isBackward(use.Node) })
}

// givesGeometry reports whether n's result is a size or coordinate, as the scales of a Resize are.
func givesGeometry(n model.Node) bool {
	v, ok := n.Output(0)
	return ok && slices.ContainsFunc(v.Uses(), func(use model.Use) bool {
		fixed := fixedInputs[use.Node.OpType()]
		return fixed.why == geometry && slices.Contains(fixed.slots, use.Slot)
	})
}

// becomesCosine reports whether n's result is an angle, as that of rotary frequencies is.
func becomesCosine(n model.Node, hops int) bool {
	v, ok := n.Output(0)
	return ok && hops > 0 && slices.ContainsFunc(v.Uses(), func(use model.Use) bool {
		op := use.Node.OpType()
		return op == "Cos" || (op == "Transpose" || op == "Concat") && becomesCosine(use.Node, hops-1)
	})
}

// isLayerInput reports whether a use is that of a layer's weight or bias.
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
