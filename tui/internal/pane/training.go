package pane

import (
	"math"
	"slices"

	"onnxtui/internal/command"
	"onnxtui/internal/display"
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
		optimizer := column{text.New(themes.Heading, "Optimizer"), 1, []section{writeOptimizer, writeParameters, writeTrainingInfo}}
		scheduler := column{text.New(themes.Heading, "Scheduler"), 1, []section{writeScheduler}}
		if width >= 72 {
			return []column{optimizer, scheduler}
		}
		optimizer.sections = slices.Insert(optimizer.sections, 1, heading("Scheduler"), writeScheduler)
		return []column{optimizer}
	}}}
}

func (p *training) Actions() []ui.Action {
	run := func(name string) func() { return func() { p.app.Apply(nil, command.New(name, nil)) } }
	optimizer, scheduler := func() { editOptimizer(p.app, "") }, func() { editScheduler(p.app, "") }
	own := []ui.Action{ui.Do("o", "add optimizer", "Add an optimizer", optimizer).Or("a"), ui.Do("s", "", "Add a scheduler", scheduler)}
	if setup := p.app.State().Summary.Training; setup.Optimizer != nil {
		own = []ui.Action{ui.Do("o", "edit optimizer", "Change the optimizer", optimizer).Or("e"), ui.Do("s", "add scheduler", "Add a scheduler", scheduler).Or("a")}
		if setup.Scheduler != nil {
			own[1] = ui.Do("s", "edit scheduler", "Change the scheduler", scheduler)
			own = append(own, ui.Do("d", "drop it", "Remove the scheduler", run("scheduler delete")))
		}
		own = append(own, ui.Do("x", "strip", "Remove all training nodes", run("training strip")))
	}
	return append(own, p.columns.Actions()...)
}

// A method is an optimizer or a scheduler.
type method interface {
	Type() string
	Title() string
	Summary() string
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

func writeChoices[M method](p describe.Page, all []M, choose func(ui.App, string)) {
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

func writeParameters(p describe.Page) {
	setup, g := p.App.State().Summary.Training, p.App.State().Model().Graph()
	if setup.Optimizer == nil {
		return
	}
	p.Heading("Each run", "")
	p.Text(themes.Plain, "Feed NAME.grad for each weight, and pass each output X.next back in as X.")
	p.Heading("Trained weights", display.Count(len(setup.Parameters)))
	describe.Each(p, setup.Parameters, func(_ int, parameter train.Parameter) {
		if v, ok := g.Value(parameter.Input); ok {
			p.Named(text.New(themes.Weight, "■ "), themes.Plain, v.Name(), describe.Type(p.App.State(), v), p.To(ui.AtValue(v), v.Name()))
		}
	})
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
