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

// readRegularFile rejects a pipe or a device, which might never end.
func readRegularFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(path + " is not a file")
	}
	return os.ReadFile(path)
}

// loadContent reads a file into l.Content, unless the line already holds the content, as it does when it is replayed.
func (l *Line) loadContent(path string) (err error) {
	if l.Content == nil {
		l.Content, err = readRegularFile(path)
	}
	return err
}

// decodeFile returns the text of the file that an option names, as UTF-8 without a byte order mark.
func (l *Line) decodeFile(key string) (text []byte, err error) {
	path, _ := l.option(key)
	if err := l.loadContent(path); err != nil {
		return nil, err
	}
	return io.ReadAll(transform.NewReader(bytes.NewReader(l.Content), unicode.BOMOverride(transform.Nop)))
}

// maxTextFileSize is far above any list of labels, and catches a model or an array that is given by mistake.
const maxTextFileSize = 64 << 20

// readText is like decodeFile, but rejects binary data and converts line endings to \n.
func (l *Line) readText(key string) (string, error) {
	path, _ := l.option(key)
	if info, err := os.Stat(path); l.Content == nil && err == nil && info.Size() > maxTextFileSize {
		return "", fmt.Errorf("%s has more than %s; is this the right file?", path, display.Bytes(maxTextFileSize))
	}
	switch text, err := l.decodeFile(key); {
	case err != nil:
		return "", err
	case len(text) == 0:
		return "", fmt.Errorf("%s is empty", path)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	default:
		return unixLineEnds.Replace(string(text)), nil
	}
}

var unixLineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readJSON unmarshals the file that an option names.
func (l *Line) readJSON(key string, into any) error {
	path, _ := l.option(key)
	text, err := l.decodeFile(key)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = jsonSyntaxError(text, syntax)
	} else if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(typeErr.Field, "the whole"), typeErr.Value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// jsonSyntaxError quotes the text at a syntax error, since encoding/json names only one character, such as the N of Python's NaN.
func jsonSyntaxError(text []byte, syntax *json.SyntaxError) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("the file is empty")
	}
	at := max(syntax.Offset-1, 0)
	rest, _, _ := bytes.Cut(text[at:], []byte("\n"))
	line := 1 + bytes.Count(text[:at], []byte("\n"))
	return fmt.Errorf("line %d is not JSON at %q: %w", line, display.Truncate(string(bytes.TrimSpace(rest)), 20), syntax)
}
