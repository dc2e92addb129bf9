package edit

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// withType returns a declaration with type t. It changes only the parts that differ, so denotations and other fields are kept.
func withType(info *onnxpb.ValueInfoProto, t model.Type) *onnxpb.ValueInfoProto {
	old, wanted := model.TypeFromProto(info.GetType()), t.Proto()
	if old.Equal(t) {
		return info
	}
	info = raw.Shallow(info)
	if info.Type == nil {
		info.Type = wanted
		return info
	}
	info.Type = raw.Shallow(info.GetType())
	if old.Kind != model.TensorKind || t.Kind != model.TensorKind {
		info.Type.Value = wanted.GetValue()
		return info
	}
	tensor, shape := raw.Shallow(info.GetType().GetTensorType()), wanted.GetTensorType().GetShape()
	info.Type.Value = &onnxpb.TypeProto_TensorType{TensorType: tensor}
	setIfChanged(&tensor.ElemType, int32(old.Elem), int32(t.Elem))
	if !old.Ranked || !t.Ranked || len(old.Shape) != len(t.Shape) {
		tensor.Shape = shape
		return info
	}
	tensor.Shape = raw.Shallow(tensor.GetShape())
	changeEach(&tensor.Shape.Dim, func(i int, d *onnxpb.TensorShapeProto_Dimension) *onnxpb.TensorShapeProto_Dimension {
		if old.Shape[i] != t.Shape[i] {
			d = raw.Shallow(d)
			d.Value = shape.GetDim()[i].GetValue()
		}
		return d
	})
	return info
}

// isDeclarable reports whether all element types in t are known, which runtimes require.
func isDeclarable(t *model.Type) bool {
	switch {
	case t == nil || t.Kind == model.UnknownKind:
		return false
	case t.Kind == model.TensorKind || t.Kind == model.SparseTensorKind:
		return t.Elem != model.Undefined
	}
	return t.Kind == model.OpaqueKind || isDeclarable(t.Inner)
}
