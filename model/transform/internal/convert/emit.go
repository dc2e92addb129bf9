package convert

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/opset"
)

// emit writes a node that has finished its route. It refuses a node that does not match the target schema.
func (n *node) emit() []string {
	s := n.route.target
	if !n.route.existsInTarget() {
		n.refuse("%s", n.missingOpReason())
	}
	if !n.isOriginal || n.changeReason != "" {
		n.inputs = trimOmitted(n.inputs)
	}
	if mismatch := n.schemaMismatch(s, n.target); mismatch != "" {
		n.refuse("%s", mismatch)
	}
	if n.route.losesTypes || n.route.losesKernels || n.checksTypes || !n.isOriginal || n.changeReason != "" {
		if n.checkTypes(s); n.results != nil {
			return n.results
		}
	}
	if !n.isOriginal {
		results := n.emitter.Emit(n.op, n.inputs, len(n.outputs), n.attributes...)
		for slot, name := range results {
			n.recordValue(name, value{dataType: n.outputDataType(s, slot), producer: n, slot: slot})
		}
		return results
	}
	if n.changeReason == "" && !n.hasCosmeticChange {
		panic(errUnchanged)
	}
	nodeProto := raw.Shallow(raw.Of(n.original))
	nodeProto.Name, nodeProto.OpType = new(n.emitter.Prefix+n.op), &n.op
	nodeProto.Input, nodeProto.Output, nodeProto.Attribute = n.inputs, slices.Clone(n.outputs), nil
	for _, a := range n.attributes {
		nodeProto.Attribute = append(nodeProto.Attribute, raw.Of(a))
	}
	for slot, name := range n.outputs {
		if name != "" {
			nodeProto.Output[slot] = n.Patch.Fresh(n.emitter.Prefix + n.op)
			n.recordValue(nodeProto.Output[slot], value{dataType: n.outputDataType(s, slot), producer: n, slot: slot})
		}
	}
	n.emitter.Nodes = append(n.emitter.Nodes, nodeProto)
	return slices.Clone(nodeProto.GetOutput())
}

// outputDataType returns the type of an output, without its shape.
func (n *node) outputDataType(s *opset.Schema, slot int) model.Type {
	p, _ := s.Output(slot)
	for i, name := range n.inputs {
		if in, _ := s.Input(i); name != "" && in.TypeName == p.TypeName && !in.Mixed && n.dataType(name).Elem != model.Undefined {
			return n.dataType(name)
		}
	}
	if n.isOriginal {
		return n.dataType(n.outputs[slot])
	}
	elem, isOnly := p.Types.Only()
	switch {
	case isOnly:
	case n.op == "Cast":
		elem = model.Elem(n.int("to"))
	default:
		elem = n.inferOutputTypes()[slot].Elem
	}
	return model.UnrankedTensorOf(elem)
}

// checkTypes replaces or refuses a node whose types the target opset does not allow. If possible, it also replaces a node that would
// lose its onnxruntime kernel.
func (n *node) checkTypes(s *opset.Schema) {
	mismatch, slot := n.typeMismatch()
	switch {
	case mismatch != "" && n.checkOnly:
		n.refuse("%s", mismatch)
	case mismatch != "":
		n.changeReason = mismatch
		if !n.widen(s, slot) && !n.applyTypeFallback() {
			n.refuse("%s", mismatch)
		}
	case !n.hasKernel(s) && n.originalHasKernel():
		if n.checkOnly || patch.Attempt(func() { _ = n.widen(s, 0) || n.applyTypeFallback() }) != nil || n.results == nil {
			n.warn(NoKernel)
		}
	case n.route.losesTypes && slices.ContainsFunc(n.inputs, n.isUntyped):
		n.warn(UnknownType)
	}
}

func (b *builder) isUntyped(name string) bool {
	t := b.dataType(name)
	return name != "" && t.Elem == model.Undefined && t.Inner == nil
}

func (n *node) hasKernel(s *opset.Schema) bool {
	outputs := make([]model.Type, len(n.outputs))
	for slot := range outputs {
		outputs[slot] = n.outputDataType(s, slot)
	}
	return s.Runs(n.target, n.dataTypes(n.inputs), outputs)
}

func (b *builder) originalHasKernel() bool {
	from, _ := b.original.Graph().Opsets().Version(b.original.Domain())
	return opset.Of(b.original).Runs(from, b.dataTypes(b.original.Inputs()), b.dataTypes(b.original.Outputs()))
}
