package widget

import (
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"onnxtui/tui/internal/text"
)

// An Input is one line of text being typed. It holds no control characters.
type Input struct {
	editor  textinput.Model
	scrollX int // the cells that are scrolled out of view
}

// NewInput returns an input with the cursor after value.
func NewInput(value string) *Input {
	in := &Input{editor: textinput.New()}
	in.editor.KeyMap.Paste.SetEnabled(false) // over SSH, this binding would read the server's clipboard
	in.editor.SetVirtualCursor(false)
	in.editor.Focus()
	in.Set(value)
	return in
}

// Value returns the text.
func (in *Input) Value() string { return in.editor.Value() }

// Set replaces the text, and puts the cursor after it.
func (in *Input) Set(value string) {
	in.editor.SetValue(value)
	in.editor.CursorEnd()
}

// HandleInput handles a key or a paste. The line break of a pasted line is removed.
func (in *Input) HandleInput(msg tea.Msg) {
	if paste, ok := msg.(tea.PasteMsg); ok && strings.ContainsAny(paste.Content, "\r\n") {
		msg = tea.PasteMsg{Content: strings.TrimSpace(paste.Content)}
	}
	in.editor, _ = in.editor.Update(msg)
}

// View returns the text around the cursor, in at most width cells.
func (in *Input) View(width int, focused bool) text.Line {
	if !focused {
		return text.Plain(in.Value()).Clip(width)
	}
	runes := []rune(in.Value())
	before, after := text.Plain(string(runes[:in.editor.Position()])), text.Plain(string(runes[in.editor.Position():]))
	in.scrollX = max(min(in.scrollX, before.Width(), before.Width()+after.Width()+1-width), before.Width()+1-width, 0)
	return text.Join(before, text.Cursor(), after).Cut(in.scrollX, in.scrollX+width)
}
