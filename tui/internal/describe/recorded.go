package describe

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/profile"
	"onnxtui/internal/app/recording"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/inspector"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// This file writes what the last run recorded.

var exponents = strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-")

// Number returns about four digits of a number in few cells, as in "-1.725e6".
func Number(v float64) string {
	if v == 0 {
		return "0"
	}
	if short := exponents.Replace(display.Approx(v)); len(short) <= 9 {
		return short
	}
	return exponents.Replace(fmt.Sprintf("%.2e", v))
}

// histogramOf returns a value's bins, each repeated binWidth times. It returns nil if the value has no histogram, or no more elements than
// bins.
func histogramOf(v *recording.Value, binWidth int) (amounts []float64) {
	if v.Histogram == [recording.Bins]uint16{} || v.Count <= recording.Bins {
		return nil
	}
	for _, count := range v.Histogram {
		amounts = append(amounts, slices.Repeat([]float64{float64(count)}, binWidth)...)
	}
	return amounts
}

// Sparkline draws a value's histogram in one line, or is nil.
func Sparkline(v *recording.Value) text.Line {
	amounts := histogramOf(v, 1)
	if amounts == nil {
		return nil
	}
	return text.Sparkline(themes.Accent, amounts)
}

// NonFiniteCounts formats a value's counts of NaN and infinity. It returns nil if there are none.
func NonFiniteCounts(v *recording.Value) text.Line {
	var counts []string
	for i, count := range []int64{v.NaN, v.Inf - v.NegativeInf, v.NegativeInf} {
		if count > 0 {
			counts = append(counts, display.Short(count)+" "+[]string{"NaN", "inf", "-inf"}[i])
		}
	}
	switch {
	case counts == nil:
		return nil
	case !v.IsBroken():
		return text.Muted(strings.Join(counts, ", ") + ui.IfElse(v.IsMask, " of a mask", " from constants"))
	}
	return text.New(themes.Error, "✗ "+strings.Join(counts, ", "))
}

// Range returns a value's elements if they are few and were kept, and otherwise its finite minimum and maximum.
func Range(v *recording.Value) text.Line {
	const few = 6
	if len(v.Tensors) == 1 && v.Tensors[0].Len() > 0 && v.Tensors[0].Len() <= few && array.IsReal(v.Tensors[0].Elem) {
		return text.Join(text.Muted("= "), text.New(themes.Number, strings.Join(runner.Texts(v.Tensors[0]), ", ")))
	}
	switch low, high := MinMax(v); {
	case v.Count == 0:
		return nil
	case low == high:
		return text.Join(text.Muted(ui.IfElse(v.Count == 1, "= ", "all ")), text.New(themes.Number, low))
	default:
		return text.Join(text.New(themes.Number, low), text.Muted(" … "), text.New(themes.Number, high))
	}
}

// MinMax formats the finite minimum and maximum. A large integer keeps all its digits.
func MinMax(v *recording.Value) (low, high string) {
	if v.ExactMin != "" {
		return v.ExactMin, v.ExactMax
	}
	return Number(v.Min), Number(v.Max)
}

// RecordedSummary writes a value's histogram and range in one line that links to the inspector. It reports false if the value was not
// recorded.
func (p Page) RecordedSummary(indent int, v model.Value) bool {
	s := p.App.State()
	recorded := s.Run.Recording.Value(v)
	if recorded == nil {
		return false
	}
	var shape text.Line
	if t, _ := s.Type(v); !t.Equal(recorded.Type) {
		shape = text.Muted(recorded.Type.Short())
	}
	l := text.Join(text.Space(indent), text.JoinWith(text.Space(2), Sparkline(recorded), NonFiniteCounts(recorded), Range(recorded)))
	if l.Width()+shape.Width() < p.Width {
		l = text.Justify(l, shape, p.Width)
	}
	if s.RunIsOutdated() {
		l = l.WithRole(themes.Muted)
	}
	p.AddLink(l, p.inspectorLink(v))
	return true
}

func (p Page) inspectorLink(v model.Value) widget.Link {
	return widget.Link{Follow: func() { inspector.OpenValue(p.App, v) }, Name: v.Name()}
}

// ScopeNote says in which iteration or call a node's values were recorded, or is "".
func ScopeNote(r *recording.Recording, n model.Node) string {
	var notes []string
	within, _ := running.ScopesOf(r, n)
	for _, scope := range slices.Backward(within) {
		if count := r.Iterations(scope.Node); count > 1 {
			notes = append(notes, fmt.Sprintf("iteration %s (0 to %s)", display.Count(scope.Iteration), display.Count(count-1)))
		} else if scope.Node.Function() != nil && len(notes) == 0 {
			notes = append(notes, "called by "+display.Truncate(ShortName(scope.Node), 100))
		}
	}
	return strings.Join(notes, " in ")
}

const outdatedNote = "outdated; press r to run again"

// runNote says if a node's values are outdated, missing, or from one of several iterations or calls.
func (p Page) runNote(n model.Node) string {
	s := p.App.State()
	r := s.Run.Recording
	_, ran := running.ScopesOf(r, n)
	switch {
	case r == nil:
		return ""
	case s.RunIsOutdated():
		return outdatedNote
	case !ran && (r.Failure == nil || r.Failure.Node != n):
		return "this node did not run"
	}
	return ScopeNote(r, n)
}

// Recorded writes all that the last run recorded of a value.
func (p Page) Recorded(v model.Value) {
	s := p.App.State()
	recorded := s.Run.Recording.Value(v)
	if recorded == nil {
		return
	}
	p.Heading("In the last run", ui.If(s.RunIsOutdated(), outdatedNote))
	typeAndSize := recorded.Type.String() + ", " + display.Bytes(recorded.Bytes)
	properties := []widget.Property{{Label: "type", Value: typeAndSize, Role: themes.Declared}}
	if nonFinite := NonFiniteCounts(recorded); nonFinite != nil {
		role := themes.Plain
		if recorded.IsBroken() {
			role = themes.Error
		}
		properties = append(properties, widget.Property{Label: "not finite", Value: nonFinite.String(), Role: role})
	}
	if recorded.Count > 1 {
		moments := fmt.Sprintf("%s ± %s", Number(recorded.Mean), Number(recorded.Std()))
		properties = append(properties, widget.NumberProperty("mean ± std", moments),
			widget.NumberProperty("zeros", display.Percent(float64(recorded.Zeros), float64(recorded.Count+recorded.NaN+recorded.Inf))))
	}
	p.Properties(properties...)
	binWidth := min(max(p.Width/recording.Bins, 1), 4)
	if amounts := histogramOf(recorded, binWidth); amounts != nil {
		low, high := MinMax(recorded)
		p.Add(text.VerticalBars(themes.Accent, amounts, 3)...)
		p.Add(text.Justify(text.Muted(low), text.Muted(high), binWidth*recording.Bins))
	} else if l := Range(recorded); l != nil {
		p.Add(l)
	}
	p.AddLink(text.New(themes.Accent, "Inspect: statistics, heat map, values ›"), p.inspectorLink(v))
	p.comparison(s.Run.Pair(v))
}

// comparison writes how a value differs from the reference's value. The pair may be nil.
func (p Page) comparison(pair *compare.Pair) {
	if pair == nil {
		return
	}
	p.Heading("Compared with "+display.Truncate(running.ReferenceName(&p.App.State().Run), 200), "")
	properties := []widget.Property{
		widget.NumberProperty("error", compare.Percent(pair.Error)+ui.IfElse(pair.Agree, ", within the tolerance", "")),
		{Label: "differs in", Value: pair.Mismatch, Role: themes.Error},
		widget.NumberProperty("error added here", compare.Percent(pair.Added)),
		widget.NumberProperty("largest difference", Number(pair.MaxAbs)),
		widget.NumberProperty("cosine similarity", fmt.Sprintf("%.6g", pair.Cosine)),
		widget.NumberProperty("SNR", compare.Decibels(pair.SNR)),
	}
	if pair.A != (model.Value{}) && pair.A.Name() != pair.B.Name() {
		properties = append(properties, widget.Property{Label: "paired with", Value: pair.A.Name()})
	}
	p.Properties(properties...)
}

// CostProperties returns the parts of a cost that are not zero.
func CostProperties(c profile.Cost) []widget.Property {
	return []widget.Property{
		widget.NumberProperty("time", ui.If(c.Duration > 0, display.Duration(c.Duration))),
		widget.NumberProperty("multiply-accumulates", ui.If(c.MACs > 0, display.ShortFloat(c.MACs))),
		widget.NumberProperty("weights", ui.If(c.Weights > 0, display.Bytes(c.Weights))),
		widget.NumberProperty("live activations", ui.If(c.Live > 0, summary.Size(c.Live, false))),
	}
}

// Progress returns a task's stage, with a progress bar if the total is known.
func Progress(task ui.Task, barWidth int) text.Line {
	stage := text.New(themes.Accent, task.Stage+"…")
	if task.Total <= 0 {
		return stage
	}
	percent := text.Newf(themes.Muted, " %3d%%", 100*task.Done/task.Total)
	return text.Join(stage, text.Space(1), text.ProgressBar(task.Done, task.Total, barWidth), percent)
}
