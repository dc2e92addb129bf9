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
	median         float64 // of the last step with a nonzero norm, without the zeros
	initialMedian  float64 // the median of the earliest step with a gradient that is not zero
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
	if nonZero := slices.DeleteFunc(slices.Clone(next.Latest), func(norm float64) bool { return norm == 0 }); len(nonZero) > 0 {
		slices.Sort(nonZero)
		next.median = nonZero[len(nonZero)/2]
	}
	if g.initialMedian == 0 {
		next.initialMedian = next.median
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
	Exploding        // a thousand times both its own initial norm and the initial median, or more
)

func (h Health) String() string { return [...]string{"healthy", "vanishing", "dead", "exploding"}[h] }

// Health returns the health of the gradient of Parameters[i].
func (g *Gradients) Health(i int) Health {
	if g.Latest == nil {
		return Healthy
	}
	// One batch can leave a parameter unused, such as an expert in a mixture-of-experts layer.
	wasNonZero := slices.ContainsFunc(g.Past[len(g.Past)*3/4:], func(norms []float64) bool { return norms[i] != 0 })
	switch norm := g.Latest[i]; {
	case norm == 0 && !wasNonZero:
		return Dead
	case norm == 0:
	case !(norm < 1e3*max(g.Past[0][i], g.initialMedian)):
		return Exploding
	case norm <= 1e-6*g.median:
		return Vanishing
	}
	return Healthy
}
