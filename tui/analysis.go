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

// Analyse starts on the model as it stands, and abandons any analysis before.
func (r *root) Analyse() {
	r.stopAnalysis()
	ctx, stop := context.WithCancel(r.ctx)
	r.stopAnalysis = stop
	m := r.state.Model()
	if len(r.state.Sizes) > 0 {
		names := infer.DimNames(m)
		r.state.Sizes = maps.Clone(r.state.Sizes)
		maps.DeleteFunc(r.state.Sizes, func(name string, _ int64) bool { return !slices.Contains(names, name) })
	}
	options, checking := infer.Options{Dims: r.state.Sizes}, r.state.Checking
	r.analysing = true
	r.Background(func(context.Context) func() {
		counted := summary.Of(m)
		analysis, err := analyse(ctx, m, options)
		if err == nil {
			err = check(ctx, &analysis, checking, len(options.Dims) == 0)
		}
		return func() {
			if err == nil && ctx.Err() == nil {
				r.state.Summary, r.state.Analysis, r.analysing, r.checked = counted, analysis, false, analysis.ProblemList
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

// check adds the problems to an analysis, whose types it can use if they are plain.
func check(ctx context.Context, a *ui.Analysis, options checker.Options, plain bool) (err error) {
	if plain {
		options.Types = a.Types
	}
	if m := a.Types.Model(); codec.Salvaged(m) {
		a.Problems = []checker.Problem{{Severity: checker.Error, Rule: "truncated", Message: "the file is truncated, so nothing else is checked; download or copy it again"}}
		a.Unsupported = nil
	} else {
		a.Problems, err = options.Check(ctx, m)
	}
	a.ProblemList = ui.ListProblems(a.Problems)
	return err
}

// RunChanged adds the run's problems to the checker's, as long as both are of one snapshot.
func (r *root) RunChanged() {
	s := &r.state
	s.ProblemList = r.checked
	if recorded := s.Run.Recording; recorded != nil && s.Types != nil && s.Types.Model() == recorded.Model {
		if found := recorded.Problems(); found != nil {
			all := slices.Concat(found, r.checked.Problems)
			slices.SortStableFunc(all, func(a, b checker.Problem) int { return cmp.Compare(b.Severity, a.Severity) })
			s.ProblemList = ui.ListProblems(all)
		}
	}
	r.changed()
}
