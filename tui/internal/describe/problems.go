package describe

import (
	"onnxtui/checker"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// SeverityIcon returns a severity's icon, in its colour.
func SeverityIcon(s checker.Severity) text.Line {
	return text.New(SeverityRole(s), [...]string{"○", "▲", "✗"}[s])
}

// SeverityRole returns a severity's colour.
func SeverityRole(s checker.Severity) themes.Role {
	return [...]themes.Role{themes.Muted, themes.Warning, themes.Error}[s]
}

// ProblemIcon returns the icon of the worst error or warning at a place, or nil.
func ProblemIcon(s *ui.State, at ui.Place) text.Line {
	if found := s.ProblemsAt[at]; len(found) > 0 && found[0].Severity > checker.Note {
		return SeverityIcon(found[0].Severity)
	}
	return nil
}

// WithProblemIcon appends a place's [ProblemIcon] to a label, and clips the label to make room.
func WithProblemIcon(s *ui.State, at ui.Place, label text.Line, width int) text.Line {
	if icon := ProblemIcon(s, at); icon != nil {
		return text.Join(label.Clip(width-2), text.Space(1), icon)
	}
	return label
}

func (p Page) problems(at ui.Place) {
	EachLimited(p, p.App.State().ProblemsAt[at], func(_ int, problem *checker.Problem) { p.Problem(*problem) })
}

// Problem writes a problem's icon and message.
func (p Page) Problem(problem checker.Problem) {
	icon := SeverityIcon(problem.Severity)
	for _, l := range text.Wrap(SeverityRole(problem.Severity), problem.Message, p.Width-2) {
		p.Add(text.Join(icon.Fit(2), l))
		icon = nil
	}
}

// dimSizeConflicts writes the shape conflicts that the trial dimension sizes cause at a node.
func (p Page) dimSizeConflicts(n model.Node) {
	if s := p.App.State(); s.AnalysisIsCurrent() && len(s.DimSizes) > 0 && len(s.ProblemsAt[ui.AtNode(n)]) == 0 {
		for _, c := range s.Types.Conflicts() {
			if c.Node == n {
				p.Text(themes.Warning, "▲ With the trial dimension sizes, "+c.Message)
			}
		}
	}
}
