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

// GroupSize returns a group's parameter count, or its node count if it has no parameters.
func GroupSize(g *outline.Group) text.Line {
	if g.Parameters > 0 {
		return text.New(themes.Weight, display.Short(g.Parameters)+" params")
	}
	return text.Muted(display.Plural(g.End-g.First, "node"))
}

// GroupIcon returns the mark icon if a group contains a marked node, and otherwise the worst [ProblemIcon] of its nodes.
func GroupIcon(s *ui.State, o *outline.Outline, g *outline.Group) text.Line {
	if marked, _ := s.Marked(); slices.ContainsFunc(marked, func(n model.Node) bool { return o.Contains(g, n) }) {
		return text.New(themes.Accent, "●")
	}
	worst := checker.Note
	visit := func(at ui.Place) {
		if found := s.ProblemsAt[at]; len(found) > 0 {
			worst = max(worst, found[0].Severity)
		}
	}
	if len(s.ProblemsAt) < g.End-g.First {
		for at := range s.ProblemsAt {
			if at.IsNode() && o.Contains(g, at.Node) {
				visit(at)
			}
		}
	} else {
		for position := g.First; position < g.End; position++ {
			visit(ui.AtNode(o.Node(position)))
		}
	}
	if worst == checker.Note {
		return nil
	}
	return SeverityIcon(worst)
}

// Group writes the detail of a module.
func (p Page) Group(o *outline.Outline, g *outline.Group) {
	s, ops, macs := p.App.State(), map[string]int64{}, 0.0
	for position := g.First; position < g.End; position++ {
		if ops[o.Node(position).OpType()]++; s.AnalysisIsCurrent() {
			macs += s.Types.Cost(o.Node(position)).MACs
		}
	}
	p.Title, p.TopRight = text.Name(themes.Heading, g.Name, 64), text.Muted("module")
	p.Text(themes.Plain, g.Path)
	p.Gap()
	properties := []widget.Property{
		widget.NumberProperty("nodes", display.Count(g.End-g.First)),
		widget.NumberProperty("parameters", display.Count(g.Parameters)),
		{Label: "output", Value: OutputType(s, o.OutputNode(g)).String(), Role: themes.Declared},
	}
	if macs > 0 {
		properties = append(properties, widget.NumberProperty("MACs", display.ShortFloat(macs)+" "+summary.Assumption(s.Types)))
	}
	p.Properties(properties...)
	if len(g.Children) > 0 {
		p.Heading("Modules", "")
		EachLimited(p, g.Children, func(_ int, child *outline.Group) {
			p.NamedLink(text.Muted("▸ "), themes.Plain, child.Name, GroupSize(child), p.LinkTo(ui.AtNode(o.OutputNode(child)), child.Path))
		})
	}
	p.Heading("Operators", "")
	BarChart{Role: OpFamily, Format: display.Count[int64]}.Write(p, summary.Ranked(ops))
}

func (p Page) pythonSource(n model.Node) {
	if file, code := outline.PythonSource(n); file != "" {
		p.Heading("Python", file)
		p.Text(themes.Plain, display.Truncate(code, 1000))
	}
}
