package convert

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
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
	if fault := n.misfit(s); fault != "" {
		n.refuse("%s", fault)
	}
	if n.route.narrows || n.checksTypes || !n.isOrigin || n.cause != "" {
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

// absence says why the opset does not have the node's operator.
func (n *node) absence() string {
	if s := n.route.target; s != nil && s.Deprecated() {
		return fmt.Sprint("was withdrawn at opset ", s.Since())
	}
	versions := opset.Versions(n.route.source.Domain(), n.op)
	first := slices.IndexFunc(versions, func(s *opset.Schema) bool { return s.Since() > n.target && !s.Deprecated() })
	return fmt.Sprint("does not exist before opset ", versions[max(first, 0)].Since())
}

// misfit says why the node's slots or attributes do not fit a schema, or is empty.
func (n *node) misfit(s *opset.Schema) string {
	if s == nil || s.Deprecated() && s != n.schema {
		return n.absenceOr("does not exist")
	}
	for _, a := range n.attributes {
		formal, exists := s.Attribute(a.Name())
		switch {
		case !exists && a.Reference() != "":
			n.given(a.Name())
		case !exists && !strings.HasPrefix(a.Name(), "__"): // which the specification leaves to tools
			return fmt.Sprintf("has the attribute %s=%s, which version %d lacks", a.Name(), display.Head(a.String(), 24), s.Since())
		case exists && a.Reference() == "" && a.Kind() != formal.Kind:
			return fmt.Sprintf("has the attribute %s of a kind that version %d does not take", a.Name(), s.Since())
		}
	}
	for formal := range s.Attributes() {
		if formal.Required && !n.isGiven(formal.Name) {
			return fmt.Sprintf("lacks the attribute %s, which version %d needs", formal.Name, s.Since())
		}
	}
	if least, most := s.InputCount(); len(n.inputs) < least || len(n.inputs) > most {
		return fmt.Sprintf("has %s, which version %d does not take", display.Plural(len(n.inputs), "input"), s.Since())
	}
	if least, most := s.OutputCount(); len(n.outputs) < least || len(n.outputs) > most {
		return fmt.Sprintf("has %s, which version %d does not give", display.Plural(len(n.outputs), "output"), s.Since())
	}
	for slot, name := range n.inputs {
		if p, _ := s.Input(slot); name == "" && !p.Optional && !p.Variadic {
			return fmt.Sprintf("omits the input %s, which version %d needs", p.Name, s.Since())
		}
	}
	return ""
}

func (n *node) absenceOr(otherwise string) string {
	if n.route == nil {
		return otherwise
	}
	return n.absence()
}

// typeFault says which of the node's types a schema does not take, and at which input. That is -1 for an output.
func (n *node) typeFault(s *opset.Schema) (fault string, slot int) {
	shared := map[string]model.Elem{}
	check := func(p opset.Parameter, t model.Type, verb string) string {
		switch other, isShared := shared[p.TypeName]; {
		case !p.Types.Admits(t):
			return fmt.Sprintf("%s %s, which version %d does not", verb, kindName(t), s.Since())
		case t.Elem == model.Undefined || p.Mixed:
		case isShared && other != t.Elem:
			return fmt.Sprintf("mixes %s and %s, which version %d does not", other, t.Elem, s.Since())
		default:
			shared[p.TypeName] = t.Elem
		}
		return ""
	}
	for slot, name := range n.inputs {
		if p, _ := s.Input(slot); name != "" {
			if fault := check(p, n.kind(name), "takes"); fault != "" {
				return fault, slot
			}
		}
	}
	for slot := range n.outputs {
		p, _ := s.Output(slot)
		if fault := check(p, n.outputKind(s, slot), "gives"); fault != "" {
			return fault, -1
		}
	}
	return "", 0
}

func kindName(t model.Type) string {
	if t.Kind == model.TensorKind {
		return t.Elem.String()
	}
	return t.String()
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
	fault, slot := n.typeFault(s)
	switch {
	case fault != "" && n.keeps:
		n.refuse("%s", fault)
	case fault != "":
		n.cause = fault
		if !n.widen(s, slot) && !n.substitute() {
			n.refuse("%s", fault)
		}
	case !n.runs(s) && n.originRuns():
		if n.keeps || !n.widen(s, 0) && patch.Attempt(func() { n.substitute() }) != nil || n.results == nil {
			n.warn(NoKernel)
		}
	case n.isOrigin && n.route.narrows && len(n.inputs) > 0 && n.has(0) && n.kind(n.in(0)).Kind == model.UnknownKind:
		n.warn(UnknownType)
	}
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
