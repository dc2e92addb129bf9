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

// maxListRows bounds each list in a page, because a file may repeat any field millions of times.
const maxListRows = 300

// EachLimited calls write for the first items of a list, and then writes how many were omitted.
func EachLimited[T any](p Page, list []T, write func(i int, item T)) {
	for i, item := range list[:min(len(list), maxListRows)] {
		write(i, item)
	}
	if len(list) > maxListRows {
		p.Add(text.Muted("and " + display.Count(len(list)-maxListRows) + " more"))
	}
}

// LinkTo returns a link to a place.
func (p Page) LinkTo(place ui.Place, name string) widget.Link {
	return widget.Link{Follow: func() { p.App.JumpTo(place) }, Name: name, Place: place}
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

// NamedLink writes a link with a name and a type: in one line if both fit, and otherwise in two.
func (p Page) NamedLink(prefix text.Line, role themes.Role, name string, t text.Line, link widget.Link) {
	room := p.Width - prefix.Width()
	if room-t.Width()-2 >= min(text.Width(name), 24) {
		p.AddLink(text.Justify(text.Join(prefix, text.Name(role, name, room-t.Width()-2)), t, p.Width), link)
		return
	}
	p.AddLink(text.Join(prefix, text.Name(role, name, room)), link)
	for room = max(room-2, 1); t.Width() > 0; t = t.Cut(room, t.Width()) {
		p.Add(text.Join(text.Space(prefix.Width()+2), t.Cut(0, room)))
	}
}

// Entries writes a section of metadata, if there is any.
func (p Page) Entries(heading string, entries []model.Entry) {
	if len(entries) == 0 {
		return
	}
	p.Heading(heading, "")
	var properties []widget.Property
	EachLimited(p, entries, func(_ int, e model.Entry) {
		if e.Value == "" {
			e.Value = `""`
		}
		properties = append(properties, widget.Property{Label: e.Key, Value: display.Truncate(e.Value, 3*p.Width-8)})
	})
	p.Properties(properties...)
}

func (p Page) docString(doc string) {
	if doc != "" {
		p.Heading("Doc string", "")
		p.Text(themes.Plain, doc)
	}
}

// GraphLink writes a link into a graph.
func (p Page) GraphLink(prefix text.Line, name string, g *model.Graph) {
	p.NamedLink(prefix, themes.Control, name, text.Muted(display.Plural(g.NumNodes(), "node")), p.LinkTo(ui.AtGraph(g), name))
}

// FunctionName returns a function's name with its overload.
func FunctionName(f *model.Function) string {
	if f.Overload() == "" {
		return f.Name()
	}
	return fmt.Sprint(f.Name(), ":", f.Overload())
}
