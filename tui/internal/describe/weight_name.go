package describe

import (
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// WeightName draws a name, and in brackets the module that reads the weight, if there is one.
// Where both do not fit, the name keeps its end, in a quarter of the room.
func WeightName(role themes.Role, name, module string, width int) text.Line {
	const brackets, shortest = 3, 4
	own := text.Name(role, name, width)
	if module == "" || width < 3*shortest+brackets {
		return own
	}
	least := max((width-brackets)/4, shortest)
	path := text.Name(themes.Muted, module, width-brackets-min(own.Width(), least))
	if own.Width()+brackets+path.Width() > width {
		own = text.Join(text.New(role, "…"), own.Cut(own.Width()-least+1, own.Width()))
	}
	return text.Join(own, text.Muted(" ("), path, text.Muted(")"))
}
