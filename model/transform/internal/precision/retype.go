package precision

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/opset"
)

// retype returns the type that each of a unit's slots takes if it is to compute in a type, or why it cannot.
func (w *Network) retype(u *unit, to model.Elem) (elems []model.Elem, why reason) {
	switch {
	case u.fixed != free:
		return nil, u.fixed
	case slices.ContainsFunc(u.slots, func(s slot) bool { return version(s.scope()) < FirstOpset(to) }):
		return nil, unsupported
	case u.isPort():
		return slices.Repeat([]model.Elem{to}, len(u.slots)), w.checkPort(u, to)
	case is(u.node, "Cast") && !op.Of(u.node).HasReferences():
		return slices.Repeat([]model.Elem{to}, len(u.slots)), free
	}
	if why = checkOperator(u.node, to); why != free {
		return nil, why
	}
	fixed, why := w.fixedParameters(u, to)
	if why != free {
		return nil, why
	}
	for i, s := range u.slots {
		if elems = append(elems, to); slices.Contains(fixed, u.parameter(i).TypeName) {
			elems[i] = w.elem(s.value)
		}
	}
	if to != model.BFloat16 && !w.runs(u, elems) && w.runs(u, nil) {
		return nil, unsupported
	}
	return elems, free
}

func (s slot) scope() *model.Graph {
	if s.graph != nil {
		return s.graph
	}
	return s.node.Graph()
}

// parameter returns the formal input or output at one of a unit's slots. It has no name if there is no schema.
func (u *unit) parameter(i int) (p opset.Parameter) {
	switch s := u.slots[i]; {
	case s.graph != nil || opset.Of(s.node) == nil:
	case i < len(u.inputs):
		p, _ = opset.Of(s.node).Input(s.index)
	default:
		p, _ = opset.Of(s.node).Output(s.index)
	}
	return p
}

func (w *Network) checkPort(u *unit, to model.Elem) reason {
	slots := u.slots
	for i, s := range slots {
		if w.elem(s.value) != w.elem(slots[0].value) {
			return unknownType
		}
		if p := u.parameter(i); p.Name != "" && !p.Types.Admits(withElem(w.typeOf(s.value), to)) {
			return unsupported
		}
	}
	return free
}

func checkOperator(n model.Node, to model.Elem) reason {
	schema, isNarrow := opset.Of(n), to != model.Float32
	attribute, hasAttribute := n.Attribute(typeAttributes[n.OpType()])
	switch {
	case isNarrow && quant.IsQuantized(n):
		return quantized
	case schema == nil || schema.Deprecated() || n.Domain() != model.DefaultDomain && n.Domain() != "com.microsoft":
		return unsupported
	case is(n, "BitCast") || isNarrow && failsNarrow(n):
		return unsupported
	case is(n, "Cast", "Constant", "ConstantOfShape") || hasAttribute && attribute.Reference() != "":
		return unknownType // a function's caller chooses the type
	}
	return free
}

// fixedParameters returns the type parameters of a node that keep their types while the others change.
func (w *Network) fixedParameters(u *unit, to model.Elem) (fixed []string, why reason) {
	n := u.node
	var read []string
	for i, s := range u.slots {
		p, isInput, t := u.parameter(i), i < len(u.inputs), withElem(w.typeOf(s.value), to)
		switch {
		case !p.Types.Admits(t):
			fixed, why = append(fixed, p.TypeName), unsupported
		case isInput && to != model.Float32 && u.isExactInput(i):
			fixed, why = append(fixed, p.TypeName), exact
		case isInput:
			read = append(read, p.TypeName)
		case slices.Contains(read, p.TypeName):
		case is(n, "LayerNormalization"):
			fixed = append(fixed, p.TypeName) // stash_type chooses that of the statistics
		case !isStandard(n) || opset.Of(n).RuntimeOnly():
			return nil, unsupported // nothing tells what chooses the type of this output
		case len(u.inputs) == 0 && to == model.Float16 && !opset.Of(n).KernelTypes(p).Admits(t):
			return nil, unsupported // onnxruntime falls back on float32 only for a node with a float16 input
		}
	}
	// In other operators, the float parameters may depend on one another in ways that the schema does not tell.
	if is(n, "Resize", "Upsample", "OneHot", "LayerNormalization") && slices.ContainsFunc(read, func(name string) bool { return !slices.Contains(fixed, name) }) {
		return fixed, free
	}
	return fixed, why
}

// runs reports whether onnxruntime's CPU provider runs a node with its slots at these types, or without any as it is.
func (w *Network) runs(u *unit, elems []model.Elem) bool {
	n := u.node
	inputs, outputs := make([]model.Type, n.NumInputs()), make([]model.Type, n.NumOutputs())
	for i := range inputs {
		if v, given := n.Input(i); given {
			inputs[i] = w.typeOf(v)
		}
	}
	for i := range outputs {
		if v, named := n.Output(i); named {
			outputs[i] = w.typeOf(v)
		}
	}
	for i, s := range u.slots[:len(elems)] {
		if i < len(u.inputs) {
			inputs[s.index] = withElem(inputs[s.index], elems[i])
		} else {
			outputs[s.index] = withElem(outputs[s.index], elems[i])
		}
	}
	imported, _ := n.Graph().Opsets().Version(n.Domain())
	return opset.Of(n).Runs(imported, inputs, outputs)
}
