package command

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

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

// decode returns the text of the file that an option names, which it reads unless the line holds its content already.
func (l *Line) decode(key string) (text []byte, err error) {
	if path, _ := l.option(key); l.Content == nil {
		if l.Content, err = readRegular(path); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(transform.NewReader(bytes.NewReader(l.Content), unicode.BOMOverride(transform.Nop)))
}

// largestText is far above any list of labels, and keeps a model or an array from being taken for one.
const largestText = 64 << 20

// readText is like decode, and ends each line with \n.
func (l *Line) readText(key string) (string, error) {
	path, _ := l.option(key)
	if info, err := os.Stat(path); l.Content == nil && err == nil && info.Size() > largestText {
		return "", fmt.Errorf("%s has more than %s; is this the right file?", path, display.Bytes(largestText))
	}
	switch text, err := l.decode(key); {
	case err != nil:
		return "", err
	case len(text) == 0:
		return "", fmt.Errorf("%s is empty", path)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return "", fmt.Errorf("%s is not text in UTF-8; save it as that", path)
	default:
		return unixLineEnds.Replace(string(text)), nil
	}
}

var unixLineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readJSON is like decode for JSON.
func (l *Line) readJSON(key string, into any) error {
	path, _ := l.option(key)
	text, err := l.decode(key)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, into)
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
