package dialog

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"onnxtui/internal/app/command"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
	"onnxtui/tui/internal/widget"
)

// A Word is a control for a short text. What it starts with goes at the first
// character typed, unless the cursor was moved before.
type Word struct {
	Placeholder string

	input   *widget.Input
	fresh   bool
	escaped bool // it started with what cannot be shown
}

// NewWord returns a control whose value is replaced by typing, as suits a number.
func NewWord(value string) *Word {
	w := NewName(value)
	w.fresh = true
	return w
}

// NewName returns a control whose value is added to by typing.
func NewName(value string) *Word {
	if needsEscapes(value) {
		return &Word{input: widget.NewInput(command.Escape(value, "")), escaped: true}
	}
	return &Word{input: widget.NewInput(value)}
}

func needsEscapes(s string) bool {
	return text.Plain(s).String() != s || strings.ContainsRune(s, '\ufffd')
}

// Value returns the text. A wrong escape stands as it was typed.
func (w *Word) Value() string {
	if value, err := command.Unescape(w.input.Value()); w.escaped && err == nil {
		return value
	}
	return w.input.Value()
}

// Actions implements [Control].
func (w *Word) Actions() []ui.Action {
	if w.input.Value() == "" || w.fresh {
		return nil
	}
	return []ui.Action{ui.Do("ctrl+u", "clear", "Clear the field", func() { w.input.Set("") })}
}

// Type implements [Control].
func (w *Word) Type(msg tea.Msg) {
	if key, isKey := msg.(tea.KeyPressMsg); w.fresh && (!isKey || key.Text != "") {
		w.input.Set("")
	}
	w.fresh = false
	w.input.Type(msg)
}

// View implements [Control].
func (w *Word) View(width int, focused bool) []text.Line {
	l := w.input.View(width, focused)
	if w.input.Value() == "" {
		l = text.Join(l, text.Muted(w.Placeholder))
	} else if w.fresh {
		l = l.As(themes.Number)
	}
	const cue = "typing replaces it"
	if w.fresh && focused && w.input.Value() != "" && l.Width()+len(cue)+3 <= width {
		l = text.Spread(l, text.Muted(cue), width-1)
	}
	return []text.Line{l}
}

// A Choice is a control for one of a few options.
type Choice struct {
	Options []string
	Index   int
}

func (c *Choice) step(by int) { c.Index = (c.Index + by + len(c.Options)) % len(c.Options) }

// Actions implements [Control].
func (c *Choice) Actions() []ui.Action {
	return []ui.Action{
		ui.Do("right", "change", "Take the next option", func() { c.step(1) }).Or("space", "l"),
		ui.Do("left", "", "Take the previous option", func() { c.step(-1) }).Or("h"),
	}
}

// Type implements [Control].
func (c *Choice) Type(tea.Msg) {}

// View shows all the options if they fit, and else the one that is chosen.
func (c *Choice) View(width int, _ bool) []text.Line {
	var options []text.Line
	for i, option := range c.Options {
		if i == c.Index {
			options = append(options, text.New(themes.Accent, "● "+option).Bold())
		} else {
			options = append(options, text.Muted("○ "+option))
		}
	}
	if all := text.Separated(text.Space(2), options...); all.Width() <= width {
		return []text.Line{all}
	}
	chosen := text.New(themes.Accent, "‹ "+c.Options[c.Index]+" ›").Bold()
	return []text.Line{text.Join(chosen, text.Newf(themes.Muted, "  %d of %d", c.Index+1, len(c.Options)))}
}

// A Label is a control that shows a value which cannot be changed.
type Label string

// Actions implements [Control].
func (Label) Actions() []ui.Action { return nil }

// Type implements [Control].
func (Label) Type(tea.Msg) {}

// View implements [Control].
func (l Label) View(int, bool) []text.Line { return []text.Line{text.Muted(string(l))} }

// A Button is a control that shows a value, which another dialog changes.
type Button struct {
	Text  func() string
	Press func()
}

// Actions implements [Control].
func (b Button) Actions() []ui.Action {
	return []ui.Action{ui.Do("enter", "choose", "Choose", b.Press).Or("space", "right")}
}

// Type implements [Control].
func (b Button) Type(tea.Msg) {}

// View implements [Control].
func (b Button) View(int, bool) []text.Line {
	return []text.Line{text.Join(text.Plain(b.Text()), text.New(themes.Accent, " ›")).OnClick(b.Press)}
}
