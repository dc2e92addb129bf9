package raw

import (
	"reflect"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/model/onnxpb"
)

// Message is a pointer to the generated struct T.
type Message[T any] interface {
	*T
	proto.Message
}

// Shallow returns a copy of m that shares its children, so that a save can
// tell by their addresses that they are untouched. Fields of the copy may be
// assigned and appended to; to change one item of a list, use [Replace].
// A nil message gives an empty one.
func Shallow[T any, M Message[T]](m M) M {
	dup := M(new(T))
	if m == nil {
		return dup
	}
	from, to := reflect.ValueOf(m).Elem(), reflect.ValueOf(dup).Elem()
	for i := range from.NumField() {
		if !to.Field(i).CanSet() {
			continue
		}
		field := from.Field(i)
		if field.Kind() == reflect.Slice {
			field = field.Slice3(0, field.Len(), field.Len())
		}
		to.Field(i).Set(field)
	}
	dup.ProtoReflect().SetUnknown(slices.Clip(m.ProtoReflect().GetUnknown()))
	return dup
}

// Replace returns a copy of list with item at index i.
func Replace[T any](list []T, i int, item T) []T {
	list = slices.Clone(list)
	list[i] = item
	return list
}

// Without returns a copy of list without the items for which drop is true.
func Without[T any](list []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), drop)
}

// FunctionWith returns a copy of a function that has a graph for its body. It is
// the inverse of the view that package model makes.
func FunctionWith(old *onnxpb.FunctionProto, body *onnxpb.GraphProto) *onnxpb.FunctionProto {
	f := Shallow(old)
	f.Name, f.DocString, f.Input, f.Output = body.Name, body.DocString, nil, nil
	f.Node, f.ValueInfo, f.MetadataProps = body.GetNode(), body.GetValueInfo(), body.GetMetadataProps()
	for _, in := range body.GetInput() {
		f.Input = append(f.Input, in.GetName())
	}
	for _, out := range body.GetOutput() {
		f.Output = append(f.Output, out.GetName())
	}
	return f
}
