package simplify

import (
	"context"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// A Calculator computes the small values that depend only on small constants, and changes nothing.
type Calculator struct {
	maxElements int64
	results     map[model.Value]model.Tensor // the zero Tensor for a value that has none
}

// NewCalculator returns a Calculator that skips tensors with more than maxElements elements.
func NewCalculator(maxElements int64) *Calculator {
	return &Calculator{maxElements, map[model.Value]model.Tensor{}}
}

// Tensor returns the value's tensor if that is the same in every run. The graph must have no cycle.
func (c *Calculator) Tensor(ctx context.Context, v model.Value) (model.Tensor, bool) {
	t, isCached := c.results[v]
	if !isCached {
		if t = c.compute(ctx, v); t != (model.Tensor{}) && t.Len() > c.maxElements {
			t = model.Tensor{}
		}
		c.results[v] = t
	}
	return t, t != model.Tensor{}
}

func (c *Calculator) compute(ctx context.Context, v model.Value) (unknown model.Tensor) {
	if t, isConstant := constantTensor(v); isConstant {
		return t
	}
	n, _, isComputed := v.Producer()
	if !isComputed || n.NumOutputs() != 1 || op.IsRandom(n) || len(n.Subgraphs()) > 0 {
		return unknown
	}
	inputs := map[model.Value]model.Tensor{}
	for slot := range n.NumInputs() {
		if operand, given := n.Input(slot); given {
			t, isKnown := c.Tensor(ctx, operand)
			if !isKnown {
				return unknown
			}
			inputs[operand] = t
		}
	}
	if _, isStandard := asStandardNode(n); !isStandard {
		return unknown
	}
	results, err := evaluation{[]model.Node{n}, inputs}.run(ctx, n.Outputs(), c.maxElements)
	if err != nil || int64(results[0].Len()) > c.maxElements {
		return unknown
	}
	return results[0].Tensor()
}
