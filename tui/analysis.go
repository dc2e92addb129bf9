package tui

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/profile"
	"onnxtui/internal/app/summary"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/tui/internal/ui"
)

// Analyse cancels any running analysis, and starts one of the current snapshot.
func (r *root) Analyse() {
	r.stopAnalysis()
	ctx, stop := context.WithCancel(r.ctx)
	r.stopAnalysis = stop
	m := r.state.Model()
	if len(r.state.DimSizes) > 0 {
		names := infer.DimNames(m)
		r.state.DimSizes = maps.Clone(r.state.DimSizes)
		maps.DeleteFunc(r.state.DimSizes, func(name string, _ int64) bool { return !slices.Contains(names, name) })
	}
	options, checkOptions := infer.Options{Dims: r.state.DimSizes}, r.state.CheckOptions
	r.analysing = true
	r.Background(func(context.Context) func() {
		modelSummary := summary.Of(m)
		analysis, err := analyse(ctx, m, options)
		if err == nil {
			err = addProblems(ctx, &analysis, checkOptions, len(options.Dims) == 0)
		}
		return func() {
			if err == nil && ctx.Err() == nil {
				r.state.Summary, r.state.Analysis, r.analysing, r.checkerProblems = modelSummary, analysis, false, analysis.ProblemList
				r.RunChanged()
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
	return ui.Analysis{
		Types: types, Unsupported: types.Unsupported(), DataFiles: codec.DataFiles(m),
		Total: types.Total(), Peak: profile.PeakOf(types), MACsByOp: summary.Ranked(macs),
	}, nil
}

// addProblems runs the checker. It can reuse the analysis's types only if they were inferred without trial dimension sizes.
func addProblems(ctx context.Context, a *ui.Analysis, options checker.Options, reuseTypes bool) (err error) {
	if reuseTypes {
		options.Types = a.Types
	}
	if m := a.Types.Model(); codec.Salvaged(m) {
		const message = "the file is truncated, so nothing else is checked; download or copy it again"
		a.Problems = []checker.Problem{{Severity: checker.Error, Rule: "truncated", Message: message}}
		a.Unsupported = nil
	} else {
		a.Problems, err = options.Check(ctx, m)
	}
	a.ProblemList = ui.NewProblemList(a.Problems)
	return err
}

// RunChanged merges the run's problems with the checker's, if both are of the same snapshot.
func (r *root) RunChanged() {
	s := &r.state
	s.ProblemList = r.checkerProblems
	if recorded := s.Run.Recording; recorded != nil && s.Types != nil && s.Types.Model() == recorded.Model {
		if found := recorded.Problems(); found != nil {
			all := slices.Concat(found, r.checkerProblems.Problems)
			slices.SortStableFunc(all, func(a, b checker.Problem) int { return cmp.Compare(b.Severity, a.Severity) })
			s.ProblemList = ui.NewProblemList(all)
		}
	}
	r.invalidatePanes()
}
