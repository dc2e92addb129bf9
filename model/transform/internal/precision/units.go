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

func (d *Dataflow) newUnit() *unit {
	d.units = append(d.units, &unit{})
	return d.units[len(d.units)-1]
}

func (d *Dataflow) addNodeInput(u *unit, n model.Node, i int) {
	if v, given := n.Input(i); given {
		d.addSlot(u, &u.inputs, location{node: n, index: i}, v)
	}
}

func (d *Dataflow) addNodeOutput(u *unit, n model.Node, i int) {
	if v, named := n.Output(i); named {
		d.addSlot(u, &u.outputs, location{node: n, index: i}, v)
	}
}

// addGraphInput makes a port produce input i of a graph.
func (d *Dataflow) addGraphInput(u *unit, g *model.Graph, i int) {
	if i >= g.NumDeclaredInputs() {
		return
	}
	v, _ := g.Value(g.DeclaredInput(i).Name)
	if d.addSlot(u, &u.outputs, location{graph: g, index: i}, v); v.IsWeight() && g != d.model.Graph() || !canCast(g) {
		u.fixedReason = unsupported
	}
}

// addGraphOutput makes a port read output i of a graph.
func (d *Dataflow) addGraphOutput(u *unit, g *model.Graph, i int) {
	if i >= g.NumOutputs() {
		return
	}
	v, _ := g.Value(g.Output(i).Name)
	d.addSlot(u, &u.inputs, location{graph: g, index: i}, v)
	if v.IsWeight() && g == d.model.Graph() || !canCast(g) || isFloat(d.elem(v)) && isUncomputedOutput(v) {
		u.fixedReason = unsupported
	}
}

func (d *Dataflow) addModel(ctx context.Context) {
	g := d.model.Graph()
	for i, port := range g.DeclaredInputs() {
		if v, _ := g.Value(port.Name); !patch.IsConstant(v) {
			u := d.newUnit()
			u.isModelPort = true
			d.addGraphInput(u, g, i)
		}
	}
	d.addGraph(ctx, g, notExcluded)
	for i := range g.NumOutputs() {
		u := d.newUnit()
		u.isModelPort = true
		d.addGraphOutput(u, g, i)
	}
	for _, f := range d.model.Functions() {
		if d.functions[f] == nil {
			d.addFunction(ctx, f, uncalledFunction)
		}
	}
}

// addGraph adds the units of a graph. Unless fixed is notExcluded, none of them can be converted.
func (d *Dataflow) addGraph(ctx context.Context, g *model.Graph, fixed exclusion) {
	first := len(d.units)
	for v := range g.Values() {
		if t, isWeight := v.Initializer(); isWeight && isFloat(t.Elem()) {
			d.addConstant(v, t)
		}
	}
	for n := range g.Nodes() {
		if ctx.Err() == nil {
			d.addNode(ctx, n)
		}
	}
	if !canCast(g) {
		fixed = unsupported
	}
	if fixed != notExcluded {
		for _, u := range d.units[first:] {
			u.fixedReason = fixed
		}
	}
}

func (d *Dataflow) addNode(ctx context.Context, n model.Node) {
	d.addFloat64Constants(n)
	switch {
	case n.Function() != nil && len(n.Subgraphs()) == 0:
		d.addCall(ctx, n)
	case isOp(n, "If", "Loop", "Scan", "SequenceMap") && len(n.Subgraphs()) > 0:
		d.addControlFlow(ctx, n)
	case ignoresPrecision(n) || d.addCast(n) || d.addConstantNode(n):
	default:
		u := d.newUnit()
		u.node = n
		for i := range n.NumInputs() {
			d.addNodeInput(u, n, i)
		}
		for i := range n.NumOutputs() {
			d.addNodeOutput(u, n, i)
		}
		for _, sub := range n.Subgraphs() {
			d.addOpaque(ctx, sub)
			u.fixedReason = unsupported
		}
	}
}

// addOpaque adds the subgraph of an unknown operator. The subgraph is never converted, because the operator may require its types.
func (d *Dataflow) addOpaque(ctx context.Context, g *model.Graph) {
	u := d.newUnit()
	d.addGraph(ctx, g, unsupported)
	for i := range max(g.NumDeclaredInputs(), g.NumOutputs()) {
		d.addGraphInput(u, g, i)
		d.addGraphOutput(u, g, i)
	}
	u.fixedReason = unsupported
}

// addCast records a Cast to a float type. Such a Cast is not a unit: it is regenerated for the types that its consumers need.
func (d *Dataflow) addCast(n model.Node) bool {
	source, given := n.Input(0)
	result, _ := n.Output(0)
	if !isOp(n, "Cast") || !given || !isFloat(d.elem(result)) || d.elem(source) == model.Undefined ||
		op.Of(n).HasReferences() || !canCast(n.Graph()) {
		return false
	}
	if isFloat(d.elem(source)) {
		d.floatCastSources[result] = source
	} else {
		d.nonFloatCastSources[result] = source
	}
	return true
}

func (d *Dataflow) addFunction(ctx context.Context, f *model.Function, fixed exclusion) {
	s, body := &signature{}, f.Body()
	d.functions[f] = s
	for i := range body.NumDeclaredInputs() {
		s.inputs = append(s.inputs, d.newUnit())
		d.addGraphInput(s.inputs[i], body, i)
	}
	d.addGraph(ctx, body, fixed)
	for i := range body.NumOutputs() {
		s.outputs = append(s.outputs, d.newUnit())
		d.addGraphOutput(s.outputs[i], body, i)
	}
	if fixed != notExcluded {
		for _, u := range slices.Concat(s.inputs, s.outputs) {
			u.fixedReason = fixed
		}
	}
}

func (d *Dataflow) addCall(ctx context.Context, n model.Node) {
	if d.functions[n.Function()] == nil {
		d.addFunction(ctx, n.Function(), notExcluded)
	}
	s := d.functions[n.Function()]
	for i, u := range s.inputs[:min(len(s.inputs), n.NumInputs())] {
		d.addNodeInput(u, n, i)
	}
	for i, u := range s.outputs[:min(len(s.outputs), n.NumOutputs())] {
		d.addNodeOutput(u, n, i)
	}
}

// addControlFlow adds a port for each value that enters or leaves a node's subgraphs.
func (d *Dataflow) addControlFlow(ctx context.Context, n model.Node) {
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
		u := d.newUnit()
		d.addNodeInput(u, n, i+skipped)
		d.addGraphInput(u, body, i)
		entering = append(entering, u)
	}
	for _, g := range bodies {
		d.addGraph(ctx, g, notExcluded)
	}
	for i := range body.NumOutputs() - firstResult {
		u := d.newUnit()
		if i < min(carried, len(entering)) {
			u = entering[i]
		}
		for _, g := range bodies {
			d.addGraphOutput(u, g, i+firstResult)
		}
		d.addNodeOutput(u, n, i)
	}
}
