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

// histogramOf returns a value's bins, each repeated for so many cells. It is nil if there are too few different elements.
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

// NotFinite counts a value's NaN and infinities. It is nil if there are none.
func NotFinite(v *recording.Value) text.Line {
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
		return text.Muted(strings.Join(counts, ", ") + ui.Either(v.IsMask, " of a mask", " from constants"))
	}
	return text.New(themes.Error, "✗ "+strings.Join(counts, ", "))
}

// Range returns a value's elements if they are few and at hand, and otherwise its finite extremes.
func Range(v *recording.Value) text.Line {
	const few = 6
	if len(v.Tensors) == 1 && v.Tensors[0].Len() > 0 && v.Tensors[0].Len() <= few && array.IsReal(v.Tensors[0].Elem) {
		return text.Join(text.Muted("= "), text.New(themes.Number, strings.Join(runner.Texts(v.Tensors[0]), ", ")))
	}
	switch low, high := Extremes(v); {
	case v.Count == 0:
		return nil
	case low == high:
		return text.Join(text.Muted(ui.Either(v.Count == 1, "= ", "all ")), text.New(themes.Number, low))
	default:
		return text.Join(text.New(themes.Number, low), text.Muted(" … "), text.New(themes.Number, high))
	}
}

// Extremes returns the least and the greatest finite number, with every digit of a large integer.
func Extremes(v *recording.Value) (low, high string) {
	if v.ExactMin != "" {
		return v.ExactMin, v.ExactMax
	}
	return Number(v.Min), Number(v.Max)
}

// Glance writes a value's histogram and range in a line, if it was recorded. The line is a link to the inspector.
func (p Page) Glance(indent int, v model.Value) bool {
	s := p.App.State()
	recorded := s.Run.Recording.Value(v)
	if recorded == nil {
		return false
	}
	var shape text.Line
	if t, _ := s.Type(v); !t.Equal(recorded.Type) {
		shape = text.Muted(recorded.Type.Short())
	}
	l := text.Join(text.Space(indent), text.Separated(text.Space(2), Sparkline(recorded), NotFinite(recorded), Range(recorded)))
	if l.Width()+shape.Width() < p.Width {
		l = text.Spread(l, shape, p.Width)
	}
	if s.RunIsOutdated() {
		l = l.As(themes.Muted)
	}
	p.AddLink(l, p.inspecting(v))
	return true
}

func (p Page) inspecting(v model.Value) widget.Link {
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
			notes = append(notes, "called by "+display.Head(ShortName(scope.Node), 100))
		}
	}
	return strings.Join(notes, " in ")
}

const outdatedNote = "outdated; r runs again"

// runNote says which run a node's values are of, where that is not plain.
func (p Page) runNote(n model.Node) string {
	s := p.App.State()
	r := s.Run.Recording
	_, ran := running.ScopesOf(r, n)
	switch {
	case r == nil:
		return ""
	case s.RunIsOutdated():
		return "the values are " + outdatedNote
	case !ran && (r.Failure == nil || r.Failure.Node != n):
		return "it did not run"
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
	p.Heading("In the last run", ui.When(s.RunIsOutdated(), outdatedNote))
	facts := []widget.Fact{{Label: "type", Value: recorded.Type.String() + ", " + display.Bytes(recorded.Bytes), Role: themes.Declared}}
	if notFinite := NotFinite(recorded); notFinite != nil {
		facts = append(facts, widget.Fact{Label: "not finite", Value: notFinite.String(), Role: map[bool]themes.Role{true: themes.Error}[recorded.IsBroken()]})
	}
	if recorded.Count > 1 {
		moments := fmt.Sprintf("%s ± %s", Number(recorded.Mean), Number(recorded.Std()))
		facts = append(facts, widget.Fact{Label: "mean ± std", Value: moments, Role: themes.Number},
			widget.Fact{Label: "zeros", Value: display.Share(float64(recorded.Zeros), float64(recorded.Count+recorded.NaN+recorded.Inf)), Role: themes.Number})
	}
	p.Facts(facts...)
	binWidth := min(max(p.Width/recording.Bins, 1), 4)
	if amounts := histogramOf(recorded, binWidth); amounts != nil {
		low, high := Extremes(recorded)
		p.Add(append(text.Columns(themes.Accent, amounts, 3), text.Spread(text.Muted(low), text.Muted(high), binWidth*recording.Bins))...)
	} else if l := Range(recorded); l != nil {
		p.Add(l)
	}
	p.AddLink(text.New(themes.Accent, "Inspect: statistics, heat map, values ›"), p.inspecting(v))
	p.pair(s.Run.Pair(v))
}

// pair writes how a value compares with the reference's. The pair may be nil.
func (p Page) pair(pair *compare.Pair) {
	if pair == nil {
		return
	}
	p.Heading("Against "+display.Head(running.ReferenceName(&p.App.State().Run), 200), "")
	facts := []widget.Fact{
		{Label: "error", Value: compare.Percent(pair.Error) + ui.Either(pair.Agree, ", within the tolerance", ""), Role: themes.Number},
		{Label: "differs in", Value: pair.Mismatch, Role: themes.Error},
		{Label: "added here", Value: compare.Percent(pair.Added), Role: themes.Number},
		{Label: "largest difference", Value: Number(pair.MaxAbs), Role: themes.Number},
		{Label: "cosine", Value: fmt.Sprintf("%.6g", pair.Cosine), Role: themes.Number},
		{Label: "SNR", Value: fmt.Sprintf("%.1f dB", pair.SNR), Role: themes.Number},
	}
	if pair.A != (model.Value{}) && pair.A.Name() != pair.B.Name() {
		facts = append(facts, widget.Fact{Label: "paired with", Value: pair.A.Name()})
	}
	p.Facts(facts...)
}

// CostFacts returns the parts of a cost that are not zero.
func CostFacts(c profile.Cost) []widget.Fact {
	return []widget.Fact{
		{Label: "time", Value: ui.When(c.Duration > 0, display.Duration(c.Duration)), Role: themes.Number},
		{Label: "multiply-accumulates", Value: ui.When(c.MACs > 0, display.ShortFloat(c.MACs)), Role: themes.Number},
		{Label: "weights", Value: ui.When(c.Weights > 0, display.Bytes(c.Weights)), Role: themes.Number},
		{Label: "live values", Value: ui.When(c.Live > 0, summary.Size(c.Live, false)), Role: themes.Number},
	}
}

// Progress returns a task's stage, with a bar of some width if its total is known.
func Progress(task ui.Task, barWidth int) text.Line {
	stage := text.New(themes.Accent, task.Stage+"…")
	if task.Total <= 0 {
		return stage
	}
	share := text.Newf(themes.Muted, " %3d%%", 100*task.Done/task.Total)
	return text.Join(stage, text.Space(1), text.Progress(task.Done, task.Total, barWidth), share)
}
