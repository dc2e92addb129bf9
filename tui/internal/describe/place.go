package describe

import (
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// PlaceName returns the whole name of what is at a place.
func PlaceName(p ui.Place) string {
	switch {
	case p.IsNode():
		return Name(p.Node)
	case p.IsValue():
		return p.Value.Name()
	case p.Output > 0:
		return p.Graph.Output(p.Output - 1).Name
	}
	return p.Graph.Label()
}

// Kind returns a node's operator, or the kind of any other place, such as "input".
func Kind(p ui.Place) text.Line {
	switch _, isWeight := p.Initializer(); {
	case p.IsNode():
		return Op(p.Node)
	case isWeight:
		return text.New(themes.Weight, "■ weight")
	case p.IsValue() && p.Value.IsInput():
		return text.New(themes.Good, "◆ input")
	case p.IsValue():
		return text.Muted("value")
	case p.Output > 0:
		return text.New(themes.Good, "◇ output")
	}
	return text.New(themes.Control, "▸ graph")
}

// Line returns a place's kind and name.
func Line(p ui.Place, width int) text.Line {
	if p.IsNode() {
		return NodeLine(p.Node, width)
	}
	kind := Kind(p)
	return text.Join(kind, text.Space(1), text.Name(themes.Plain, PlaceName(p), width-kind.Width()-1))
}

// Values returns a node's outputs, or the value at any other place.
func Values(p ui.Place) (values []model.Value) {
	switch {
	case p.IsValue():
		values = append(values, p.Value)
	case p.IsNode():
		for slot := range p.Node.NumOutputs() {
			if v, ok := p.Node.Output(slot); ok {
				values = append(values, v)
			}
		}
	case p.Output > 0:
		if v, ok := p.Graph.Value(PlaceName(p)); ok {
			values = append(values, v)
		}
	}
	return values
}

// PlaceType returns the [Type] of the first of a place's [Values].
func PlaceType(s *ui.State, p ui.Place) text.Line {
	if p.IsNode() {
		return OutputType(s, p.Node)
	}
	for _, v := range Values(p) {
		return Type(s, v)
	}
	return nil
}

// ChoosePlace jumps to one of the places, and asks which one if there are several.
func ChoosePlace(app ui.App, title string, places []ui.Place) {
	dialog.Choose(app, title, widget.Rows{
		Len: len(places), Empty: "Nothing was found.",
		Draw: func(i, width int) text.Line {
			t := PlaceType(app.State(), places[i]).Clip(width / 2)
			return text.Justify(Line(places[i], width-t.Width()-2), t, width)
		},
		Match: func(i int, f widget.Filter) bool { return f.Matches(Kind(places[i]).String(), PlaceName(places[i])) },
	}, func(i int) { app.JumpTo(places[i]) })
}
