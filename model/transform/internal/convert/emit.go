package convert

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/opset"
)

// emit writes a node that has taken all its steps, if it fits the opset.
func (n *node) emit() []string {
	s := n.route.target
	if !n.route.arrives() {
		n.refuse("%s", n.absence())
	}
	if !n.isOrigin || n.cause != "" {
		n.inputs = withoutOmitted(n.inputs)
	}
	if fault := n.misfit(s, n.target); fault != "" {
		n.refuse("%s", fault)
	}
	if n.route.losesTypes || n.route.losesKernels || n.checksTypes || !n.isOrigin || n.cause != "" {
		if n.checkTypes(s); n.results != nil {
			return n.results
		}
	}
	if !n.isOrigin {
		results := n.emitter.Emit(n.op, n.inputs, len(n.outputs), n.attributes...)
		for slot, name := range results {
			n.made(name, value{kind: n.outputKind(s, slot), producer: n, slot: slot})
		}
		return results
	}
	if n.cause == "" && !n.isTidied {
		panic(untouched)
	}
	own := raw.Shallow(raw.Of(n.origin))
	own.Name, own.OpType, own.Input, own.Output, own.Attribute = new(n.emitter.Scope+n.op), &n.op, n.inputs, slices.Clone(n.outputs), nil
	for _, a := range n.attributes {
		own.Attribute = append(own.Attribute, raw.Of(a))
	}
	for slot, name := range n.outputs {
		if name != "" {
			own.Output[slot] = n.Patch.Fresh(n.emitter.Scope + n.op)
			n.made(own.Output[slot], value{kind: n.outputKind(s, slot), producer: n, slot: slot})
		}
	}
	n.emitter.Nodes = append(n.emitter.Nodes, own)
	return slices.Clone(own.GetOutput())
}

// outputKind returns the type of an output, without its shape.
func (n *node) outputKind(s *opset.Schema, slot int) model.Type {
	p, _ := s.Output(slot)
	for i, name := range n.inputs {
		if in, _ := s.Input(i); name != "" && in.TypeName == p.TypeName && !in.Mixed && n.kind(name).Elem != model.Undefined {
			return n.kind(name)
		}
	}
	if n.isOrigin {
		return n.kind(n.outputs[slot])
	}
	elem, isOnly := p.Types.Only()
	switch {
	case isOnly:
	case n.op == "Cast":
		elem = model.Elem(n.int("to"))
	default:
		elem = n.inferred()[slot].Elem
	}
	return model.Type{Kind: model.TensorKind, Elem: elem}
}

// checkTypes replaces or refuses a node whose types the opset does not take. It also replaces one, where it can, that onnxruntime
// could run before and has no kernel for now.
func (n *node) checkTypes(s *opset.Schema) {
	fault, slot := n.typeFault()
	switch {
	case fault != "" && n.keeps:
		n.refuse("%s", fault)
	case fault != "":
		n.cause = fault
		if !n.widen(s, slot) && !n.substitute() {
			n.refuse("%s", fault)
		}
	case !n.runs(s) && n.originRuns():
		if n.keeps || patch.Attempt(func() { _ = n.widen(s, 0) || n.substitute() }) != nil || n.results == nil {
			n.warn(NoKernel)
		}
	case n.route.losesTypes && slices.ContainsFunc(n.inputs, n.isUntyped):
		n.warn(UnknownType)
	}
}

func (b *builder) isUntyped(name string) bool {
	t := b.kind(name)
	return name != "" && t.Elem == model.Undefined && t.Inner == nil
}

func (n *node) runs(s *opset.Schema) bool {
	outputs := make([]model.Type, len(n.outputs))
	for slot := range outputs {
		outputs[slot] = n.outputKind(s, slot)
	}
	return s.Runs(n.target, n.kinds(n.inputs), outputs)
}

func (b *builder) originRuns() bool {
	from, _ := b.origin.Graph().Opsets().Version(b.origin.Domain())
	return opset.Of(b.origin).Runs(from, b.kinds(b.origin.Inputs()), b.kinds(b.origin.Outputs()))
}
