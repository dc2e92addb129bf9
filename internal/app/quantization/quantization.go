// Package quantization describes each quantized tensor of a model, and finds the one whose scale is wrong.
package quantization

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// IsQuantized reports whether a model has a node that reads or writes quantized numbers.
func IsQuantized(m *model.Model) bool {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if quant.IsQuantized(n) {
				return true
			}
		}
	}
	return false
}

// Options configures an analysis. The zero value works.
type Options struct {
	// Engine is the built-in one if it is nil.
	Engine runner.Engine

	// Memory, Threads and Seed are as in [eval.Options].
	Memory  int64
	Threads int
	Seed    uint64

	// Progress is as in [compare.Options].
	Progress func(stage string, done, total int64)

	// Float is the model before quantization, and Comparison has that model as A. Either may be nil. The weights' errors need Float. The
	// activations' errors need Comparison, which is computed if only Float is given.
	Comparison *compare.Report
	Float      *model.Model
}

// A Tensor is a quantized weight or activation.
type Tensor struct {
	Value model.Value

	// Node computes an activation, or reads a weight or an input.
	Node     model.Node
	IsWeight bool
	Elem     model.Elem

	// Scales is 1, or the number of per-axis or per-block scales. Scale and ZeroPoint then belong to the largest scale.
	Scales           int
	Scale, ZeroPoint float64

	// ScaleValue holds the scales.
	ScaleValue model.Value

	// Low and High are the representable real range, and Min and Max the range of the elements. If the floats before quantization are
	// known, Min and Max describe those floats, and may lie outside the representable range.
	Low, High float64
	Min, Max  float64

	// Clipped is the fraction of elements beyond the range, or at its ends if no floats are known. A folded Relu does not count.
	Clipped float64

	// Levels is how many numbers the type can represent, and LevelsUsed how many of them occur. Both are 0 for a 32-bit bias.
	LevelsUsed, Levels int

	// SNR is in dB against the float model, and NaN if it is not known.
	SNR float64

	// Warning is a phrase that says what is wrong with the tensor, or "".
	Warning string

	// Culprit is the earlier tensor whose fault probably causes the Warning, or the zero Value.
	Culprit model.Value
}

// Run runs a model and returns its quantized tensors, the most suspect first.
// If a node fails, the error is an [*eval.Failure], and the weights and the activations before that node are returned.
func (o Options) Run(ctx context.Context, m *model.Model, inputs map[string]eval.Value) (tensors []Tensor, err error) {
	if o.Float != nil && o.Comparison == nil {
		options := compare.Options{Memory: o.Memory, Threads: o.Threads, Seed: o.Seed, Progress: o.Progress}
		a, b := compare.Side{Model: o.Float, Engine: o.Engine}, compare.Side{Model: m, Engine: o.Engine}
		o.Comparison, err = options.Run(ctx, a, b, inputs)
		if err != nil {
			return nil, err
		}
	}
	an := &analysis{o, ctx, m, quant.NewDecoder(ctx, m.Graph()), map[model.Value]*tensorStats{}}
	err = an.observeRun(inputs)
	if _, failed := errors.AsType[*eval.Failure](err); err != nil && !failed {
		return nil, err
	}
	allStats := an.collect()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	an.diagnose(allStats)
	slices.SortStableFunc(allStats, func(x, y *tensorStats) int {
		return cmp.Or(cmp.Compare(y.class, x.class), cmp.Compare(y.suspicion(), x.suspicion()))
	})
	for _, t := range allStats {
		tensors = append(tensors, t.Tensor)
	}
	return tensors, err
}
