package precision

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/opset"
)

// retype returns the type of each slot if the unit computes in the type to, or the reason why the unit cannot.
func (d *Dataflow) retype(u *unit, to model.Elem) (elems []model.Elem, reason exclusion) {
	switch {
	case u.fixedReason != notExcluded:
		return nil, u.fixedReason
	case slices.ContainsFunc(u.slots, func(s slot) bool { return opsetOf(s.scope()) < FirstOpset(to) }):
		return nil, unsupported
	case u.isPort():
		return slices.Repeat([]model.Elem{to}, len(u.slots)), d.checkPort(u, to)
	case isOp(u.node, "Cast") && !op.Of(u.node).HasReferences():
		return slices.Repeat([]model.Elem{to}, len(u.slots)), notExcluded
	}
	if reason = checkOperator(u.node, to); reason != notExcluded {
		return nil, reason
	}
	fixed, reason := d.fixedParameters(u, to)
	if reason != notExcluded {
		return nil, reason
	}
	for i, s := range u.slots {
		if elems = append(elems, to); slices.Contains(fixed, u.parameter(i).TypeName) {
			elems[i] = d.elem(s.value)
		}
	}
	if to != model.BFloat16 && !d.hasKernel(u, elems) && d.hasKernel(u, nil) {
		return nil, unsupported
	}
	return elems, notExcluded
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

func (d *Dataflow) checkPort(u *unit, to model.Elem) exclusion {
	slots := u.slots
	for i, s := range slots {
		if d.elem(s.value) != d.elem(slots[0].value) {
			return unknownType
		}
		if p := u.parameter(i); p.Name != "" && !p.Types.Admits(withElem(d.typeOf(s.value), to)) {
			return unsupported
		}
	}
	return notExcluded
}

func checkOperator(n model.Node, to model.Elem) exclusion {
	schema, isNarrow := opset.Of(n), to != model.Float32
	attribute, hasAttribute := n.Attribute(typeAttributes[n.OpType()])
	switch {
	case isNarrow && quant.IsQuantized(n):
		return quantized
	case schema == nil || schema.Deprecated() || n.Domain() != model.DefaultDomain && n.Domain() != "com.microsoft":
		return unsupported
	case isOp(n, "BitCast") || isNarrow && failsIn16Bits(n):
		return unsupported
	case isOp(n, "Cast", "Constant", "ConstantOfShape") || hasAttribute && attribute.Reference() != "":
		return unknownType // a function's caller chooses the type
	}
	return notExcluded
}

// fixedParameters returns the type parameters of a node that keep their types while the others change.
func (d *Dataflow) fixedParameters(u *unit, to model.Elem) (fixed []string, reason exclusion) {
	n := u.node
	var read []string
	for i, s := range u.slots {
		p, isInput, t := u.parameter(i), i < len(u.inputs), withElem(d.typeOf(s.value), to)
		switch {
		case !p.Types.Admits(t):
			fixed, reason = append(fixed, p.TypeName), unsupported
		case isInput && to != model.Float32 && u.isExactInput(i):
			fixed, reason = append(fixed, p.TypeName), needsExactValues
		case isInput:
			read = append(read, p.TypeName)
		case slices.Contains(read, p.TypeName):
		case isOp(n, "LayerNormalization"):
			fixed = append(fixed, p.TypeName) // stash_type selects the type of the statistics
		case !isStandard(n) || opset.Of(n).RuntimeOnly():
			return nil, unsupported // the schema does not say what determines the type of this output
		case len(u.inputs) == 0 && to == model.Float16 && !opset.Of(n).KernelTypes(p).Admits(t):
			return nil, unsupported // onnxruntime falls back on float32 only for a node with a float16 input
		}
	}
	// In other operators, the float parameters may depend on one another in ways that the schema does not tell.
	isConvertible := func(name string) bool { return !slices.Contains(fixed, name) }
	if isOp(n, "Resize", "Upsample", "OneHot", "LayerNormalization") && slices.ContainsFunc(read, isConvertible) {
		return fixed, notExcluded
	}
	return fixed, reason
}

// hasKernel reports whether onnxruntime's CPU provider can run a node with these slot types. If elems is nil, it checks the current
// types.
func (d *Dataflow) hasKernel(u *unit, elems []model.Elem) bool {
	n := u.node
	inputs, outputs := make([]model.Type, n.NumInputs()), make([]model.Type, n.NumOutputs())
	for i := range inputs {
		if v, given := n.Input(i); given {
			inputs[i] = d.typeOf(v)
		}
	}
	for i := range outputs {
		if v, named := n.Output(i); named {
			outputs[i] = d.typeOf(v)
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
