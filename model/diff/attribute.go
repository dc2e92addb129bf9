package diff

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// attributes describes how two lists of attributes differ. The caller compares the contents of subgraphs.
func (c *comparison) attributes(a, b []model.Attribute, at *Change) (details, cosmetic []string) {
	pairByKey(a, b, model.Attribute.Name, func(i, j int) {
		if i >= 0 && j >= 0 && raw.Of(a[i]).GetDocString() != raw.Of(b[j]).GetDocString() {
			cosmetic = append(cosmetic, "the doc string of "+b[j].Name()+" differs")
		}
		switch {
		case i < 0:
			details = append(details, fmt.Sprintf("gains %s = %s", b[j].Name(), abbreviate(b[j].String())))
		case j < 0:
			details = append(details, fmt.Sprintf("loses %s = %s", a[i].Name(), abbreviate(a[i].String())))
		case len(a[i].Tensors()) > 0 && len(a[i].Tensors()) == len(b[j].Tensors()):
			for k, t := range a[i].Tensors() {
				for _, detail := range c.tensors(t, b[j].Tensors()[k], at) {
					details = append(details, b[j].Name()+": "+detail)
				}
			}
		case sameAttribute(a[i], b[j]):
		case a[i].String() == b[j].String():
			details = append(details, b[j].Name()+" differs in a part of its value that is not shown")
		default:
			details = append(details, fmt.Sprintf("%s: %s → %s", b[j].Name(), abbreviate(a[i].String()), abbreviate(b[j].String())))
		}
	})
	return details, cosmetic
}

func sameAttribute(a, b model.Attribute) bool {
	x, y := raw.Of(a), raw.Of(b)
	if x.G != nil || len(x.GetGraphs()) > 0 {
		return (y.G != nil) == (x.G != nil) && len(x.GetGraphs()) == len(y.GetGraphs())
	}
	return x == y || proto.Equal(withoutDocString(x), withoutDocString(y))
}

func withoutDocString(a *onnxpb.AttributeProto) *onnxpb.AttributeProto {
	if a.DocString != nil {
		a = raw.Shallow(a)
		a.DocString = nil
	}
	return a
}
