package describe

import (
	"cmp"
	"strings"

	"onnxtui/model"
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
			facts = append(facts, widget.Fact{Label: a.Name(), Value: a.String(), Role: themes.Number})
		}
	})
	if schema != nil {
		for formal := range schema.Attributes() {
			_, given := n.Attribute(formal.Name)
			if value, has := formal.Default(); has && !given {
				facts = append(facts, widget.Fact{Label: formal.Name, Value: value.String() + " (default)", Role: themes.Muted})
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

// attributesInBrief writes the given attributes in one line.
func (p Page) attributesInBrief(n model.Node) {
	var parts []text.Line
	for _, a := range n.Attributes() {
		if len(a.Tensors()) == 0 && len(parts) < p.Width/4 {
			parts = append(parts, text.Join(text.Muted(a.Name()+"="), text.New(themes.Number, strings.ReplaceAll(a.String(), ", ", ","))))
		}
	}
	if len(parts) > 0 {
		p.Add(text.Separated(text.Space(1), parts...))
	}
}
