package pane

import (
	"cmp"
	"strconv"

	"onnxtui/internal/app/summary"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

func (p *nodes) kindWidth(width int) int {
	if p.Folds {
		return width / 3
	}
	return min(p.opWidth+2, max(width/5, 10))
}

// columns lays out a row, whose figure is its MACs or its tint. The name is given the width that is left for it.
func (p *nodes) columns(width int, index, kind text.Line, name func(width int) text.Line, t, figure text.Line) text.Line {
	l := text.Join(index.Right(len(strconv.Itoa(p.of.NumNodes()))), text.Space(2), kind.Fit(p.kindWidth(width)), text.Space(1))
	if p.tint.Name(p.app.State()) != "" {
		figure = figure.Right(10)
	} else if figure = figure.Right(8); width < 76 {
		figure = nil
	}
	room := width - l.Width() - figure.Width()
	nameWidth := room / 2
	return text.Join(l, name(nameWidth-1).Fit(nameWidth), describe.FitType(t, room-nameWidth).Fit(room-nameWidth), figure)
}

func (p *nodes) header(width int) text.Line {
	name := func(int) text.Line { return text.Muted("name") }
	return p.columns(width, nil, text.Muted("operator"), name, text.Muted("output ("+describe.InferredMark+" inferred)"), text.Muted(cmp.Or(p.tint.Name(p.app.State()), "MACs")))
}

func (p *nodes) draw(row, width int) text.Line {
	s, it := p.app.State(), p.items.Item(row)
	indent := text.Space(min(2*it.Depth, p.kindWidth(width)/2))
	figure, tinted := p.tint.Of(s, p.outline, it)
	isTinted := p.tint.Name(s) != ""
	if g := it.Group; g != nil {
		sign := text.New(themes.Heading, ui.Either(it.Open, "▾ ", "▸ "))
		kind := text.Separated(text.Space(1), text.Join(indent, sign, text.Name(themes.Heading, g.Name, p.kindWidth(width)-indent.Width()-4)),
			describe.GroupSign(s, p.outline, g))
		return p.columns(width, nil, kind, func(int) text.Line { return describe.GroupFacts(g) }, describe.PlaceType(s, ui.AtNode(p.outline.Result(g))), figure)
	}
	name := func(width int) text.Line { return text.Name(themes.Plain, describe.PlaceName(it.Place), width) }
	var index text.Line
	if n := it.Node; it.IsNode() {
		role := themes.Plain
		if isTinted {
			role = tinted
		} else if n.Name() == "" {
			role = themes.Muted
		}
		index, name = text.Muted(strconv.Itoa(n.Index())), func(width int) text.Line { return describe.FitName(role, n, p.prefix, width) }
		if s.Analysed() && !isTinted {
			figure = text.New(themes.Number, summary.MACs(s.Types.Cost(n)))
		}
	}
	kind := describe.WithProblemSign(s, it.Place, text.Join(indent, describe.Mark(s, it.Place), describe.Kind(it.Place)), p.kindWidth(width))
	return p.columns(width, index, kind, name, describe.PlaceType(s, it.Place), figure)
}
