package convert

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/opset"
)

// missingOpReason says why the target opset does not have the node's operator.
func (n *node) missingOpReason() string {
	if s := n.route.target; s != nil && s.Deprecated() {
		return fmt.Sprint("was deprecated at opset ", s.Since())
	}
	versions := opset.Versions(n.route.source.Domain(), n.op)
	first := slices.IndexFunc(versions, func(s *opset.Schema) bool { return s.Since() > n.target && !s.Deprecated() })
	return fmt.Sprint("does not exist before opset ", versions[max(first, 0)].Since())
}

// schemaMismatch says why the node's inputs, outputs or attributes do not match a schema. It returns "" if they match.
func (n *node) schemaMismatch(s *opset.Schema, version int64) string {
	for _, a := range n.attributes {
		formal, exists := s.Attribute(a.Name())
		switch {
		case !exists && a.Reference() != "":
			n.explicitAttribute(a.Name()) // refuses the reference
		case !exists && !strings.HasPrefix(a.Name(), "__"): // the specification reserves such names for tools
			return fmt.Sprintf("has the attribute %s=%s, which opset %d lacks", a.Name(), display.Truncate(a.String(), 24), version)
		case exists && a.Reference() == "" && a.Kind() != formal.Kind:
			return fmt.Sprintf("has the attribute %s of a kind that opset %d does not take", a.Name(), version)
		}
	}
	for formal := range s.Attributes() {
		if formal.Required && !n.hasAttribute(formal.Name) {
			return fmt.Sprintf("lacks the attribute %s, which opset %d needs", formal.Name, version)
		}
	}
	if minCount, maxCount := s.InputCount(); len(n.inputs) < minCount || len(n.inputs) > maxCount {
		return fmt.Sprintf("has %s, which opset %d does not take", display.Plural(len(n.inputs), "input"), version)
	}
	if minCount, maxCount := s.OutputCount(); len(n.outputs) < minCount || len(n.outputs) > maxCount {
		return fmt.Sprintf("has %s, which opset %d does not give", display.Plural(len(n.outputs), "output"), version)
	}
	for slot := range n.inputs {
		if p, _ := s.Input(slot); !p.Optional && !p.Variadic && !n.hasInput(slot) {
			return fmt.Sprintf("omits the input %s, which opset %d needs", p.Name, version)
		}
	}
	return ""
}

// typeMismatch says which of the node's types the target schema does not allow, and at which input slot. The slot is -1 for an output.
func (n *node) typeMismatch() (mismatch string, slot int) {
	s, shared := n.route.target, map[string]model.Elem{}
	check := func(p opset.Parameter, t model.Type, verb string) string {
		switch other, isShared := shared[p.TypeName]; {
		case !p.Types.Admits(t):
			return fmt.Sprintf("%s %s, which opset %d does not allow", verb, dataTypeName(t), n.target)
		case t.Elem == model.Undefined || p.Mixed:
		case isShared && other != t.Elem:
			return fmt.Sprintf("mixes %s and %s, which opset %d does not allow", other, t.Elem, n.target)
		default:
			shared[p.TypeName] = t.Elem
		}
		return ""
	}
	for slot, name := range n.inputs {
		if p, _ := s.Input(slot); name != "" {
			if mismatch := check(p, n.dataType(name), "takes"); mismatch != "" {
				return mismatch, slot
			}
		}
	}
	for slot := range n.outputs {
		p, _ := s.Output(slot)
		if mismatch := check(p, n.outputDataType(s, slot), "gives"); mismatch != "" {
			return mismatch, -1
		}
	}
	return "", 0
}

func dataTypeName(t model.Type) string {
	if t.Kind == model.TensorKind {
		return t.Elem.String()
	}
	return t.String()
}
