package pane

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/training"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A stage is one of the things that a run needs.
type stage struct {
	name, key string
	chosen    string // "" until it is
	choose    func()

	// verb is for the footer, and prompt for the pane. An optional stage has neither.
	verb, prompt string
}

func (p *trainingPane) stages() []stage {
	s := p.app.State()
	setup := s.Summary.Training
	loss := stage{
		name: "loss", key: "L", choose: func() { editLoss(p.app, "") },
		verb: "add a loss", prompt: "add a loss, from which the model computes its gradients",
	}
	optimizer := stage{
		name: "optimizer", key: "o", choose: func() { editOptimizer(p.app, "") },
		verb: "add an optimizer", prompt: "add an optimizer, which updates the weights",
	}
	scheduler := stage{name: "scheduler", key: "s", choose: func() { editScheduler(p.app, "") }}
	data := stage{
		name: "data", key: "D", choose: func() { training.Pause(p.app, func() { training.ChooseData(p.app) }) },
		verb: "choose data", prompt: "choose the data and start training",
	}
	if setup.Objective != nil {
		loss.chosen = setup.Objective.Type()
	}
	if setup.Optimizer != nil {
		optimizer.chosen = setup.Optimizer.Title() + " " + display.Approx(setup.Optimizer.LearningRate())
	}
	if setup.Scheduler != nil {
		scheduler.chosen = setup.Scheduler.Type()
	}
	if s.Training.Data != nil {
		data.chosen = filepath.Base(s.Training.Data.Name)
	}
	return []stage{loss, optimizer, scheduler, data}
}

// next returns what the space bar does, which leads from an inference model to a trained one.
func (p *trainingPane) next() stage {
	s := p.app.State()
	if s.Training.IsRunning() {
		return stage{verb: "pause", choose: func() { training.Pause(p.app, func() {}) }}
	}
	for _, missing := range p.stages() {
		if missing.chosen == "" && missing.verb != "" {
			return missing
		}
	}
	start := stage{verb: "train", prompt: "train for " + s.Training.Planned.Length(), choose: func() { training.Start(p.app) }}
	if training.CanGoOn(s) {
		start.verb = ui.Either(s.Training.Last().Status == ui.Paused, "go on", "train more")
	}
	return start
}

// viewStatus draws the box above the rest: what is chosen, and how the run stands or what to do next.
func (p *trainingPane) viewStatus(width, height int) []text.Line {
	inner, box := width-4, text.Box{Title: text.New(themes.Heading, "Training")}
	if run := p.app.State().Training.Last(); run != nil {
		box.Corner = p.viewTabs()
	}
	lines := append([]text.Line{p.viewStages(inner)}, p.viewState(inner, max(height/5, 1))...)
	return box.Draw(text.Indent(1, lines), width, len(lines)+2)
}

func (p *trainingPane) viewTabs() text.Line {
	tab := func(title string, isSetup bool) text.Line {
		label := text.Muted(" " + title + " ")
		if isSetup == p.showsSetup() {
			label = label.As(themes.Accent).Bold().Selected()
		}
		return label.OnClick(func() { p.wantsSetup = isSetup })
	}
	return text.Join(text.New(themes.Key, "w "), tab("Curves", false), tab("Setup", true))
}

func (p *trainingPane) viewStages(width int) (line text.Line) {
	for _, isBrief := range []bool{false, true} {
		var parts []text.Line
		for _, s := range p.stages() {
			part := text.Join(text.Muted("○ "+s.name+" "), text.New(themes.Key, s.key))
			if s.chosen != "" {
				part = text.Join(text.New(themes.Good, "✓ "), text.Muted(ui.When(!isBrief, s.name+" ")), text.Plain(s.chosen).Squeeze(32))
			}
			parts = append(parts, part.OnClick(s.choose))
		}
		if line = text.Separated(text.New(themes.Border, ui.Either(isBrief, " › ", "  ›  ")), parts...); line.Width() <= width {
			break
		}
	}
	return line.Clip(width)
}

func (p *trainingPane) viewState(width, most int) []text.Line {
	s := p.app.State()
	run := s.Training.Last()
	signed := func(role themes.Role, sign, message string) []text.Line {
		lines := text.Indent(2, text.WrapTo(themes.Plain, message, width-2, most))
		lines[0] = text.Join(text.New(role, sign).Bold(), lines[0].Cut(1, width))
		return lines
	}
	switch next := p.next(); {
	case run != nil && run.Kept > 0 && s.Summary.Training.Objective == nil && s.Summary.Training.Optimizer == nil:
		return signed(themes.Accent, "•", "The model has no training nodes now, and is one for inference.")
	case run == nil || run.Status > ui.Keeping && run.Result != s.Model():
		again := ui.When(run != nil && p.canRepeat(), "; t starts over")
		if again != "" {
			next.prompt = "train from the weights as they are"
		}
		prompt := text.Join(text.New(themes.Accent, "• "), text.Plain("Press "), text.New(themes.Key, "space"),
			text.Plain(" to "+next.prompt+again+"."))
		return []text.Line{prompt.Clip(width).OnClick(next.choose)}
	case run.Status == ui.Failed:
		return signed(themes.Error, "✗", training.Explanation(run))
	case len(run.Notes) > 0 && most > 4:
		return append([]text.Line{viewProgress(run, width)}, text.WrapTo(themes.Muted, strings.Join(run.Notes, " "), width, 2)...)
	}
	return []text.Line{viewProgress(run, width)}
}

func viewProgress(run *ui.TrainingRun, width int) text.Line {
	h, plan := run.History(), run.Schedule
	state, total := text.New(themes.Accent, "▶ Running"), display.Count(plan.Steps)
	times := h.Remaining(plan.Steps).Round(time.Second).String() + " left"
	switch run.Status {
	case ui.Paused:
		state = text.New(themes.Warning, "■ Paused")
	case ui.Finished:
		state, times = text.New(themes.Good, "✓ Finished"), "took "+display.Duration(h.StepTime+h.EvaluationTime)
	}
	facts := []text.Line{text.Join(text.Muted("step "), text.Plain(display.Count(h.Steps())).Right(len(total)), text.Muted(" of "+total))}
	if h.Steps() > 0 {
		facts = append(facts, text.Plain(times), text.Muted(fmt.Sprintf("epoch %.1f", float64(h.Next())/float64(plan.StepsPerEpoch))),
			text.Muted(display.Duration(h.StepTime/time.Duration(h.Steps()))+" a step"))
	}
	line := text.Join(state.Bold().Fit(11), text.Progress(int64(h.Steps()), int64(plan.Steps), width/4), text.Space(2), facts[0])
	for _, fact := range facts[1:] {
		if line.Width()+fact.Width()+3 <= width {
			line = text.Join(line, text.New(themes.Border, " · "), fact)
		}
	}
	return line
}

// showReport opens all that there is to say of the last run, which the status may have cut.
func (p *trainingPane) showReport() {
	run := p.app.State().Training.Last()
	dialog.Read(p.app, "Report", func(page *widget.Page) {
		if run.Status == ui.Failed {
			page.Text(themes.Plain, training.Explanation(run))
			page.Gap()
		}
		h, plan := run.History(), run.Schedule
		facts := []widget.Fact{{Label: "loss", Value: run.Setup.Objective.Type()}, {Label: "optimizer", Value: run.Setup.Optimizer.String()}}
		if run.Setup.Scheduler != nil {
			facts = append(facts, widget.Fact{Label: "scheduler", Value: run.Setup.Scheduler.String()})
		}
		facts = append(facts, widget.Fact{Label: "data", Value: plan.Division()}, widget.Fact{Label: "run", Value: plan.Length()})
		if h.Steps() > 0 {
			facts = append(facts, widget.Fact{Label: "at step " + display.Count(h.Next()), Value: training.Outcome(h)})
		}
		page.Facts(facts...)
		for _, note := range run.Notes {
			page.Gap()
			page.Text(themes.Muted, note)
		}
	})
}
