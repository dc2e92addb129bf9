package precision

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// declare gives a graph's inputs, outputs and value_info their new types, and its outputs their names.
func (r *rewriting) declare(g *model.Graph, outputNames []string) {
	elemOf := func(_ int, v model.Value) model.Elem {
		if elem, isDelivered := r.delivered[v]; isDelivered {
			return elem
		}
		return r.storedElem(v)
	}
	old := raw.Of(g)
	inputs, infos := r.redeclared(g, old.GetInput(), elemOf), r.redeclared(g, old.GetValueInfo(), elemOf)
	outputs := r.redeclared(g, old.GetOutput(), func(i int, v model.Value) model.Elem { return r.wantedAt(place{graph: g, index: i}, v) })
	for i, name := range outputNames {
		if name != outputs[i].GetName() {
			outputs[i] = raw.Shallow(outputs[i])
			outputs[i].Name = &name
		}
	}
	if !slices.Equal(inputs, old.GetInput()) || !slices.Equal(infos, old.GetValueInfo()) || !slices.Equal(outputs, old.GetOutput()) {
		r.patch.Edit(g, func(now *onnxpb.GraphProto) { now.Input, now.ValueInfo, now.Output = inputs, infos, outputs })
	}
}

func (r *rewriting) redeclared(g *model.Graph, infos []*onnxpb.ValueInfoProto, elemOf func(int, model.Value) model.Elem) []*onnxpb.ValueInfoProto {
	infos = slices.Clone(infos)
	for i, info := range infos {
		v, isDefined := g.Value(info.GetName())
		if !isDefined || !isFloat(innermost(model.TypeFromProto(info.GetType()))) {
			continue
		}
		if elem := elemOf(i, v); elem != r.elem(v) {
			infos[i] = raw.Shallow(info)
			infos[i].Type = retyped(info.GetType(), elem)
		}
	}
	return infos
}

// setTypeAttribute has the copy of a node give another type, if an attribute chooses that.
func setTypeAttribute(n model.Node, now *onnxpb.NodeProto, elem model.Elem) bool {
	name := typeAttributes[n.OpType()]
	if is(n, "Cast") {
		name = "to"
	}
	i := slices.IndexFunc(now.GetAttribute(), func(a *onnxpb.AttributeProto) bool { return a.GetName() == name })
	switch {
	case name == "" || !isStandard(n) || is(n, "DequantizeLinear") && op.Of(n).Int(name) == 0 || is(n, "Optional") && i < 0:
		return false
	case i < 0:
		now.Attribute = append(now.GetAttribute(), raw.Of(model.IntAttr(name, int64(elem))))
		return true
	}
	a := raw.Shallow(now.GetAttribute()[i])
	if a.GetTp() != nil {
		a.Tp = retyped(a.GetTp(), elem)
	} else {
		a.I = new(int64(elem))
	}
	now.Attribute = raw.Replace(now.GetAttribute(), i, a)
	return true
}

// retyped returns a copy of a declared type with another innermost element type.
func retyped(old *onnxpb.TypeProto, elem model.Elem) *onnxpb.TypeProto {
	now := proto.CloneOf(old)
	for t := now; t != nil; {
		if tensor := t.GetTensorType(); tensor != nil {
			tensor.ElemType = new(int32(elem))
		}
		if inner := t.GetSequenceType().GetElemType(); inner != nil {
			t = inner
		} else {
			t = t.GetOptionalType().GetElemType()
		}
	}
	return now
}

// renameShards has the sharding of a node's copy follow the new names of its inputs and outputs.
func renameShards(old, now *onnxpb.NodeProto) {
	for i, configuration := range old.GetDeviceConfigurations() {
		own, names := proto.CloneOf(configuration), slices.Concat(now.GetInput(), now.GetOutput())
		for _, spec := range own.GetShardingSpec() {
			if at := slices.Index(slices.Concat(old.GetInput(), old.GetOutput()), spec.GetTensorName()); at >= 0 {
				spec.TensorName = &names[at]
			}
		}
		now.DeviceConfigurations = raw.Replace(now.GetDeviceConfigurations(), i, own)
	}
}

// importForCasts adds the default domain as "", if a model with no standard node spells it out. The onnx package tells the two apart.
func (r *rewriting) importForCasts(root *onnxpb.ModelProto) {
	isSpeltOut := !slices.ContainsFunc(root.GetOpsetImport(), func(o *onnxpb.OperatorSetIdProto) bool { return o.GetDomain() == "" })
	if isSpeltOut && len(r.casts) > 0 && !slices.ContainsFunc(r.units, func(u *unit) bool { return isStandard(u.node) }) {
		root.OpsetImport = append(root.GetOpsetImport(), &onnxpb.OperatorSetIdProto{Domain: new(""), Version: new(version(r.model.Graph()))})
	}
}
