package pane

import (
	"cmp"
	"math"
	"slices"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/model/train"
	"onnxtui/themes"
	"onnxtui/tui/internal/chart"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

type trainingPane struct {
	columnLayout
	gradients gradientList

	// wantsSetup is the user's choice of the Setup tab. It lasts until a training run starts or resumes.
	wantsSetup, wasRunning bool
}

// NewTraining returns the Training pane.
func NewTraining(app ui.App) ui.Pane {
	return &trainingPane{gradients: gradientList{app: app}, columnLayout: columnLayout{app: app, arrange: func(width int) []column {
		titled := func(title string, sections ...section) column {
			return column{text.New(themes.Heading, title), 1, sections}
		}
		optimizer := []section{writeOptimizer, heading("Scheduler"), writeScheduler}
		objective := []section{writeLoss, writeFeedsAndResults, writeTrainedWeights, writeTrainingInfo}
		switch {
		case width >= widget.WideScreen:
			return []column{
				titled("Optimizer", writeOptimizer, writeTrainedWeights, writeTrainingInfo),
				titled("Loss", writeLoss, writeFeedsAndResults),
				titled("Scheduler", writeScheduler),
			}
		case width >= 72:
			return []column{titled("Optimizer", optimizer...), titled("Loss", objective...)}
		}
		return []column{titled("Optimizer", slices.Concat(optimizer, []section{heading("Loss")}, objective)...)}
	}}}
}

func (p *trainingPane) Refresh() {
	isRunning := p.app.State().Training.IsRunning()
	p.wantsSetup, p.wasRunning = p.wantsSetup && (p.wasRunning || !isRunning), isRunning
	p.columnLayout.Refresh()
}

func (p *trainingPane) showsSetup() bool { return p.wantsSetup || p.app.State().Training.Last() == nil }

func (p *trainingPane) canRepeat() bool {
	return p.app.State().Training.Last() != nil && training.IsReady(p.app.State())
}

func (p *trainingPane) View(width, height int) []text.Line {
	status := p.viewStatusBox(width, height)
	if p.showsSetup() {
		return append(status, p.columnLayout.View(width, height-len(status))...)
	}
	return append(status, p.viewCurves(width, height-len(status))...)
}

func (p *trainingPane) Actions() []ui.Action {
	apply := func(name string) func() { return func() { p.app.Apply(nil, command.New(name, nil)) } }
	t, setup, items, next := &p.app.State().Training, p.app.State().Summary.Training, p.setupItems(), p.nextAction()
	actions := []ui.Action{ui.Bind("space", next.label, "Complete the setup, and then train, pause or resume", next.choose)}
	if last := t.Last(); last != nil {
		label := ui.If(last.Committed == p.app.State().Model() && (last.Status == ui.Failed || len(last.Notes) > 0), "report")
		actions = append(actions, ui.Bind("m", label, "Show the last training run's metrics and notes, and why it stopped", p.showReport))
	}
	if p.canRepeat() {
		actions = append(actions,
			ui.Bind("v", "try another", "Retrain from the initial weights, with another optimizer, learning rate or scheduler", func() {
				training.ChooseVariation(p.app)
			}),
			ui.Bind("t", "start over", "Retrain from the initial weights, with the current optimizer and scheduler",
				func() { training.Restart(p.app) }))
	}
	actions = append(actions,
		ui.Bind("o", "optimizer", "Add or change the optimizer", items[1].choose).Or("a", "e"),
		ui.Bind("s", ui.If(setup.Optimizer != nil, "scheduler"), "Add or change the scheduler", items[2].choose),
		ui.Bind("L", "loss", "Add or change the loss", items[0].choose),
		ui.Bind("D", "data", "Choose the data, the training length, the batch size and the held-out fraction", items[3].choose))
	if setup.Optimizer != nil || setup.Objective != nil {
		actions = append(actions, ui.Bind("x", "strip", "Remove all training nodes, and keep the weights", apply("training strip")))
	}
	if t.Last() != nil {
		actions = append(actions, ui.Bind("w", "", "Switch between the curves and the setup", func() { p.wantsSetup = !p.wantsSetup }))
	}
	if len(t.Runs) > 1 {
		actions = append(actions, ui.Bind("c", "clear runs", "Remove the curves of the earlier training runs", func() {
			t.Runs = []*ui.TrainingRun{t.Last()}
		}))
	}
	isSetup := p.showsSetup()
	actions = append(actions, ui.Bind("i", ui.If(isSetup, "load weights"), "Load trained weights from a .npz file", func() {
		loadState(p.app)
	}))
	if setup.Scheduler != nil {
		actions = append(actions, ui.Bind("d", ui.If(isSetup, "no scheduler"), "Remove the scheduler", apply("scheduler delete")))
	}
	if setup.Objective != nil {
		actions = append(actions, ui.Bind("n", ui.If(isSetup, "no loss"), "Remove the loss", apply("loss delete")))
	}
	if isSetup {
		return append(actions, p.columnLayout.Actions()...)
	}
	return append(actions, p.gradients.actions()...)
}

type menuItem interface {
	Type() string
	Title() string
	Summary() string
}

type optimizerOrScheduler interface {
	menuItem
	Options() []train.Option
	Get(name string) string
}

func writeTypeAndOptions(p describe.Page, m optimizerOrScheduler) {
	p.Add(text.New(themes.Accent, m.Title()).Bold())
	p.Text(themes.Muted, m.Summary())
	p.Gap()
	var properties []widget.Property
	for _, o := range m.Options() {
		properties = append(properties, widget.NumberProperty(o.Name, m.Get(o.Name)))
	}
	p.Properties(properties...)
}

func writeChoices[M menuItem](p describe.Page, all []M, choose func(ui.App, string)) {
	for _, m := range all {
		p.Gap()
		p.AddLink(text.New(themes.Accent, "+ "+m.Title()), widget.Link{Follow: func() { choose(p.App, m.Type()) }})
		p.Add(text.Indent(2, text.Wrap(themes.Muted, m.Summary(), p.Width-2))...)
	}
}

func writeOptimizer(p describe.Page) {
	s := p.App.State()
	if o := s.Summary.Training.Optimizer; o != nil {
		writeTypeAndOptions(p, o)
		return
	}
	if _, err := train.Read(s.Model()); err != nil {
		p.Text(themes.Error, "✗ "+err.Error())
		return
	}
	p.Text(themes.Plain, "No optimizer yet. With an optimizer, each run of the model also updates its weights.")
	writeChoices(p, train.Optimizers(), editOptimizer)
}

func writeScheduler(p describe.Page) {
	switch setup := p.App.State().Summary.Training; {
	case setup.Optimizer == nil:
		p.Text(themes.Muted, "A scheduler varies the learning rate with the training step. It needs an optimizer first.")
	case setup.Scheduler == nil:
		p.Text(themes.Plain, "No scheduler: the learning rate stays at "+setup.Optimizer.Get("lr")+".")
		writeChoices(p, train.Schedulers(), editScheduler)
	default:
		writeTypeAndOptions(p, setup.Scheduler)
		p.Heading("Learning rate", "by step")
		p.Add(plotLearningRate(setup, 0, p.Width, max(p.Width/4, 8))...)
	}
}

// plotLearningRate draws a schedule over the given steps, or over the scheduler's own horizon if steps is 0.
func plotLearningRate(setup train.Setup, steps, width, height int) []text.Line {
	horizon := cmp.Or(int64(steps), setup.Scheduler.Horizon())
	c := chart.Chart{To: float64(horizon), Left: "0", Right: "step " + display.Count(horizon)}
	c.Curves = []chart.Curve{{Points: learningRatePoints(setup, 0, horizon, 2*width), Role: themes.Accent}}
	_, peak := chart.YRange(c.Curves)
	c.Scale = chart.Linear(peak)
	return c.Draw(width, height)
}

// learningRatePoints returns the learning rate at evenly spaced steps in the range [from, to].
func learningRatePoints(setup train.Setup, from, to int64, count int) (points []chart.Point) {
	for i := 0; i <= count && from <= to; i++ {
		step, rate := from+int64(math.Round(float64(i)/float64(count)*float64(to-from))), setup.Optimizer.LearningRate()
		if setup.Scheduler != nil {
			rate = setup.Scheduler.Rate(rate, step)
		}
		points = append(points, chart.Point{X: float64(step), Y: rate})
	}
	return points
}
