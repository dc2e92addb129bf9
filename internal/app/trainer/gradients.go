package trainer

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model/eval"
	"onnxtui/model/train"
)

// Gradients is the norm of each parameter's gradient along a run. It never changes, and its size does not grow with the steps.
type Gradients struct {
	Parameters []train.Parameter

	// Latest holds the last step's norms, by parameter. It is nil before the first step.
	Latest []float64

	// Past holds the norms of evenly spaced steps, from the first on.
	Past [][]float64

	steps, spacing int
	median         float64 // of Latest, without the zeros
	firstMedian    float64
}

func newGradients(setup train.Setup) *Gradients {
	return &Gradients{Parameters: setup.Parameters, spacing: 1}
}

// withStep returns the gradients with one more step.
func (g *Gradients) withStep(outputs map[string]eval.Value) *Gradients {
	const maxPast = 64
	if g == nil {
		return nil
	}
	next := *g
	next.Latest, next.steps = make([]float64, len(g.Parameters)), g.steps+1
	for i, p := range g.Parameters {
		if a, isArray := raw.Of(outputs[p.Gradient]).(*array.Array); isArray && a.Elem.IsFloat() {
			next.Latest[i] = normOf(a)
		}
	}
	if live := slices.DeleteFunc(slices.Clone(next.Latest), func(norm float64) bool { return norm == 0 }); len(live) > 0 {
		slices.Sort(live)
		next.median = live[len(live)/2]
	}
	if g.firstMedian == 0 {
		next.firstMedian = next.median
	}
	if g.steps%g.spacing != 0 {
		return &next
	}
	if next.Past = append(slices.Clip(g.Past), next.Latest); len(next.Past) > maxPast {
		var halved [][]float64
		for pair := range slices.Chunk(next.Past, 2) {
			halved = append(halved, pair[0])
		}
		next.Past, next.spacing = halved, 2*g.spacing
	}
	return &next
}

// A Health says whether a gradient's norm is abnormal.
type Health int

// The kinds of health, from the best.
const (
	Healthy   Health = iota
	Vanishing        // a millionth of the median parameter's, or less
	Dead             // zero now, and in the last quarter of Past
	Exploding        // a thousand times both its own first norm and the first median, or more
)

func (h Health) String() string { return [...]string{"healthy", "vanishing", "dead", "exploding"}[h] }

// Health returns the health of the gradient of Parameters[i].
func (g *Gradients) Health(i int) Health {
	if g.Latest == nil {
		return Healthy
	}
	// One batch can leave a parameter unused, such as an expert in a mixture-of-experts layer.
	wasLive := slices.ContainsFunc(g.Past[len(g.Past)*3/4:], func(norms []float64) bool { return norms[i] != 0 })
	switch norm := g.Latest[i]; {
	case norm == 0 && !wasLive:
		return Dead
	case norm == 0:
	case !(norm < 1e3*max(g.Past[0][i], g.firstMedian)):
		return Exploding
	case norm <= 1e-6*g.median:
		return Vanishing
	}
	return Healthy
}
