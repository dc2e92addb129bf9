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

func (p *nodesPane) kindWidth(width int) int {
	if p.ByModule {
		return width / 3
	}
	return min(p.opWidth+2, max(width/5, 10))
}

// layOutRow lays out a row. The last column is the MACs or the selected metric. The name gets the remaining width.
func (p *nodesPane) layOutRow(width int, index, kind text.Line, name func(width int) text.Line, t, metricCell text.Line) text.Line {
	l := text.Join(index.AlignRight(len(strconv.Itoa(p.graph.NumNodes()))), text.Space(2), kind.Fit(p.kindWidth(width)), text.Space(1))
	if p.colouring.Name(p.app.State()) != "" {
		metricCell = metricCell.AlignRight(10)
	} else if metricCell = metricCell.AlignRight(8); width < 76 {
		metricCell = nil
	}
	room := width - l.Width() - metricCell.Width()
	nameWidth := room / 2
	return text.Join(l, name(nameWidth-1).Fit(nameWidth), describe.FitType(t, room-nameWidth).Fit(room-nameWidth), metricCell)
}

func (p *nodesPane) header(width int) text.Line {
	name := func(int) text.Line { return text.Muted("name") }
	output := text.Muted("output (" + describe.InferredPrefix + " inferred)")
	metricName := text.Muted(cmp.Or(p.colouring.Name(p.app.State()), "MACs"))
	return p.layOutRow(width, nil, text.Muted("operator"), name, output, metricName)
}

func (p *nodesPane) draw(row, width int) text.Line {
	s, it := p.app.State(), p.items.Item(row)
	indent := text.Space(min(2*it.Depth, p.kindWidth(width)/2))
	metricCell, metricRole := p.colouring.Label(s, p.outline, it)
	isColoured := p.colouring.Name(s) != ""
	if g := it.Group; g != nil {
		arrow := text.New(themes.Heading, ui.IfElse(it.Expanded, "▾ ", "▸ "))
		moduleName := text.Name(themes.Heading, g.Name, p.kindWidth(width)-indent.Width()-4)
		kind := text.JoinWith(text.Space(1), text.Join(indent, arrow, moduleName),
			describe.GroupIcon(s, p.outline, g))
		size := func(int) text.Line { return describe.GroupSize(g) }
		return p.layOutRow(width, nil, kind, size, describe.OutputType(s, p.outline.OutputNode(g)), metricCell)
	}
	name := func(width int) text.Line { return text.Name(themes.Plain, describe.PlaceName(it.Place), width) }
	var index text.Line
	if n := it.Node; it.IsNode() {
		role := themes.Plain
		if isColoured {
			role = metricRole
		} else if n.Name() == "" {
			role = themes.Muted
		}
		index, name = text.Muted(strconv.Itoa(n.Index())), func(width int) text.Line { return describe.FitName(role, n, p.prefix, width) }
		if s.AnalysisIsCurrent() && !isColoured {
			metricCell = text.New(themes.Number, summary.MACs(s.Types.Cost(n)))
		}
	}
	kind := text.Join(indent, describe.MarkIcon(s, it.Place), describe.Kind(it.Place))
	kind = describe.WithProblemIcon(s, it.Place, kind, p.kindWidth(width))
	return p.layOutRow(width, index, kind, name, describe.PlaceType(s, it.Place), metricCell)
}
