package themes

import (
	"math"

	"charm.land/lipgloss/v2"
)

// A Heat is a colour of a heat map. The zero Heat is no colour.
type Heat uint8

const heatSteps = 5 // on each side of zero

// NotFinite is the Heat of NaN and infinity.
const NotFinite Heat = 2*heatSteps + 2

// HeatOf returns the colour of a value on a scale from -1 to 1.
func HeatOf(value float64) Heat {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return NotFinite
	}
	return Heat(heatSteps + 1 + math.Round(min(max(value, -1), 1)*heatSteps))
}

// Strength returns the magnitude of a finite Heat, from 0 to 1.
func (h Heat) Strength() float64 {
	if h == 0 {
		return 0
	}
	return math.Abs(float64(h)-heatSteps-1) / heatSteps
}

// HasHeat reports whether there are enough colours for a heat map.
func (s Styles) HasHeat() bool { return s.selection != nil }

// OfHeat returns the style of an upper half block.
func (s Styles) OfHeat(upper, lower Heat) lipgloss.Style {
	// A blue-to-orange scale is safe for red-green colour blindness. Zero is close to the background colour.
	scale := []string{"", "117", "75", "33", "25", "24", "235", "94", "130", "172", "214", "222", "201"}
	if s.light {
		scale = []string{"", "19", "26", "69", "111", "153", "255", "223", "216", "209", "166", "124", "201"}
	}
	style := lipgloss.NewStyle().Foreground(lipgloss.Color(scale[upper]))
	if lower != 0 {
		return style.Background(lipgloss.Color(scale[lower]))
	}
	return style
}
