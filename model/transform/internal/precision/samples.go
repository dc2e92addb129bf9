package precision

import (
	"context"
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// sampleLength is about how many elements are kept each time that a value is computed.
const sampleLength = 2048

// A sample is what is kept of a value over a run.
type sample struct {
	numbers   []float32 // evenly spaced ones, from the first times and from the last
	early     int       // how many of them are from the first times
	count     int64
	notFinite int64
	largest   float64 // the largest finite magnitude
}

// samples holds those of a run, by the values of the network's model.
type samples map[model.Value]*sample

// run runs the model that a plan makes.
func (p *Plan) run(ctx context.Context, inputs map[string]eval.Value, progress func(done, total int64)) (samples, error) {
	r, m, err := p.rewrite(ctx)
	if err != nil {
		return nil, err
	}
	origins, found := r.origins(m), samples{}
	note := func(old model.Value, v eval.Value) {
		if found[old] == nil {
			found[old] = &sample{}
		}
		found[old].add(raw.Of(v))
	}
	for name, given := range inputs {
		if v, isInput := p.model.Graph().Value(name); isInput && !given.IsZero() {
			note(v, given)
		}
	}
	observe := func(step eval.Step) error {
		for slot, value := range step.Outputs {
			v, _ := step.Node.Output(slot)
			if old, isOld := origins[v]; isOld && !value.IsZero() {
				note(old, value)
			}
		}
		if len(step.Within) == 0 {
			progress(int64(step.Node.Index()+1), int64(m.Graph().NumNodes()))
		}
		return nil
	}
	_, err = eval.NewPlan(m).Run(ctx, inputs, eval.Options{Observer: observe, Transient: true})
	return found, err
}

// origins maps the values of the rewritten model to the roots that they store. The two have the same graphs in the same order.
func (r *rewriting) origins(now *model.Model) map[model.Value]model.Value {
	var graphs []*model.Graph
	for g := range now.Graphs() {
		graphs = append(graphs, g)
	}
	origins := map[model.Value]model.Value{}
	for g := range r.model.Graphs() {
		for old := range g.Values() {
			if v, stays := graphs[0].Value(r.storedName(old)); stays && r.root(old) == old && v.Graph() == graphs[0] {
				origins[v] = old
			}
		}
		graphs = graphs[1:]
	}
	return origins
}

func (s *sample) add(v array.Value) {
	if s.numbers = s.numbers[:s.early]; s.early < 3*sampleLength {
		defer func() { s.early = len(s.numbers) }()
	}
	array.Each(v, func(a *array.Array) {
		if s.count += int64(a.Len()); !array.IsReal(a.Elem) {
			return
		}
		numbers := array.Data[float32](a.As(model.Float32))
		s.measure(numbers)
		// An odd stride does not fall on the same few channels.
		for i, stride := 0, len(numbers)/sampleLength|1; i < len(numbers); i += stride {
			s.numbers = append(s.numbers, numbers[i])
		}
	})
}

func (s *sample) measure(numbers []float32) {
	if sum, _ := simd.Moments(numbers, 0); sum-sum == 0 && len(numbers) > 0 {
		low, high, _ := simd.Extremes(numbers)
		s.largest = max(s.largest, float64(-low), float64(high))
		return
	}
	for _, number := range numbers {
		if size := math.Abs(float64(number)); size <= math.MaxFloat32 {
			s.largest = max(s.largest, size)
		} else {
			s.notFinite++
		}
	}
}

// errorFrom returns the largest difference from a reference as a share of its largest magnitude. It leaves out the elements that
// are at least as large as a mask in both, and is 0 if either was not computed.
func (s *sample) errorFrom(reference *sample, mask float64) float64 {
	switch {
	case s == nil || reference == nil:
		return 0
	case s.count != reference.count || len(s.numbers) != len(reference.numbers) || s.notFinite > reference.notFinite:
		return math.Inf(1)
	}
	var worst, largest float64
	for i, number := range s.numbers {
		got, want := float64(number), float64(reference.numbers[i])
		if want-want == 0 && (math.Abs(want) < mask || math.Abs(got) < mask) {
			worst, largest = max(worst, math.Abs(got-want)), max(largest, math.Abs(want))
		}
	}
	switch {
	case worst == 0:
		return 0
	case math.IsNaN(worst):
		return math.Inf(1)
	}
	return worst / largest
}
