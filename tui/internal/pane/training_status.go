package pane

import (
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

// A setupItem is one thing to choose before training: the loss, optimizer, scheduler or data.
type setupItem struct {
	name, key string
	value     string // "" until it has been chosen
	choose    func()

	// label is for the footer, and prompt for the pane. An optional item has neither.
	label, prompt string
}

func (p *trainingPane) setupItems() []setupItem {
	s := p.app.State()
	setup := s.Summary.Training
	loss := setupItem{
		name: "loss", key: "L", choose: func() { editLoss(p.app, "") },
		label: "add a loss", prompt: "add a loss, from which the model computes its gradients",
	}
	optimizer := setupItem{
		name: "optimizer", key: "o", choose: func() { editOptimizer(p.app, "") },
		label: "add an optimizer", prompt: "add an optimizer, which updates the weights",
	}
	scheduler := setupItem{name: "scheduler", key: "s", choose: func() { editScheduler(p.app, "") }}
	data := setupItem{
		name: "data", key: "D", choose: func() { training.Pause(p.app, func() { training.ChooseData(p.app) }) },
		label: "choose data", prompt: "choose the data and start training",
	}
	if setup.Objective != nil {
		loss.value = setup.Objective.Type()
	}
	if setup.Optimizer != nil {
		optimizer.value = setup.Optimizer.Title() + " " + display.Approx(setup.Optimizer.LearningRate())
	}
	if setup.Scheduler != nil {
		scheduler.value = setup.Scheduler.Type()
	}
	if s.Training.Data != nil {
		data.value = filepath.Base(s.Training.Data.Name)
	}
	return []setupItem{loss, optimizer, scheduler, data}
}

// nextAction returns what the space bar does: pause the training, choose the first missing part of the setup, or train.
func (p *trainingPane) nextAction() setupItem {
	s := p.app.State()
	if s.Training.IsRunning() {
		return setupItem{label: "pause", choose: func() { training.Pause(p.app, func() {}) }}
	}
	for _, missing := range p.setupItems() {
		if missing.value == "" && missing.label != "" {
			return missing
		}
	}
	start := setupItem{label: "train", prompt: "train for " + s.Training.Sizes.Length(), choose: func() { training.Start(p.app) }}
	if training.CanResume(s) {
		start.label = ui.IfElse(s.Training.Last().Status == ui.Paused, "resume", "train more")
	}
	return start
}

// viewStatusBox draws the top box: the setup, and the training's progress or the next action.
func (p *trainingPane) viewStatusBox(width, height int) []text.Line {
	inner, box := width-4, text.Box{Title: text.New(themes.Heading, "Training")}
	if run := p.app.State().Training.Last(); run != nil {
		box.TopRight = p.viewTabs()
	}
	lines := append([]text.Line{p.viewSetupItems(inner)}, p.viewProgressOrPrompt(inner, max(height/5, 1))...)
	return box.Draw(text.Indent(1, lines), width, len(lines)+2)
}

func (p *trainingPane) viewTabs() text.Line {
	tab := func(title string, isSetup bool) text.Line {
		label := text.Muted(" " + title + " ")
		if isSetup == p.showsSetup() {
			label = label.WithRole(themes.Accent).Bold().Selected()
		}
		return label.OnClick(func() { p.wantsSetup = isSetup })
	}
	return text.Join(text.New(themes.Key, "w "), tab("Curves", false), tab("Setup", true))
}

func (p *trainingPane) viewSetupItems(width int) (line text.Line) {
	for _, isBrief := range []bool{false, true} {
		var parts []text.Line
		for _, s := range p.setupItems() {
			part := text.Join(text.Muted("○ "+s.name+" "), text.New(themes.Key, s.key))
			if s.value != "" {
				part = text.Join(text.New(themes.Good, "✓ "), text.Muted(ui.If(!isBrief, s.name+" ")), text.Plain(s.value).ClipMiddle(32))
			}
			parts = append(parts, part.OnClick(s.choose))
		}
		if line = text.JoinWith(text.New(themes.Border, ui.IfElse(isBrief, " › ", "  ›  ")), parts...); line.Width() <= width {
			break
		}
	}
	return line.Clip(width)
}

func (p *trainingPane) viewProgressOrPrompt(width, maxLines int) []text.Line {
	s := p.app.State()
	run := s.Training.Last()
	withIcon := func(role themes.Role, message string) []text.Line {
		lines := text.Indent(2, text.WrapLimit(themes.Plain, message, width-2, maxLines))
		lines[0] = text.Join(text.Icon(role).Bold(), lines[0].Cut(1, width))
		return lines
	}
	switch next := p.nextAction(); {
	case run != nil && run.CommittedSteps > 0 && s.Summary.Training.Objective == nil && s.Summary.Training.Optimizer == nil:
		return withIcon(themes.Accent, "The training nodes were removed. The model is ready for inference.")
	case run == nil || run.Status > ui.Committing && run.Committed != s.Model():
		again := ui.If(run != nil && p.canRepeat(), "; t starts over")
		if again != "" {
			next.prompt = "train from the current weights"
		}
		prompt := text.Join(text.New(themes.Accent, "• "), text.Plain("Press "), text.New(themes.Key, "space"),
			text.Plain(" to "+next.prompt+again+"."))
		return []text.Line{prompt.Clip(width).OnClick(next.choose)}
	case run.Status == ui.Failed:
		return withIcon(themes.Error, training.FailureMessage(run))
	case len(run.Notes) > 0 && maxLines > 4:
		return append([]text.Line{viewProgress(run, width)}, text.WrapLimit(themes.Muted, strings.Join(run.Notes, " "), width, 2)...)
	}
	return []text.Line{viewProgress(run, width)}
}

func viewProgress(run *ui.TrainingRun, width int) text.Line {
	h, sizes := run.History(), run.Sizes
	status, total := text.New(themes.Accent, "▶ Running"), display.Count(sizes.Steps)
	times := h.Remaining(sizes.Steps).Round(time.Second).String() + " left"
	switch run.Status {
	case ui.Paused:
		status = text.New(themes.Warning, "■ Paused")
	case ui.Finished:
		status, times = text.New(themes.Good, "✓ Finished"), "took "+display.Duration(h.StepTime+h.EvaluationTime)
	}
	step := text.Plain(display.Count(h.Steps())).AlignRight(len(total))
	details := []text.Line{text.Join(text.Muted("step "), step, text.Muted(" of "+total))}
	if h.Steps() > 0 {
		epoch := float64(h.Next()) / float64(sizes.StepsPerEpoch)
		details = append(details, text.Plain(times), text.Newf(themes.Muted, "epoch %.1f", epoch),
			text.Muted(display.Duration(h.StepTime/time.Duration(h.Steps()))+" per step"))
	}
	line := text.Join(status.Bold().Fit(11), text.ProgressBar(int64(h.Steps()), int64(sizes.Steps), width/4), text.Space(2), details[0])
	for _, detail := range details[1:] {
		if line.Width()+detail.Width()+3 <= width {
			line = text.Join(line, text.New(themes.Border, " · "), detail)
		}
	}
	return line
}

// showReport opens the full report of the last training run, which the status box may have truncated.
func (p *trainingPane) showReport() {
	run := p.app.State().Training.Last()
	dialog.OpenPage(p.app, "Report", func(page *widget.Page) {
		if run.Status == ui.Failed {
			page.Text(themes.Plain, training.FailureMessage(run))
			page.Gap()
		}
		h, sizes := run.History(), run.Sizes
		properties := []widget.Property{
			{Label: "loss", Value: run.Setup.Objective.Type()},
			{Label: "optimizer", Value: run.Setup.Optimizer.String()},
		}
		if run.Setup.Scheduler != nil {
			properties = append(properties, widget.Property{Label: "scheduler", Value: run.Setup.Scheduler.String()})
		}
		properties = append(properties,
			widget.Property{Label: "data", Value: sizes.DescribeSplit()}, widget.Property{Label: "run", Value: sizes.Length()})
		if h.Steps() > 0 {
			properties = append(properties, widget.Property{Label: "at step " + display.Count(h.Next()), Value: training.FinalMetrics(h)})
		}
		page.Properties(properties...)
		for _, note := range run.Notes {
			page.Gap()
			page.Text(themes.Muted, note)
		}
	})
}
