package runpane

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"onnxtui/checker"
	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/recording"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/themes"
	"onnxtui/tui/internal/running"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A finding is one message above the table. Its role selects its icon.
type finding struct {
	role    themes.Role
	message string
}

const topClasses = "Top classes"

func (f finding) listsClasses() bool { return strings.HasPrefix(f.message, topClasses) }

func (f finding) lines(width, maxLines int) []text.Line {
	icon := text.Icon(f.role).Bold()
	role := map[themes.Role]themes.Role{themes.Muted: themes.Muted}[f.role]
	message := strings.Join(strings.Fields(display.Truncate(f.message, 8000)), " ")
	lines := text.WrapLimit(role, strings.ReplaceAll(message, "?.", "?"), width-2, maxLines)
	for i := range lines {
		lines[i], icon = text.Join(icon.Fit(2), lines[i]), nil
	}
	return lines
}

// findings returns the messages for the current view, the most important first.
func (p *pane) findings() (findings []finding) {
	s := p.app.State()
	run := &s.Run
	switch {
	case run.Err != nil:
		advice := "Press e to change the inputs or the engine" + ui.If(run.Settings.UseRuntime, ", or o for the built-in engine") + "."
		return []finding{
			{themes.Error, "The model did not run: " + run.Err.Error() + "."},
			{themes.Accent, advice + ui.If(run.Recording != nil, " The results below are from the previous run.")},
		}
	case run.Recording == nil && run.Settings.Sample != nil:
		findings = []finding{{themes.Accent, "Press r to run the model on a sample of the training data, or e to give other inputs."}}
	case run.Recording == nil:
		findings = []finding{{themes.Accent, "Press r to run the model on generated inputs, or e to give your own."}}
	case s.RunIsOutdated():
		findings = []finding{{themes.Warning, "The model has been edited since this run. Press r to run it again."}}
	}
	switch p.currentTab() {
	case ui.ValuesView:
		return append(findings, valuesFindings(s)...)
	case ui.CompareView:
		return append(findings, compareFindings(run, p.table.mostError)...)
	case ui.QuantizationView:
		return append(findings, quantizationFindings(run)...)
	}
	return append(findings, p.profileFindings()...)
}

func valuesFindings(s *ui.State) (findings []finding) {
	r := s.Run.Recording
	add := func(role themes.Role, format string, args ...any) {
		findings = append(findings, finding{role, fmt.Sprintf(format, args...)})
	}
	if r.Failure != nil {
		add(themes.Error, "%s.", runner.FailureMessage(r.Failure))
	}
	if hasUnsupportedOperator(r) {
		add(themes.Accent, "Press o to run the model on your own onnxruntime, which may support what the built-in engine lacks.")
	}
	switch {
	case r.IsOnlyMasked():
		add(themes.Good, "The outputs are finite, except for a mask: %s.", r.NonFinite.Message)
	case r.NonFinite != nil:
		add(themes.Error, "%s.", r.CauseMessage())
	case r.InternalNonFinite != nil:
		add(themes.Warning, "%s.", r.InternalNonFiniteMessage())
	case r.Failure == nil:
		add(themes.Good, "The model ran, and no output holds NaN or an infinity.")
	}
	findings = append(findings, float32Hint(s)...)
	isCheckerError := func(p checker.Problem) bool { return p.Severity == checker.Error && !recording.IsOfRun(p) }
	if !r.IsOnlyMasked() && r.MayBlameInputs(r.Inputs) && !slices.ContainsFunc(s.Problems, isCheckerError) {
		add(themes.Muted, "The generated inputs may be the cause. Press e to give real ones.")
	} else if note := r.Inputs.SuspectDimsNote(); note != "" && r.Failure != nil {
		add(themes.Muted, "%s", note)
	}
	if len(r.Overflows) == 1 {
		add(themes.Warning, "%s.", r.Overflows[0].Message())
	} else if len(r.Overflows) > 1 {
		count := display.Plural(len(r.Overflows), "value")
		add(themes.Warning, "%s would overflow float16. The first is %q.", count, r.Overflows[0].Value.Name())
	}
	for _, prediction := range r.Predictions {
		var classes []string
		for _, c := range prediction.Classes {
			name := strings.TrimSpace(fmt.Sprintf("#%d %s", c.Index, display.Truncate(c.Label, 30)))
			classes = append(classes, fmt.Sprintf("%s (%.3g)", name, c.Score))
		}
		add(themes.Accent, topClasses+"%s: %s", ui.If(len(r.Outputs) > 1, " in "+prediction.Output), strings.Join(classes, ", "))
	}
	if len(s.Document.History()) > 0 && s.Run.Reference == nil && r.Failure == nil && r.NonFinite == nil {
		add(themes.Muted, "Press c to compare the values with those before the last edit.")
	}
	for _, note := range slices.Concat(r.Notes, r.Inputs.Notes) {
		add(themes.Muted, "%s", note)
	}
	return findings
}

func hasUnsupportedOperator(r *recording.Recording) bool {
	return r != nil && r.Failure != nil && errors.Is(r.Failure, eval.ErrUnsupported) && !running.RanOnRuntime(r)
}

func (p *pane) profileFindings() (findings []finding) {
	costs, s := p.table.profile, p.app.State()
	if costs == nil || len(costs.Nodes) == 0 {
		return nil
	}
	totals := []string{display.ShortFloat(costs.Total.MACs) + " MACs", display.Bytes(costs.Total.Weights) + " of weights"}
	if costs.Total.Duration > 0 {
		basis := ui.IfElse(costs.Runs > 0, "median of "+display.Plural(costs.Runs, "run"), "one run, approximate")
		totals = append([]string{display.Duration(costs.Total.Duration) + " in nodes (" + basis + ")"}, totals...)
	} else if assumption := summary.Assumption(s.Types); assumption != "" {
		totals = append(totals, assumption)
	}
	findings = append(findings, finding{themes.Accent, strings.Join(totals, " · ")})
	if peak := costs.Peak; peak.Node != (model.Node{}) {
		size := summary.Size(peak.Bytes, peak.Partial)
		message := fmt.Sprintf("The peak activation memory is %s, at %s.", size, runner.Label(peak.Node, nil))
		findings = append(findings, finding{themes.Accent, message})
	}
	if r := s.Run.Recording; r != nil {
		if r.Failure != nil {
			findings = append(findings, finding{themes.Warning, "The run stopped early, so the later nodes are missing."})
		}
		for _, note := range r.Notes {
			findings = append(findings, finding{themes.Muted, note})
		}
	}
	return findings
}

func compareFindings(run *ui.Run, mostError *compare.Pair) (findings []finding) {
	c := run.Comparison
	switch {
	case run.Reference == nil:
		return []finding{{themes.Accent, "Press c to choose what to compare the values with."}}
	case c == nil:
		return []finding{{themes.Accent, "Press r to compare the values with those of " + running.ReferenceName(run) + "."}}
	case c.Err != nil:
		return []finding{{themes.Error, fmt.Sprintf("The comparison did not run: %v.", c.Err)}, {themes.Accent, "Press c to choose again."}}
	}
	worst := 0.0
	for _, output := range c.Outputs {
		worst = max(worst, output.Error)
	}
	headline := finding{themes.Good, "The outputs agree with those of " + running.ReferenceName(run)}
	if !c.Agree {
		headline = finding{themes.Error, "The outputs differ from those of " + running.ReferenceName(run)}
	}
	headline.message += ui.If(worst > 0 && !math.IsInf(worst, 0), ", with an error of "+compare.Percent(worst)) + "."
	if c.Cause != nil {
		headline.message += " " + c.Cause.Message + "."
	} else if mostError != nil {
		label := runner.Label(mostError.Node(), nil)
		headline.message += " " + label + " adds the most error: " + compare.Percent(mostError.Added) + "."
	}
	findings = append(findings, headline)
	paired := fmt.Sprintf("%s of %s have a counterpart in the reference. Tolerance: %s, where a is the reference's value.",
		display.Count(len(c.Values)), display.Plural(c.Computed, "value"), c.Tolerance)
	findings = append(findings, finding{themes.Muted, paired})
	for _, note := range c.Notes {
		findings = append(findings, finding{themes.Muted, note})
	}
	return findings
}

func quantizationFindings(run *ui.Run) (findings []finding) {
	q := run.Quantization
	switch {
	case q == nil:
		return []finding{{themes.Accent, "Press r to measure the quantized tensors."}}
	case q.Err != nil:
		return []finding{{themes.Error, fmt.Sprintf("The quantized tensors were not measured: %v.", q.Err)}}
	case len(q.Tensors) > 0 && q.Tensors[0].Warning != "":
		worst := q.Tensors[0]
		findings = []finding{{themes.Warning, fmt.Sprintf("%q is the most suspicious: %s.", worst.Value.Name(), worst.Warning)}}
	case !q.IsPartial:
		findings = []finding{{themes.Good, "No problem was found in " + display.Plural(len(q.Tensors), "quantized tensor") + "."}}
	}
	if q.IsPartial {
		findings = append(findings, finding{themes.Warning, "A node failed, so the activations after it are missing."})
	}
	if q.OfReference {
		findings = append(findings, finding{themes.Muted, "These are the tensors of " + run.Reference.Title + "."})
	} else if run.Reference == nil {
		findings = append(findings, finding{themes.Muted, "For each tensor's error, press c and choose the float model."})
	}
	return findings
}

// inputsLine shows each input's source and shape, in a shorter form if that does not fit.
func inputsLine(inputs []feed.Input, width int) (line text.Line) {
	for _, isBrief := range []bool{false, true} {
		var parts []text.Line
		for _, in := range inputs[:min(len(inputs), 12)] {
			source, shape := display.Truncate(in.Source, 200), in.Value.Type().Short()
			if _, values, hasPrefix := strings.Cut(source, ": "); in.IsGenerated && hasPrefix {
				source = values // without the prefix that says that the input was generated
			}
			if isBrief {
				source = ui.If(!in.IsGenerated, filepath.Base(strings.Fields(source + " -")[0]))
				shape = shape[max(strings.Index(shape, "["), 0):]
			}
			name := text.Name(themes.Plain, in.Name, 24)
			parts = append(parts, text.JoinWith(text.Space(1), name, text.Muted(source), text.New(themes.Declared, shape)))
		}
		if line = text.JoinWith(text.New(themes.Border, " · "), parts...); line.Width() <= width {
			break
		}
	}
	return line.Clip(width)
}
