package model

import "onnxtui/model/onnxpb"

// TypeFromProto is the inverse of [Type.Proto].
func TypeFromProto(p *onnxpb.TypeProto) Type {
	inner := func(p *onnxpb.TypeProto) *Type {
		if t := TypeFromProto(p); t.Kind != UnknownKind {
			return &t
		}
		return nil
	}
	switch v := p.GetValue().(type) {
	case *onnxpb.TypeProto_TensorType:
		return shapedType(TensorKind, v.TensorType.GetElemType(), v.TensorType.GetShape())
	case *onnxpb.TypeProto_SparseTensorType:
		return shapedType(SparseTensorKind, v.SparseTensorType.GetElemType(), v.SparseTensorType.GetShape())
	case *onnxpb.TypeProto_SequenceType:
		return Type{Kind: SequenceKind, Inner: inner(v.SequenceType.GetElemType())}
	case *onnxpb.TypeProto_MapType:
		return Type{Kind: MapKind, Elem: Elem(v.MapType.GetKeyType()), Inner: inner(v.MapType.GetValueType())}
	case *onnxpb.TypeProto_OptionalType:
		return Type{Kind: OptionalKind, Inner: inner(v.OptionalType.GetElemType())}
	case *onnxpb.TypeProto_OpaqueType:
		return Type{Kind: OpaqueKind, Domain: v.OpaqueType.GetDomain(), Name: v.OpaqueType.GetName()}
	}
	return Type{}
}

func shapedType(kind Kind, elem int32, shape *onnxpb.TensorShapeProto) Type {
	dims := mapSlice(shape.GetDim(), func(d *onnxpb.TensorShapeProto_Dimension) Dim {
		if fixed, ok := d.GetValue().(*onnxpb.TensorShapeProto_Dimension_DimValue); ok {
			return Fixed(fixed.DimValue)
		}
		return Named(d.GetDimParam())
	})
	return Type{Kind: kind, Elem: Elem(elem), Shape: dims, Ranked: shape != nil}
}

// Proto returns a new message for t, or nil if t is unknown.
func (t Type) Proto() *onnxpb.TypeProto {
	elem := int32(t.Elem)
	var inner *onnxpb.TypeProto
	if t.Inner != nil {
		inner = t.Inner.Proto()
	}
	p := &onnxpb.TypeProto{}
	switch t.Kind {
	case TensorKind:
		p.Value = &onnxpb.TypeProto_TensorType{TensorType: &onnxpb.TypeProto_Tensor{ElemType: &elem, Shape: t.shapeProto()}}
	case SparseTensorKind:
		sparse := &onnxpb.TypeProto_SparseTensor{ElemType: &elem, Shape: t.shapeProto()}
		p.Value = &onnxpb.TypeProto_SparseTensorType{SparseTensorType: sparse}
	case SequenceKind:
		p.Value = &onnxpb.TypeProto_SequenceType{SequenceType: &onnxpb.TypeProto_Sequence{ElemType: inner}}
	case MapKind:
		p.Value = &onnxpb.TypeProto_MapType{MapType: &onnxpb.TypeProto_Map{KeyType: &elem, ValueType: inner}}
	case OptionalKind:
		p.Value = &onnxpb.TypeProto_OptionalType{OptionalType: &onnxpb.TypeProto_Optional{ElemType: inner}}
	case OpaqueKind:
		p.Value = &onnxpb.TypeProto_OpaqueType{OpaqueType: &onnxpb.TypeProto_Opaque{Domain: &t.Domain, Name: &t.Name}}
	default:
		return nil
	}
	return p
}

func (t Type) shapeProto() *onnxpb.TensorShapeProto {
	if !t.Ranked {
		return nil
	}
	return &onnxpb.TensorShapeProto{Dim: mapSlice(t.Shape, func(d Dim) *onnxpb.TensorShapeProto_Dimension {
		p := &onnxpb.TensorShapeProto_Dimension{}
		if d.fixed {
			p.Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: d.size}
		} else if d.name != "" {
			p.Value = &onnxpb.TensorShapeProto_Dimension_DimParam{DimParam: d.name}
		}
		return p
	})}
}
