package describe

import (
	"fmt"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A Page writes parts of a model, with links that go to them.
type Page struct {
	*widget.Page
	App ui.App
}

// mostRows bounds each list in a page, since a file may repeat anything a million times.
const mostRows = 300

// Each calls write for the first items of a list, and counts the rest.
func Each[T any](p Page, list []T, write func(i int, item T)) {
	for i, item := range list[:min(len(list), mostRows)] {
		write(i, item)
	}
	if len(list) > mostRows {
		p.Add(text.Muted("and " + display.Count(len(list)-mostRows) + " more"))
	}
}

// To returns a link to a place.
func (p Page) To(place ui.Place, name string) widget.Link {
	return widget.Link{Follow: func() { p.App.Go(place) }, Name: name, Place: place}
}

// Place writes the detail of a node, value or output.
func (p Page) Place(place ui.Place) {
	switch {
	case place.IsNode():
		p.node(place.Node)
	case place.IsValue():
		p.value(place.Value)
	case place.Output > 0:
		p.output(place.Graph, place.Output-1)
	}
}

// Named writes a link with a name and a type: in one line if both fit, or else in two.
func (p Page) Named(lead text.Line, role themes.Role, name string, t text.Line, link widget.Link) {
	room := p.Width - lead.Width()
	if room-t.Width()-2 >= min(text.Width(name), 24) {
		p.AddLink(text.Spread(text.Join(lead, text.Name(role, name, room-t.Width()-2)), t, p.Width), link)
		return
	}
	p.AddLink(text.Join(lead, text.Name(role, name, room)), link)
	for room = max(room-2, 1); t.Width() > 0; t = t.Cut(room, t.Width()) {
		p.Add(text.Join(text.Space(lead.Width()+2), t.Cut(0, room)))
	}
}

// Entries writes a section of metadata, if there is any.
func (p Page) Entries(heading string, entries []model.Entry) {
	if len(entries) == 0 {
		return
	}
	p.Heading(heading, "")
	var facts []widget.Fact
	Each(p, entries, func(_ int, e model.Entry) {
		if e.Value == "" {
			e.Value = `""`
		}
		facts = append(facts, widget.Fact{Label: e.Key, Value: display.Head(e.Value, 3*p.Width-8)})
	})
	p.Facts(facts...)
}

func (p Page) doc(doc string) {
	if doc != "" {
		p.Heading("Doc string", "")
		p.Text(themes.Plain, doc)
	}
}

// Graph writes a link into a graph.
func (p Page) Graph(lead text.Line, name string, g *model.Graph) {
	p.Named(lead, themes.Control, name, text.Muted(display.Plural(g.NumNodes(), "node")), p.To(ui.AtGraph(g), name))
}

// FunctionName returns a function's name with its overload.
func FunctionName(f *model.Function) string {
	if f.Overload() == "" {
		return f.Name()
	}
	return fmt.Sprint(f.Name(), ":", f.Overload())
}
