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

type problems struct {
	app     ui.App
	browser *widget.Browser
	list    []checker.Problem

	// previews says what each fix would do to a model, by its command.
	of         *model.Model
	checking   checker.Options
	previews   map[string][]widget.Fact
	previewing bool
}

// NewProblems returns the Problems pane.
func NewProblems(app ui.App) ui.Pane {
	p := &problems{app: app}
	p.browser = widget.NewBrowser(app, p.describe, nil)
	return p
}

func (p *problems) Refresh() {
	s := p.app.State()
	row, had := p.browser.Selected()
	if same := slices.IndexFunc(s.Problems, func(problem checker.Problem) bool { return had && problem.Message == p.list[row].Message }); same >= 0 {
		row = same
	}
	p.list = s.Problems
	if p.of != s.Model() || p.checking != s.Checking {
		p.of, p.checking, p.previews = s.Model(), s.Checking, map[string][]widget.Fact{}
	}
	empty := "✓ No problems. Press w to also read the weights, for NaN and infinity."
	if s.Checking.Weights {
		empty = "✓ No problems, in the weights either."
	}
	verdict := summary.Verdict(p.list)
	if !s.Analysed() {
		verdict, empty = "checking…", "Checking…"
	}
	p.browser.Title, p.browser.Foot = text.Join(text.New(themes.Heading, "Problems"), text.Muted("  "+verdict)), nil
	if s.Checking.Runtime != "" {
		p.browser.Foot = text.Muted("for onnxruntime " + s.Checking.Runtime)
	}
	p.browser.SetRows(widget.Rows{
		Len: len(p.list), Wrap: p.wrap, Empty: empty,
		Draw: func(row, width int) text.Line { return p.wrap(row, width, 1)[0] },
		Match: func(i int, f widget.Filter) bool {
			return f.Matches(p.list[i].Message, p.list[i].Rule, p.list[i].Severity.String())
		},
	}, row)
}

// wrap draws a problem's message in at most so many lines, between its sign and a note that it has a fix.
func (p *problems) wrap(row, width, most int) []text.Line {
	problem := p.list[row]
	var fixable text.Line
	if problem.Fix.Command != nil {
		fixable = text.New(themes.Good, " fix")
	}
	room := width - 2 - fixable.Width()
	lines := text.WrapTo(themes.Plain, problem.Message, room, most)
	lines[0] = text.Join(describe.Severity(problem.Severity), text.Space(1), lines[0].Fit(room), fixable)
	return append(lines[:1], text.Indent(2, lines[1:])...)
}

func (p *problems) describe(row int, page *widget.Page) {
	problem, detail := p.list[row], describe.Page{Page: page, App: p.app}
	page.Title = text.Join(describe.Severity(problem.Severity), text.New(describe.SeverityRole(problem.Severity), " "+problem.Severity.String()).Bold())
	page.Corner = text.Muted(problem.Rule)
	page.Text(themes.Plain, problem.Message)
	if p.canFix(problem) {
		l := command.OfFix(problem.Fix)
		page.Heading("Fix", ui.Either(problem.Fix.Safe, "safe", "look first"))
		page.AddLink(text.Join(text.New(themes.Good, problem.Fix.Label), text.Muted("  :"+display.Head(l.String(), 500))), widget.Link{Follow: func() { p.app.Apply(nil, l) }})
		page.Facts(p.preview(l)...)
	}
	if places := ui.PlacesOf(problem); len(places) > 0 {
		page.Heading("Where", "")
		describe.Each(detail, places, func(_ int, at ui.Place) {
			page.AddLink(describe.Line(at, page.Width), detail.To(at, describe.PlaceName(at)))
		})
	}
}

// canFix denies a fix from before the last edit, which may name a node by a position that has changed.
func (p *problems) canFix(problem checker.Problem) bool {
	return problem.Fix.Command != nil && p.app.State().Analysed()
}

// preview tries a fix in the background, one at a time.
func (p *problems) preview(l command.Line) []widget.Fact {
	facts, known := p.previews[l.String()]
	if known {
		return facts
	}
	if m, previews, options := p.of, p.previews, p.app.State().Checking; !p.previewing {
		p.previewing = true
		p.app.Background(func(ctx context.Context) func() {
			facts := tryFix(ctx, m, l, options)
			return func() {
				previews[l.String()], p.previewing = facts, false
				p.Refresh()
			}
		})
	}
	return []widget.Fact{{Label: "result", Value: "trying it…", Role: themes.Muted}}
}

func tryFix(ctx context.Context, m *model.Model, l command.Line, options checker.Options) []widget.Fact {
	result, err := l.Run(m)
	var left []checker.Problem
	if err == nil {
		left, err = options.Check(ctx, result.Model)
	}
	if err != nil {
		return []widget.Fact{{Label: "refused", Value: err.Error(), Role: themes.Error}}
	}
	return []widget.Fact{{Label: "result", Value: result.Summary}, {Label: "leaves", Value: summary.Problems(left)}}
}

func (p *problems) Actions() []ui.Action {
	var own []ui.Action
	s := p.app.State()
	if row, ok := p.browser.Selected(); ok {
		problem := p.list[row]
		if p.canFix(problem) {
			own = append(own, ui.Do("x", "fix", "Make this fix", func() { p.app.Apply(nil, command.OfFix(problem.Fix)) }))
		}
		if problem.Graph != nil {
			own = append(own, ui.Do("right", "go there", "Go to the place", func() { describe.Offer(p.app, "Go to", ui.PlacesOf(problem)) }).Or("l"))
		}
		own = append(own, ui.Do("y", "", "Copy the message", func() { p.app.Copy(problem.Message) }))
	}
	if len(p.list) > 0 {
		label := ui.When(slices.ContainsFunc(p.list, func(problem checker.Problem) bool { return problem.Fix.Safe }), "fix all")
		all := command.New("fix", nil)
		if s.Checking.Runtime != "" {
			all.Options = []command.Option{{Key: "ort", Value: s.Checking.Runtime}}
		}
		own = append(own, ui.Do("X", label, "Make all safe fixes", func() { p.app.Apply(nil, all) }))
	}
	weights := ui.Do("w", "check weights", "Also read the weights, or stop doing so", func() {
		s.Checking.Weights = !s.Checking.Weights
		p.app.Analyse()
	})
	if s.Checking.Weights {
		weights.Label = "skip weights"
	}
	return append(p.browser.Actions(own...), weights, ui.Do("v", "runtime", "Check against another release of onnxruntime", p.chooseRuntime))
}

func (p *problems) chooseRuntime() {
	releases := checker.Runtimes()
	slices.Reverse(releases)
	dialog.Choose(p.app, "Check against onnxruntime", widget.Rows{
		Len: len(releases), Draw: func(i, _ int) text.Line { return text.Plain(releases[i]) },
		Match: func(i int, f widget.Filter) bool { return f.Matches(releases[i]) },
	}, func(i int) {
		p.app.State().Checking.Runtime = releases[i]
		p.app.Analyse()
	})
}

func (p *problems) View(width, height int) []text.Line { return p.browser.View(width, height) }
