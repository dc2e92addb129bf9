package trainer

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/memory"
	"onnxtui/internal/base/npy"
	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/eval"
	"onnxtui/model/train"
)

// A State is what is carried between steps, by the names of its initializers: the weights, the moments and the step counter.
type State map[string]*array.Array

// ReadState reads initializers of the main graph. limit is in bytes, as in [eval.Options.Memory].
func ReadState(ctx context.Context, m *model.Model, names []string, limit int64) (State, error) {
	state, bytesLeft := State{}, memory.Limit(limit)
	for _, name := range names {
		t, isStored := m.Graph().Initializer(name)
		if !isStored {
			return nil, fmt.Errorf("%q is training state, and has no initializer; go back to the model from before it was changed", name)
		}
		if bytesLeft -= array.BytesFor(t.Elem(), array.ShapeOf(t.Dims())); bytesLeft < 0 {
			return nil, tooLargeError("the training state", limit)
		}
		a, err := array.Read(ctx, t)
		if err != nil {
			return nil, fmt.Errorf("the weight %q cannot be read: %w", name, err)
		}
		state[name] = a
	}
	return state, nil
}

// StateAt returns the state that restores the weights of an earlier snapshot, whichever optimizer the model has now. changed names the
// weights that may differ besides the trained ones. Moments that the earlier snapshot lacks are reset.
func StateAt(ctx context.Context, m, earlier *model.Model, changed []string) (State, error) {
	setup, err := Check(m)
	if err != nil {
		return nil, err
	}
	inBoth := slices.DeleteFunc(slices.Concat(setup.State(), changed), func(name string) bool {
		_, isInEarlier := earlier.Graph().Initializer(name)
		_, isInNow := m.Graph().Initializer(name)
		return !isInEarlier || !isInNow
	})
	state, err := ReadState(ctx, earlier, inBoth, 0)
	if err != nil {
		return nil, err
	}
	initialMoment, _ := strconv.ParseFloat(setup.Optimizer.Get("initial_accumulator_value"), 64) // 0 for the types that lack it
	for _, p := range setup.Parameters {
		weight, _ := m.Graph().Initializer(p.Input)
		shape := array.ShapeOf(weight.Dims())
		for _, moment := range p.Moments {
			if state[moment] == nil || state[moment].Len() != shape.Len() {
				state[moment] = array.Of(slices.Repeat([]float64{initialMoment}, shape.Len()), shape...).As(weight.Elem())
			}
		}
	}
	return state, nil
}

func (s State) values() iter.Seq2[string, eval.Value] {
	return func(yield func(string, eval.Value) bool) {
		for name, a := range s {
			if !yield(name, eval.ValueOf(a)) {
				return
			}
		}
	}
}

func (s State) counter(name string) (int64, error) {
	if a := s[name]; a.Elem == model.Int64 && a.Len() == 1 {
		if step := array.Data[int64](a)[0]; step >= 0 && step < math.MaxInt64/2 {
			return step, nil
		}
	}
	return 0, fmt.Errorf("the step counter %q must be one int64 of 0 or more; reset it with `weight set %[1]s 0`", name)
}

// Archive returns the state as the .npz file that `training load` takes.
func (s State) Archive(ctx context.Context) ([]byte, error) {
	const perMember = 512 // about what the headers take
	var file bytes.Buffer
	size := int64(0)
	for name, a := range s {
		size += a.Bytes() + perMember + 2*int64(len(name))
	}
	file.Grow(int(size))
	archive := npy.NewArchiveWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if err := archive.AddVerbatim(ctx, name, s[name]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return file.Bytes(), err
}

// State returns the run's state, which is valid until it trains again.
func (t *Trainer) State() State { return t.current }

// Model returns the model with the run's state, or with strip, the inference model with the trained weights. The run must not train again.
func (t *Trainer) Model(strip bool) (m *model.Model, err error) {
	if m = t.model; t.History().Steps() > 0 {
		var weights []edit.Weight
		for name, a := range t.current {
			v, _ := m.Graph().Value(name)
			weights = append(weights, edit.Weight{Value: v, Dims: a.Shape.Dims(), Data: a.Raw()})
		}
		m, err = edit.SetWeights(m, weights...)
	}
	if !strip || err != nil {
		return m, err
	}
	stripped, err := train.Strip(m)
	return stripped.Model, err
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// normOf returns the Euclidean norm of an array of floats.
func normOf(a *array.Array) float64 {
	var squares float64
	if a.Elem == model.Float64 {
		_, squares = simd.Moments(array.Data[float64](a), 0)
	} else {
		_, squares = simd.Moments(array.Data[float32](a), 0)
	}
	return math.Sqrt(squares)
}

func isAllFinite(a *array.Array) bool {
	if a.Elem == model.Float64 { // the squares of finite float64 numbers can overflow
		return !slices.ContainsFunc(array.Data[float64](a), func(v float64) bool { return !isFinite(v) })
	}
	return !a.Elem.IsFloat() || isFinite(normOf(a))
}

// scalar returns NaN for a value that is not one number.
func scalar(v eval.Value) float64 {
	if a, isArray := raw.Of(v).(*array.Array); isArray && a.Len() == 1 && a.Elem.IsFloat() {
		return array.Data[float64](a.As(model.Float64))[0]
	}
	return math.NaN()
}
