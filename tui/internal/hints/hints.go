// Package hints leads through the demo, with one line that says what to press next.
package hints

import (
	"slices"
	"strings"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A Tour is a list of steps, which follow what the person does. The nil Tour has no hints.
type Tour struct {
	steps    []step
	ending   string
	isHidden bool
}

// A step is one thing to do. In its texts, keys stand between braces.
type step struct {
	// pane is where the keys work, and digit leads there. They are "" for keys that work anywhere.
	pane, digit string

	// keys and effect make a sentence. Aside stands before it where there is room.
	aside, keys, effect string

	// inDialog replaces them while a dialog is open, by the label of its enter key.
	inDialog map[string]string

	// meanwhile, if it is set and returns a text, replaces them while the step is under way.
	meanwhile func(*ui.State) string

	// isDone is asked only when the steps before have been done, but for those that may be skipped.
	isDone     func(ui.App) bool
	isOptional bool

	wasDone bool
}

// Key hides or shows the hints.
const Key = "ctrl+g"

// Actions returns the key that hides or shows the hints.
func (t *Tour) Actions() []ui.Action {
	if t == nil {
		return nil
	}
	return []ui.Action{ui.Do(Key, "", "Hide or show the demo's hints", func() { t.isHidden = !t.isHidden })}
}

// advance returns the index of the next step to do, which is past the end if all are done.
func (t *Tour) advance(app ui.App) int {
	for i := range t.steps {
		s := &t.steps[i]
		if s.wasDone || s.isDone(app) {
			for j := range i + 1 {
				t.steps[j].wasDone = true
			}
		} else if !s.isOptional {
			break
		}
	}
	return slices.IndexFunc(append(slices.Clip(t.steps), step{}), func(s step) bool { return !s.wasDone })
}

// View returns the line of the hint, or none. It also notes what has been done, so it is called for every frame.
func (t *Tour) View(app ui.App, width int) []text.Line {
	if t == nil {
		return nil
	}
	next := t.advance(app)
	if t.isHidden {
		return nil
	}
	badge, texts := text.New(themes.Good, " ✓ "), []string{t.ending}
	if next < len(t.steps) {
		badge, texts = text.Newf(themes.Weight, " %d/%d ", next+1, len(t.steps)), t.steps[next].texts(app)
	}
	var hint text.Line
	hide := text.Join(text.New(themes.Key, Key), text.Muted(" hide "))
	for _, s := range texts {
		if hint = text.Join(badge.Bold(), text.Space(1), marked(s)); hint.Width()+hide.Width() < width {
			break
		}
	}
	return []text.Line{text.Spread(hint, hide.OnClick(t.Actions()[0].Run), width).Selected()}
}

// texts returns what can be said, the longest first.
func (s step) texts(app ui.App) []string {
	if s.meanwhile != nil && s.meanwhile(app.State()) != "" {
		return []string{s.meanwhile(app.State())}
	}
	keys := s.keys
	if s.pane != "" && !app.Shows(s.pane) {
		keys = "{" + s.digit + "} and " + keys
	} else if d := app.TopDialog(); d != nil {
		if enter, _ := ui.Find(d.Actions(), "enter"); s.inDialog[enter.Label] != "" {
			return []string{s.inDialog[enter.Label]}
		}
	}
	sentence := "Press " + keys + " to " + s.effect + "."
	return []string{strings.TrimSpace(s.aside + " " + sentence), sentence}
}

func marked(s string) (l text.Line) {
	for s != "" {
		var plain, key string
		plain, s, _ = strings.Cut(s, "{")
		key, s, _ = strings.Cut(s, "}")
		l = text.Join(l, text.Plain(plain), text.New(themes.Key, key))
	}
	return l
}
