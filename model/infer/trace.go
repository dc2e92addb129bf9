package infer

import (
	"context"
	"slices"
	"strings"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dimtrace"
)

// TraceDim is for package edit. It propagates an input dim that used to be fixed through a model, and finds the fixes that
// nodes need for the new size. After each node, it continues as if the node had its fix. If the dim may be a batch, it also
// checks that no node mixes samples.
//
// In the trace_*.go files, "the dim" is this traced dim, and an "old" shape has the dim at its former size.
func TraceDim(m *model.Model, request dimtrace.Request) dimtrace.Report {
	t := newTracedDim(m, request)
	p := t.propagate(m)
	if t.Was == 1 && t.isFirstAxis && len(p.report.Mixing) > 0 {
		t.allowsUnusual = true
		if other := t.propagate(m).report; len(other.Mixing)+len(other.Unproven)+len(other.Unchecked)+len(other.Interleaved) == 0 {
			return other
		}
	}
	// If a later node, such as a Gemm, needs a fixed size, the Resize is there to produce that size. Try without scaling it.
	if p.scalesResizes && p.unfixedNodes > 0 {
		t.keepsResizes = true
		if other := t.propagate(m); other.unfixedNodes < p.unfixedNodes {
			return other.report
		}
	}
	return p.report
}

func (t *tracedDim) propagate(m *model.Model) *propagator {
	p := &propagator{
		tracedDim: t, alreadyOffset: map[model.Node]bool{}, seen: map[finding]bool{},
		fixes: map[model.Node][]dimtrace.Fix{}, conflictingFixes: map[model.Node]bool{},
	}
	if t.Was == 1 {
		p.solved = solvePositions(m, t)
	}
	types, _ := Options{Fresh: true, tracer: p}.Run(context.Background(), m) // only a context can fail it
	p.finish(types)
	p.unfixedNodes += len(types.conflicts) + len(types.constraints) + len(p.report.Unproven)
	return p
}

// A tracer runs together with inference, and attaches a [traceInfo] to each value.
type tracer interface {
	// input returns the value of an input of the model.
	input(declared model.Type, v *value) *value

	// visit is called instead of [call.evaluate].
	visit(c *call)
}

// A traceInfo is what a tracer knows of a value.
type traceInfo struct {
	candidates *candidates // set by the positionSolver
	factors    []dimFactor // set by the propagator, in the order of their axes

	shapeUnknown  bool // the shape is unknown in part, and may depend on the dim
	dependsOnSize bool // the elements depend on the size of the dim
	pending       bool // the value comes from an input that may get the dim in a later edit
}

func (v *value) traceInfo() traceInfo {
	if v == nil || v.trace == nil {
		return traceInfo{}
	}
	return *v.trace
}

func (v *value) withTraceInfo(info traceInfo) *value {
	copied := *v
	copied.trace = &info
	return &copied
}

// tracedDim describes the dim that [TraceDim] traces.
type tracedDim struct {
	dimtrace.Request
	axisMaps      op.Table[axisMap]
	isElementwise map[string]bool

	isFirstAxis        bool // the dim is axis 0 of an input
	mayBeBatch         bool
	followsLeadingOne  bool // the dim was 1, but axis 0 is also 1 and is more likely the batch
	otherInputsPending bool // other inputs may get the dim later, so fixes must hold at any size
	allowsUnusual      bool // a Reshape may move the dim to an unusual position
	keepsResizes       bool // each Resize keeps its output height and width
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

// oldShape returns a shape with the dim at its former size.
func (t *tracedDim) oldShape(s shape) shape {
	old := make(shape, len(s))
	for i, d := range s {
		old[i] = d.SubstituteName(t.Name, t.Was)
	}
	return old
}

// isUntraced reports whether a node gets plain inference only. That holds for a function call, whose body is traced node by
// node. It also holds for loss and gradient nodes, which combine samples on purpose and are regenerated.
func (c *call) isUntraced() bool {
	within := c.node.Graph().Function()
	return c.schema == nil && c.node.Function() != nil ||
		strings.HasPrefix(c.node.Name(), "/"+model.TrainingDomain+"/") || within != nil && within.Domain() == model.TrainingDomain
}

func (c *call) isReshape() bool { return c.schema != nil && c.node.OpType() == "Reshape" }

// inputAxisFor returns the axis of an input that maps to outputAxis, or -1.
func (c *call) inputAxisFor(mapAxis axisMap, slot, outputAxis int) int {
	in := c.in(slot).shape
	for axis := range in {
		if c.mapPosition(mapAxis, slot, dimPosition{axis, one}, in).axis == outputAxis {
			return axis
		}
	}
	return -1
}

// branchResults returns one output of each branch that may run. The If must already be inferred.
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
