package tui

import (
	"context"
	"maps"
	"math"
	"slices"

	"onnxtui/codec"
	"onnxtui/internal/summary"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/tui/internal/ui"
)

func (r *root) TrySizes(sizes map[string]int64) {
	r.state.Sizes = sizes
	r.analyse()
}

// analyse starts on the model as it stands, and abandons any analysis before.
func (r *root) analyse() {
	r.stopAnalysis()
	ctx, stop := context.WithCancel(r.ctx)
	r.stopAnalysis = stop
	m := r.state.Model()
	if len(r.state.Sizes) > 0 {
		names := infer.DimNames(m)
		r.state.Sizes = maps.Clone(r.state.Sizes)
		maps.DeleteFunc(r.state.Sizes, func(name string, _ int64) bool { return !slices.Contains(names, name) })
	}
	options := infer.Options{Dims: r.state.Sizes}
	r.Background(func(context.Context) func() {
		analysis, err := analyse(ctx, m, options)
		return func() {
			if err == nil && ctx.Err() == nil {
				r.state.Analysis = analysis
				r.changed()
			}
		}
	})
}

func analyse(ctx context.Context, m *model.Model, options infer.Options) (ui.Analysis, error) {
	types, err := options.Run(ctx, m)
	if err != nil {
		return ui.Analysis{}, err
	}
	macs := map[string]int64{}
	for n := range m.Graph().Nodes() {
		if cost := types.Cost(n); cost.MACs > 0 {
			macs[n.OpType()] = int64(min(float64(macs[n.OpType()])+cost.MACs, math.MaxInt64/2))
		}
	}
	return ui.Analysis{Types: types, Unsupported: types.Unsupported(), MACsByOp: summary.Ranked(macs), DataFiles: codec.DataFiles(m)}, nil
}
