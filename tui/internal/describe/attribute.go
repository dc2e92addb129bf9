package describe

import (
	"cmp"
	"fmt"
	"strconv"

	"onnxtui/internal/display"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
	"onnxtui/themes"
	"onnxtui/tui/internal/inspector"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/widget"
)

func (p Page) attributes(n model.Node, schema *opset.Schema) {
	var facts []widget.Fact
	var tensors []model.Attribute
	Each(p, n.Attributes(), func(_ int, a model.Attribute) {
		if len(a.Tensors()) > 0 {
			tensors = append(tensors, a)
		} else {
			facts = append(facts, widget.Fact{Label: a.Name(), Value: Attribute(a), Role: themes.Number})
		}
	})
	if schema != nil {
		for formal := range schema.Attributes() {
			_, given := n.Attribute(formal.Name)
			if value, has := formal.Default(); has && !given {
				facts = append(facts, widget.Fact{Label: formal.Name, Value: Attribute(value) + " (default)", Role: themes.Muted})
			}
		}
	}
	if len(facts)+len(tensors) > 0 {
		p.Heading("Attributes", "")
	}
	for _, a := range tensors {
		Each(p, a.Tensors(), func(_ int, t model.Tensor) {
			link := widget.Link{Follow: func() { inspector.Open(p.App, cmp.Or(Name(n), a.Name()), t) }, Name: a.Name()}
			p.Named(text.New(themes.Weight, "■ "), themes.Weight, a.Name(), text.New(themes.Declared, t.Type().Short()), link)
			p.glimpse(2, t)
		})
	}
	p.Facts(facts...)
}

// Attribute returns an attribute's value in a line.
func Attribute(a model.Attribute) string {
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
		return bracketed(a.Types(), model.Type.String)
	case onnxpb.AttributeProto_GRAPH, onnxpb.AttributeProto_GRAPHS:
		return "a graph"
	case onnxpb.AttributeProto_UNDEFINED:
		return "no value"
	default:
		return bracketed(a.Tensors(), func(t model.Tensor) string { return t.Type().Short() })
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
