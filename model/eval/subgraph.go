package eval

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func (r *run) callFunction(n op.Node, f *model.Function, inputs []array.Value) ([]array.Value, error) {
	body := f.Body()
	switch {
	case len(inputs) > body.NumDeclaredInputs() || n.NumOutputs() > body.NumOutputs():
		return nil, fmt.Errorf("it has %d inputs and %d outputs, but its function has %d and %d",
			len(inputs), n.NumOutputs(), body.NumDeclaredInputs(), body.NumOutputs())
	case slices.ContainsFunc(r.scopes, func(s Scope) bool { return s.Node.Function() == f }):
		return nil, fmt.Errorf("the function %s calls itself", f.Name())
	}
	frame := r.newFrame(body, nil, n.CallAttributes(f))
	bodyInputs := make([]array.Value, body.NumDeclaredInputs())
	for i := range bodyInputs {
		if bodyInputs[i] = (omitted{}); i < len(inputs) && inputs[i] != nil {
			bodyInputs[i] = inputs[i]
		}
	}
	return r.runNested(frame, 0, bodyInputs, n.NumOutputs())
}

// RunSubgraph implements [kernel.Host].
func (r *run) RunSubgraph(g *model.Graph, iteration int, inputs []array.Value) ([]array.Value, error) {
	// Before IR 4, a subgraph lists its weights among its inputs.
	if len(inputs) != g.NumDeclaredInputs() && len(inputs) != len(g.Inputs()) {
		return nil, fmt.Errorf("its %s has %d inputs, and must have %d", g.Label(), g.NumDeclaredInputs(), len(inputs))
	}
	return r.runNested(r.newFrame(g, r.current.frame, r.current.frame.callAttributes), iteration, inputs, g.NumOutputs())
}

// runNested runs a subgraph or a function's body for the current node, and returns the first wanted outputs.
func (r *run) runNested(f *frame, iteration int, inputs []array.Value, wanted int) ([]array.Value, error) {
	r.scopes = append(r.scopes, Scope{r.current.planned.node.Node, iteration})
	defer func() {
		r.scopes = r.scopes[:len(r.scopes)-1]
		r.clear(f)
	}()
	skipsWeights := len(inputs) < f.graph.NumDeclaredInputs()
	for _, in := range f.plan.inputs {
		if skipsWeights && in.value.IsWeight() {
			continue
		}
		if in.value != (model.Value{}) {
			r.store(f, in.value.Index(), asDeclared(inputs[0], in.Type))
		}
		inputs = inputs[1:]
	}
	err := r.runNodes(f)
	outputs := make([]array.Value, wanted)
	for i := 0; i < wanted && err == nil; i++ {
		outputs[i], err = r.output(f, f.plan.outputs[i])
		if iteration == 0 {
			r.memory.addTemporary(outputs[i])
		} else { // a long loop must not hold the results of all its iterations
			r.memory.detach(outputs[i])
		}
	}
	return outputs, err
}
