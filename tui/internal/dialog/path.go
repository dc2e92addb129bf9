package dialog

import (
	"errors"
	"strings"

	"onnxtui/tui/internal/ui"
)

// AskPath opens a form for the name of a file to write.
func AskPath(app ui.App, title, verb, suggestion, note string, chosen func(path string)) {
	name := NewWord(suggestion)
	form := &Form{Title: title, Verb: verb, Fields: func() []Field { return []Field{{Label: "file", Control: name}} }}
	form.Plan = func() (Plan, error) {
		path := ExpandHome(strings.TrimSpace(name.Value()))
		if path == "" {
			return Plan{}, errors.New("name the file")
		}
		return Plan{Note: note, Do: func() { chosen(path) }}, nil
	}
	form.Open(app, 0)
}
