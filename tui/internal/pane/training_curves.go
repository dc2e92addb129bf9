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

// A shownRun is a run as it is in one frame.
type shownRun struct {
	*ui.TrainingRun
	trainer.History
	isLatest bool
}

// shownRuns holds the runs, the latest last.
type shownRuns []shownRun

func showRuns(t *ui.Training) (runs shownRuns) {
	for _, run := range t.Runs {
		runs = append(runs, shownRun{run, run.History(), run == t.Last()})
	}
	return runs
}

func (runs shownRuns) latest() shownRun { return runs[len(runs)-1] }

const heldOutRole = themes.Number

// look gives an earlier run a colour of its own, and its number as a label.
func (r shownRun) look() chart.Curve {
	if r.isLatest {
		return chart.Curve{Role: themes.Accent}
	}
	roles := []themes.Role{themes.Activation, themes.Declared, themes.Weight, themes.Heading}
	return chart.Curve{Role: roles[(r.Number-1)%len(roles)], Stroke: chart.Dotted, Label: rune('0' + r.Number%10)}
}

func (r shownRun) curve(points []chart.Point) chart.Curve {
	c := r.look()
	c.Points = points
	return c
}

func (r shownRun) evaluated(figure func(trainer.Evaluation) float64, count int) (points []chart.Point) {
	for i := range min(len(r.Evaluations), count) {
		e := r.Evaluations[i*(len(r.Evaluations)-1)/max(min(len(r.Evaluations), count)-1, 1)]
		points = append(points, chart.Point{X: float64(r.First) + float64(e.Steps), Y: figure(e)})
	}
	return points
}

// viewCurves lays out the charts, with the gradients and the runs beside them where there is room.
func (p *trainingPane) viewCurves(width, height int) []text.Line {
	runs, side, lower := showRuns(&p.app.State().Training), 0, 0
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
	case runs.latest().Schedule.HeldOut > 0 && !math.IsNaN(e.Accuracy):
		charts = append(charts, text.Beside(runs.viewAccuracy(width/2, lower), runs.viewRate(width-width/2, lower))...)
	default:
		charts = append(charts, runs.viewRate(width, lower)...)
	}
	if side == 0 {
		return charts
	}
	var legend []text.Line
	if len(runs) > 1 && height >= 12 {
		legend = runs.viewLegend(side)
	}
	return text.Beside(charts, append(p.gradients.view(runs.latest().Gradients, side, height-len(legend)), legend...))
}

// boxed draws a chart over the steps of all runs. The titles are tried in order until one fits beside the figure.
func (runs shownRuns) boxed(c chart.Chart, figure text.Line, width, height int, titles ...string) []text.Line {
	from, to := runs.span()
	if c.From, c.To = float64(from), float64(to); height >= 8 {
		c.Left, c.Right = display.Count(from), "step "+display.Count(to)
	}
	fitting := slices.IndexFunc(titles, func(title string) bool { return len(title)+figure.Width()+9 <= width })
	if fitting < 0 {
		fitting = len(titles) - 1
	}
	box := text.Box{Title: text.New(themes.Heading, titles[fitting]), Corner: figure}
	return box.Draw(text.Indent(1, c.Draw(width-4, height-2)), width, height)
}

func (runs shownRuns) span() (from, to int64) {
	from = math.MaxInt64
	for _, r := range runs {
		from, to = min(from, r.First), max(to, r.Next())
		if r.isLatest && r.Status != ui.Failed {
			to = max(to, r.First+int64(r.Schedule.Steps))
		}
	}
	return from, to
}

// pointsOf returns how many points a run has in a chart of some width, which a run keeps as it grows.
func (runs shownRuns) pointsOf(r shownRun, width int) int {
	from, to := runs.span()
	group := max((int(to-from)+width-1)/max(width, 1), 1)
	return (r.Steps() + group - 1) / group
}

func (runs shownRuns) viewLoss(width, height int) []text.Line {
	var c chart.Chart
	for _, r := range runs {
		points := width
		if !r.isLatest { // dots make a line only if it is smooth
			points /= 4
		}
		c.Curves = append(c.Curves, r.curve(chart.Sampled(r.Losses, float64(r.First), runs.pointsOf(r, points))))
	}
	latest := runs.latest()
	heldOut := latest.evaluated(func(e trainer.Evaluation) float64 { return e.Loss }, runs.pointsOf(latest, width/5)+1)
	c.Curves = append(c.Curves, chart.Curve{Points: heldOut, Role: heldOutRole, Stroke: chart.Marks})
	c.Scale = chart.ScaleFor(chart.Extremes(c.Curves))
	var figures []text.Line
	isWide := width >= 60
	if latest.Steps() > 0 {
		figures = append(figures, text.Join(chart.Solid.Key(themes.Accent), text.Muted(ui.Either(isWide, " training ", " ")),
			figure(latest.RecentLoss())))
	}
	if e, isEvaluated := latest.LastEvaluation(); isEvaluated {
		figures = append(figures, text.Join(chart.Marks.Key(heldOutRole), text.Muted(" held out "), figure(e.Loss)))
	}
	return runs.boxed(c, text.Separated(text.Space(1), figures...), width, height, "Loss"+ui.When(c.Scale.IsLog, ", log scale"), "Loss")
}

// figure writes a number with three digits.
func figure(v float64) text.Line {
	if size := math.Abs(v); size >= 1e-3 && size < 100 {
		return text.Plain(fmt.Sprintf("%#.3g", v))
	}
	var rounded float64
	_, _ = fmt.Sscan(fmt.Sprintf("%.3g", v), &rounded) // it was just written
	return text.Plain(describe.Number(rounded))
}

func percentage(share float64) text.Line { return text.Plain(fmt.Sprintf("%.1f%%", 100*share)) }

func (runs shownRuns) viewAccuracy(width, height int) []text.Line {
	c := chart.Chart{Scale: chart.Scale{High: 1, IsShare: true}}
	for _, r := range runs {
		c.Curves = append(c.Curves, r.curve(r.evaluated(func(e trainer.Evaluation) float64 { return e.Accuracy }, 2*width)))
	}
	var now text.Line
	if e, isEvaluated := runs.latest().LastEvaluation(); isEvaluated {
		now = percentage(e.Accuracy).As(themes.Good).Bold()
	}
	c.Curves[len(runs)-1].Role = themes.Good
	return runs.boxed(c, now, width, height, "Held-out accuracy", "Accuracy")
}

// viewRate also shows the rates that are still to come.
func (runs shownRuns) viewRate(width, height int) []text.Line {
	latest := runs.latest()
	ahead := chart.Curve{Role: themes.Border}
	if latest.Status <= ui.Paused {
		ahead.Points = ratePoints(latest.Setup, latest.Next(), latest.First+int64(latest.Schedule.Steps)-1, 2*width)
	}
	c := chart.Chart{Curves: []chart.Curve{ahead}}
	for _, r := range runs {
		c.Curves = append(c.Curves, r.curve(chart.Sampled(r.Rates, float64(r.First), runs.pointsOf(r, 2*width))))
	}
	_, peak := chart.Extremes(c.Curves)
	c.Scale = chart.Linear(peak)
	var now text.Line
	if latest.Steps() > 0 {
		now = figure(latest.Rates[latest.Steps()-1])
	}
	return runs.boxed(c, now, width, height, "Learning rate", "Rate")
}

// viewLegend lists the runs with how each ended, the latest first.
func (runs shownRuns) viewLegend(width int) []text.Line {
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
			results = append(results, text.Join(text.Muted(ui.When(isScored, "loss ")), figure(e.Loss).Fit(7)))
		case r.Steps() > 0:
			results = append(results, figure(r.RecentLoss()))
		}
		if isScored {
			results = append(results, percentage(e.Accuracy).Right(6))
		}
		look := r.look()
		name := text.Join(text.Newf(look.Role, "%d ", r.Number), lineIf(width > 40, text.Join(look.Stroke.Key(look.Role), text.Space(1))),
			text.Plain(training.Label(r.TrainingRun)))
		rows = append(rows, text.Spread(name, text.Separated(text.Space(1), results...), width-4))
	}
	box := text.Box{Title: text.New(themes.Heading, "Runs"), Corner: text.Muted(ui.When(runs.latest().Schedule.HeldOut > 0, "held out"))}
	return box.Draw(text.Indent(1, rows), width, len(rows)+2)
}

func lineIf(holds bool, l text.Line) text.Line {
	if holds {
		return l
	}
	return nil
}
