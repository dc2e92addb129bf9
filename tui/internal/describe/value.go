package describe

import (
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// openValue opens the detail of a value, and selects it.
func openValue(app ui.App, v model.Value) {
	app.State().Selected = ui.AtValue(v)
	dialog.OpenPage(app, "Value", func(p *widget.Page) { Page{p, app}.value(v) })
}

func (p Page) value(v model.Value) {
	t, isWeight := v.Initializer()
	from, _, isProduced := v.Producer()
	switch {
	case isWeight:
		p.Title = text.New(themes.Weight, "Initializer").Bold()
	case !isProduced:
		p.Title = text.New(themes.Good, "Input").Bold()
	}
	p.Text(themes.Plain, module.Label(v))
	p.problems(ui.AtValue(v))
	p.Gap()
	if isWeight {
		p.tensor(t)
	} else {
		p.types(v, v.Type())
		if p.App.State().Run.Recording.Value(v) == nil {
			p.knownElements(0, v)
		}
		p.Recorded(v)
	}
	if isWeight && v.IsInput() {
		p.Gap()
		p.Text(themes.Muted, "This initializer is also a graph input, so a caller can override it.")
	}
	if isProduced {
		p.Heading("Producer", "")
		p.AddLink(text.Join(text.Muted("← "), NodeLine(from, p.Width-2)), p.LinkTo(ui.AtNode(from), Name(from)))
	}
	p.Heading("Used by", "")
	p.consumerLinks(nil, v, maxListRows)
	p.Entries("Quantization", v.Graph().QuantizationAnnotations()[v.Name()])
	p.Entries("Metadata", v.Metadata())
	p.docString(v.DocString())
}

func (p Page) types(v model.Value, declared model.Type) {
	properties := []widget.Property{{Label: "declared", Value: declared.String(), Role: themes.Declared}}
	if declared.Kind == model.UnknownKind {
		properties[0] = widget.Property{Label: "declared", Value: "nothing", Role: themes.Muted}
	}
	if t, inferred := p.App.State().Type(v); inferred {
		properties = append(properties, widget.Property{Label: "inferred", Value: t.String(), Role: themes.Inferred})
	}
	p.Properties(properties...)
}

func (p Page) output(g *model.Graph, i int) {
	port := g.Output(i)
	p.Title = text.New(themes.Good, "Output").Bold()
	p.Text(themes.Plain, port.Name)
	p.Gap()
	v, defined := g.Value(port.Name)
	if !defined {
		p.Properties(widget.Property{Label: "declared", Value: port.Type.String(), Role: themes.Declared})
		p.Text(themes.Error, "✗ No node produces this output.")
		return
	}
	p.types(v, port.Type)
	p.Recorded(v)
	p.Heading("Producer", "")
	p.producerLink(nil, v)
	p.Entries("Metadata", v.Metadata())
	p.docString(v.DocString())
}

// Consumers returns the nodes that read a value, each once, and then the first graph output that names the value.
func Consumers(v model.Value) []ui.Place {
	var places []ui.Place
	for _, use := range v.Uses() {
		places = append(places, ui.AtNode(use.Node))
	}
	if v.IsOutput() {
		places = append(places, ui.AtOutput(v.Graph(), v.OutputIndex()))
	}
	return slices.Compact(places)
}

// consumerLinks writes links to a value's first consumers, and a link that lists all of them.
func (p Page) consumerLinks(prefix text.Line, v model.Value, limit int) {
	places := Consumers(v)
	if len(places) == 0 {
		p.Add(text.Join(prefix, text.Muted("no consumers")))
	}
	prefix = text.Join(prefix, text.Muted("→ "))
	for _, place := range places[:min(len(places), limit)] {
		p.AddLink(text.Join(prefix, Line(place, p.Width-prefix.Width())), p.LinkTo(place, PlaceName(place)))
	}
	if len(places) > limit {
		all := widget.Link{Follow: func() { ChoosePlace(p.App, "Go to a consumer", places) }}
		p.AddLink(text.Join(prefix, text.New(themes.Accent, "all "+display.Count(len(places)))), all)
	}
}
