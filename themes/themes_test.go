package themes

import (
	"image/color"
	"testing"

	"github.com/charmbracelet/colorprofile"
	"github.com/lucasb-eyer/go-colorful"
)

// contrast is the ratio that WCAG 2 defines.
func contrast(a, b color.Color) float64 {
	luminance := func(c color.Color) float64 {
		converted, _ := colorful.MakeColor(c)
		_, y, _ := converted.Xyz()
		return y + 0.05
	}
	return max(luminance(a)/luminance(b), luminance(b)/luminance(a))
}

func TestTextCanBeReadOnItsBackground(t *testing.T) {
	black := color.Gray{Y: 0x16}
	for _, c := range []struct {
		theme  string
		told   Background
		behind color.Color
		least  float64
	}{
		{Auto, Dark, black, 4.5}, {Auto, Light, color.White, 4.5}, {Auto, Unknown, black, 3.3}, {Auto, Unknown, color.White, 3.3},
		{highContrast, Dark, black, 7}, {highContrast, Light, color.White, 7},
	} {
		s := Theme{c.theme}.Styles(Terminal{c.told, colorprofile.TrueColor})
		for role := range roleCount {
			if role != Border && s.normal[role] != nil && contrast(s.normal[role], c.behind) < c.least {
				t.Errorf("%+v: role %d has a contrast of %.1f", c, role, contrast(s.normal[role], c.behind))
			}
			if role != Border && s.selection != nil && contrast(s.selected[role], s.selection) < 4 {
				t.Errorf("%+v: role %d has a contrast of %.1f when selected", c, role, contrast(s.selected[role], s.selection))
			}
		}
	}
}
