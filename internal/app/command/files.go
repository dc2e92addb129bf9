package command

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"onnxtui/internal/base/display"
)

// readRegular refuses a pipe or a device, which might never end.
func readRegular(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(path + " is not a file")
	}
	return os.ReadFile(path)
}

// readJSON reads the file that an option names, unless the line holds its content already.
func (l *Line) readJSON(key string, into any) (err error) {
	path, _ := l.option(key)
	if l.Content == nil {
		if l.Content, err = readRegular(path); err != nil {
			return err
		}
	}
	text, err := io.ReadAll(transform.NewReader(bytes.NewReader(l.Content), unicode.BOMOverride(transform.Nop)))
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = notJSON(text, syntax)
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "the whole"), wrong.Value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// notJSON quotes the text at a syntax error, since the library names only one character, such as the N of Python's NaN.
func notJSON(text []byte, syntax *json.SyntaxError) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("the file is empty")
	}
	at := max(syntax.Offset-1, 0)
	rest, _, _ := bytes.Cut(text[at:], []byte("\n"))
	line := 1 + bytes.Count(text[:at], []byte("\n"))
	return fmt.Errorf("line %d is not JSON at %q: %w", line, display.Head(string(bytes.TrimSpace(rest)), 20), syntax)
}
