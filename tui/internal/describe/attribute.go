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
	var properties []widget.Property
	var tensors []model.Attribute
	EachLimited(p, n.Attributes(), func(_ int, a model.Attribute) {
		if len(a.Tensors()) > 0 {
			tensors = append(tensors, a)
		} else {
			properties = append(properties, widget.NumberProperty(a.Name(), a.String()))
		}
	})
	if schema != nil {
		for formal := range schema.Attributes() {
			_, given := n.Attribute(formal.Name)
			if value, has := formal.Default(); has && !given {
				label, shown := formal.Name, value.String()+" (default)"
				properties = append(properties, widget.Property{Label: label, Value: shown, Role: themes.Muted})
			}
		}
	}
	if len(properties)+len(tensors) > 0 {
		p.Heading("Attributes", "")
	}
	for _, a := range tensors {
		EachLimited(p, a.Tensors(), func(_ int, t model.Tensor) {
			link := widget.Link{Follow: func() { inspector.Open(p.App, cmp.Or(Name(n), a.Name()), t) }, Name: a.Name()}
			p.NamedLink(text.New(themes.Weight, "■ "), themes.Weight, a.Name(), text.New(themes.Declared, t.Type().Short()), link)
			p.tensorSummary(2, t)
		})
	}
	p.Properties(properties...)
}

// attributeSummary writes the node's explicit attributes in one line.
func (p Page) attributeSummary(n model.Node) {
	var parts []text.Line
	for _, a := range n.Attributes() {
		if len(a.Tensors()) == 0 && len(parts) < p.Width/4 {
			parts = append(parts, text.Join(text.Muted(a.Name()+"="), text.New(themes.Number, strings.ReplaceAll(a.String(), ", ", ","))))
		}
	}
	if len(parts) > 0 {
		p.Add(text.JoinWith(text.Space(1), parts...))
	}
}
