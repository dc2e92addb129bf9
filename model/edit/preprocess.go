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

// Preprocessing describes what a caller is to give for an input. The model then sees
// (the channels in its own order × Scale − Mean) / Std. What is left at zero changes nothing.
type Preprocessing struct {
	Type   model.Elem
	Layout Layout

	// SwapsRedAndBlue is for BGR images and a model that takes RGB, or the other way round.
	SwapsRedAndBlue bool

	Scale float64

	// Mean and Std hold one number, or one for each channel in the model's order.
	Mean, Std []float64
}

// Apply adds the nodes before an input, which keeps its name.
func (p Preprocessing) Apply(in model.Value) (*model.Model, error) {
	if err := checkInput(in); err != nil {
		return nil, err
	}
	g := in.Graph()
	if in.IsWeight() || in.IsOutput() {
		return nil, fmt.Errorf("%q is also a weight or an output, which would no longer fit; remove that first", in.Name())
	}
	s := preprocessor{Preprocessing: p, nodeWriter: nodeWriter{graph: g, namer: g.Model().Namer()}, input: in.Name(), seen: in.Type()}
	given, err := s.write()
	if err != nil || len(s.nodes) == 0 {
		return g.Model(), err
	}
	renamed, err := RenameValue(in, s.nodes[len(s.nodes)-1].GetOutput()[0])
	if err != nil {
		return nil, err
	}
	return changeGraph(renamed.Graph(), func(p *onnxpb.GraphProto) {
		p.Node, p.Input = slices.Concat(s.nodes, p.GetNode()), redeclared(raw.Of(g).GetInput(), in.Name(), given)
	}), nil
}

// channelAxis returns the axis on which the model has the channels, or -1 if it has none. That is the one after the batch, unless
// only the last has as many entries as there are means, or else as few as an image has channels.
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
	input string
	seen  model.Type // by the model
}

// write returns the type that the caller is to give.
func (s *preprocessor) write() (given model.Type, err error) {
	given, axis := s.seen, s.channelAxis(s.seen.Shape)
	given.Elem, given.Shape = cmp.Or(s.Type, s.seen.Elem), slices.Clone(s.seen.Shape)
	if err := s.check(axis); err != nil {
		return given, err
	}
	working := s.seen.Elem
	if s.normalizes() && working != model.Float64 {
		working = model.Float32 // so that a narrower type is rounded only once
	}
	x := s.input
	if given.Elem != working {
		x, err = s.cast(s.name(working.String()), x, working), checkCast(s.graph, given.Elem, working)
	}
	if channels := int64(max(len(s.Mean), len(s.Std))); channels > 1 {
		given.Shape[axis] = model.Fixed(channels)
	}
	order := s.channelOrder(given, axis)
	if order != nil {
		given.Shape[axis] = model.Fixed(int64(len(order)))
	}
	if from := s.givenAxis(axis); from != axis {
		perm := slices.Insert(slices.Delete(counting(len(given.Shape)), from, from+1), axis, int64(from))
		x = s.add("Transpose", s.name("transposed"), []string{x}, model.IntsAttr("perm", perm...))
		channels := given.Shape[axis]
		given.Shape = slices.Insert(slices.Delete(given.Shape, axis, axis+1), from, channels)
	}
	if order != nil {
		x = s.add("Gather", s.name("reordered"), []string{x, s.vector(s.name("channels"), order)}, model.IntAttr("axis", int64(axis)))
	}
	x = s.combine("Mul", "scale", x, []float64{cmp.Or(s.Scale, 1)}, 1, working, axis)
	x = s.combine("Sub", "mean", x, s.Mean, 0, working, axis)
	x = s.combine("Div", "std", x, s.Std, 1, working, axis)
	if working != s.seen.Elem {
		s.cast(s.name(s.seen.Elem.String()), x, s.seen.Elem)
	}
	return given, err
}

func (s *preprocessor) name(part string) string { return s.input + "/preprocess/" + part }

func (s *preprocessor) normalizes() bool { return s.Scale != 0 || len(s.Mean)+len(s.Std) > 0 }

func (s *preprocessor) check(axis int) error {
	const broadcastingSince = 7
	perChannel, channels, isFixed := int64(max(len(s.Mean), len(s.Std))), int64(0), false
	if axis >= 0 {
		channels, isFixed = s.seen.Shape[axis].Size()
	}
	isUnusable := func(x float64) bool { return math.IsNaN(x) || math.Abs(x) > math.MaxFloat32 }
	switch {
	case s.normalizes() && !s.seen.Elem.IsFloat():
		return fmt.Errorf("%q is %s, which cannot hold scaled values; if it is preprocessed already, undo that first", s.input, s.seen)
	case s.normalizes() && s.opset() < broadcastingSince:
		return errors.New("scaling needs opset 7 or later of the default domain; run `opset convert 7` first")
	case slices.ContainsFunc(slices.Concat(s.Mean, s.Std, []float64{s.Scale}), isUnusable):
		return errors.New("scale, mean and std must be finite")
	case slices.ContainsFunc(s.Std, func(x float64) bool { return float32(x) == 0 }):
		return errors.New("std cannot be 0, since the values are divided by it")
	case (s.Layout != SameLayout || s.SwapsRedAndBlue) && len(s.seen.Shape) < 3:
		return fmt.Errorf("%q is %s, which is no image: it needs axes for channels, height and width", s.input, s.seen)
	case perChannel > 1 && axis < 0:
		return fmt.Errorf("%q is %s, which has no axis of channels; give one mean and one std", s.input, s.seen)
	case min(len(s.Mean), len(s.Std)) > 1 && len(s.Mean) != len(s.Std):
		return fmt.Errorf("mean has %d numbers and std has %d; give each one number, or one for each channel", len(s.Mean), len(s.Std))
	case perChannel > 1 && isFixed && channels != perChannel:
		return fmt.Errorf("%q is %s, with %d channels on axis %d; give one mean and one std, or %[3]d of each, and not %[5]d",
			s.input, s.seen, channels, axis, perChannel)
	case s.SwapsRedAndBlue && (isFixed && channels != 3 && channels != 4 || perChannel == 2 || perChannel > 4):
		return fmt.Errorf("%q is %s, and only 3 or 4 channels have a red and a blue one", s.input, s.seen)
	}
	return nil
}

// channelOrder returns where each of the model's channels is among the caller's, or nil if that is the same place.
func (s *preprocessor) channelOrder(t model.Type, axis int) []int64 {
	switch {
	case !s.SwapsRedAndBlue:
		return nil
	case t.Shape[axis] == model.Fixed(4):
		return []int64{2, 1, 0, 3}
	}
	return []int64{2, 1, 0}
}

// givenAxis returns where the caller has the channels that the model has on an axis.
func (s *preprocessor) givenAxis(axis int) int {
	last := len(s.seen.Shape) - 1
	switch {
	case s.Layout == ChannelsLast:
		return last
	case s.Layout == ChannelsFirst && axis == last:
		return min(last-2, 1)
	}
	return axis
}

// combine applies an operator with one number or one for each channel, unless those are all neutral.
func (s *preprocessor) combine(op, part, x string, numbers []float64, neutral float64, elem model.Elem, axis int) string {
	if !slices.ContainsFunc(numbers, func(n float64) bool { return n != neutral }) {
		return x
	}
	var dims []int64
	if len(numbers) > 1 {
		dims = slices.Repeat([]int64{1}, len(s.seen.Shape)-axis)
		dims[0] = int64(len(numbers))
	}
	data, _ := elem.Encode(numbers) // they are within its range
	return s.add(op, s.name(part+"_applied"), []string{x, s.tensor(s.name(part), model.NewRawTensor(elem, data, dims...))})
}

func counting(count int) []int64 {
	numbers := make([]int64, count)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	return numbers
}
