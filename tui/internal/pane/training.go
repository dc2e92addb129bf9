package pane

import (
	"math"
	"slices"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/model/train"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

type training struct{ columns }

// NewTraining returns the Training pane.
func NewTraining(app ui.App) ui.Pane {
	return &training{columns{app: app, arrange: func(width int) []column {
		titled := func(title string, sections ...section) column {
			return column{text.New(themes.Heading, title), 1, sections}
		}
		steps, objective := []section{writeOptimizer, heading("Scheduler"), writeScheduler}, []section{writeLoss, writeEachRun, writeParameters, writeTrainingInfo}
		switch {
		case width >= widget.WideScreen:
			return []column{titled("Optimizer", writeOptimizer, writeParameters, writeTrainingInfo), titled("Loss", writeLoss, writeEachRun), titled("Scheduler", writeScheduler)}
		case width >= 72:
			return []column{titled("Optimizer", steps...), titled("Loss", objective...)}
		}
		return []column{titled("Optimizer", slices.Concat(steps, []section{heading("Loss")}, objective)...)}
	}}}
}

func (p *training) Actions() []ui.Action {
	run := func(name string) func() { return func() { p.app.Apply(nil, command.New(name, nil)) } }
	optimizer, scheduler := func() { editOptimizer(p.app, "") }, func() { editScheduler(p.app, "") }
	setup := p.app.State().Summary.Training
	own := []ui.Action{
		ui.Do("o", "optimizer", "Add or change the optimizer", optimizer).Or("a", "e"),
		ui.Do("L", "loss", "Add or change the loss", func() { editLoss(p.app, "") }),
		ui.Do("s", ui.When(setup.Optimizer != nil, "scheduler"), "Add or change the scheduler", scheduler),
	}
	if setup.Optimizer != nil || setup.Objective != nil {
		own = append(own, ui.Do("x", "strip", "Remove all training nodes", run("training strip")))
	}
	own = append(own, ui.Do("i", "load weights", "Load trained weights from a .npz file", func() { loadState(p.app) }))
	if setup.Scheduler != nil {
		own = append(own, ui.Do("d", "no scheduler", "Remove the scheduler", run("scheduler delete")))
	}
	if setup.Objective != nil {
		own = append(own, ui.Do("n", "no loss", "Remove the loss", run("loss delete")))
	}
	return append(own, p.columns.Actions()...)
}

type titled interface {
	Type() string
	Title() string
	Summary() string
}

// A method is an optimizer or a scheduler.
type method interface {
	titled
	Options() []train.Option
	Get(name string) string
}

func writeMethod(p describe.Page, m method) {
	p.Add(text.New(themes.Accent, m.Title()).Bold())
	p.Text(themes.Muted, m.Summary())
	p.Gap()
	var facts []widget.Fact
	for _, o := range m.Options() {
		facts = append(facts, widget.Fact{Label: o.Name, Value: m.Get(o.Name), Role: themes.Number})
	}
	p.Facts(facts...)
}

func writeChoices[M titled](p describe.Page, all []M, choose func(ui.App, string)) {
	for _, m := range all {
		p.Gap()
		p.AddLink(text.New(themes.Accent, "+ "+m.Title()), widget.Link{Follow: func() { choose(p.App, m.Type()) }})
		p.Add(text.Indent(2, text.Wrap(themes.Muted, m.Summary(), p.Width-2))...)
	}
}

func writeOptimizer(p describe.Page) {
	s := p.App.State()
	if o := s.Summary.Training.Optimizer; o != nil {
		writeMethod(p, o)
		return
	}
	if _, err := train.Read(s.Model()); err != nil {
		p.Text(themes.Error, "✗ "+err.Error())
		return
	}
	p.Text(themes.Plain, "None yet. With one, each run of the model also updates its weights.")
	writeChoices(p, train.Optimizers(), editOptimizer)
}

func writeScheduler(p describe.Page) {
	switch setup := p.App.State().Summary.Training; {
	case setup.Optimizer == nil:
		p.Text(themes.Muted, "A scheduler varies the learning rate with the step. It needs an optimizer first.")
	case setup.Scheduler == nil:
		p.Text(themes.Plain, "None: the rate stays at "+setup.Optimizer.Get("lr")+".")
		writeChoices(p, train.Schedulers(), editScheduler)
	default:
		writeMethod(p, setup.Scheduler)
		p.Heading("Learning rate", "by step")
		p.Add(plotRate(*setup.Scheduler, setup.Optimizer.LearningRate(), p.Width, max(p.Width/4, 8))...)
	}
}

// plotRate draws a schedule with its axes.
func plotRate(s train.Scheduler, base float64, width, height int) []text.Line {
	const samples = 512
	horizon, peak := s.Horizon(), 0.0
	rate := func(x float64) float64 { return s.Rate(base, int64(math.Round(x*float64(horizon)))) }
	for i := range samples + 1 {
		peak = max(peak, rate(float64(i)/samples))
	}
	top := text.Muted(display.Approx(peak))
	margin := top.Width() + 1
	lines := text.Curve(themes.Accent, func(x float64) float64 { return rate(x) / max(peak, math.SmallestNonzeroFloat64) }, width-margin-1, height-2)
	for y := range lines {
		label, axis := text.Line(nil), '│'
		if y == 0 {
			label, axis = top, '┤'
		} else if y == len(lines)-1 {
			label, axis = text.Muted("0"), '┤'
		}
		lines[y] = text.Join(label.Right(margin-1), text.Space(1), text.Repeat(themes.Border, axis, 1), lines[y])
	}
	return append(lines,
		text.Join(text.Space(margin), text.Repeat(themes.Border, '╰', 1), text.Repeat(themes.Border, '─', width-margin-1)),
		text.Spread(text.Join(text.Space(margin+1), text.Muted("0")), text.Muted("step "+display.Count(horizon)), width))
}
