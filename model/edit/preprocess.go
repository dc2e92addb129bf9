package edit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A Layout says where an image has its channels.
type Layout int

// The layouts. In either, an image may lack the batch axis.
const (
	SameLayout    Layout = iota // as the model has it
	ChannelsFirst               // NCHW
	ChannelsLast                // NHWC
)

// Preprocessing describes the format in which a caller will feed an input. The original model then receives (x × Scale −
// Mean) / Std, with the channels in the model's own order. Fields with the zero value change nothing.
type Preprocessing struct {
	Type   model.Elem
	Layout Layout

	// SwapsRedAndBlue is for BGR images and a model that takes RGB, or the other way round.
	SwapsRedAndBlue bool

	Scale float64

	// Mean and Std hold one number, or one for each channel in the model's order.
	Mean, Std []float64
}

// Apply inserts the preprocessing nodes between an input and its consumers. The input keeps its name.
func (p Preprocessing) Apply(in model.Value) (*model.Model, error) {
	if err := checkInput(in); err != nil {
		return nil, err
	}
	g := in.Graph()
	if in.IsWeight() || in.IsOutput() {
		return nil, fmt.Errorf("%q is also a weight or a model output, so its type cannot change; remove the weight or the output first",
			in.Name())
	}
	s := preprocessor{Preprocessing: p, nodeWriter: nodeWriter{graph: g, namer: g.Model().Namer()}, input: in.Name(), modelType: in.Type()}
	given, err := s.write()
	if err != nil || len(s.nodes) == 0 {
		return g.Model(), err
	}
	renamed, err := RenameValue(in, s.nodes[len(s.nodes)-1].GetOutput()[0])
	if err != nil {
		return nil, err
	}
	return changeGraph(renamed.Graph(), func(p *onnxpb.GraphProto) {
		p.Node, p.Input = slices.Concat(s.nodes, p.GetNode()), withPortType(raw.Of(g).GetInput(), in.Name(), given)
	}), nil
}

// channelAxis returns the model's channel axis, or -1 if there is none. This is axis 1, or axis 0 for an image without a batch, unless only
// the last axis has a plausible size: the number of means if there are several, or else 1, 3 or 4.
func (p Preprocessing) channelAxis(shape []model.Dim) int {
	first, last, counts := 1, len(shape)-1, model.Dims(1, 3, 4)
	if means := max(len(p.Mean), len(p.Std)); means > 1 {
		counts = model.Dims(int64(means))
	}
	fits := func(axis int) bool { return slices.Contains(counts, shape[axis]) }
	if isImage := p.Layout != SameLayout || p.SwapsRedAndBlue; len(shape) == 3 && (isImage || len(counts) == 1 && fits(0) && !fits(1)) {
		first = 0 // there is no batch
	}
	if last < first || fits(last) && !fits(first) {
		return last
	}
	return first
}

// A preprocessor writes the nodes of one Preprocessing.
type preprocessor struct {
	Preprocessing
	nodeWriter
	input     string
	modelType model.Type // the input's type before the edit
}

// write adds the nodes, and returns the new type of the input.
func (s *preprocessor) write() (callerType model.Type, err error) {
	callerType, axis := s.modelType, s.channelAxis(s.modelType.Shape)
	callerType.Elem, callerType.Shape = cmp.Or(s.Type, s.modelType.Elem), slices.Clone(s.modelType.Shape)
	if err := s.check(axis); err != nil {
		return callerType, err
	}
	computeType := s.modelType.Elem
	if s.normalizes() && computeType != model.Float64 {
		computeType = model.Float32 // so that a narrower type is rounded only once
	}
	x := s.input
	if callerType.Elem != computeType {
		x, err = s.cast(s.name(computeType.String()), x, computeType), checkCast(s.graph, callerType.Elem, computeType)
	}
	if channels := int64(max(len(s.Mean), len(s.Std))); channels > 1 {
		callerType.Shape[axis] = model.Fixed(channels)
	}
	order := s.channelOrder(callerType, axis)
	if order != nil {
		callerType.Shape[axis] = model.Fixed(int64(len(order)))
	}
	if from := s.callerAxis(axis); from != axis {
		perm := slices.Insert(slices.Delete(indexRange(len(callerType.Shape)), from, from+1), axis, int64(from))
		x = s.add("Transpose", s.name("transposed"), []string{x}, model.IntsAttr("perm", perm...))
		channels := callerType.Shape[axis]
		callerType.Shape = slices.Insert(slices.Delete(callerType.Shape, axis, axis+1), from, channels)
	}
	if order != nil {
		x = s.add("Gather", s.name("reordered"), []string{x, s.vector(s.name("channels"), order)}, model.IntAttr("axis", int64(axis)))
	}
	x = s.elementwise("Mul", "scale", x, []float64{cmp.Or(s.Scale, 1)}, 1, computeType, axis)
	x = s.elementwise("Sub", "mean", x, s.Mean, 0, computeType, axis)
	x = s.elementwise("Div", "std", x, s.Std, 1, computeType, axis)
	if computeType != s.modelType.Elem {
		s.cast(s.name(s.modelType.Elem.String()), x, s.modelType.Elem)
	}
	return callerType, err
}

func (s *preprocessor) name(part string) string { return s.input + "/preprocess/" + part }

func (s *preprocessor) normalizes() bool { return s.Scale != 0 || len(s.Mean)+len(s.Std) > 0 }

func (s *preprocessor) check(axis int) error {
	const broadcastingSince = 7
	perChannel, channels, isFixed := int64(max(len(s.Mean), len(s.Std))), int64(0), false
	if axis >= 0 {
		channels, isFixed = s.modelType.Shape[axis].Size()
	}
	isUnusable := func(x float64) bool { return math.IsNaN(x) || math.Abs(x) > math.MaxFloat32 }
	switch {
	case s.normalizes() && !s.modelType.Elem.IsFloat():
		return fmt.Errorf("%q is %s, which cannot hold scaled values; if it is preprocessed already, undo that first", s.input, s.modelType)
	case s.normalizes() && s.opset() < broadcastingSince:
		return errors.New("scaling needs opset 7 or later of the default domain; run `opset convert 7` first")
	case slices.ContainsFunc(slices.Concat(s.Mean, s.Std, []float64{s.Scale}), isUnusable):
		return errors.New("scale, mean and std must be finite")
	case slices.ContainsFunc(s.Std, func(x float64) bool { return float32(x) == 0 }):
		return errors.New("std cannot be 0, since the values are divided by it")
	case (s.Layout != SameLayout || s.SwapsRedAndBlue) && len(s.modelType.Shape) < 3:
		return fmt.Errorf("%q is %s, which is not an image: it needs axes for channels, height and width", s.input, s.modelType)
	case perChannel > 1 && axis < 0:
		return fmt.Errorf("%q is %s, which has no axis of channels; give one mean and one std", s.input, s.modelType)
	case min(len(s.Mean), len(s.Std)) > 1 && len(s.Mean) != len(s.Std):
		return fmt.Errorf("mean has %d numbers and std has %d; give each one number, or one for each channel", len(s.Mean), len(s.Std))
	case perChannel > 1 && isFixed && channels != perChannel:
		return fmt.Errorf("%q is %s, with %d channels on axis %d; give one mean and one std, or %[3]d of each, and not %[5]d",
			s.input, s.modelType, channels, axis, perChannel)
	case s.SwapsRedAndBlue && (isFixed && channels != 3 && channels != 4 || perChannel == 2 || perChannel > 4):
		return fmt.Errorf("%q is %s, and only 3 or 4 channels have a red and a blue one", s.input, s.modelType)
	}
	return nil
}

// channelOrder returns the index of each of the model's channels in the caller's image, or nil if the order is the same.
func (s *preprocessor) channelOrder(t model.Type, axis int) []int64 {
	switch {
	case !s.SwapsRedAndBlue:
		return nil
	case t.Shape[axis] == model.Fixed(4):
		return []int64{2, 1, 0, 3}
	}
	return []int64{2, 1, 0}
}

// callerAxis returns the channel axis of the caller's image, given the model's channel axis.
func (s *preprocessor) callerAxis(axis int) int {
	last := len(s.modelType.Shape) - 1
	switch {
	case s.Layout == ChannelsLast:
		return last
	case s.Layout == ChannelsFirst && axis == last:
		return min(last-2, 1)
	}
	return axis
}

// elementwise adds a binary operator whose second input is a scalar or one number per channel. It adds nothing if all
// numbers are neutral.
func (s *preprocessor) elementwise(op, part, x string, numbers []float64, neutral float64, elem model.Elem, axis int) string {
	if !slices.ContainsFunc(numbers, func(n float64) bool { return n != neutral }) {
		return x
	}
	var dims []int64
	if len(numbers) > 1 {
		dims = slices.Repeat([]int64{1}, len(s.modelType.Shape)-axis)
		dims[0] = int64(len(numbers))
	}
	data, _ := elem.Encode(numbers) // check has validated the range
	return s.add(op, s.name(part+"_applied"), []string{x, s.tensor(s.name(part), model.NewRawTensor(elem, data, dims...))})
}

func indexRange(count int) []int64 {
	numbers := make([]int64, count)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	return numbers
}
