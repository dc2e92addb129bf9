package tui

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"onnxtui/internal/display"
	"onnxtui/internal/summary"
	"onnxtui/model"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

func (r *root) titleBar() text.Line {
	s, m := &r.state, r.state.Model()
	left := text.Join(text.Space(1), text.Plain(display.Head(r.fileName(), 300)).Squeeze(r.width*2/5).Bold())
	if s.Document.Dirty() {
		left = text.Join(left, text.New(themes.Warning, " ●"))
	}
	facts := []text.Line{text.Muted(display.Head(summary.Producer(m), 40)), text.Newf(themes.Muted, "IR %d", m.Header().IRVersion), nil,
		text.Muted(display.Short(s.Summary.Parameters) + " params"), text.Muted(display.Bytes(s.Summary.Bytes))}
	if version, ok := m.Opsets().Version(model.DefaultDomain); ok {
		facts[2] = text.Newf(themes.Muted, "opset %d", version)
	}
	right := text.Join(r.status(), text.Space(1))
	for ; len(facts) > 0; facts = facts[1:] {
		if all := text.Join(left, text.Space(2), text.Separated(text.New(themes.Border, " · "), facts...)); all.Width()+right.Width() < r.width {
			return text.Spread(all, right, r.width)
		}
	}
	return text.Spread(left, right, r.width)
}

func (r *root) status() text.Line {
	var sizes []string
	for _, name := range slices.Sorted(maps.Keys(r.state.Sizes)) {
		sizes = append(sizes, fmt.Sprint(name, "=", r.state.Sizes[name]))
	}
	tried := text.New(themes.Number, strings.Join(sizes, " ")).Clip(r.width / 3)
	switch {
	case r.job != nil:
		return text.Muted(strings.ToLower(strings.Fields(r.job.what)[0]) + "…")
	case !r.state.Analysed():
		return text.Separated(text.Space(2), tried, text.Muted("analysing…"))
	}
	return tried
}

// tabBar shortens the titles of the other panes, and then leaves them out, until it fits.
func (r *root) tabBar() (bar text.Line) {
	for brevity := range 4 {
		bar = nil
		for i, p := range r.panes {
			tab := text.Join(text.Newf(themes.Accent, " %d", i+1), text.Muted([]string{" " + p.title + " ", " " + p.short + " ", " " + p.short, ""}[brevity]))
			if i == r.active {
				tab = text.Newf(themes.Accent, " %d %s ", i+1, p.title).Bold().Selected()
			}
			bar = append(bar, tab.OnClick(func() { r.activate(i) })...)
		}
		if bar.Width() <= r.width {
			break
		}
	}
	return bar.Fit(r.width)
}

// footer lists what applies, as far as it fits. The last two are always there,
// since they are the ways to help and out.
func (r *root) footer() text.Line {
	if r.job != nil && r.job.total > 0 {
		return text.Join(text.New(themes.Key, " esc "), text.Muted("cancel")).Fit(r.width)
	}
	var items []text.Line
	room := r.width
	for _, a := range ui.Reachable(r.actions()) {
		if a.Label != "" {
			item := text.Join(text.Space(1), text.New(themes.Key, ui.KeyName(a.Keys[0])), text.Muted(" "+a.Label+" ")).OnClick(a.Run)
			items, room = append(items, item), room-item.Width()
		}
	}
	for last := len(items) - 3; room < 0 && last >= 0; last-- {
		room += items[last].Width()
		items = slices.Delete(items, last, last+1)
	}
	return text.Join(items...).Fit(r.width)
}
