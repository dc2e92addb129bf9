// Package themes maps each role of text on the screen to a colour and a style.
package themes

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
)

// A Role is the meaning of a piece of text, which decides its style.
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
	Declared // a type that the file declares
	Inferred // a type from shape inference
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

	roleCount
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

// A Background is the background colour that a terminal reports.
type Background int

// The backgrounds. Many terminals, and tmux before 3.4, do not report one.
const (
	Unknown Background = iota
	Dark
	Light
)

// A Terminal is what a theme adapts to.
type Terminal struct {
	Background Background
	Profile    colorprofile.Profile
}

// Styles holds a theme's style for each role.
type Styles struct {
	normal, selected palette

	// selection is the background of a selected row. If it is nil, the row is drawn in reverse video.
	selection color.Color
	light     bool
}

// Styles returns the theme as it looks on a terminal.
func (t Theme) Styles(on Terminal) Styles {
	background := cmp.Or(map[string]Background{dark: Dark, light: Light}[t.name], on.Background)
	indexed := on.Profile == colorprofile.ANSI256
	switch {
	case t.name == mono || on.Profile == colorprofile.ASCII || on.Profile == colorprofile.NoTTY:
		return Styles{}
	case t.name == highContrast && background == Unknown:
		return Styles{normal: palette{Muted: lipgloss.NoColor{}, Border: lipgloss.NoColor{}}}
	case on.Profile == colorprofile.ANSI:
		return Styles{normal: basicPalette(background, t.name == highContrast)}
	case t.name == highContrast:
		return Styles{normal: contrastPalette(background)}
	case background == Light:
		selection := lipgloss.Color(indexedOrHex(indexed, "254", "#dde5fa"))
		return Styles{lightPalette(indexed), lightPalette(indexed).withPlain("#1c1c1c"), selection, true}
	}
	selection := lipgloss.Color(indexedOrHex(indexed, "237", "#2c3452"))
	s := Styles{darkPalette(indexed), darkPalette(indexed).withPlain("#eeeeee"), selection, false}
	if background == Unknown {
		s.normal = neutralPalette()
	}
	return s
}

// Of returns the style of a role, in a selected row or outside one.
func (s Styles) Of(role Role, selected bool) lipgloss.Style {
	style := lipgloss.NewStyle().Bold(role == Heading || role == Key || role == Error).Italic(role == Inferred)
	switch {
	case selected && s.selection == nil:
		return style.Reverse(true)
	case selected:
		return style.Background(s.selection).Foreground(s.selected[role])
	case s.normal[role] != nil:
		return style.Foreground(s.normal[role])
	}
	return style.Faint(s.normal == palette{} && (role == Muted || role == Border))
}
