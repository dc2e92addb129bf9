// Package profile tells what each node costs: time, multiply-accumulates, weights and live memory.
package profile

import (
	"context"
	"time"

	"onnxtui/internal/app/recording"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// A Cost is the cost of a node over all its calls, or of a group of nodes.
type Cost struct {
	// Duration excludes nested nodes. It is zero without a run.
	Duration time.Duration
	Calls    int

	// MACs of a function's body count at the node that calls it.
	MACs float64

	// Weights is the size in bytes of the initializers and constants that the nodes read.
	Weights int64

	// Live is the bytes of the values in memory while the node runs, as in [Peak]. In an inner graph, only that graph's values count.
	Live float64
}

// A Profile holds the costs of one snapshot.
type Profile struct {
	Model *model.Model

	// Nodes lists all nodes except constants. After a run, it lists the nodes that ran, in the order in which they finished.
	Nodes []model.Node

	Total Cost
	Peak  Peak

	// Runs is the number of timed runs, and each Duration is their median. It is 0 without a run, and for the slower times of a recording.
	Runs int

	costs map[model.Node]*Cost
}

// Cost returns the cost of one of the profile's Nodes, and otherwise zero.
func (p *Profile) Cost(n model.Node) Cost {
	if cost := p.costs[n]; cost != nil {
		return *cost
	}
	return Cost{}
}

// Static returns the costs that need no run. Each node counts once, and each dim that has no size as 1.
func Static(types *infer.Result) *Profile {
	p := &Profile{Model: types.Model(), costs: map[model.Node]*Cost{}}
	p.Peak = newLiveness(types.Size, func(n model.Node, live float64) {
		if !n.IsConstant() {
			p.add(n, Cost{MACs: ownMACs(types, n), Live: live})
		}
	}).peak(p.Model.Graph())
	p.Total = p.Sum(p.Nodes)
	return p
}

// Measured returns the costs of a run, at the sizes that its values had.
func Measured(ctx context.Context, r *recording.Recording) (*Profile, error) {
	types, err := inferAsRun(ctx, r)
	if err != nil {
		return nil, err
	}
	p := &Profile{Model: r.Model, costs: map[model.Node]*Cost{}}
	for _, t := range r.Timings {
		if n, found := t.Node.In(types.Model()); found && !n.IsConstant() {
			cost := Cost{Duration: t.Duration, Calls: t.Calls}
			if inferenceMatchesRun(types, r, n) {
				cost.MACs = ownMACs(types, n) * float64(t.Calls)
			}
			p.add(t.Node, cost)
		}
	}
	size := func(v model.Value) (float64, bool) {
		if recorded := r.Value(v); recorded != nil {
			return float64(recorded.Bytes), true
		}
		return 0, r.Failure == nil // after a full run, an unrecorded value is in a branch that was not taken
	}
	p.Peak = newLiveness(size, func(n model.Node, live float64) {
		if cost := p.costs[n]; cost != nil {
			cost.Live = live
		}
	}).peak(p.Model.Graph())
	p.Total = p.Sum(p.Nodes)
	return p, nil
}

// Retimed returns the profile with the median times of a few runs without an observer. It returns p itself if the recorded run failed, or
// is too slow to repeat.
func (p *Profile) Retimed(ctx context.Context, r *recording.Recording, progress recording.Progress) (*Profile, error) {
	const timeBudget, minRuns, maxRuns = 6 * time.Second, 3, 9
	runs := int(min(timeBudget/max(r.Duration, 1), maxRuns))
	if runs < minRuns || r.Failure != nil {
		return p, nil
	}
	options := runner.Options{
		Engine: r.Engine, Threads: r.Threads, Seed: r.Seed, Profile: true, Repeat: runs, NoWeightCache: true, Progress: progress,
	}
	report, err := options.Run(ctx, r.Model, r.Inputs.Values())
	if err != nil {
		return nil, err
	}
	retimed := &Profile{Model: p.Model, Nodes: p.Nodes, Peak: p.Peak, Runs: runs, costs: map[model.Node]*Cost{}}
	for n, cost := range p.costs {
		retimed.costs[n] = new(*cost)
	}
	for _, t := range report.Timings {
		if cost := retimed.costs[t.Node]; cost != nil {
			cost.Duration = t.Duration
		}
	}
	retimed.Total = retimed.Sum(retimed.Nodes)
	return retimed, nil
}

func (p *Profile) add(n model.Node, cost Cost) {
	eachWeight(n, func(_ model.Value, bytes int64) { cost.Weights += bytes })
	p.Nodes, p.costs[n] = append(p.Nodes, n), &cost
}

// Sum returns the cost of a group of the profile's nodes. A weight that several nodes read counts once, and Live is the largest.
func (p *Profile) Sum(nodes []model.Node) (sum Cost) {
	counted := map[model.Value]bool{}
	for _, n := range nodes {
		cost := p.Cost(n)
		sum = Cost{sum.Duration + cost.Duration, sum.Calls + cost.Calls, sum.MACs + cost.MACs, sum.Weights, max(sum.Live, cost.Live)}
		if cost.Weights == 0 {
			continue
		}
		eachWeight(n, func(v model.Value, bytes int64) {
			if !counted[v] {
				counted[v], sum.Weights = true, sum.Weights+bytes
			}
		})
	}
	return sum
}

func eachWeight(n model.Node, visit func(v model.Value, bytes int64)) {
	for slot := range n.NumInputs() {
		v, given := n.Input(slot)
		if !given {
			continue
		}
		if t, isWeight := v.Initializer(); isWeight {
			visit(v, t.Size())
		} else if producer, _, computed := v.Producer(); computed && producer.IsConstant() {
			for _, t := range elements.OfNode(producer) {
				visit(v, t.Size())
			}
		}
	}
}

func ownMACs(types *infer.Result, n model.Node) float64 {
	g := n.Graph()
	for owner, nested := g.Owner(); nested; owner, nested = g.Owner() {
		g = owner.Graph()
	}
	if g.Function() != nil {
		return 0
	}
	return types.Cost(n).MACs
}

// inferenceMatchesRun reports whether the inferred sizes of a node's inputs equal their sizes in the run.
func inferenceMatchesRun(types *infer.Result, r *recording.Recording, n model.Node) bool {
	for slot := range n.NumInputs() {
		if v, given := n.Input(slot); given && isInferredWrongly(types, r, v) {
			return false
		}
	}
	return true
}

func isInferredWrongly(types *infer.Result, r *recording.Recording, v model.Value) bool {
	recorded := r.Value(v)
	bytes, known := types.Size(v)
	return recorded != nil && recorded.Type.Kind == model.TensorKind && recorded.Type.Elem.Bits() >= 8 &&
		(!known || bytes != float64(recorded.Bytes))
}

// inferAsRun infers types from the run's inputs. If some sizes depend on data, it infers again with the sizes that the run recorded.
func inferAsRun(ctx context.Context, r *recording.Recording) (*infer.Result, error) {
	main := r.Model.Graph()
	declaration := func(v model.Value) *onnxpb.ValueInfoProto {
		return &onnxpb.ValueInfoProto{Name: new(v.Name()), Type: r.Value(v).Type.Proto()}
	}
	g := raw.Shallow(raw.Of(main))
	g.Input, g.Output, g.ValueInfo = nil, nil, nil
	for _, in := range r.Inputs.Inputs {
		if v, defined := main.Value(in.Name); defined {
			g.Input = append(g.Input, declaration(v))
		}
	}
	types, err := infer.Options{}.Run(ctx, main.Rewrite(raw.NewRef(g)))
	if err != nil {
		return nil, err
	}
	g = raw.Shallow(g)
	for v := range types.Model().Graph().Values() {
		if isInferredWrongly(types, r, v) {
			g.ValueInfo = append(g.ValueInfo, declaration(v))
		}
	}
	if g.ValueInfo == nil {
		return types, nil
	}
	return infer.Options{}.Run(ctx, main.Rewrite(raw.NewRef(g)))
}
