// Package valuepb reads and writes the .pb files of ONNX's test data: a TensorProto, or a
// SequenceProto, MapProto or OptionalProto as onnx-data.proto defines them.
package valuepb

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// The fields of the three containers. A sequence and an optional hold an item of a kind in the field kindField + kind.
const (
	nameField, kindField                    = 1, 2
	keysField, stringKeysField, valuesField = 3, 4, 5
)

// kindNumbers is the enum DataType of SequenceProto and OptionalProto.
var kindNumbers = map[model.Kind]protowire.Number{model.TensorKind: 1, model.SequenceKind: 3, model.MapKind: 4, model.OptionalKind: 5}

// Marshal returns the content of the .pb file for a named value.
func Marshal(name string, v array.Value) ([]byte, error) {
	header := appendBytes(nil, nameField, []byte(name))
	switch v := v.(type) {
	case *array.Array:
		p := raw.Shallow(raw.Of(v.Tensor()))
		p.Name = &name
		return proto.Marshal(p)
	case array.Sequence:
		return appendItems(header, v.Items...)
	case array.Map:
		return appendMap(header, v)
	case array.Optional:
		if v.Value != nil {
			return appendItems(header, v.Value)
		}
	}
	return header, nil
}

func appendBytes(b []byte, field protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), content)
}

func appendNumber(b []byte, field protowire.Number, n int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(n))
}

func appendItems(b []byte, items ...array.Value) ([]byte, error) {
	kind := kindNumbers[model.TensorKind]
	if len(items) > 0 {
		kind = kindNumbers[items[0].Type().Kind]
	}
	b = appendNumber(b, kindField, int64(kind))
	for _, item := range items {
		content, err := Marshal("", item)
		if err != nil {
			return nil, err
		}
		b = appendBytes(b, kindField+kind, content)
	}
	return b, nil
}

func appendMap(b []byte, m array.Map) ([]byte, error) {
	b = appendNumber(b, kindField, int64(m.Keys.Elem))
	values := make([]array.Value, m.Keys.Len())
	for i := range values {
		if values[i] = m.Values.Range(i, i+1).Reshaped(); m.Keys.Elem == model.String {
			b = appendBytes(b, stringKeysField, []byte(array.Data[string](m.Keys)[i]))
		} else {
			b = appendNumber(b, keysField, array.Data[int64](m.Keys)[i])
		}
	}
	content, err := appendItems(nil, values...)
	return appendBytes(b, valuesField, content), err
}

// Unmarshal reads a .pb file. The file does not say which kind of message it holds, so the declared type decides.
func Unmarshal(ctx context.Context, file []byte, declared model.Type) (name string, v array.Value, err error) {
	if declared.Kind != model.SequenceKind && declared.Kind != model.OptionalKind && declared.Kind != model.MapKind {
		return unmarshalTensor(ctx, file)
	}
	fields, err := splitFields(file)
	if err != nil {
		return "", nil, err
	}
	for _, text := range fields[nameField] {
		name = string(text)
	}
	inner := model.Type{Kind: model.TensorKind}
	if declared.Inner != nil && kindNumbers[declared.Inner.Kind] != 0 {
		inner = *declared.Inner
	}
	if declared.Kind == model.MapKind {
		v, err = unmarshalMap(ctx, fields, declared.Elem, inner.Elem)
		return name, v, err
	}
	s, itemField := array.Sequence{Elem: inner.Elem}, kindField+kindNumbers[inner.Kind]
	for field := range fields {
		if field > kindField && field != itemField { // such as a TensorProto's data, which would otherwise be read as an empty sequence
			return "", nil, fmt.Errorf("it does not hold %s; write one with onnx.numpy_helper.from_list or from_optional", declared)
		}
	}
	for _, content := range fields[itemField] {
		_, item, err := Unmarshal(ctx, content, inner)
		if err != nil {
			return "", nil, err
		}
		if a, isArray := item.(*array.Array); isArray && s.Elem == model.Undefined {
			s.Elem = a.Elem
		} else if isArray && a.Elem != s.Elem {
			return "", nil, fmt.Errorf("it holds %s where %s is needed", a, s.Elem)
		}
		s.Items = append(s.Items, item)
	}
	switch {
	case declared.Kind == model.SequenceKind:
		return name, s, nil
	case len(s.Items) == 0:
		return name, array.Optional{}, nil
	}
	return name, array.Optional{Value: s.Items[0]}, nil
}

// Name returns the name in a file of any kind of value, or "".
func Name(file []byte) (name string) {
	const tensorNameField = 8 // no container has such a field, and a tensor's field 1 holds numbers
	for len(file) > 0 {
		field, wireType, size := protowire.ConsumeField(file)
		if size < 0 {
			return "" // Unmarshal says what is wrong
		}
		_, _, tagSize := protowire.ConsumeTag(file)
		if wireType == protowire.BytesType && (field == nameField || field == tensorNameField) {
			name, _ = protowire.ConsumeString(file[tagSize:])
		}
		file = file[size:]
	}
	return name
}

var errInvalidValue = errors.New("it is not a serialized ONNX value; write one with onnx.numpy_helper.from_array(…).SerializeToString()")

func unmarshalTensor(ctx context.Context, file []byte) (string, array.Value, error) {
	p := new(onnxpb.TensorProto)
	if proto.Unmarshal(file, p) != nil || p.GetDataType() == 0 {
		return "", nil, errInvalidValue
	}
	wrapper := &onnxpb.ModelProto{Graph: &onnxpb.GraphProto{Initializer: []*onnxpb.TensorProto{p}}}
	a, err := array.Read(ctx, model.Index(raw.NewTree(wrapper, nil, nil), nil).Graph().Initializers()[0])
	if err != nil {
		return "", nil, err
	}
	return p.GetName(), a, nil
}

// splitFields returns the content of each record by field. The content of a varint field is the encoded varint, as in a packed list.
func splitFields(message []byte) (map[protowire.Number][][]byte, error) {
	fields := map[protowire.Number][][]byte{}
	for len(message) > 0 {
		field, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, errInvalidValue
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		content := message[tagSize:size]
		if wireType == protowire.BytesType {
			content, _ = protowire.ConsumeBytes(content)
		}
		fields[field], message = append(fields[field], content), message[size:]
	}
	return fields, nil
}

func unmarshalMap(ctx context.Context, fields map[protowire.Number][][]byte, keyElem, valueElem model.Elem) (array.Value, error) {
	var numbers []int64
	var texts []string
	for _, packed := range fields[keysField] {
		for len(packed) > 0 {
			key, size := protowire.ConsumeVarint(packed)
			if size < 0 {
				return nil, errInvalidValue
			}
			numbers, packed = append(numbers, int64(key)), packed[size:]
		}
	}
	for _, key := range fields[stringKeysField] {
		texts = append(texts, string(key))
	}
	keys := array.Of(numbers, len(numbers))
	if keyElem == model.String {
		keys = array.Of(texts, len(texts))
	}
	if len(fields[valuesField]) != 1 || valueElem.SinceIR() == 0 {
		return nil, errInvalidValue
	}
	_, list, err := Unmarshal(ctx, fields[valuesField][0], model.Type{Kind: model.SequenceKind, Inner: new(model.TensorOf(valueElem))})
	if err != nil {
		return nil, err
	}
	items, values := list.(array.Sequence).Items, array.New(valueElem, keys.Len())
	if len(items) != keys.Len() || slices.ContainsFunc(items, func(item array.Value) bool { return item.(*array.Array).Len() != 1 }) {
		return nil, errors.New("its map must have one scalar for each key")
	}
	for i, item := range items {
		values.CopyRun(i, item.(*array.Array), 0, 1)
	}
	return array.Map{Keys: keys, Values: values}, nil
}
