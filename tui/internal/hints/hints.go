// Package hints guides the user through a demo, with one line that says which key to press next.
package hints

import (
	"slices"
	"strings"

	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A Tour is a list of steps that advance as the user acts. A nil Tour shows no hints.
type Tour struct {
	steps     []step
	finalHint string
	isHidden  bool
}

// A step is one thing for the user to do. In its texts, key names are enclosed in braces.
type step struct {
	// pane is the pane in which the keys work, and paneKey switches to it. Both are "" for global keys.
	pane, paneKey string

	// The hint is "Press <keys> to <effect>." The intro precedes it if there is room.
	intro, keys, effect string

	// dialogHints replaces the hint while a dialog is open. The map key is the label of the dialog's enter key.
	dialogHints map[string]string

	// progressHint, if it is set and returns a text, replaces the hint while the step is in progress.
	progressHint func(*ui.State) string

	// isDone is called only when all earlier required steps are done.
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
	return []ui.Action{ui.Bind(Key, "", "Hide or show the demo's hints", func() { t.isHidden = !t.isHidden })}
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

// View returns the hint line, if any. It also records finished steps, so it must be called for every frame.
func (t *Tour) View(app ui.App, width int) []text.Line {
	if t == nil {
		return nil
	}
	next := t.advance(app)
	if t.isHidden {
		return nil
	}
	badge, texts := text.New(themes.Good, " ✓ "), []string{t.finalHint}
	if next < len(t.steps) {
		badge, texts = text.Newf(themes.Weight, " %d/%d ", next+1, len(t.steps)), t.steps[next].texts(app)
	}
	var hint text.Line
	hide := text.Join(text.New(themes.Key, Key), text.Muted(" hide "))
	for _, s := range texts {
		if hint = text.Join(badge.Bold(), text.Space(1), highlightKeys(s)); hint.Width()+hide.Width() < width {
			break
		}
	}
	return []text.Line{text.Justify(hint, hide.OnClick(t.Actions()[0].Run), width).Selected()}
}

// texts returns the alternative hints for a step, the longest first.
func (s step) texts(app ui.App) []string {
	if s.progressHint != nil && s.progressHint(app.State()) != "" {
		return []string{s.progressHint(app.State())}
	}
	keys := s.keys
	if s.pane != "" && !app.IsActivePane(s.pane) {
		keys = "{" + s.paneKey + "} and " + keys
	} else if d := app.TopDialog(); d != nil {
		if enter, _ := ui.FindAction(d.Actions(), "enter"); s.dialogHints[enter.Label] != "" {
			return []string{s.dialogHints[enter.Label]}
		}
	}
	sentence := "Press " + keys + " to " + s.effect + "."
	return []string{strings.TrimSpace(s.intro + " " + sentence), sentence}
}

func highlightKeys(s string) (l text.Line) {
	for s != "" {
		var plain, key string
		plain, s, _ = strings.Cut(s, "{")
		key, s, _ = strings.Cut(s, "}")
		l = text.Join(l, text.Plain(plain), text.New(themes.Key, key))
	}
	return l
}
