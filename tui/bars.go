package tui

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

func (r *root) titleBar() text.Line {
	s, m := &r.state, r.state.Model()
	left := text.Join(text.Space(1), text.Plain(display.Truncate(r.fileName(), 300)).ClipMiddle(r.width*2/5).Bold())
	if s.Document.Dirty() {
		left = text.Join(left, text.New(themes.Warning, " ●"))
	} else if codec.Salvaged(m) {
		left = text.Join(left, text.New(themes.Warning, " read-only"))
	}
	if r.changedOnDisk {
		left = text.Join(left, text.New(themes.Warning, " changed on disk"))
	}
	details := []text.Line{
		text.Muted(display.Truncate(summary.Producer(m), 40)), text.Newf(themes.Muted, "IR %d", m.Header().IRVersion), nil,
		text.Muted(display.Short(s.Summary.Parameters) + ui.IfElse(s.Summary.Parameters == 1, " param", " params")),
		text.Muted(display.Bytes(s.Summary.Bytes)),
	}
	if version, ok := m.Opsets().Version(model.DefaultDomain); ok {
		details[2] = text.Newf(themes.Muted, "opset %d", version)
	}
	if s.Summary.Parameters == 0 {
		details[3] = nil
	}
	right := text.Join(r.status(), text.Space(1))
	for ; len(details) > 0; details = details[1:] {
		all := text.Join(left, text.Space(2), text.JoinWith(text.New(themes.Border, " · "), details...))
		if all.Width()+right.Width()+1 < r.width {
			return text.Justify(all, right, r.width)
		}
	}
	return text.Justify(left, right, r.width)
}

func (r *root) status() text.Line {
	var sizes []string
	for _, name := range slices.Sorted(maps.Keys(r.state.DimSizes)) {
		sizes = append(sizes, fmt.Sprint(name, "=", r.state.DimSizes[name]))
	}
	dimSizes := text.New(themes.Number, strings.Join(sizes, " ")).Clip(r.width / 3)
	parts := []text.Line{dimSizes}
	switch {
	case r.job != nil:
		parts = append(parts, text.Muted(strings.ToLower(strings.Fields(r.job.Name)[0])+"…"))
	case r.analysing:
		parts = append(parts, text.Muted("checking…"))
	case len(r.state.Problems) == 0 || r.state.Problems[0].Severity == checker.Note:
		parts = append(parts, text.New(themes.Good, "✓ ok"))
	}
	for _, severity := range []checker.Severity{checker.Error, checker.Warning} {
		if count := checker.Count(r.state.Problems, severity); count > 0 {
			number := text.New(describe.SeverityRole(severity), " "+display.Count(count))
			parts = append(parts, text.Join(describe.SeverityIcon(severity), number))
		}
	}
	return text.JoinWith(text.Space(2), r.runStatus(), text.JoinWith(text.Space(2), parts...).OnClick(r.showProblems))
}

// runStatus shows the newest task, or else the result of the last run.
func (r *root) runStatus() text.Line {
	recorded := r.state.Run.Recording
	var status text.Line
	switch {
	case len(r.tasks) > 0:
		return describe.Progress(r.tasks[len(r.tasks)-1].Task, 8)
	case r.state.Run.Err != nil:
		status = text.New(themes.Error, "did not run")
	case recorded == nil:
		return nil
	case r.state.RunIsOutdated():
		status = text.New(themes.Warning, "run outdated")
	case recorded.Failure != nil:
		status = text.New(themes.Error, "run failed")
	default:
		status = text.Muted("ran in " + display.Duration(recorded.Duration))
		if nonFinite := recorded.NonFiniteOutputs(); nonFinite != nil && !recorded.IsOnlyMasked() {
			status = text.Join(status, text.New(themes.Border, " · "), text.New(themes.Error, nonFinite[0]))
		}
	}
	return status.OnClick(func() { r.activateByTitle(ui.RunPane) })
}

func (r *root) showProblems() { r.activateByTitle("Problems") }

// tabBar shortens the titles, and then hides those of the inactive panes, until the bar fits.
func (r *root) tabBar() (bar text.Line) {
	for level := range 4 {
		bar = nil
		for i, p := range r.panes {
			titles := []string{" " + p.title + " ", " " + p.shortTitle + " ", " " + p.shortTitle, ""}
			tab := text.Join(text.Newf(themes.Accent, " %s", paneKey(i)), text.Muted(titles[level]))
			if i == r.active {
				tab = text.Newf(themes.Accent, " %s %s ", paneKey(i), []string{p.title, p.shortTitle}[min(level, 1)]).Bold().Selected()
			}
			bar = append(bar, tab.OnClick(func() { r.activate(i) })...)
		}
		if bar.Width() <= r.width {
			break
		}
	}
	return bar.Fit(r.width)
}

// footer lists the keys that apply. Keys that do not fit are dropped from the end, and the essential ones are dropped last.
func (r *root) footer() text.Line {
	if r.job != nil && r.job.visible {
		return text.Join(text.New(themes.Key, " esc "), text.Muted("cancel")).Fit(r.width)
	}
	actions := slices.DeleteFunc(ui.Reachable(r.actions()), func(a ui.Action) bool { return a.Label == "" })
	items, room := make([]text.Line, len(actions)), r.width+1
	for i, a := range actions {
		items[i] = text.Join(text.Space(1), text.New(themes.Key, ui.KeyName(a.Keys[0])), text.Muted(" "+a.Label+" ")).OnClick(a.Run)
		room -= items[i].Width()
	}
	for _, essential := range [][]string{{"?", "q", "esc", "u", "ctrl+s", "f", "r", "R", "ctrl+t"}, {"?"}} {
		for i := len(items) - 1; room < 0 && i >= 0; i-- {
			if !slices.Contains(essential, actions[i].Keys[0]) {
				room, items[i] = room+items[i].Width(), nil
			}
		}
	}
	return text.Join(items...).Cut(0, r.width).Fit(r.width)
}
