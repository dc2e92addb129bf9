package widget

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A Filter matches the rows that contain all of its words, ignoring case.
type Filter struct {
	query string
	words []string
}

// NewFilter returns the filter for what the user typed.
func NewFilter(query string) Filter { return Filter{query, strings.Fields(strings.ToLower(query))} }

// IsEmpty reports whether the filter matches everything.
func (f Filter) IsEmpty() bool { return len(f.words) == 0 }

// Matches reports whether each word is in one of the fields.
func (f Filter) Matches(fields ...string) bool {
	for _, word := range f.words {
		if !slices.ContainsFunc(fields, func(field string) bool { return strings.Contains(strings.ToLower(field), word) }) {
			return false
		}
	}
	return true
}

// FilterActions returns the keys that start and end filtering a list.
func (l *List) FilterActions(app ui.App) []ui.Action {
	actions := []ui.Action{ui.Bind("/", "filter", "Show only the rows that contain the words you type", func() {
		app.Open(&filterBar{app, l, NewInput(l.Filter())})
	})}
	if l.Filter() != "" {
		actions = append(actions, ui.Bind("esc", "show all", "Clear the filter", func() { l.SetFilter("") }))
	}
	return actions
}

// A filterBar filters a list as the user types.
type filterBar struct {
	app   ui.App
	list  *List
	input *Input
}

func (b *filterBar) Actions() []ui.Action {
	return append([]ui.Action{
		ui.Bind("enter", "keep", "Keep the filter", func() { b.app.Close(b) }),
		ui.Bind("esc", "show all", "Clear the filter", func() {
			b.list.SetFilter("")
			b.app.Close(b)
		}),
	}, NonTextKeys(b.list.Actions())...)
}

func (b *filterBar) HandleInput(msg tea.Msg) {
	b.input.HandleInput(msg)
	b.list.SetFilter(b.input.Value())
}

func (b *filterBar) View(width, height int) ui.Layer {
	line := text.Join(text.New(themes.Key, " / "), b.input.View(width-4, true))
	return ui.Layer{Lines: []text.Line{line.Fit(width)}, Y: height - 1, NoDim: true}
}
