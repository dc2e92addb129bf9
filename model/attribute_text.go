package model

import (
	"fmt"
	"strconv"

	"onnxtui/internal/base/display"
	"onnxtui/model/onnxpb"
)

// String returns the value for people to read. A long list is cut short.
func (a Attribute) String() string {
	float := func(f float32) string { return strconv.FormatFloat(float64(f), 'g', -1, 32) }
	quote := func(s string) string { return `"` + display.Head(s, 2000) + `"` }
	if a.Reference() != "" {
		return "the caller's " + a.Reference()
	}
	switch a.Kind() {
	case onnxpb.AttributeProto_INT:
		return fmt.Sprint(a.Int())
	case onnxpb.AttributeProto_FLOAT:
		return float(a.Float())
	case onnxpb.AttributeProto_STRING:
		return quote(a.Text())
	case onnxpb.AttributeProto_INTS:
		return bracketed(a.Ints(), func(i int64) string { return fmt.Sprint(i) })
	case onnxpb.AttributeProto_FLOATS:
		return bracketed(a.Floats(), float)
	case onnxpb.AttributeProto_STRINGS:
		return bracketed(a.Texts(), quote)
	case onnxpb.AttributeProto_TYPE_PROTO, onnxpb.AttributeProto_TYPE_PROTOS:
		return bracketed(a.Types(), Type.String)
	case onnxpb.AttributeProto_GRAPH, onnxpb.AttributeProto_GRAPHS:
		return "a graph"
	case onnxpb.AttributeProto_UNDEFINED:
		return "no value"
	default:
		return bracketed(a.Tensors(), func(t Tensor) string { return t.Type().Short() })
	}
}

func bracketed[T any](list []T, format func(T) string) string {
	const most = 32
	items := make([]string, min(len(list), most))
	for i := range items {
		items[i] = format(list[i])
	}
	if len(list) > most {
		items = append(items, "… "+display.Count(len(list))+" in all")
	}
	return "[" + display.List(items, most+1) + "]"
}
