package infer

import (
	"context"
	"slices"
	"strings"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dimtrace"
)

// TraceDim is for package edit. It follows a dim that used to be fixed through a model, and past
// each node it goes on as if that had its fix. If the dim may be a batch, it also checks that
// every node keeps the samples apart.
func TraceDim(m *model.Model, request dimtrace.Request) dimtrace.Report {
	t := newTracedDim(m, request)
	f := t.propagate(m)
	if t.Was == 1 && t.isFirstAxis && len(f.report.Mixing) > 0 {
		t.allowsUnusual = true
		if other := t.propagate(m).report; len(other.Mixing)+len(other.Unproven)+len(other.Unchecked)+len(other.Interleaved) == 0 {
			return other
		}
	}
	// A model that needs one size after a Resize, such as for a Gemm, has that Resize to get it.
	if f.scalesResizes && f.unfixedNodes > 0 {
		t.keepsResizes = true
		if other := t.propagate(m); other.unfixedNodes < f.unfixedNodes {
			return other.report
		}
	}
	return f.report
}

func (t *tracedDim) propagate(m *model.Model) *propagator {
	f := &propagator{
		tracedDim: t, alreadyOffset: map[model.Node]bool{}, seen: map[finding]bool{},
		fixes: map[model.Node][]dimtrace.Fix{}, conflictingFixes: map[model.Node]bool{},
	}
	if t.Was == 1 {
		f.solved = solvePositions(m, t)
	}
	types, _ := Options{Fresh: true, tracer: f}.Run(context.Background(), m) // only a context can fail it
	f.finish(types)
	f.unfixedNodes += len(types.conflicts) + len(types.constraints) + len(f.report.Unproven)
	return f
}

// A tracer follows a dim beside inference, by marking values.
type tracer interface {
	// input returns the value of an input of the model.
	input(declared model.Type, v *value) *value

	// visit takes the place of [call.evaluate].
	visit(c *call)
}

// A traceInfo is what a tracer knows of a value.
type traceInfo struct {
	candidates *candidates // of the chooser
	factors    []dimFactor // of the follower, in the order of their axes

	shapeUnknown  bool // the shape is unknown in part, and may depend on the dim
	dependsOnSize bool // the elements depend on the size of the dim
	pending       bool // it comes from an input that may get the dim in a later edit
}

func (v *value) traceInfo() traceInfo {
	if v == nil || v.trace == nil {
		return traceInfo{}
	}
	return *v.trace
}

func (v *value) withTraceInfo(m traceInfo) *value {
	marked := *v
	marked.trace = &m
	return &marked
}

// tracedDim describes the dim that is followed.
type tracedDim struct {
	dimtrace.Request
	axisMaps      op.Table[axisMap]
	isElementwise map[string]bool

	isFirstAxis        bool // it is the first axis of an input
	mayBeBatch         bool
	followsLeadingOne  bool // it was 1, and so is the first axis, which is likelier to be the batch
	otherInputsPending bool // other inputs may get the dim later, so fixes must hold at any size
	allowsUnusual      bool // a Reshape may put it in an unusual place
	keepsResizes       bool // at their heights and widths
}

func newTracedDim(m *model.Model, request dimtrace.Request) *tracedDim {
	t := &tracedDim{Request: request, axisMaps: allAxisMaps(), isElementwise: map[string]bool{}, followsLeadingOne: request.Was == 1}
	for names := range elementwiseRules() {
		for name := range strings.FieldsSeq(names) {
			t.isElementwise[name] = true
		}
	}
	for _, in := range m.Graph().Inputs() {
		axis := slices.Index(in.Type.Shape, model.Named(t.Name))
		t.isFirstAxis = t.isFirstAxis || axis == 0
		t.followsLeadingOne = t.followsLeadingOne && (axis < 0 || in.Type.Shape[0] == model.Fixed(1))
		t.otherInputsPending = t.otherInputsPending || t.mayChangeLater(in.Type)
	}
	t.mayBeBatch = t.isFirstAxis || t.Was == 1
	return t
}

func (t *tracedDim) mayChangeLater(input model.Type) bool {
	return slices.Contains(input.Shape, model.Fixed(t.Was)) && !slices.Contains(input.Shape, model.Named(t.Name))
}

func (t *tracedDim) axisMapOf(c *call) axisMap { return t.axisMaps.Of(c.node) }

// oldShape returns sizes as they were.
func (t *tracedDim) oldShape(s shape) shape {
	old := make(shape, len(s))
	for i, d := range s {
		old[i] = d.SubstituteName(t.Name, t.Was)
	}
	return old
}

// isUntraced reports whether a node is left to plain inference. The nodes in a function that it calls are
// visited one by one. Those of a loss and its gradients are meant to combine samples, and are written anew.
func (c *call) isUntraced() bool {
	within := c.node.Graph().Function()
	return c.schema == nil && c.node.Function() != nil ||
		strings.HasPrefix(c.node.Name(), "/"+model.TrainingDomain+"/") || within != nil && within.Domain() == model.TrainingDomain
}

func (c *call) isReshape() bool { return c.schema != nil && c.node.OpType() == "Reshape" }

// inputAxisFor returns the axis of an input that becomes an axis of the output, or -1.
func (c *call) inputAxisFor(r axisMap, slot, outputAxis int) int {
	in := c.in(slot).shape
	for axis := range in {
		if c.mapPosition(r, slot, dimPosition{axis, one}, in).axis == outputAxis {
			return axis
		}
	}
	return -1
}

// branchResults returns what the branches of an evaluated If that may run give for one output.
func (c *call) branchResults(slot int) (results []*value) {
	taken, known := c.scalarInt(0).Int()
	for _, g := range c.node.Subgraphs() {
		if slot >= g.NumOutputs() || known && (taken != 0) != (g.Label() == "then_branch") {
			continue
		}
		if v, ok := g.Value(g.Output(slot).Name); ok {
			results = append(results, c.frame.values.get(v))
		}
	}
	return results
}
