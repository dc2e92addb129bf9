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

// A TextField is a control for one line of text.
type TextField struct {
	Placeholder string

	input *widget.Input
	// replaceOnType makes the first typed character replace the initial value. Moving the cursor turns it off.
	replaceOnType bool
	escaped       bool // the initial value has unprintable characters, so it is edited with escapes
}

// NewReplacingField returns a field in which typing replaces the initial value, which suits numbers.
func NewReplacingField(value string) *TextField {
	f := NewTextField(value)
	f.replaceOnType = true
	return f
}

// NewTextField returns a field in which typing appends to the initial value.
func NewTextField(value string) *TextField {
	if needsEscapes(value) {
		return &TextField{input: widget.NewInput(command.Escape(value, "")), escaped: true}
	}
	return &TextField{input: widget.NewInput(value)}
}

func needsEscapes(s string) bool {
	return text.Plain(s).String() != s || strings.ContainsRune(s, '\ufffd')
}

// Value returns the text. An invalid escape is left as it was typed.
func (f *TextField) Value() string {
	if value, err := command.Unescape(f.input.Value()); f.escaped && err == nil {
		return value
	}
	return f.input.Value()
}

// Actions implements [Control].
func (f *TextField) Actions() []ui.Action {
	if f.input.Value() == "" || f.replaceOnType {
		return nil
	}
	return []ui.Action{ui.Bind("ctrl+u", "clear", "Clear the field", func() { f.input.Set("") })}
}

// HandleInput implements [Control].
func (f *TextField) HandleInput(msg tea.Msg) {
	if key, isKey := msg.(tea.KeyPressMsg); f.replaceOnType && (!isKey || key.Text != "") {
		f.input.Set("")
	}
	f.replaceOnType = false
	f.input.HandleInput(msg)
}

// View implements [Control].
func (f *TextField) View(width int, focused bool) []text.Line {
	l := f.input.View(width, focused)
	if f.input.Value() == "" {
		l = text.Join(l, text.Muted(f.Placeholder))
	} else if f.replaceOnType {
		l = l.WithRole(themes.Number)
	}
	const cue = "typing replaces it"
	if f.replaceOnType && focused && f.input.Value() != "" && l.Width()+len(cue)+3 <= width {
		l = text.Justify(l, text.Muted(cue), width-1)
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
		ui.Bind("right", "change", "Select the next option", func() { c.step(1) }).Or("space", "l"),
		ui.Bind("left", "", "Select the previous option", func() { c.step(-1) }).Or("h"),
	}
}

// HandleInput implements [Control].
func (c *Choice) HandleInput(tea.Msg) {}

// View shows all options if they fit, and otherwise only the selected one.
func (c *Choice) View(width int, _ bool) []text.Line {
	var options []text.Line
	for i, option := range c.Options {
		if i == c.Index {
			options = append(options, text.New(themes.Accent, "● "+option).Bold())
		} else {
			options = append(options, text.Muted("○ "+option))
		}
	}
	if all := text.JoinWith(text.Space(2), options...); all.Width() <= width {
		return []text.Line{all}
	}
	chosen := text.New(themes.Accent, "‹ "+c.Options[c.Index]+" ›").Bold()
	return []text.Line{text.Join(chosen, text.Newf(themes.Muted, "  %d of %d", c.Index+1, len(c.Options)))}
}

// A Label is a control that shows a value which cannot be changed.
type Label string

// Actions implements [Control].
func (Label) Actions() []ui.Action { return nil }

// HandleInput implements [Control].
func (Label) HandleInput(tea.Msg) {}

// View implements [Control].
func (l Label) View(int, bool) []text.Line { return []text.Line{text.Muted(string(l))} }

// A Button is a control that shows a value, which another dialog changes.
type Button struct {
	Text  func() string
	Press func()
}

// Actions implements [Control].
func (b Button) Actions() []ui.Action {
	return []ui.Action{ui.Bind("enter", "choose", "Choose", b.Press).Or("space", "right")}
}

// HandleInput implements [Control].
func (b Button) HandleInput(tea.Msg) {}

// View implements [Control].
func (b Button) View(int, bool) []text.Line {
	return []text.Line{text.Join(text.Plain(b.Text()), text.New(themes.Accent, " ›")).OnClick(b.Press)}
}
