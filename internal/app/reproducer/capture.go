package reproducer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/onnxpb"
)

var (
	errCannotExtract = errors.New("cannot be cut out of its subgraph or function")
	errCaptured      = errors.New("all values of the part are known")
)

// A capturer records a fragment's inputs and output types as the model runs.
type capturer struct {
	Options
	*fragment
	ctx context.Context

	// graph is the fragment's graph in a copy of the model. Its first nodes are the probes.
	graph  *model.Graph
	probes int

	isWanted  map[string]bool
	isWaiting map[model.Node]bool
	hasScope  bool
	done      int64
}

// capture runs the model until the fragment around a node has run. The fragment omits the neighbours that did not run.
func (o Options) capture(ctx context.Context, inputs map[string]eval.Value, center model.Node) (*fragment, error) {
	p := &fragment{
		center: center, nodes: neighbourhood(center, o.Before, o.After),
		inputValues: map[string]eval.Value{}, outputTypes: map[string]model.Type{},
	}
	w := &capturer{Options: o, fragment: p, ctx: ctx, graph: center.Graph(), isWanted: map[string]bool{}, isWaiting: p.members()}
	isInner := w.graph != w.graph.Model().Graph()
	for _, v := range p.inputs() {
		if w.isWanted[v.Name()] = !v.IsWeight(); v.Graph() == w.graph.Model().Graph() && !inputs[v.Name()].IsZero() {
			p.inputValues[v.Name()] = inputs[v.Name()]
		}
	}
	if isInner {
		w.addProbes()
	}
	o.progress("Running", 0, 0)
	session, err := o.Engine.Load(ctx, w.graph.Model())
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if isInner && (!session.IsLive() || slices.ContainsFunc(p.nodes, hasInnerReferences)) {
		return nil, errCannotExtract
	}
	_, _, err = session.Run(ctx, inputs, eval.Options{Memory: o.Memory, Threads: o.Threads, Seed: o.Seed, Observer: w.observe})
	failure, _ := errors.AsType[*eval.Failure](err)
	if err != nil && failure == nil && !errors.Is(err, errCaptured) {
		return nil, err
	}
	return p, w.finish(failure)
}

// hasInnerReferences reports whether a node's subgraphs take attributes from the caller of a function.
func hasInnerReferences(n model.Node) bool {
	for _, sub := range n.Subgraphs() {
		for inner := range sub.Nodes() {
			if op.Of(inner).HasReferences() || hasInnerReferences(inner) {
				return true
			}
		}
	}
	return false
}

// addProbes starts the graph with an Identity for each of its inputs and outer-scope values. Otherwise no step might show such a value,
// since a node that fails has no step.
func (w *capturer) addProbes() {
	g, namer := raw.Shallow(raw.Of(w.graph)), w.graph.Model().Namer()
	var probes []*onnxpb.NodeProto
	for _, v := range w.inputs() {
		if w.isWanted[v.Name()] && (v.Graph() != w.graph || v.IsInput()) {
			probe := &onnxpb.NodeProto{OpType: new("Identity"), Input: []string{v.Name()}, Output: []string{namer.Fresh("probe")}}
			probes = append(probes, probe)
		}
	}
	g.Node, w.probes = slices.Concat(probes, g.GetNode()), len(probes)
	w.graph = w.graph.In(w.graph.Rewrite(raw.NewRef(g)))
}

// original maps a node of the copy to the node of the original model. A probe gives the zero Node.
func (w *capturer) original(n model.Node) model.Node {
	if n.Index() < w.probes {
		return model.Node{}
	}
	return w.center.Graph().Node(n.Index() - w.probes)
}

// isInScope reports whether the fragment's graph is running in the wanted call and iteration. The first match is chosen.
func (w *capturer) isInScope(scopes []eval.Scope) bool {
	wanted := w.Within
	if w.hasScope {
		wanted = w.within
	}
	own := make([]eval.Scope, len(scopes))
	for i, s := range scopes {
		own[i].Iteration = s.Iteration
		own[i].Node, _ = s.Node.In(w.center.Graph().Model())
		if i < len(wanted) && (own[i].Node != wanted[i].Node || wanted[i].Iteration >= 0 && s.Iteration != wanted[i].Iteration) {
			return false
		}
	}
	w.within, w.hasScope = own, true
	return true
}

func (w *capturer) observe(step eval.Step) error {
	if len(step.Within) == 0 {
		w.done++
		w.progress("Running", w.done, int64(w.graph.Model().Graph().NumNodes()))
	}
	if step.Node.Graph() != w.graph || !w.isInScope(step.Within) {
		return nil
	}
	n := w.original(step.Node)
	keep := func(names []string, values []eval.Value) {
		for slot, v := range values[:min(len(values), len(names))] {
			if w.isWanted[names[slot]] && !v.IsZero() {
				w.inputValues[names[slot]] = v
			}
		}
	}
	keep(step.Node.Inputs(), step.Inputs)
	keep(step.Node.Outputs(), step.Outputs)
	if !w.isWaiting[n] {
		return nil
	}
	for slot, v := range step.Outputs {
		if result, named := n.Output(slot); named {
			w.outputTypes[result.Name()] = v.Type()
			w.isNonFinite = w.isNonFinite || n == w.center && !runner.Measure(w.ctx, raw.Of(v), w.Threads).IsFinite()
		}
	}
	if delete(w.isWaiting, n); len(w.isWaiting) == 0 {
		return errCaptured
	}
	return nil
}

// failedNode returns the node of the fragment's graph at which, or inside which, a run failed.
func (w *capturer) failedNode(f *eval.Failure) (model.Node, bool) {
	if f == nil || f.Node == (model.Node{}) {
		return model.Node{}, false
	}
	chain := append(slices.Clone(f.Within), eval.Scope{Node: f.Node})
	depth := slices.IndexFunc(chain, func(s eval.Scope) bool { return s.Node.Graph() == w.graph })
	if depth < 0 || !w.isInScope(chain[:depth]) {
		return model.Node{}, false
	}
	return w.original(chain[depth].Node), true
}

func (w *capturer) finish(failure *eval.Failure) error {
	failed, isHere := w.failedNode(failure)
	w.failed = isHere && failed == w.center
	label := runner.Label(w.center, w.Within)
	switch {
	case isHere && failed == model.Node{}: // a probe, such as that of an input which a function's caller omits
		return errCannotExtract
	case !w.isWaiting[w.center] || w.failed:
	case failure != nil:
		return fmt.Errorf("%s did not run, since %s; choose the node that failed, or an earlier one", label, runner.FailureMessage(failure))
	default:
		return fmt.Errorf("%s does not run with these inputs; choose other inputs or another node", label)
	}
	w.nodes = slices.DeleteFunc(w.nodes, func(n model.Node) bool { return w.isWaiting[n] && n != w.center })
	for _, v := range w.inputs() {
		if !v.IsWeight() && w.inputValues[v.Name()].IsZero() {
			return fmt.Errorf("%s reads %q, which the %s engine did not compute; try the other engine", label, v.Name(), w.Engine.Name())
		}
	}
	return nil
}
