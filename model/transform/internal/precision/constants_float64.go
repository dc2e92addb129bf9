package precision

import (
	"slices"

	"onnxtui/internal/base/elements"
	"onnxtui/model"
)

// addFloat64Constants records the float64 constants that a Cast or CastLike converts to a smaller float type. They are measured in
// place of the Cast's output, and are never rewritten.
func (d *Dataflow) addFloat64Constants(cast model.Node) {
	source, _ := cast.Input(0)
	result, _ := cast.Output(0)
	if !isOp(cast, "Cast", "CastLike") || !isFloat(d.elem(result)) {
		return
	}
	seen := map[model.Value]bool{}
	var visit func(v model.Value)
	visit = func(v model.Value) {
		if d.elem(v) != model.Float64 || seen[v] {
			return
		}
		seen[v] = true
		t, isWeight := v.Initializer()
		n, _, isComputed := v.Producer()
		switch {
		case isWeight:
			d.constantList = append(d.constantList, &constant{name: v.Name(), value: result, tensor: t})
		case isConstantNode(n):
			for _, t := range elements.OfNode(n) {
				d.constantList = append(d.constantList, &constant{name: v.Name(), value: result, tensor: t})
			}
		case v.IsInput():
			for _, argument := range d.callArguments(v) {
				visit(argument)
			}
		case isComputed && (&unit{node: n}).isArithmetic():
			for i := range n.NumInputs() {
				input, _ := n.Input(i)
				visit(input)
			}
		}
	}
	visit(source)
}

// callArguments returns what the calls of a function pass for one of its inputs.
func (d *Dataflow) callArguments(input model.Value) (arguments []model.Value) {
	f := input.Graph().Function()
	if f == nil || f.Body() != input.Graph() {
		return nil
	}
	slot := slices.IndexFunc(f.Body().DeclaredInputs(), func(p model.Port) bool { return p.Name == input.Name() })
	for _, call := range d.calls()[f] {
		if v, given := call.Input(slot); given {
			arguments = append(arguments, v)
		}
	}
	return arguments
}

func callsIn(m *model.Model) map[*model.Function][]model.Node {
	calls := map[*model.Function][]model.Node{}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if f := n.Function(); f != nil {
				calls[f] = append(calls[f], n)
			}
		}
	}
	return calls
}
