package feed

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/infer"
)

// A tensorSpec describes an input whose shape is chosen and whose elements are still to be generated.
type tensorSpec struct {
	ctx   context.Context
	name  string
	elem  model.Elem
	shape array.Shape
	roles []dimRole
	uses  []use
	types func() *infer.Result
	seed  uint64

	// size returns the size of the dimensions that have a role.
	size func(dimRole) int
}

// A generator produces the elements of an input.
type generator struct {
	description string
	at          func(index int, r *rand.Rand) float64

	// texts holds the strings that the numbers index, for an input of strings.
	texts []string
}

func constant(v float64) generator { return cycle([]float64{v}) }

// cycle repeats a list of elements.
func cycle[T int | int64 | float64](values []T) generator {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = display.Float(float64(v))
	}
	what := display.Truncate(strings.Join(words, ","), 24)
	if slices.Min(values) == slices.Max(values) {
		what = cmp.Or(map[string]string{"0": "zeros", "1": "ones"}[words[0]], words[0])
	}
	return generator{description: what, at: func(i int, _ *rand.Rand) float64 { return float64(values[i%len(values)]) }}
}

// arange fills each row with first, first+1 and so on.
func arange(first, length int) generator {
	at := func(i int, _ *rand.Rand) float64 { return float64(first + i%length) }
	return generator{description: fmt.Sprintf("counting from %d", first), at: at}
}

// randomInts draws integers from low to high, both included.
func randomInts(low, high int64) generator {
	at := func(_ int, r *rand.Rand) float64 { return float64(low + r.Int64N(high-low+1)) }
	return generator{description: fmt.Sprintf("random %s to %s", display.Count(low), display.Count(high)), at: at}
}

func uniform(low, high float64) generator {
	at := func(_ int, r *rand.Rand) float64 { return low + r.Float64()*(high-low) }
	return generator{description: fmt.Sprintf("random %g to %g", low, high), at: at}
}

var normal = generator{description: "random normal", at: func(_ int, r *rand.Rand) float64 { return r.NormFloat64() }}

// generate fills an array. The input's name is part of the seed, so that its elements do not depend on the other inputs.
func (spec tensorSpec) generate(gen generator) (*array.Array, string, error) {
	if spec.elem.SinceIR() == 0 {
		return nil, "", fmt.Errorf("its element type, %s, is not an ONNX type", spec.elem)
	}
	name := fnv.New64a()
	_, _ = name.Write([]byte(spec.name)) // a hash never fails
	rng, a := rand.New(rand.NewPCG(spec.seed, name.Sum64())), array.New(spec.elem, spec.shape...)
	const block = 1 << 16
	buffer := make([]float64, min(block, a.Len()))
	for start := 0; start < a.Len() && spec.ctx.Err() == nil; start += block {
		part := a.Range(start, min(start+block, a.Len()))
		numbers := buffer[:part.Len()]
		for i := range numbers {
			numbers[i] = gen.at(start+i, rng)
		}
		store(part, numbers, gen.texts)
	}
	what := gen.description
	switch {
	case a.Len() == 0:
		what = "empty"
	case a.Len() == 1 && spec.elem == model.Bool:
		what = fmt.Sprint(array.Data[uint8](a)[0] == 1)
	case a.Len() == 1 && (what == "zeros" || what == "ones"):
		what = display.Float(buffer[0])
	}
	return a, what, spec.ctx.Err()
}

func store(a *array.Array, numbers []float64, texts []string) {
	if array.IsReal(a.Elem) {
		a.Convert(array.Of(numbers, len(numbers)))
		return
	}
	for i, v := range numbers {
		switch {
		case a.Elem == model.Complex64:
			array.Data[complex64](a)[i] = complex(float32(v), 0)
		case a.Elem == model.Complex128:
			array.Data[complex128](a)[i] = complex(v, 0)
		case texts != nil:
			array.Data[string](a)[i] = texts[int(v)]
		default:
			array.Data[string](a)[i] = display.Float(v)
		}
	}
}

// operandShape returns the shape of a node's input, or nil unless all dimensions are known.
func (spec tensorSpec) operandShape(n model.Node, slot int) []int64 {
	if v, given := n.Input(slot); given {
		return fixedDims(spec.types().Type(v))
	}
	return nil
}

func fixedDims(t model.Type) []int64 {
	if slices.ContainsFunc(t.Shape, isDynamic) {
		return nil
	}
	return knownSizes(t)
}

func knownSizes(t model.Type) (sizes []int64) {
	for _, d := range t.Shape {
		if size, _ := d.Size(); !isDynamic(d) {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// lastSize returns the size of the input's last dimension, and at least 1.
func (spec tensorSpec) lastSize() int {
	if len(spec.shape) == 0 {
		return 1
	}
	return max(spec.shape[len(spec.shape)-1], 1)
}
