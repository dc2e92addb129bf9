package dialog

import (
	"errors"
	"os"
	"strings"

	"onnxtui/tui/internal/ui"
)

// TypedPath returns the path in a field, without the blanks and quotes that come
// with one that is pasted or dropped there.
func TypedPath(typed string) string {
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
func AskPath(app ui.App, title, verb, suggestion, note string, chosen func(path string)) {
	name := NewWord(suggestion)
	form := &Form{Title: title, Verb: verb, Fields: func() []Field { return []Field{{Label: "file", Control: name}} }}
	form.Plan = func() (Plan, error) {
		path := TypedPath(name.Value())
		if path == "" {
			return Plan{}, errors.New("name the file")
		}
		return Plan{Note: note, Do: func() { chosen(path) }}, nil
	}
	form.Open(app, 0)
}
