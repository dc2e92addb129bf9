package diff

import (
	"context"

	"onnxtui/model"
	"onnxtui/model/infer"
)

// Match maps each value of b to the value of a that [Compare] matches with it, if there is one. It covers subgraphs and
// functions, and reads no weights. The result is incomplete if ctx is done.
func Match(ctx context.Context, a, b *model.Model) map[model.Value]model.Value {
	c := newComparison(ctx)
	c.matchAll(a.Graph(), b.Graph())
	x, y := a.Functions(), b.Functions()
	pairByKey(x, y, functionKey, func(i, j int) {
		if i >= 0 && j >= 0 {
			c.matchAll(x[i].Body(), y[j].Body())
		}
	})
	matches := make(map[model.Value]model.Value, len(c.matches))
	for inA, inB := range c.matches {
		matches[inB] = inA
	}
	return matches
}

func newComparison(ctx context.Context) *comparison {
	return &comparison{
		ctx: ctx, matches: map[model.Value]model.Value{}, isMatched: map[model.Value]bool{}, valueHashes: map[model.Value]uint64{},
		types: map[*model.Model]*infer.Result{},
	}
}

func (c *comparison) matchAll(a, b *model.Graph) {
	for i, j := range c.match(a, b).aToB {
		if j > 0 && c.ctx.Err() == nil {
			pairSubgraphs(a.Node(i), b.Node(j-1), c.matchAll)
		}
	}
}

func pairSubgraphs(a, b model.Node, visit func(a, b *model.Graph)) {
	x, y := a.Subgraphs(), b.Subgraphs()
	pairByKey(x, y, (*model.Graph).Label, func(i, j int) {
		if i >= 0 && j >= 0 {
			visit(x[i], y[j])
		}
	})
}
