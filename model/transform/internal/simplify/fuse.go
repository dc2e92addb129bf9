package simplify

import (
	"bytes"
	"context"
	"io"
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// layer is a node whose output channels are linear in a weight, with an optional bias.
type layer struct {
	op.Node
	weight model.Tensor

	// The output has this number of channels along axis. axis counts from the end, as in broadcasting.
	channels, axis, rank int

	// channelOf returns the channel of an element of the weight.
	channelOf func(index int) int

	// The bias is multiplied by beta. takesBias is false if the operator has none.
	beta      float64
	takesBias bool
}

// An affine is a scale and then a shift for each channel. A nil list changes nothing.
type affine struct{ scale, shift []float64 }

var layerOperators = []string{"Conv", "ConvTranspose", "Gemm", "LayerNormalization", "RMSNormalization"}

// fuse fuses a Pad into the Conv n, or fuses n into the layer before it. The fused node has the layer's name and n's output.
func fuse(s *state, n op.Node) bool {
	if opsetOf(n) < oldestOpset || !usesOnlyFirstOutput(n) || !output(n).IsUsed() {
		return false
	}
	switch n.OpType() {
	case "Conv":
		return s.fusePad(n)
	case "BatchNormalization":
		l := s.layerOf(input(n, 0))
		return s.fuseAffine(n, l, affineOfBatchNorm(n, l))
	case "Mul", "Add", "Div", "Sub":
		slot := 1
		if _, isConstant := constantTensor(input(n, 1)); !isConstant && (n.OpType() == "Mul" || n.OpType() == "Add") {
			slot = 0
		}
		if _, found := producer(input(n, 1-slot), layerOperators...); found {
			l := s.layerOf(input(n, 1-slot))
			return s.fuseAffine(n, l, affineOfArithmetic(n, l.perChannelConstant(input(n, slot))))
		}
	}
	return false
}

func (s *state) layerOf(v model.Value) layer {
	n := s.requireProducer(v, layerOperators...)
	weight, isConstant := constantTensor(input(n, 1))
	require(isConstant && weight.Len() > 0 && slices.Contains([]model.Elem{model.Float16, model.Float32, model.Float64}, weight.Elem()))
	dims := array.ShapeOf(weight.Dims())
	l := layer{Node: n, weight: weight, channels: dims[0], axis: 1 - len(dims), rank: len(dims), beta: 1, takesBias: true}
	rowLength := dims[1:].Len()
	l.channelOf = func(index int) int { return index / rowLength }
	switch n.OpType() {
	case "ConvTranspose": // the weight is [input channels, output channels per group, …]
		groups, taps := int(n.Int("group")), dims[2:].Len()
		l.channels = dims[1] * groups
		l.channelOf = func(index int) int { return index/rowLength/(dims[0]/groups)*dims[1] + index%rowLength/taps }
	case "Gemm":
		if l.beta = n.Float("beta"); !n.Flag("transB") {
			l.channels, l.channelOf = dims[1], func(index int) int { return index % dims[1] }
		}
	case "LayerNormalization", "RMSNormalization":
		l.axis, l.rank, l.takesBias = -1, s.rank(v), n.OpType() == "LayerNormalization"
		shape, _ := s.shape(v)
		require(len(dims) == 1 && shape[l.rank-1].Is(int64(dims[0])) && must(op.Axis(n.Int("axis"), l.rank)) == l.rank-1)
	}
	return l
}

// perChannelConstant returns one number for each channel. It refuses a constant that varies along another axis.
func (l layer) perChannelConstant(v model.Value) []float64 {
	elements, dims, found := constantFloats(v)
	require(found && len(dims) <= l.rank)
	if len(elements) == 1 {
		return slices.Repeat(elements, l.channels)
	}
	require(len(elements) == l.channels && len(dims) >= -l.axis && dims[len(dims)+l.axis] == int64(l.channels))
	return elements
}

// vector returns an input with a number for each channel.
func (l layer) vector(v model.Value) []float64 {
	elements, dims, found := constantFloats(v)
	require(found && len(dims) == 1 && len(elements) == l.channels)
	return elements
}

func affineOfArithmetic(n op.Node, elements []float64) affine {
	for i, v := range elements {
		switch n.OpType() {
		case "Div":
			elements[i] = 1 / v
		case "Sub":
			elements[i] = -v
		}
	}
	if n.OpType() == "Mul" || n.OpType() == "Div" {
		return affine{scale: elements}
	}
	return affine{shift: elements}
}

func affineOfBatchNorm(n op.Node, l layer) affine {
	hasStatistics := slices.ContainsFunc(n.Outputs()[1:], func(name string) bool { return name != "" })
	require(l.axis == 1-l.rank && !n.Flag("training_mode") && n.IntOr("spatial", 1) == 1 && !hasStatistics)
	a, mean, variance := affine{l.vector(input(n, 1)), l.vector(input(n, 2))}, l.vector(input(n, 3)), l.vector(input(n, 4))
	for i := range a.scale {
		a.scale[i] /= math.Sqrt(variance[i] + n.Float("epsilon"))
		a.shift[i] -= mean[i] * a.scale[i]
	}
	return a
}

func (s *state) fuseAffine(n op.Node, l layer, a affine) bool {
	require(s.types().Elem(output(n)) == l.weight.Elem() && areFinite(a.scale) && areFinite(a.shift) && (l.takesBias || a.shift == nil))
	inputs, bias := append(l.Inputs(), "")[:3], l.shiftedBias(a)
	if a.scale != nil {
		const maxCopiedBytes = 1 << 10 // bytes of a weight that another node reads too
		require((hasOneConsumer(input(l.Node, 1)) || l.weight.Size() <= maxCopiedBytes) && l.staysInRange(s.ctx, a.scale))
		inputs[1] = s.addScaledWeight(l, a.scale)
	}
	var attributes []model.Attribute
	if bias == nil {
		inputs = inputs[:2]
	} else if inputs[2] = s.patch.AddConstant(n.Graph(), output(l.Node).Name()+"_bias", raw.Of(bias.Tensor())); l.beta != 1 {
		attributes = append(attributes, model.FloatAttr("beta", 1))
	}
	fused := copyOf(l.Node, inputs, attributes...)
	fused.Output = []string{output(n).Name()}
	s.patch.Replace(l.Node.Node)
	s.patch.Replace(n.Node, fused)
	return true
}

func areFinite(elements []float64) bool {
	return !slices.ContainsFunc(elements, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}

// shiftedBias returns the layer's bias after scaling and shifting, or nil if there is neither a bias nor a shift.
func (l layer) shiftedBias(a affine) *array.Array {
	old := input(l.Node, 2)
	if old == noValue && a.shift == nil {
		return nil
	}
	elements := make([]float64, l.channels)
	if old != noValue && l.OpType() == "Gemm" {
		elements = l.perChannelConstant(old)
	} else if old != noValue {
		elements = l.vector(old)
	}
	for i := range elements {
		if elements[i] *= l.beta; a.scale != nil {
			elements[i] *= a.scale[i]
		}
		if a.shift != nil {
			elements[i] += a.shift[i]
		}
	}
	bias := array.Of(elements, l.channels).As(l.weight.Elem())
	require(areFinite(array.Data[float64](bias.As(model.Float64))))
	return bias
}

func (l layer) scaledWeight(ctx context.Context, scale []float64) (*array.Array, error) {
	weight, err := array.Read(ctx, l.weight)
	if err != nil {
		return nil, err
	}
	scaled := array.New(model.Float64, weight.Shape...)
	scaled.Convert(weight)
	elements := array.Data[float64](scaled)
	for i := range elements {
		elements[i] *= scale[l.channelOf(i)]
	}
	return scaled.As(l.weight.Elem()), nil
}

// staysInRange reports whether the scaled weight is safe. It reads the data only for float16, where scaling easily overflows or loses
// precision.
func (l layer) staysInRange(ctx context.Context, scale []float64) bool {
	if l.weight.Elem() != model.Float16 {
		const maxScale = 1e18
		return l.weight.CheckData() == nil && !slices.ContainsFunc(scale, func(v float64) bool { return math.Abs(v) > maxScale })
	}
	const minMagnitude = 1.0 / (1 << 10)
	largest := make([]float64, l.channels)
	for i, v := range array.Data[float64](must(l.scaledWeight(ctx, scale)).As(model.Float64)) {
		largest[l.channelOf(i)] = max(largest[l.channelOf(i)], math.Abs(v))
	}
	return areFinite(largest) && slices.Min(largest) >= minMagnitude
}

func (s *state) addScaledWeight(l layer, scale []float64) string {
	name, isExternal := input(l.Node, 1).Name()+"_fused", raw.Of(s.model).IsExternal(raw.Of(l.weight))
	if l.weight.Size() < largeResultBytes && !isExternal {
		return s.patch.AddConstant(l.Graph(), name, raw.Of(must(l.scaledWeight(s.ctx, scale)).Tensor()))
	}
	return s.patch.AddConstant(l.Graph(), name, s.patch.Lazy(l.weight.Elem(), l.weight.Dims(), isExternal, func() (io.Reader, error) {
		scaled, err := l.scaledWeight(context.Background(), scale)
		if err != nil {
			return nil, err
		}
		return bytes.NewReader(scaled.Raw()), nil
	}))
}

// fusePad fuses a zero Pad on the spatial axes into a Conv. Pooling nodes are not fused, because they treat their own padding
// differently.
func (s *state) fusePad(n op.Node) bool {
	pad, found := s.soleProducer(input(n, 0), "Pad")
	if !found || pad.Text("mode") != "constant" || n.AutoPad() != "NOTSET" && n.AutoPad() != "VALID" || pad.FloatOr("value", 0) != 0 {
		return false
	}
	const constantValue, axes = 2, 3
	added := constantInts(pad, "pads")
	rank := len(added) / 2
	padsWithZero := input(pad, constantValue) == noValue || isAll(input(pad, constantValue), 0)
	require(padsWithZero && input(pad, axes) == noValue && slices.Min(added) >= 0)
	require(slices.Max(slices.Concat(added[:2], added[rank:rank+2])) == 0)
	pads := slices.Concat(added[2:rank], added[rank+2:])
	for i, existing := range n.Ints("pads") {
		pads[i] += existing
	}
	inputs := n.Inputs()
	inputs[0] = pad.Inputs()[0]
	fused := copyOf(n, inputs, model.IntsAttr("pads", pads...))
	fused.Attribute = raw.Without(fused.GetAttribute(), func(a *onnxpb.AttributeProto) bool { return a.GetName() == "auto_pad" })
	s.patch.Replace(n.Node, fused)
	return true
}
