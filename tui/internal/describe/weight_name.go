package describe

import (
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
)

// WeightName draws a name, and in brackets the module that reads the weight, if there is one.
// Where both do not fit, the name gives way first, down to its last characters.
func WeightName(role themes.Role, name, module string, width int) text.Line {
	const brackets, shortest = 3, 4
	own := text.Name(role, name, width)
	if module == "" || width < 3*shortest+brackets {
		return own
	}
	path := text.Name(themes.Muted, module, width-brackets-min(own.Width(), shortest))
	if room := width - brackets - path.Width(); own.Width() > room {
		own = text.Join(text.New(role, "…"), own.Cut(own.Width()-room+1, own.Width()))
	}
	return text.Join(own, text.Muted(" ("), path, text.Muted(")"))
}
