// Package themes gives each role on the screen its look.
package themes

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
)

// A Role is what a piece of text is for.
type Role uint8

// The roles. Those from Layer on are families of operators.
const (
	Plain Role = iota
	Muted
	Border
	Accent
	Heading
	Key
	Weight
	Number
	Declared // a type that the file states
	Inferred // a type that was worked out
	Good
	Warning
	Error

	Layer
	Activation
	Normalization
	Pooling
	Arithmetic
	Shaping
	Control

	roles
)

// Auto names the theme that follows the terminal's background.
const Auto = "auto"

const (
	dark         = "dark"
	light        = "light"
	highContrast = "high-contrast"
	mono         = "mono"
)

// Names returns the names that [Named] takes.
func Names() []string { return []string{Auto, dark, light, highContrast, mono} }

// A Theme is a choice of colours. The zero Theme is [Auto].
type Theme struct{ name string }

// Named returns a theme. The empty name means [Auto].
func Named(name string) (Theme, error) {
	name = strings.NewReplacer("monochrome", mono, "_", "-").Replace(strings.ToLower(name))
	if name != "" && !slices.Contains(Names(), name) {
		return Theme{}, fmt.Errorf("there is no theme %q; choose from %s", name, strings.Join(Names(), ", "))
	}
	return Theme{name}, nil
}

// A Terminal is what a theme adapts to.
type Terminal struct {
	Light   bool // its background
	Profile colorprofile.Profile
}

// Styles holds a theme's style for each role.
type Styles struct{ palette palette }

// Styles returns the theme as it looks on a terminal.
func (t Theme) Styles(on Terminal) Styles {
	isLight := t.name == light || t.name != dark && on.Light
	switch {
	case t.name == mono || on.Profile == colorprofile.ASCII || on.Profile == colorprofile.NoTTY:
		return Styles{}
	case on.Profile == colorprofile.ANSI:
		return Styles{basicPalette(isLight, t.name == highContrast)}
	case t.name == highContrast:
		return Styles{contrastPalette(isLight)}
	case isLight:
		return Styles{lightPalette()}
	}
	return Styles{darkPalette()}
}

// Of returns the style of a role, in a selected row or outside one.
func (s Styles) Of(role Role, selected bool) lipgloss.Style {
	style := lipgloss.NewStyle().Bold(role == Heading || role == Key || role == Error).Italic(role == Inferred)
	if selected && s.palette.selection == nil {
		return style.Reverse(true)
	}
	if selected {
		style = style.Background(s.palette.selection)
	}
	if colour := s.palette.text[role]; colour != nil {
		return style.Foreground(colour)
	}
	return style.Faint(s.palette.text[Accent] == nil && (role == Muted || role == Border))
}
