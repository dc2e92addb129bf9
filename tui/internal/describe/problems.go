package describe

import (
	"onnxtui/checker"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// Severity returns a severity's sign, in its colour.
func Severity(s checker.Severity) text.Line {
	return text.New(SeverityRole(s), [...]string{"○", "▲", "✗"}[s])
}

// SeverityRole returns a severity's colour.
func SeverityRole(s checker.Severity) themes.Role {
	return [...]themes.Role{themes.Muted, themes.Warning, themes.Error}[s]
}

// ProblemSign returns the sign of the worst problem at a place, if it has one above a note.
func ProblemSign(s *ui.State, at ui.Place) text.Line {
	if found := s.ProblemsAt[at]; len(found) > 0 && found[0].Severity > checker.Note {
		return Severity(found[0].Severity)
	}
	return nil
}

// WithProblemSign puts a place's [ProblemSign] after a label, which gives way to it.
func WithProblemSign(s *ui.State, at ui.Place, label text.Line, width int) text.Line {
	if sign := ProblemSign(s, at); sign != nil {
		return text.Join(label.Clip(width-2), text.Space(1), sign)
	}
	return label
}

func (p Page) problems(at ui.Place) {
	Each(p, p.App.State().ProblemsAt[at], func(_ int, problem *checker.Problem) { p.Problem(*problem) })
}

// Problem writes a problem's sign and message.
func (p Page) Problem(problem checker.Problem) {
	sign := Severity(problem.Severity)
	for _, l := range text.Wrap(SeverityRole(problem.Severity), problem.Message, p.Width-2) {
		p.Add(text.Join(sign.Fit(2), l))
		sign = nil
	}
}

// triedSizes writes the contradictions that the sizes being tried lead to.
func (p Page) triedSizes(n model.Node) {
	if s := p.App.State(); s.Analysed() && len(s.Sizes) > 0 && len(s.ProblemsAt[ui.AtNode(n)]) == 0 {
		for _, c := range s.Types.Conflicts() {
			if c.Node == n {
				p.Text(themes.Warning, "▲ At the sizes being tried, "+c.Message)
			}
		}
	}
}
