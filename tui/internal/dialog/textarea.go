package dialog

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"onnxtui/internal/app/command"
	"onnxtui/internal/base/display"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// The limits of a [TextArea]. Beyond these limits, the editor is slow and drops lines.
const (
	maxTextAreaBytes = 64 << 10
	maxTextAreaLines = 5000
)

// A TextArea is a control for multi-line text. Text with tabs or other characters that the editor would lose is edited with backslash
// escapes.
type TextArea struct {
	editor   textarea.Model
	escaped  bool
	pasteErr error // why the last paste was rejected
}

// NewTextArea returns a control for value. It also returns an error, and the control is empty, if value is too long to edit.
func NewTextArea(value string) (*TextArea, error) {
	a := &TextArea{editor: textarea.New()}
	a.editor.Prompt, a.editor.ShowLineNumbers, a.editor.MaxHeight = "", false, 0
	a.editor.KeyMap.Paste.SetEnabled(false) // over SSH, this binding would read the server's clipboard
	a.editor.SetVirtualCursor(false)
	a.editor.SetHeight(6)
	a.editor.Focus()
	return a, a.insert(value)
}

func (a *TextArea) insert(s string) error {
	if all := a.editor.Value() + s; len(all) > maxTextAreaBytes || strings.Count(all, "\n") > maxTextAreaLines {
		return fmt.Errorf("this field is limited to %s and %s; load a longer value from a file or a script",
			display.Bytes(maxTextAreaBytes), display.Plural(maxTextAreaLines, "line"))
	}
	if !a.escaped && slices.ContainsFunc(strings.Split(s, "\n"), needsEscapes) {
		a.escapeText()
	}
	if a.escaped {
		s = escapeLines(s)
	}
	a.editor.InsertString(s)
	return nil
}

// escapeText switches the editor to escapes, and keeps the cursor on its character.
func (a *TextArea) escapeText() {
	a.escaped = true
	value, line := a.editor.Value(), a.editor.Line()
	beforeCursor := string([]rune(strings.Split(value, "\n")[line])[:a.editor.Column()])
	a.editor.SetValue(escapeLines(value))
	for a.editor.Line() > line {
		a.editor.CursorUp()
	}
	a.editor.SetCursorColumn(utf8.RuneCountInString(escapeLines(beforeCursor)))
}

func escapeLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, l := range lines {
		lines[i] = command.Escape(l, "")
	}
	return strings.Join(lines, "\n")
}

// Value returns the text.
func (a *TextArea) Value() (string, error) {
	if a.pasteErr != nil || !a.escaped {
		return a.editor.Value(), a.pasteErr
	}
	return command.Unescape(a.editor.Value())
}

// Hint says how to type in the area.
func (a *TextArea) Hint() string {
	if a.escaped {
		return `Uses escapes: \t is a tab, \xNN a byte and \\ a backslash.`
	}
	return "Any text; ctrl+j starts a new line."
}

// Actions implements [Control].
func (a *TextArea) Actions() []ui.Action {
	press := func(code rune) func() { return func() { a.HandleInput(tea.KeyPressMsg{Code: code}) } }
	actions := []ui.Action{ui.Bind("ctrl+j", "new line", "Start a new line", press(tea.KeyEnter)).Or("alt+enter", "shift+enter")}
	row := a.editor.LineInfo()
	if a.editor.Line() > 0 || row.RowOffset > 0 {
		actions = append(actions, ui.Bind("up", "", "Move up", press(tea.KeyUp)))
	}
	if a.editor.Line() < a.editor.LineCount()-1 || row.RowOffset < row.Height-1 {
		actions = append(actions, ui.Bind("down", "", "Move down", press(tea.KeyDown)))
	}
	return actions
}

// HandleInput implements [Control].
func (a *TextArea) HandleInput(msg tea.Msg) {
	a.pasteErr = nil
	if paste, ok := msg.(tea.PasteMsg); ok {
		// Terminals send a pasted newline as a carriage return.
		a.pasteErr = a.insert(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(paste.Content))
		return
	}
	a.editor, _ = a.editor.Update(msg)
}

// View implements [Control].
func (a *TextArea) View(width int, focused bool) []text.Line {
	a.editor.SetWidth(width)
	a.editor.View()
	a.editor, _ = a.editor.Update(nil) // the editor scrolls to the cursor only after it has rendered
	var lines []text.Line
	for row := range strings.SplitSeq(ansi.Strip(a.editor.View()), "\n") {
		lines = append(lines, text.Plain(row).Fit(width))
	}
	if c := a.editor.Cursor(); focused && c != nil && c.Y >= 0 && c.Y < len(lines) {
		lines[c.Y] = text.Join(lines[c.Y].Cut(0, c.X), text.Cursor(), lines[c.Y].Cut(c.X, width))
	}
	return lines
}
