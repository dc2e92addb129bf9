package syntax

import (
	"slices"
	"strconv"
	"strings"

	"onnxtui/model/onnxpb"
)

type (
	kind = onnxpb.AttributeProto_AttributeType
	elem = onnxpb.TensorProto_DataType
)

var containers = []string{"seq", "map", "optional", "sparse_tensor"}

// enumValue looks a word up among an enum's names, which the syntax has in lower case.
func enumValue(values map[string]int32, word string) (int32, bool) {
	value, ok := values[strings.ToUpper(word)]
	return value, ok && word == strings.ToLower(word)
}

func isTypeName(word string) bool {
	_, isElem := enumValue(onnxpb.TensorProto_DataType_value, word)
	return isElem || slices.Contains(containers, word)
}

func isFloatWord(word string) bool {
	return slices.Contains([]string{"inf", "infinity", "nan"}, strings.ToLower(word))
}

func (p *parser) isAtType() bool { return isTypeName(p.peekWord()) }

func (p *parser) elem() *int32 {
	value, ok := enumValue(onnxpb.TensorProto_DataType_value, p.peekWord())
	if !ok {
		p.expected("an element type, such as float or int64")
	}
	p.name("")
	return &value
}

// shape returns nil for `[]`, which means any rank. A type without brackets has the shape of a scalar.
func (p *parser) shape() *onnxpb.TensorShapeProto {
	shape := &onnxpb.TensorShapeProto{}
	if !p.accept("[") {
		return shape
	}
	p.list("]", func() {
		d := &onnxpb.TensorShapeProto_Dimension{}
		if p.isAtName() {
			d.Value = &onnxpb.TensorShapeProto_Dimension_DimParam{DimParam: p.name("")}
		} else if !p.accept("?") {
			d.Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: p.integer(64)}
		}
		shape.Dim = append(shape.Dim, d)
	})
	if shape.Dim == nil {
		return nil
	}
	return shape
}

func (p *parser) typeOf() *onnxpb.TypeProto {
	defer p.nest()()
	t, container := &onnxpb.TypeProto{}, p.peekWord()
	if !slices.Contains(containers, container) {
		t.Value = &onnxpb.TypeProto_TensorType{TensorType: &onnxpb.TypeProto_Tensor{ElemType: p.elem(), Shape: p.shape()}}
		return t
	}
	p.name("")
	switch p.expect("("); container {
	case "seq":
		t.Value = &onnxpb.TypeProto_SequenceType{SequenceType: &onnxpb.TypeProto_Sequence{ElemType: p.innerType()}}
	case "optional":
		t.Value = &onnxpb.TypeProto_OptionalType{OptionalType: &onnxpb.TypeProto_Optional{ElemType: p.innerType()}}
	case "map":
		key := p.elem()
		p.expect(",")
		t.Value = &onnxpb.TypeProto_MapType{MapType: &onnxpb.TypeProto_Map{KeyType: key, ValueType: p.innerType()}}
	default:
		t.Value = &onnxpb.TypeProto_SparseTensorType{SparseTensorType: &onnxpb.TypeProto_SparseTensor{ElemType: p.elem(), Shape: p.shape()}}
	}
	p.expect(")")
	return t
}

func (p *parser) innerType() *onnxpb.TypeProto {
	if p.peek() == ')' {
		return nil
	}
	return p.typeOf()
}

// tensor reads the data that follows a type. Narrow floats are written as their bits.
func (p *parser) tensor(name *string, of *onnxpb.TypeProto) *onnxpb.TensorProto {
	t := &onnxpb.TensorProto{Name: name, DataType: new(of.GetTensorType().GetElemType())}
	shape := of.GetTensorType().GetShape()
	for _, d := range shape.GetDim() {
		if _, fixed := d.GetValue().(*onnxpb.TensorShapeProto_Dimension_DimValue); !fixed {
			shape = nil
		}
		t.Dims = append(t.Dims, d.GetDimValue())
	}
	switch {
	case shape == nil:
		p.fail("expected a tensor type whose dims are all numbers before these values")
	case p.peek() == '[':
		t.DataLocation, t.ExternalData = onnxpb.TensorProto_EXTERNAL.Enum(), p.entries()
	case p.accept("{"):
		p.list("}", func() { p.element(t) })
	case p.peekNumber() == "...":
		p.float(64)
	}
	return t
}

func (p *parser) element(t *onnxpb.TensorProto) {
	switch elem(t.GetDataType()) {
	case onnxpb.TensorProto_FLOAT, onnxpb.TensorProto_COMPLEX64:
		t.FloatData = append(t.FloatData, float32(p.float(32)))
	case onnxpb.TensorProto_DOUBLE, onnxpb.TensorProto_COMPLEX128:
		t.DoubleData = append(t.DoubleData, p.float(64))
	case onnxpb.TensorProto_INT64:
		t.Int64Data = append(t.Int64Data, p.integer(64))
	case onnxpb.TensorProto_UINT32, onnxpb.TensorProto_UINT64:
		parseUint := func(s string) (uint64, error) { return strconv.ParseUint(s, 10, 64) }
		t.Uint64Data = append(t.Uint64Data, number(p, "a non-negative integer", parseUint))
	case onnxpb.TensorProto_STRING:
		t.StringData = append(t.StringData, []byte(p.quoted()))
	default:
		t.Int32Data = append(t.Int32Data, int32(p.integer(32)))
	}
}

// itemKind returns the kind of a list's items, and listKind the inverse.
func itemKind(list kind) kind {
	return kind(onnxpb.AttributeProto_AttributeType_value[strings.TrimSuffix(list.String(), "S")])
}

func listKind(item kind) kind {
	return kind(onnxpb.AttributeProto_AttributeType_value[item.String()+"S"])
}

func (p *parser) attribute(name string) *onnxpb.AttributeProto {
	a := &onnxpb.AttributeProto{Name: &name}
	if p.accept(":") {
		value, ok := enumValue(onnxpb.AttributeProto_AttributeType_value, p.peekWord())
		if !ok {
			p.expected("an attribute's type, such as int or floats")
		}
		a.Type = kind(value).Enum()
		p.name("")
	}
	switch p.expect("="); {
	case p.accept("@"):
		a.RefAttrName = new(p.name("the name of the function's attribute"))
	case p.peek() == '[' && (a.Type == nil || itemKind(a.GetType()) != a.GetType()):
		p.expect("[")
		p.attributeList(a)
	case itemKind(a.GetType()) != a.GetType():
		p.expected("`[`")
	default:
		single := p.attributeValue(a.GetType())
		single.Name, a = &name, single
	}
	return a
}

// attributeList reads the items of a list. If the list has no declared type, a single float makes it a list of floats.
func (p *parser) attributeList(a *onnxpb.AttributeProto) {
	declared := a.Type != nil
	p.list("]", func() {
		want := itemKind(a.GetType())
		if !declared && want == onnxpb.AttributeProto_INT {
			want = p.peekKind()
		}
		item := p.attributeValue(want)
		if item.F != nil {
			for _, i := range a.Ints {
				a.Floats = append(a.Floats, float32(i))
			}
			a.Ints, a.Floats = nil, append(a.Floats, item.GetF())
		} else if a.Type != nil && listKind(item.GetType()) != a.GetType() {
			p.fail("expected the items of this list to be of one type")
		}
		a.Type = listKind(item.GetType()).Enum()
		a.Ints, a.Tensors = appendValue(a.Ints, item.I), appendIfSet(a.Tensors, item.T)
		a.Graphs, a.TypeProtos = appendIfSet(a.Graphs, item.G), appendIfSet(a.TypeProtos, item.Tp)
		if item.S != nil {
			a.Strings = append(a.Strings, item.S)
		}
	})
	if a.Type == nil {
		p.fail("expected a type for this empty list, as in `axes: ints = []`")
	}
}

func appendValue[T any](list []T, item *T) []T {
	if item == nil {
		return list
	}
	return append(list, *item)
}

func appendIfSet[T any](list []*T, item *T) []*T {
	if item == nil {
		return list
	}
	return append(list, item)
}

// peekKind infers the attribute type from the start of the next value. TYPE_PROTO may turn out to be the start of a tensor.
func (p *parser) peekKind() kind {
	_, notInteger := strconv.ParseInt(p.peekNumber(), 10, 64)
	switch word := p.peekWord(); {
	case p.peek() == '"':
		return onnxpb.AttributeProto_STRING
	case p.isAtType():
		return onnxpb.AttributeProto_TYPE_PROTO
	case word != "" && !isFloatWord(word):
		return onnxpb.AttributeProto_GRAPH
	case notInteger != nil:
		return onnxpb.AttributeProto_FLOAT
	}
	return onnxpb.AttributeProto_INT
}

func (p *parser) attributeValue(want kind) *onnxpb.AttributeProto {
	a, declared := &onnxpb.AttributeProto{}, want != onnxpb.AttributeProto_UNDEFINED
	if !declared {
		want = p.peekKind()
	}
	switch want {
	case onnxpb.AttributeProto_INT:
		a.I = new(p.integer(64))
	case onnxpb.AttributeProto_FLOAT:
		a.F = new(float32(p.float(32)))
	case onnxpb.AttributeProto_STRING:
		a.S = append([]byte{}, p.quoted()...)
	case onnxpb.AttributeProto_GRAPH:
		a.G = p.graph()
	case onnxpb.AttributeProto_TENSOR, onnxpb.AttributeProto_TYPE_PROTO:
		a.Tp = p.typeOf()
		if want == onnxpb.AttributeProto_TENSOR || !declared && (p.isAtName() || p.peek() == '{' || p.peek() == '=') {
			var name *string
			if p.isAtName() {
				name = new(p.name(""))
			}
			p.accept("=")
			want, a.T, a.Tp = onnxpb.AttributeProto_TENSOR, p.tensor(name, a.Tp), nil
		}
	default:
		p.fail("the syntax has no way to write a value of type %s", strings.ToLower(want.String()))
	}
	a.Type = want.Enum()
	return a
}
