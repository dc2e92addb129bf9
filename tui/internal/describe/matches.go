package describe

import (
	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// Match draws one match of a bulk command: a node, or an old name with its new name.
func Match(m command.Match, width int) text.Line {
	if m.Node == (model.Node{}) {
		half := (width - 3) / 2
		return text.Join(text.Name(themes.Muted, m.Old, half).Fit(half), text.Muted(" → "), text.Name(themes.Plain, m.New, half))
	}
	const opWidth = 20
	var within text.Line
	if g := m.Node.Graph(); g != g.Model().Graph() {
		within = text.Muted("in " + g.Label()).Clip(width / 4)
	}
	name := text.Name(themes.Plain, Name(m.Node), width-opWidth-within.Width()-1)
	return text.Justify(text.Join(Op(m.Node).Clip(opWidth-1).Fit(opWidth), name), within, width)
}

// Matches lists the matches of a bulk command.
func (p Page) Matches(matches []command.Match) {
	if len(matches) > 0 {
		p.Heading("Matches", display.Count(len(matches)))
		EachLimited(p, matches, func(_ int, m command.Match) { p.Add(Match(m, p.Width)) })
	}
}

// MarkIcon returns the icon before a marked node, and nil for any other place.
func MarkIcon(s *ui.State, at ui.Place) text.Line {
	if at.IsNode() && s.IsMarked(at.Node) {
		return text.New(themes.Accent, "● ").Bold()
	}
	return nil
}
