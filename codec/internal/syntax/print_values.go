package syntax

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

func elemText(number int32) string {
	if known, ok := onnxpb.TensorProto_DataType_name[number]; ok {
		return strings.ToLower(known)
	}
	return "undefined"
}

func shapeText(shape *onnxpb.TensorShapeProto) string {
	if shape != nil && len(shape.GetDim()) == 0 {
		return ""
	}
	dims := make([]string, len(shape.GetDim()))
	for i, d := range shape.GetDim() {
		switch d.GetValue().(type) {
		case *onnxpb.TensorShapeProto_Dimension_DimValue:
			dims[i] = strconv.FormatInt(d.GetDimValue(), 10)
		case *onnxpb.TensorShapeProto_Dimension_DimParam:
			dims[i] = quoteUnlessIdentifier(d.GetDimParam())
		default:
			dims[i] = "?"
		}
	}
	return "[" + strings.Join(dims, ",") + "]"
}

func typeText(t *onnxpb.TypeProto) string {
	switch t := t.GetValue().(type) {
	case *onnxpb.TypeProto_TensorType:
		return elemText(t.TensorType.GetElemType()) + shapeText(t.TensorType.GetShape())
	case *onnxpb.TypeProto_SparseTensorType:
		return "sparse_tensor(" + elemText(t.SparseTensorType.GetElemType()) + shapeText(t.SparseTensorType.GetShape()) + ")"
	case *onnxpb.TypeProto_SequenceType:
		return "seq(" + typeText(t.SequenceType.GetElemType()) + ")"
	case *onnxpb.TypeProto_OptionalType:
		return "optional(" + typeText(t.OptionalType.GetElemType()) + ")"
	case *onnxpb.TypeProto_MapType:
		return "map(" + elemText(t.MapType.GetKeyType()) + ", " + typeText(t.MapType.GetValueType()) + ")"
	}
	return ""
}

// floatText formats a float so that it parses back exactly, and never looks like an integer.
func floatText(v float64, bits int) string {
	text := strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(v, 'g', -1, bits), "+"))
	if !strings.ContainsAny(text, ".en") {
		return text + ".0"
	}
	return text
}

func (p *printer) float32(v float32) { p.write(floatText(float64(v), 32)) }
func (p *printer) int64(v int64)     { p.write(strconv.FormatInt(v, 10)) }
func (p *printer) bytes(s []byte)    { p.write(quote(string(s))) }

// Typed returns t with its raw_data converted to a typed field such as float_data, because the syntax has no raw data.
func Typed(t *onnxpb.TensorProto) *onnxpb.TensorProto {
	e := model.Elem(t.GetDataType())
	width := max(e.Bits()/8, 1)
	if e.IsComplex() {
		width /= 2
	}
	if t.GetRawData() == nil || e.Bits() == 0 || len(t.GetRawData())%width != 0 {
		return t
	}
	typed := raw.Shallow(t)
	typed.RawData = nil
	for item := range slices.Chunk(t.GetRawData(), width) {
		var padded [8]byte
		copy(padded[:], item)
		switch word := binary.LittleEndian.Uint64(padded[:]); e {
		case model.Float32, model.Complex64:
			typed.FloatData = append(typed.FloatData, math.Float32frombits(uint32(word)))
		case model.Float64, model.Complex128:
			typed.DoubleData = append(typed.DoubleData, math.Float64frombits(word))
		case model.Int64:
			typed.Int64Data = append(typed.Int64Data, int64(word))
		case model.Uint32, model.Uint64:
			typed.Uint64Data = append(typed.Uint64Data, word)
		case model.Int8, model.Int16:
			typed.Int32Data = append(typed.Int32Data, int32(word)<<(32-8*width)>>(32-8*width))
		default:
			typed.Int32Data = append(typed.Int32Data, int32(word))
		}
	}
	return typed
}

func (p *printer) tensor(t *onnxpb.TensorProto, isInitializer bool) {
	if p.write(elemText(t.GetDataType())); len(t.GetDims()) > 0 {
		p.write(strings.ReplaceAll(fmt.Sprint(t.GetDims()), " ", ","))
	}
	if t.GetName() != "" || isInitializer {
		p.write(" ", quoteName(t.GetName()))
	}
	isExternal := t.GetDataLocation() == onnxpb.TensorProto_EXTERNAL
	if isInitializer || isExternal {
		p.write(" =")
	}
	switch _, stub := raw.CutStub(t.ProtoReflect().GetUnknown()); {
	case isExternal:
		p.write(" [")
		commaSeparated(p, t.GetExternalData(), p.entry)
		p.write("]")
	case len(stub) > 0 || p.Elide > 0 && model.NewRawTensor(model.Bool, nil, t.GetDims()...).Len() > p.Elide:
		p.write(" {...}")
	default:
		p.write(" {")
		p.elements(Typed(t))
		p.write("}")
	}
}

func (p *printer) elements(t *onnxpb.TensorProto) {
	switch model.Elem(t.GetDataType()) {
	case model.Float32, model.Complex64:
		commaSeparated(p, t.GetFloatData(), p.float32)
	case model.Float64, model.Complex128:
		commaSeparated(p, t.GetDoubleData(), func(v float64) { p.write(floatText(v, 64)) })
	case model.Int64:
		commaSeparated(p, t.GetInt64Data(), p.int64)
	case model.Uint32, model.Uint64:
		commaSeparated(p, t.GetUint64Data(), func(v uint64) { p.write(strconv.FormatUint(v, 10)) })
	case model.String:
		commaSeparated(p, t.GetStringData(), p.bytes)
	default:
		commaSeparated(p, t.GetInt32Data(), func(v int32) { p.int64(int64(v)) })
	}
}

func bracketed[T any](p *printer, list []T, item func(T)) func() {
	return func() {
		p.write("[")
		commaSeparated(p, list, item)
		p.write("]")
	}
}

// attributes returns a print function for each attribute that the syntax can express.
func (p *printer) attributes(list []*onnxpb.AttributeProto) (items []func()) {
	for _, a := range list {
		if value := p.value(a); value != nil {
			items = append(items, func() {
				if p.write(quoteUnlessIdentifier(a.GetName())); a.GetType() != onnxpb.AttributeProto_UNDEFINED {
					p.write(": ", strings.ToLower(a.GetType().String()))
				}
				p.write(" = ")
				value()
			})
		}
	}
	return items
}

func (p *printer) value(a *onnxpb.AttributeProto) func() {
	tensor := func(t *onnxpb.TensorProto) { p.tensor(t, false) }
	typeOf := func(t *onnxpb.TypeProto) { p.write(cmp.Or(typeText(t), "undefined")) }
	if a.GetRefAttrName() != "" {
		return func() { p.write("@", quoteName(a.GetRefAttrName())) }
	}
	switch a.GetType() {
	case onnxpb.AttributeProto_INT:
		return func() { p.int64(a.GetI()) }
	case onnxpb.AttributeProto_FLOAT:
		return func() { p.float32(a.GetF()) }
	case onnxpb.AttributeProto_STRING:
		return func() { p.bytes(a.GetS()) }
	case onnxpb.AttributeProto_TENSOR:
		return func() { tensor(a.GetT()) }
	case onnxpb.AttributeProto_GRAPH:
		return func() { p.graph(a.GetG()) }
	case onnxpb.AttributeProto_TYPE_PROTO:
		return func() { typeOf(a.GetTp()) }
	case onnxpb.AttributeProto_INTS:
		return bracketed(p, a.GetInts(), p.int64)
	case onnxpb.AttributeProto_FLOATS:
		return bracketed(p, a.GetFloats(), p.float32)
	case onnxpb.AttributeProto_STRINGS:
		return bracketed(p, a.GetStrings(), p.bytes)
	case onnxpb.AttributeProto_TENSORS:
		return bracketed(p, a.GetTensors(), tensor)
	case onnxpb.AttributeProto_GRAPHS:
		return bracketed(p, a.GetGraphs(), p.graph)
	case onnxpb.AttributeProto_TYPE_PROTOS:
		return bracketed(p, a.GetTypeProtos(), typeOf)
	default:
		return nil
	}
}
