package checker

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/spell"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

func checkAttributes(p *pass) {
	for n := range p.validNodes() {
		if !n.hasAttributes {
			continue
		}
		attributes := raw.Of(n.Node).GetAttribute()
		for i := range duplicates(attributes, (*onnxpb.AttributeProto).GetName) {
			p.reportNode(n.Node, "has the attribute %s twice", quote(attributes[i].GetName()))
		}
		for _, a := range attributes {
			if fault := malformedAttribute(a); fault != "" {
				p.reportNode(n.Node, "has an attribute %s %s", quote(a.GetName()), fault)
			}
		}
	}
	p.reportFaults(attributeFaults)
	mergeWrongOpsetFindings(p)
}

func kindName(kind onnxpb.AttributeProto_AttributeType) string { return strings.ToLower(kind.String()) }

// malformedAttribute describes an error in an attribute that does not depend on the operator, or returns "".
func malformedAttribute(a *onnxpb.AttributeProto) string {
	held := [...]bool{
		onnxpb.AttributeProto_FLOAT:         a.F != nil,
		onnxpb.AttributeProto_INT:           a.I != nil,
		onnxpb.AttributeProto_STRING:        a.S != nil,
		onnxpb.AttributeProto_TENSOR:        a.T != nil,
		onnxpb.AttributeProto_GRAPH:         a.G != nil,
		onnxpb.AttributeProto_SPARSE_TENSOR: a.SparseTensor != nil,
		onnxpb.AttributeProto_TYPE_PROTO:    a.Tp != nil,
		onnxpb.AttributeProto_FLOATS:        len(a.Floats) > 0,
		onnxpb.AttributeProto_INTS:          len(a.Ints) > 0,
		onnxpb.AttributeProto_STRINGS:       len(a.Strings) > 0,
		onnxpb.AttributeProto_TENSORS:       len(a.Tensors) > 0,
		onnxpb.AttributeProto_GRAPHS:        len(a.Graphs) > 0,
	}
	kind := a.GetType()
	switch {
	case a.GetName() == "":
		return "without a name"
	case a.Type == nil:
		return "that does not declare its type"
	}
	for other, isHeld := range held {
		if other := onnxpb.AttributeProto_AttributeType(other); isHeld && other != kind {
			return fmt.Sprintf("of type %s that holds a value of type %s", kindName(kind), kindName(other))
		}
	}
	switch kind {
	case onnxpb.AttributeProto_TENSOR, onnxpb.AttributeProto_GRAPH, onnxpb.AttributeProto_SPARSE_TENSOR, onnxpb.AttributeProto_TYPE_PROTO:
		if !held[kind] && a.GetRefAttrName() == "" {
			return "without a value"
		}
	default:
	}
	return ""
}

func attributeFaults(n node) (faults []string) {
	given := raw.Of(n.Node).GetAttribute()
	for _, a := range given {
		// The onnx checker allows any attribute on LayerNormalization, and onnxruntime allows any attribute on its own operators.
		lenient := strings.HasPrefix(a.GetName(), "__") || n.OpType() == "LayerNormalization" || n.schema.RuntimeOnly()
		if formal, known := n.schema.Attribute(a.GetName()); !known && !lenient {
			faults = append(faults, fmt.Sprintf("has the attribute %s, which version %d of the operator does not have%s",
				quote(a.GetName()), n.schema.Since(), unknownAttributeHint(n, a.GetName())))
		} else if known && a.Type != nil && a.GetType() != formal.Kind {
			faults = append(faults, fmt.Sprintf("has %s of type %s, which must be %s",
				quote(a.GetName()), kindName(a.GetType()), kindName(formal.Kind)))
		}
	}
	for formal := range n.schema.Attributes() {
		if formal.Required && !slices.ContainsFunc(given, func(a *onnxpb.AttributeProto) bool { return a.GetName() == formal.Name }) {
			faults = append(faults, "lacks the required attribute "+quote(formal.Name))
		}
	}
	return faults
}

// unknownAttributeHint explains an unknown attribute: it is an input, belongs to another version, or is misspelled.
func unknownAttributeHint(n node, name string) string {
	for slot := range 16 {
		if input, ok := n.schema.Input(slot); ok && input.Name == name {
			return "; in that version it is an input, so the node was written for an older opset"
		}
	}
	for _, other := range opset.Versions(n.Domain(), n.OpType()) {
		if _, has := other.Attribute(name); has {
			return fmt.Sprintf("; version %d does, so the opset import may be wrong", other.Since())
		}
	}
	var names []string
	for formal := range n.schema.Attributes() {
		names = append(names, formal.Name)
	}
	return spell.Hint(name, slices.Values(names))
}
