package cli

import (
	"fmt"
	"slices"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/quantization"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/model"
)

// warningSuffix returns the end of the headline "A and B agree", which counts the quantized tensors with warnings.
func (c compareResult) warningSuffix() string {
	warned := slices.DeleteFunc(slices.Clone(c.quantized), func(t quantization.Tensor) bool { return t.Warning == "" })
	if len(warned) == 0 {
		return "."
	}
	return fmt.Sprintf(", with a warning about %s.", display.Plural(len(warned), "quantized tensor"))
}

func (c compareResult) printQuantized(out printer) {
	shown := c.quantized
	if !c.all {
		shown = shown[:min(len(shown), shownQuantized)]
	}
	if len(shown) == 0 {
		return
	}
	rows := [][]string{{"", "TYPE", "SCALE", "ZERO", "REAL RANGE", "OBSERVED", "CLIPPED", "LEVELS", "SNR", "NAME"}}
	for _, t := range shown {
		rows = append(rows, quantizedRow(t))
	}
	out.line("")
	out.line("Quantized tensors, the most suspect first (%d of %s)", len(shown), display.Count(len(c.quantized)))
	out.wideTable(rows, len(rows[0])-1)
	var warnings [][]string
	affected := map[model.Value]int{}
	for _, t := range c.quantized {
		affected[t.Culprit]++
	}
	for _, t := range shown {
		text := fmt.Sprintf("%s: %s.", module.Label(t.Value), t.Warning)
		if affected[t.Value] > 0 {
			text += fmt.Sprintf(" That probably corrupts %s.", display.Plural(affected[t.Value], "later tensor"))
		}
		if t.Warning != "" && (c.all || t.Culprit == model.Value{}) {
			warnings = append(warnings, out.paragraph(text)...)
		}
	}
	out.section("Warnings", warnings)
}

func quantizedRow(t quantization.Tensor) []string {
	span := func(low, high float64) string { return fmt.Sprintf("%.3g..%.3g", low, high) }
	mark, scale, levels := "", fmt.Sprintf("%.3g", t.Scale), ""
	if t.Warning != "" {
		mark = "!"
	}
	if t.Scales > 1 {
		scale = fmt.Sprintf("%s (max of %s)", scale, display.Count(t.Scales))
	}
	if t.Levels > 0 {
		levels = fmt.Sprintf("%d/%d", t.LevelsUsed, t.Levels)
	}
	return []string{
		mark, t.Elem.String(), scale, display.Approx(t.ZeroPoint), span(t.Low, t.High), span(t.Min, t.Max),
		display.Percent(t.Clipped, 1), levels, compare.Decibels(t.SNR), module.Label(t.Value),
	}
}
