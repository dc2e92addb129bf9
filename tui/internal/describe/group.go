package describe

import (
	"slices"

	"onnxtui/checker"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// GroupFacts returns a group's parameters, or its nodes if it has none.
func GroupFacts(g *outline.Group) text.Line {
	if g.Parameters > 0 {
		return text.New(themes.Weight, display.Short(g.Parameters)+" params")
	}
	return text.Muted(display.Plural(g.End-g.First, "node"))
}

// GroupSign returns the mark if a group holds a marked node, and else the [ProblemSign] of its nodes.
func GroupSign(s *ui.State, o *outline.Outline, g *outline.Group) text.Line {
	if marked, _ := s.Marked(); slices.ContainsFunc(marked, func(n model.Node) bool { return o.Holds(g, n) }) {
		return text.New(themes.Accent, "●")
	}
	worst := checker.Note
	look := func(at ui.Place) {
		if found := s.ProblemsAt[at]; len(found) > 0 {
			worst = max(worst, found[0].Severity)
		}
	}
	if len(s.ProblemsAt) < g.End-g.First {
		for at := range s.ProblemsAt {
			if at.IsNode() && o.Holds(g, at.Node) {
				look(at)
			}
		}
	} else {
		for position := g.First; position < g.End; position++ {
			look(ui.AtNode(o.Node(position)))
		}
	}
	if worst == checker.Note {
		return nil
	}
	return Severity(worst)
}

// Group writes the detail of a module.
func (p Page) Group(o *outline.Outline, g *outline.Group) {
	s, ops, macs := p.App.State(), map[string]int64{}, 0.0
	for position := g.First; position < g.End; position++ {
		if ops[o.Node(position).OpType()]++; s.Analysed() {
			macs += s.Types.Cost(o.Node(position)).MACs
		}
	}
	p.Title, p.Corner = text.Name(themes.Heading, g.Name, 64), text.Muted("module")
	p.Text(themes.Plain, g.Path)
	p.Gap()
	facts := []widget.Fact{
		{Label: "nodes", Value: display.Count(g.End - g.First), Role: themes.Number},
		{Label: "parameters", Value: display.Count(g.Parameters), Role: themes.Number},
		{Label: "gives", Value: OutputType(s, o.Result(g)).String(), Role: themes.Declared},
	}
	if macs > 0 {
		facts = append(facts, widget.Fact{Label: "MACs", Value: display.ShortFloat(macs) + " " + summary.Assumption(s.Types), Role: themes.Number})
	}
	p.Facts(facts...)
	if len(g.Children) > 0 {
		p.Heading("Modules", "")
		Each(p, g.Children, func(_ int, child *outline.Group) {
			p.Named(text.Muted("▸ "), themes.Plain, child.Name, GroupFacts(child), p.To(ui.AtNode(o.Result(child)), child.Path))
		})
	}
	p.Heading("Operators", "")
	Chart{Role: OpFamily, Amount: display.Count[int64]}.Write(p, summary.Ranked(ops))
}

func (p Page) python(n model.Node) {
	if file, code := outline.Source(n); file != "" {
		p.Heading("Python", file)
		p.Text(themes.Plain, display.Head(code, 1000))
	}
}
