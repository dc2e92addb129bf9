package describe

import (
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// WeightName draws an initializer's name, followed in parentheses by the module that reads it. If both do not fit, the name is clipped from
// the left to a quarter of the width. In a narrow column it is clipped further, if that keeps the module whole.
func WeightName(role themes.Role, name, module string, width int) text.Line {
	const brackets, shortest = 3, 4
	label := text.Name(role, name, width)
	if module == "" || width < 3*shortest+brackets {
		return label
	}
	minNameWidth := max((width-brackets)/4, shortest)
	if spare := width - brackets - text.Width(module); minNameWidth == shortest && spare > 0 {
		minNameWidth = min(shortest, spare)
	}
	path := text.Name(themes.Muted, module, width-brackets-min(label.Width(), minNameWidth))
	if label.Width()+brackets+path.Width() > width {
		label = text.Join(text.New(role, "…"), label.Cut(label.Width()-minNameWidth+1, label.Width()))
	}
	return text.Join(label, text.Muted(" ("), path, text.Muted(")"))
}
