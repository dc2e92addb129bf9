package pane

import (
	"context"
	"slices"

	"onnxtui/checker"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/dialog"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

type problemsPane struct {
	app      ui.App
	list     *widget.ListDetail
	problems []checker.Problem

	// previews caches the effect of each fix, by command. It is valid for snapshot and checkOptions.
	snapshot     *model.Model
	checkOptions checker.Options
	previews     map[string][]widget.Property
	previewing   bool
}

// NewProblems returns the Problems pane.
func NewProblems(app ui.App) ui.Pane {
	p := &problemsPane{app: app}
	p.list = widget.NewListDetail(app, p.describe, nil)
	return p
}

func (p *problemsPane) Refresh() {
	s := p.app.State()
	row, had := p.list.Selected()
	wasSelected := func(problem checker.Problem) bool { return had && problem.Message == p.problems[row].Message }
	if same := slices.IndexFunc(s.Problems, wasSelected); same >= 0 {
		row = same
	}
	p.problems = s.Problems
	if p.snapshot != s.Model() || p.checkOptions != s.CheckOptions {
		p.snapshot, p.checkOptions, p.previews = s.Model(), s.CheckOptions, map[string][]widget.Property{}
	}
	empty := "✓ No problems. Press w to also check the weights for NaN and infinity."
	if s.CheckOptions.Weights {
		empty = "✓ No problems. The weights were checked too."
	}
	verdict := summary.Verdict(p.problems)
	if !s.AnalysisIsCurrent() {
		verdict, empty = "checking…", "Checking…"
	}
	p.list.Title, p.list.Footer = text.Join(text.New(themes.Heading, "Problems"), text.Muted("  "+verdict)), nil
	if s.CheckOptions.Runtime != "" {
		p.list.Footer = text.Muted("for onnxruntime " + s.CheckOptions.Runtime)
	}
	p.list.SetRows(widget.Rows{
		Len: len(p.problems), Wrap: p.wrap, Empty: empty,
		Draw: func(row, width int) text.Line { return p.wrap(row, width, 1)[0] },
		Match: func(i int, f widget.Filter) bool {
			return f.Matches(p.problems[i].Message, p.problems[i].Rule, p.problems[i].Severity.String())
		},
	}, row)
}

// wrap draws a problem's message in at most maxLines lines, with its icon on the left and "fix" on the right if it has one.
func (p *problemsPane) wrap(row, width, maxLines int) []text.Line {
	problem := p.problems[row]
	var fixable text.Line
	if problem.Fix.Command != nil {
		fixable = text.New(themes.Good, " fix")
	}
	room := width - 2 - fixable.Width()
	lines := text.WrapLimit(themes.Plain, problem.Message, room, maxLines)
	lines[0] = text.Join(describe.SeverityIcon(problem.Severity), text.Space(1), lines[0].Fit(room), fixable)
	return append(lines[:1], text.Indent(2, lines[1:])...)
}

func (p *problemsPane) describe(row int, page *widget.Page) {
	problem, detail := p.problems[row], describe.Page{Page: page, App: p.app}
	severity := text.New(describe.SeverityRole(problem.Severity), " "+problem.Severity.String())
	page.Title = text.Join(describe.SeverityIcon(problem.Severity), severity.Bold())
	page.TopRight = text.Muted(problem.Rule)
	page.Text(themes.Plain, problem.Message)
	if p.canFix(problem) {
		l := command.OfFix(problem.Fix)
		page.Heading("Fix", ui.IfElse(problem.Fix.Safe, "safe", "review before applying"))
		label := text.Join(text.New(themes.Good, problem.Fix.Label), text.Muted("  :"+display.Truncate(l.String(), 500)))
		page.AddLink(label, widget.Link{Follow: func() { p.app.Apply(nil, l) }})
		page.Properties(p.preview(l)...)
	}
	if places := ui.PlacesOf(problem); len(places) > 0 {
		page.Heading("Where", "")
		describe.EachLimited(detail, places, func(_ int, at ui.Place) {
			page.AddLink(describe.Line(at, page.Width), detail.LinkTo(at, describe.PlaceName(at)))
		})
	}
}

// canFix rejects a fix from before the last edit, because the fix may name a node by an index that has changed.
func (p *problemsPane) canFix(problem checker.Problem) bool {
	return problem.Fix.Command != nil && p.app.State().AnalysisIsCurrent()
}

// preview returns the effect of a fix. Fixes are tried in the background, one at a time.
func (p *problemsPane) preview(l command.Line) []widget.Property {
	properties, known := p.previews[l.String()]
	if known {
		return properties
	}
	if m, previews, options := p.snapshot, p.previews, p.app.State().CheckOptions; !p.previewing {
		p.previewing = true
		p.app.Background(func(ctx context.Context) func() {
			properties := tryFix(ctx, m, l, options)
			return func() {
				previews[l.String()], p.previewing = properties, false
				p.Refresh()
			}
		})
	}
	return []widget.Property{{Label: "result", Value: "trying it…", Role: themes.Muted}}
}

func tryFix(ctx context.Context, m *model.Model, l command.Line, options checker.Options) []widget.Property {
	result, err := l.Run(m)
	var left []checker.Problem
	if err == nil {
		left, err = options.Check(ctx, result.Model)
	}
	if err != nil {
		return []widget.Property{{Label: "fails", Value: err.Error(), Role: themes.Error}}
	}
	return []widget.Property{{Label: "result", Value: result.Summary}, {Label: "afterwards", Value: summary.Problems(left)}}
}

func (p *problemsPane) Actions() []ui.Action {
	var actions []ui.Action
	s := p.app.State()
	if row, ok := p.list.Selected(); ok {
		problem := p.problems[row]
		if p.canFix(problem) {
			actions = append(actions, ui.Bind("x", "fix", "Apply this fix", func() { p.app.Apply(nil, command.OfFix(problem.Fix)) }))
		} else if problem.Fix.Command == nil {
			actions = append(actions, ui.Bind("x", "", "", func() { p.app.ShowInfo("This problem has no automatic fix") }))
		}
		if problem.Graph != nil {
			actions = append(actions, ui.Bind("right", "go there", "Go to the problem's location", func() {
				describe.ChoosePlace(p.app, "Go to", ui.PlacesOf(problem))
			}).Or("l"))
		}
		actions = append(actions, ui.Bind("y", "", "Copy the message", func() { p.app.Copy(problem.Message) }))
	}
	if len(p.problems) > 0 {
		label := ui.If(slices.ContainsFunc(p.problems, func(problem checker.Problem) bool { return problem.Fix.Safe }), "fix all")
		all := command.New("fix", nil)
		if s.CheckOptions.Runtime != "" {
			all.Options = []command.Option{{Key: "ort", Value: s.CheckOptions.Runtime}}
		}
		actions = append(actions, ui.Bind("X", label, "Apply all safe fixes", func() {
			if label == "" {
				p.app.ShowInfo("No problem has a safe fix. Select a problem to see whether it has another fix, which x applies.")
			} else {
				p.app.Apply(nil, all)
			}
		}))
	}
	weights := ui.Bind("w", "check weights", "Turn the check of the weights for NaN and infinity on or off", func() {
		s.CheckOptions.Weights = !s.CheckOptions.Weights
		p.app.Analyse()
	})
	if s.CheckOptions.Weights {
		weights.Label = "skip weights"
	}
	runtime := ui.Bind("v", "runtime", "Check against another release of onnxruntime", p.chooseRuntime)
	return append(p.list.Actions(actions...), weights, runtime)
}

func (p *problemsPane) chooseRuntime() {
	releases := checker.Runtimes()
	slices.Reverse(releases)
	dialog.ChooseByLabel(p.app, "Check against onnxruntime", releases, func(release string) string {
		return release
	}, func(release string) {
		p.app.State().CheckOptions.Runtime = release
		p.app.Analyse()
	})
}

func (p *problemsPane) View(width, height int) []text.Line { return p.list.View(width, height) }
