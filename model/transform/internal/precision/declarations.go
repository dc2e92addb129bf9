package precision

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// updateDeclarations gives a graph's inputs, outputs and value_info their new types, and its outputs their names.
func (r *rewriter) updateDeclarations(g *model.Graph, outputNames []string) {
	elemOf := func(_ int, v model.Value) model.Elem {
		if elem, isOutput := r.outputElems[v]; isOutput {
			return elem
		}
		return r.storedElem(v)
	}
	old := raw.Of(g)
	inputs, infos := r.redeclared(g, old.GetInput(), elemOf), r.redeclared(g, old.GetValueInfo(), elemOf)
	outputs := r.redeclared(g, old.GetOutput(), func(i int, v model.Value) model.Elem {
		return r.inputElemAt(location{graph: g, index: i}, v)
	})
	for i, name := range outputNames {
		if name != outputs[i].GetName() {
			outputs[i] = raw.Shallow(outputs[i])
			outputs[i].Name = &name
		}
	}
	if !slices.Equal(inputs, old.GetInput()) || !slices.Equal(infos, old.GetValueInfo()) || !slices.Equal(outputs, old.GetOutput()) {
		r.patch.Edit(g, func(updated *onnxpb.GraphProto) {
			updated.Input, updated.ValueInfo, updated.Output = inputs, infos, outputs
		})
	}
}

func (r *rewriter) redeclared(
	g *model.Graph, infos []*onnxpb.ValueInfoProto, elemOf func(int, model.Value) model.Elem,
) []*onnxpb.ValueInfoProto {
	infos = slices.Clone(infos)
	for i, info := range infos {
		v, isDefined := g.Value(info.GetName())
		if !isDefined || !isFloat(innermostElem(model.TypeFromProto(info.GetType()))) {
			continue
		}
		if elem := elemOf(i, v); elem != r.elem(v) {
			infos[i] = raw.Shallow(info)
			infos[i].Type = retyped(info.GetType(), elem)
		}
	}
	return infos
}

// setTypeAttribute sets the attribute that selects the output type, such as a Cast's "to", on a node's copy. It reports whether it did.
func setTypeAttribute(n model.Node, updated *onnxpb.NodeProto, elem model.Elem) bool {
	name := typeAttributes[n.OpType()]
	if isOp(n, "Cast") {
		name = "to"
	}
	i := slices.IndexFunc(updated.GetAttribute(), func(a *onnxpb.AttributeProto) bool { return a.GetName() == name })
	switch {
	case name == "" || !isStandard(n) || isOp(n, "DequantizeLinear") && op.Of(n).Int(name) == 0 || isOp(n, "Optional") && i < 0:
		return false
	case i < 0:
		updated.Attribute = append(updated.GetAttribute(), raw.Of(model.IntAttr(name, int64(elem))))
		return true
	}
	a := raw.Shallow(updated.GetAttribute()[i])
	if a.GetTp() != nil {
		a.Tp = retyped(a.GetTp(), elem)
	} else {
		a.I = new(int64(elem))
	}
	updated.Attribute = raw.Replace(updated.GetAttribute(), i, a)
	return true
}

// retyped returns a copy of a declared type with another innermost element type.
func retyped(old *onnxpb.TypeProto, elem model.Elem) *onnxpb.TypeProto {
	updated := proto.CloneOf(old)
	for t := updated; t != nil; {
		if tensor := t.GetTensorType(); tensor != nil {
			tensor.ElemType = new(int32(elem))
		}
		if inner := t.GetSequenceType().GetElemType(); inner != nil {
			t = inner
		} else {
			t = t.GetOptionalType().GetElemType()
		}
	}
	return updated
}

// importForCasts imports the default domain as "" if a model without standard nodes imports it only as "ai.onnx". The onnx package
// treats the two names as different domains.
func (r *rewriter) importForCasts(root *onnxpb.ModelProto) {
	isExplicit := !slices.ContainsFunc(root.GetOpsetImport(), func(o *onnxpb.OperatorSetIdProto) bool { return o.GetDomain() == "" })
	if isExplicit && len(r.casts) > 0 && !slices.ContainsFunc(r.units, func(u *unit) bool { return isStandard(u.node) }) {
		version := opsetOf(r.model.Graph())
		root.OpsetImport = append(root.GetOpsetImport(), &onnxpb.OperatorSetIdProto{Domain: new(""), Version: new(version)})
	}
}
