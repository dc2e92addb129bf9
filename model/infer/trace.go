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
	t := newTraced(m, request)
	f := t.follow(m)
	if t.Was == 1 && t.leads && len(f.report.Mixing) > 0 {
		t.lenient = true
		if other := t.follow(m).report; len(other.Mixing)+len(other.Unproven)+len(other.Unchecked)+len(other.Interleaved) == 0 {
			return other
		}
	}
	// A model that needs one size after a Resize, such as for a Gemm, has that Resize to get it.
	if f.scalesResizes && f.obstacles > 0 {
		t.keepsResizes = true
		if other := t.follow(m); other.obstacles < f.obstacles {
			return other.report
		}
	}
	return f.report
}

func (t *traced) follow(m *model.Model) *follower {
	f := &follower{
		traced: t, offsetEarlier: map[model.Node]bool{}, seen: map[finding]bool{},
		fixes: map[model.Node][]dimtrace.Fix{}, disputed: map[model.Node]bool{},
	}
	if t.Was == 1 {
		f.choices = choosePlaces(m, t)
	}
	types, _ := Options{Fresh: true, tracer: f}.Run(context.Background(), m) // only a context can fail it
	f.finish(types)
	f.obstacles += len(types.conflicts) + len(types.constraints) + len(f.report.Unproven)
	return f
}

// A tracer follows a dim beside inference, by marking values.
type tracer interface {
	// input returns the value of an input of the model.
	input(declared model.Type, v *value) *value

	// visit takes the place of [call.evaluate].
	visit(c *call)
}

// A mark is what a tracer knows of a value.
type mark struct {
	choice  *choice  // of the chooser
	factors []factor // of the follower, in the order of their axes

	lost  bool // the shape is unknown in part, and may depend on the dim
	sized bool // the elements depend on the size of the dim
	waits bool // it comes from an input that may get the dim in a later edit
}

func (v *value) marked() mark {
	if v == nil || v.mark == nil {
		return mark{}
	}
	return *v.mark
}

func (v *value) withMark(m mark) *value {
	marked := *v
	marked.mark = &m
	return &marked
}

// traced describes the dim that is followed.
type traced struct {
	dimtrace.Request
	routes        op.Table[route]
	isElementwise map[string]bool

	leads        bool // it is the first axis of an input
	mayBeBatch   bool
	followsOne   bool // it was 1, and so is the first axis, which is likelier to be the batch
	unfinished   bool // other inputs may get the dim later, so fixes must hold at any size
	lenient      bool // a Reshape may put it in an unusual place
	keepsResizes bool // at their heights and widths
}

func newTraced(m *model.Model, request dimtrace.Request) *traced {
	t := &traced{Request: request, routes: allRoutes(), isElementwise: map[string]bool{}, followsOne: request.Was == 1}
	for names := range elementwiseRules() {
		for name := range strings.FieldsSeq(names) {
			t.isElementwise[name] = true
		}
	}
	for _, in := range m.Graph().Inputs() {
		axis := slices.Index(in.Type.Shape, model.Named(t.Name))
		t.leads = t.leads || axis == 0
		t.followsOne = t.followsOne && (axis < 0 || in.Type.Shape[0] == model.Fixed(1))
		t.unfinished = t.unfinished || t.mayChangeLater(in.Type)
	}
	t.mayBeBatch = t.leads || t.Was == 1
	return t
}

func (t *traced) mayChangeLater(input model.Type) bool {
	return slices.Contains(input.Shape, model.Fixed(t.Was)) && !slices.Contains(input.Shape, model.Named(t.Name))
}

func (t *traced) routeOf(c *call) route { return t.routes.Of(c.node) }

// old returns sizes as they were.
func (t *traced) old(s shape) shape {
	old := make(shape, len(s))
	for i, d := range s {
		old[i] = d.With(t.Name, t.Was)
	}
	return old
}

// isPassedOver reports whether a node is left to plain inference. The nodes in a function that it calls are
// visited one by one. Those of a loss and its gradients are meant to combine samples, and are written anew.
func (c *call) isPassedOver() bool {
	within := c.node.Graph().Function()
	return c.schema == nil && c.node.Function() != nil ||
		strings.HasPrefix(c.node.Name(), "/"+model.TrainingDomain+"/") || within != nil && within.Domain() == model.TrainingDomain
}

func (c *call) isReshape() bool { return c.schema != nil && c.node.OpType() == "Reshape" }

// axisThatMeets returns the axis of an input that becomes an axis of the output, or -1.
func (c *call) axisThatMeets(r route, slot, outputAxis int) int {
	in := c.in(slot).shape
	for axis := range in {
		if c.move(r, slot, place{axis, one}, in).axis == outputAxis {
			return axis
		}
	}
	return -1
}

// branchResults returns what the branches of an evaluated If that may run give for one output.
func (c *call) branchResults(slot int) (results []*value) {
	taken, known := c.scalar(0).Int()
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
