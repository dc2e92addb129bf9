package pane

import (
	"fmt"
	"math"
	"slices"

	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/chart"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A trainingRunView is a training run with its history at the time of one frame.
type trainingRunView struct {
	*ui.TrainingRun
	trainer.History
	isLatest bool
}

// trainingRunViews holds the training runs, the latest last.
type trainingRunViews []trainingRunView

func newTrainingRunViews(t *ui.Training) (runs trainingRunViews) {
	for _, run := range t.Runs {
		runs = append(runs, trainingRunView{run, run.History(), run == t.Last()})
	}
	return runs
}

func (runs trainingRunViews) latest() trainingRunView { return runs[len(runs)-1] }

const heldOutRole = themes.Number

// curveStyle gives an earlier run a colour of its own, and its number as a label.
func (r trainingRunView) curveStyle() chart.Curve {
	if r.isLatest {
		return chart.Curve{Role: themes.Accent}
	}
	roles := []themes.Role{themes.Activation, themes.Declared, themes.Weight, themes.Heading}
	return chart.Curve{Role: roles[(r.Number-1)%len(roles)], Style: chart.Dotted, Label: rune('0' + r.Number%10)}
}

func (r trainingRunView) curve(points []chart.Point) chart.Curve {
	c := r.curveStyle()
	c.Points = points
	return c
}

func (r trainingRunView) evaluationPoints(metric func(trainer.Evaluation) float64, count int) (points []chart.Point) {
	for i := range min(len(r.Evaluations), count) {
		e := r.Evaluations[i*(len(r.Evaluations)-1)/max(min(len(r.Evaluations), count)-1, 1)]
		points = append(points, chart.Point{X: float64(r.FirstStep) + float64(e.Steps), Y: metric(e)})
	}
	return points
}

// viewCurves lays out the charts, with the gradients and the runs beside them where there is room.
func (p *trainingPane) viewCurves(width, height int) []text.Line {
	runs, side, lower := newTrainingRunViews(&p.app.State().Training), 0, 0
	if width >= 72 {
		side = min(width*3/8, 72)
	}
	if height >= 13 {
		lower = max(height*3/8, 6)
	}
	width -= side
	charts := runs.viewLoss(width, height-lower)
	switch e, _ := runs.latest().LastEvaluation(); {
	case lower == 0:
	case runs.latest().Sizes.HeldOut > 0 && !math.IsNaN(e.Accuracy):
		charts = append(charts, text.JoinHorizontal(runs.viewAccuracy(width/2, lower), runs.viewLearningRate(width-width/2, lower))...)
	default:
		charts = append(charts, runs.viewLearningRate(width, lower)...)
	}
	if side == 0 {
		return charts
	}
	var legend []text.Line
	if len(runs) > 1 && height >= 12 {
		legend = runs.viewLegend(side)
	}
	return text.JoinHorizontal(charts, append(p.gradients.view(runs.latest().Gradients, side, height-len(legend)), legend...))
}

// drawChart draws a chart over the steps of all runs, in a box. It uses the first title that fits beside the corner label.
func (runs trainingRunViews) drawChart(c chart.Chart, corner text.Line, width, height int, titles ...string) []text.Line {
	from, to := runs.stepRange()
	if c.From, c.To = float64(from), float64(to); height >= 8 {
		c.Left, c.Right = display.Count(from), "step "+display.Count(to)
	}
	titleIndex := slices.IndexFunc(titles, func(title string) bool { return len(title)+corner.Width()+9 <= width })
	if titleIndex < 0 {
		titleIndex = len(titles) - 1
	}
	box := text.Box{Title: text.New(themes.Heading, titles[titleIndex]), TopRight: corner}
	return box.Draw(text.Indent(1, c.Draw(width-4, height-2)), width, height)
}

func (runs trainingRunViews) stepRange() (from, to int64) {
	from = math.MaxInt64
	for _, r := range runs {
		from, to = min(from, r.FirstStep), max(to, r.Next())
		if r.isLatest && r.Status != ui.Failed {
			to = max(to, r.FirstStep+int64(r.Sizes.Steps))
		}
	}
	return from, to
}

// pointCount returns a run's number of points in a chart of the given width. The points keep their spacing as the run grows.
func (runs trainingRunViews) pointCount(r trainingRunView, width int) int {
	from, to := runs.stepRange()
	group := max((int(to-from)+width-1)/max(width, 1), 1)
	return (r.Steps() + group - 1) / group
}

func (runs trainingRunViews) viewLoss(width, height int) []text.Line {
	var c chart.Chart
	for _, r := range runs {
		points := width
		if !r.isLatest { // a dotted curve is readable only if it is smooth
			points /= 4
		}
		c.Curves = append(c.Curves, r.curve(chart.Downsample(r.Losses, float64(r.FirstStep), runs.pointCount(r, points))))
	}
	latest := runs.latest()
	heldOut := latest.evaluationPoints(func(e trainer.Evaluation) float64 { return e.Loss }, runs.pointCount(latest, width/5)+1)
	c.Curves = append(c.Curves, chart.Curve{Points: heldOut, Role: heldOutRole, Style: chart.Markers})
	c.Scale = chart.AutoScale(chart.YRange(c.Curves))
	var legend []text.Line
	isWide := width >= 60
	if latest.Steps() > 0 {
		legend = append(legend, text.Join(chart.Solid.LegendKey(themes.Accent), text.Muted(ui.IfElse(isWide, " training ", " ")),
			threeDigits(latest.RecentLoss())))
	}
	if e, isEvaluated := latest.LastEvaluation(); isEvaluated {
		legend = append(legend, text.Join(chart.Markers.LegendKey(heldOutRole), text.Muted(" held out "), threeDigits(e.Loss)))
	}
	return runs.drawChart(c, text.JoinWith(text.Space(1), legend...), width, height, "Loss"+ui.If(c.Scale.IsLog, ", log scale"), "Loss")
}

// threeDigits formats a number with three significant digits.
func threeDigits(v float64) text.Line {
	if size := math.Abs(v); size >= 1e-3 && size < 100 {
		return text.Plain(fmt.Sprintf("%#.3g", v))
	}
	var rounded float64
	_, _ = fmt.Sscan(fmt.Sprintf("%.3g", v), &rounded) // a formatted number always parses
	return text.Plain(describe.Number(rounded))
}

func percentage(fraction float64) text.Line { return text.Plain(fmt.Sprintf("%.1f%%", 100*fraction)) }

func (runs trainingRunViews) viewAccuracy(width, height int) []text.Line {
	c := chart.Chart{Scale: chart.Scale{High: 1, IsPercent: true}}
	for _, r := range runs {
		c.Curves = append(c.Curves, r.curve(r.evaluationPoints(func(e trainer.Evaluation) float64 { return e.Accuracy }, 2*width)))
	}
	var now text.Line
	if e, isEvaluated := runs.latest().LastEvaluation(); isEvaluated {
		now = percentage(e.Accuracy).WithRole(themes.Good).Bold()
	}
	c.Curves[len(runs)-1].Role = themes.Good
	return runs.drawChart(c, now, width, height, "Held-out accuracy", "Accuracy")
}

// viewLearningRate also shows the scheduled learning rates of the remaining steps.
func (runs trainingRunViews) viewLearningRate(width, height int) []text.Line {
	latest := runs.latest()
	ahead := chart.Curve{Role: themes.Border}
	if latest.Status <= ui.Paused {
		ahead.Points = learningRatePoints(latest.Setup, latest.Next(), latest.FirstStep+int64(latest.Sizes.Steps)-1, 2*width)
	}
	c := chart.Chart{Curves: []chart.Curve{ahead}}
	for _, r := range runs {
		c.Curves = append(c.Curves, r.curve(chart.Downsample(r.Rates, float64(r.FirstStep), runs.pointCount(r, 2*width))))
	}
	_, peak := chart.YRange(c.Curves)
	c.Scale = chart.Linear(peak)
	var now text.Line
	if latest.Steps() > 0 {
		now = threeDigits(latest.Rates[latest.Steps()-1])
	}
	return runs.drawChart(c, now, width, height, "Learning rate", "Rate")
}

// viewLegend lists the runs with their latest loss or accuracy, the latest first.
func (runs trainingRunViews) viewLegend(width int) []text.Line {
	var rows []text.Line
	for _, r := range slices.Backward(runs) {
		var results []text.Line
		e, isEvaluated := r.LastEvaluation()
		isScored := isEvaluated && !math.IsNaN(e.Accuracy)
		switch {
		case r.Status == ui.Failed:
			results, isScored = append(results, text.New(themes.Error, "✗")), false
		case isScored && width < widget.WideScreen*3/8:
		case isEvaluated:
			results = append(results, text.Join(text.Muted(ui.If(isScored, "loss ")), threeDigits(e.Loss).Fit(7)))
		case r.Steps() > 0:
			results = append(results, threeDigits(r.RecentLoss()))
		}
		if isScored {
			results = append(results, percentage(e.Accuracy).AlignRight(6))
		}
		style := r.curveStyle()
		key := text.Join(style.Style.LegendKey(style.Role), text.Space(1))
		name := text.Join(text.Newf(style.Role, "%d ", r.Number), lineIf(width > 40, key),
			text.Plain(training.Label(r.TrainingRun)))
		rows = append(rows, text.Justify(name, text.JoinWith(text.Space(1), results...), width-4))
	}
	box := text.Box{Title: text.New(themes.Heading, "Runs"), TopRight: text.Muted(ui.If(runs.latest().Sizes.HeldOut > 0, "held out"))}
	return box.Draw(text.Indent(1, rows), width, len(rows)+2)
}

func lineIf(condition bool, l text.Line) text.Line {
	if condition {
		return l
	}
	return nil
}
