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
	errCaptured      = errors.New("all values of the fragment are known")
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
	frag := &fragment{
		center: center, nodes: neighbourhood(center, o.Before, o.After),
		inputValues: map[string]eval.Value{}, outputTypes: map[string]model.Type{},
	}
	c := &capturer{Options: o, fragment: frag, ctx: ctx, graph: center.Graph(), isWanted: map[string]bool{}, isWaiting: frag.members()}
	isInner := c.graph != c.graph.Model().Graph()
	for _, v := range frag.inputs() {
		if c.isWanted[v.Name()] = !v.IsWeight(); v.Graph() == c.graph.Model().Graph() && !inputs[v.Name()].IsZero() {
			frag.inputValues[v.Name()] = inputs[v.Name()]
		}
	}
	if isInner {
		c.addProbes()
	}
	o.progress("Running", 0, 0)
	session, err := o.Engine.Load(ctx, c.graph.Model())
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if isInner && (!session.IsLive() || slices.ContainsFunc(frag.nodes, hasInnerReferences)) {
		return nil, errCannotExtract
	}
	_, _, err = session.Run(ctx, inputs, eval.Options{Memory: o.Memory, Threads: o.Threads, Seed: o.Seed, Observer: c.observe})
	failure, _ := errors.AsType[*eval.Failure](err)
	if err != nil && failure == nil && !errors.Is(err, errCaptured) {
		return nil, err
	}
	return frag, c.finish(failure)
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

// addProbes starts the graph with a probe, an Identity node, for each graph input and outer-scope value that the fragment reads. Without a
// probe the observer might never see the value, since a node that fails has no step.
func (c *capturer) addProbes() {
	g, namer := raw.Shallow(raw.Of(c.graph)), c.graph.Model().Namer()
	var probes []*onnxpb.NodeProto
	for _, v := range c.inputs() {
		if c.isWanted[v.Name()] && (v.Graph() != c.graph || v.IsInput()) {
			probe := &onnxpb.NodeProto{OpType: new("Identity"), Input: []string{v.Name()}, Output: []string{namer.Fresh("probe")}}
			probes = append(probes, probe)
		}
	}
	g.Node, c.probes = slices.Concat(probes, g.GetNode()), len(probes)
	c.graph = c.graph.In(c.graph.Rewrite(raw.NewRef(g)))
}

// original maps a node of the copy to the node of the original model. A probe gives the zero Node.
func (c *capturer) original(n model.Node) model.Node {
	if n.Index() < c.probes {
		return model.Node{}
	}
	return c.center.Graph().Node(n.Index() - c.probes)
}

// isInScope reports whether the fragment's graph is running in the wanted call and iteration. It stores the first match in c.within, and
// from then on accepts no other.
func (c *capturer) isInScope(scopes []eval.Scope) bool {
	wanted := c.Within
	if c.hasScope {
		wanted = c.within
	}
	own := make([]eval.Scope, len(scopes))
	for i, s := range scopes {
		own[i].Iteration = s.Iteration
		own[i].Node, _ = s.Node.In(c.center.Graph().Model())
		if i < len(wanted) && (own[i].Node != wanted[i].Node || wanted[i].Iteration >= 0 && s.Iteration != wanted[i].Iteration) {
			return false
		}
	}
	c.within, c.hasScope = own, true
	return true
}

func (c *capturer) observe(step eval.Step) error {
	if len(step.Within) == 0 {
		c.done++
		c.progress("Running", c.done, int64(c.graph.Model().Graph().NumNodes()))
	}
	if step.Node.Graph() != c.graph || !c.isInScope(step.Within) {
		return nil
	}
	n := c.original(step.Node)
	keep := func(names []string, values []eval.Value) {
		for slot, v := range values[:min(len(values), len(names))] {
			if c.isWanted[names[slot]] && !v.IsZero() {
				c.inputValues[names[slot]] = v
			}
		}
	}
	keep(step.Node.Inputs(), step.Inputs)
	keep(step.Node.Outputs(), step.Outputs)
	if !c.isWaiting[n] {
		return nil
	}
	for slot, v := range step.Outputs {
		if result, named := n.Output(slot); named {
			c.outputTypes[result.Name()] = v.Type()
			c.isNonFinite = c.isNonFinite || n == c.center && !runner.Measure(c.ctx, raw.Of(v), c.Threads).IsFinite()
		}
	}
	if delete(c.isWaiting, n); len(c.isWaiting) == 0 {
		return errCaptured
	}
	return nil
}

// failedNode returns the node of the fragment's graph at which, or inside which, a run failed.
func (c *capturer) failedNode(f *eval.Failure) (model.Node, bool) {
	if f == nil || f.Node == (model.Node{}) {
		return model.Node{}, false
	}
	chain := append(slices.Clone(f.Within), eval.Scope{Node: f.Node})
	depth := slices.IndexFunc(chain, func(s eval.Scope) bool { return s.Node.Graph() == c.graph })
	if depth < 0 || !c.isInScope(chain[:depth]) {
		return model.Node{}, false
	}
	return c.original(chain[depth].Node), true
}

func (c *capturer) finish(failure *eval.Failure) error {
	failed, isHere := c.failedNode(failure)
	c.failed = isHere && failed == c.center
	label := runner.Label(c.center, c.Within)
	switch {
	case isHere && failed == model.Node{}: // a probe, such as that of an input which a function's caller omits
		return errCannotExtract
	case !c.isWaiting[c.center] || c.failed:
	case failure != nil:
		return fmt.Errorf("%s did not run, since %s; choose the node that failed, or an earlier one", label, runner.FailureMessage(failure))
	default:
		return fmt.Errorf("%s does not run with these inputs; choose other inputs or another node", label)
	}
	c.nodes = slices.DeleteFunc(c.nodes, func(n model.Node) bool { return c.isWaiting[n] && n != c.center })
	for _, v := range c.inputs() {
		if !v.IsWeight() && c.inputValues[v.Name()].IsZero() {
			return fmt.Errorf("%s reads %q, which the %s engine did not compute; try the other engine", label, v.Name(), c.Engine.Name())
		}
	}
	return nil
}
