package dialog

import (
	"errors"
	"os"
	"strings"

	"onnxtui/tui/internal/ui"
)

// CleanPath removes the spaces and quotes around a pasted or dropped path, and expands a leading ~.
func CleanPath(typed string) string {
	path := strings.TrimSpace(typed)
	if last := len(path) - 1; last > 0 && path[0] == path[last] && (path[0] == '\'' || path[0] == '"') {
		path = path[1:last]
	}
	return ExpandHome(path)
}

// ExpandHome replaces a leading ~ as a shell would.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// AskPath opens a form for the name of a file to write.
func AskPath(app ui.App, title, submitLabel, suggestion, note string, chosen func(path string)) {
	name := NewReplacingField(suggestion)
	form := &Form{Title: title, SubmitLabel: submitLabel, Fields: FixedFields(Field{Label: "file", Control: name})}
	form.Plan = func() (Plan, error) {
		path := CleanPath(name.Value())
		if path == "" {
			return Plan{}, errors.New("enter a file name")
		}
		return Plan{Note: note, Do: func() { chosen(path) }}, nil
	}
	form.Open(app, 0)
}
