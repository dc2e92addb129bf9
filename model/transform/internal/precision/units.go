package precision

import (
	"context"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// A signature is the ports of a function, which all its calls share.
type signature struct{ inputs, outputs []*unit }

func (w *Network) newUnit() *unit {
	w.units = append(w.units, &unit{})
	return w.units[len(w.units)-1]
}

func (w *Network) readAt(u *unit, n model.Node, i int) {
	if v, given := n.Input(i); given {
		w.attach(u, &u.inputs, place{node: n, index: i}, v)
	}
}

func (w *Network) makeAt(u *unit, n model.Node, i int) {
	if v, named := n.Output(i); named {
		w.attach(u, &u.outputs, place{node: n, index: i}, v)
	}
}

// enter has a port make an input of a graph, and leave has it read an output.
func (w *Network) enter(u *unit, g *model.Graph, i int) {
	if i >= g.NumDeclaredInputs() {
		return
	}
	v, _ := g.Value(g.DeclaredInput(i).Name)
	if w.attach(u, &u.outputs, place{graph: g, index: i}, v); v.IsWeight() && g != w.model.Graph() || !canCast(g) {
		u.fixed = unsupported
	}
}

func (w *Network) leave(u *unit, g *model.Graph, i int) {
	if i >= g.NumOutputs() {
		return
	}
	v, _ := g.Value(g.Output(i).Name)
	w.attach(u, &u.inputs, place{graph: g, index: i}, v)
	if v.IsWeight() && g == w.model.Graph() || !canCast(g) || isFloat(w.elem(v)) && isLeftEmpty(v) {
		u.fixed = unsupported
	}
}

func (w *Network) addModel(ctx context.Context) {
	g := w.model.Graph()
	for i, port := range g.DeclaredInputs() {
		if v, _ := g.Value(port.Name); !patch.IsConstant(v) {
			u := w.newUnit()
			u.isModelPort = true
			w.enter(u, g, i)
		}
	}
	w.addGraph(ctx, g, free)
	for i := range g.NumOutputs() {
		u := w.newUnit()
		u.isModelPort = true
		w.leave(u, g, i)
	}
	for _, f := range w.model.Functions() {
		if w.functions[f] == nil {
			w.addFunction(ctx, f, uncalled)
		}
	}
}

// addGraph adds the nodes of a graph. A reason fixes them all.
func (w *Network) addGraph(ctx context.Context, g *model.Graph, fixed reason) {
	first := len(w.units)
	for v := range g.Values() {
		if t, isWeight := v.Initializer(); isWeight && isFloat(t.Elem()) {
			w.addConstant(v, t)
		}
	}
	for n := range g.Nodes() {
		if ctx.Err() == nil {
			w.addNode(ctx, n)
		}
	}
	if !canCast(g) {
		fixed = unsupported
	}
	if fixed != free {
		for _, u := range w.units[first:] {
			u.fixed = fixed
		}
	}
}

func (w *Network) addNode(ctx context.Context, n model.Node) {
	w.addFloat64Constants(n)
	switch {
	case n.Function() != nil && len(n.Subgraphs()) == 0:
		w.addCall(ctx, n)
	case is(n, "If", "Loop", "Scan", "SequenceMap") && len(n.Subgraphs()) > 0:
		w.addControlFlow(ctx, n)
	case ignoresPrecision(n) || w.addCast(n) || w.addConstantNode(n):
	default:
		u := w.newUnit()
		u.node = n
		for i := range n.NumInputs() {
			w.readAt(u, n, i)
		}
		for i := range n.NumOutputs() {
			w.makeAt(u, n, i)
		}
		for _, sub := range n.Subgraphs() {
			w.addOpaque(ctx, sub)
			u.fixed = unsupported
		}
	}
}

// addOpaque adds the subgraph of an operator that is not known, and may expect anything of it.
func (w *Network) addOpaque(ctx context.Context, g *model.Graph) {
	u := w.newUnit()
	w.addGraph(ctx, g, unsupported)
	for i := range max(g.NumDeclaredInputs(), g.NumOutputs()) {
		w.enter(u, g, i)
		w.leave(u, g, i)
	}
	u.fixed = unsupported
}

// addCast notes a Cast to a float type, which is no unit: it is written anew for whatever its readers need.
func (w *Network) addCast(n model.Node) bool {
	source, given := n.Input(0)
	result, _ := n.Output(0)
	if !is(n, "Cast") || !given || !isFloat(w.elem(result)) || w.elem(source) == model.Undefined || op.Of(n).HasReferences() || !canCast(n.Graph()) {
		return false
	}
	if isFloat(w.elem(source)) {
		w.sources[result] = source
	} else {
		w.fromCasts[result] = source
	}
	return true
}

func (w *Network) addFunction(ctx context.Context, f *model.Function, fixed reason) {
	s, body := &signature{}, f.Body()
	w.functions[f] = s
	for i := range body.NumDeclaredInputs() {
		s.inputs = append(s.inputs, w.newUnit())
		w.enter(s.inputs[i], body, i)
	}
	w.addGraph(ctx, body, fixed)
	for i := range body.NumOutputs() {
		s.outputs = append(s.outputs, w.newUnit())
		w.leave(s.outputs[i], body, i)
	}
	if fixed != free {
		for _, u := range slices.Concat(s.inputs, s.outputs) {
			u.fixed = fixed
		}
	}
}

func (w *Network) addCall(ctx context.Context, n model.Node) {
	if w.functions[n.Function()] == nil {
		w.addFunction(ctx, n.Function(), free)
	}
	s := w.functions[n.Function()]
	for i, u := range s.inputs[:min(len(s.inputs), n.NumInputs())] {
		w.readAt(u, n, i)
	}
	for i, u := range s.outputs[:min(len(s.outputs), n.NumOutputs())] {
		w.makeAt(u, n, i)
	}
}

// addControlFlow adds a port for each value that enters or leaves a node's subgraphs.
func (w *Network) addControlFlow(ctx context.Context, n model.Node) {
	bodies := n.Subgraphs()
	body, carried, firstCarried, firstResult := bodies[0], 0, 0, 0
	skipped := max(n.NumInputs()-body.NumDeclaredInputs(), 0) // the lengths of a Scan at opset 8
	switch n.OpType() {
	case "Loop":
		carried, firstCarried, firstResult = body.NumDeclaredInputs()-2, 2, 1
	case "Scan":
		carried = body.NumDeclaredInputs() - int(op.Of(n).Int("num_scan_inputs"))
	}
	var entering []*unit
	for i := firstCarried; i < body.NumDeclaredInputs(); i++ {
		u := w.newUnit()
		w.readAt(u, n, i+skipped)
		w.enter(u, body, i)
		entering = append(entering, u)
	}
	for _, g := range bodies {
		w.addGraph(ctx, g, free)
	}
	for i := range body.NumOutputs() - firstResult {
		u := w.newUnit()
		if i < min(carried, len(entering)) {
			u = entering[i]
		}
		for _, g := range bodies {
			w.leave(u, g, i+firstResult)
		}
		w.makeAt(u, n, i)
	}
}
