package model

import (
	"fmt"
	"strconv"

	"onnxtui/internal/base/display"
	"onnxtui/model/onnxpb"
)

// String formats the value for display. A long list is truncated.
func (a Attribute) String() string {
	float := func(f float32) string { return strconv.FormatFloat(float64(f), 'g', -1, 32) }
	quote := func(s string) string { return `"` + display.Truncate(s, 2000) + `"` }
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
		return formatList(a.Ints(), func(i int64) string { return fmt.Sprint(i) })
	case onnxpb.AttributeProto_FLOATS:
		return formatList(a.Floats(), float)
	case onnxpb.AttributeProto_STRINGS:
		return formatList(a.Texts(), quote)
	case onnxpb.AttributeProto_TYPE_PROTO, onnxpb.AttributeProto_TYPE_PROTOS:
		return formatList(a.Types(), Type.String)
	case onnxpb.AttributeProto_GRAPH, onnxpb.AttributeProto_GRAPHS:
		return "a graph"
	case onnxpb.AttributeProto_UNDEFINED:
		return "no value"
	default:
		return formatList(a.Tensors(), func(t Tensor) string { return t.Type().Short() })
	}
}

func formatList[T any](list []T, format func(T) string) string {
	const maxItems = 32
	items := make([]string, min(len(list), maxItems))
	for i := range items {
		items[i] = format(list[i])
	}
	if len(list) > maxItems {
		items = append(items, "… "+display.Count(len(list))+" in all")
	}
	return "[" + display.List(items, maxItems+1) + "]"
}
