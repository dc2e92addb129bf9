package command

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"onnxtui/internal/base/display"
)

// A word is one argument, with the offset at which it was typed.
type word struct {
	text  string
	start int
}

var errOpenQuote = errors.New("a quote is not closed; close it, or put a backslash before it")

const whitespace = " \t\r\n"

// splitWords follows a POSIX shell's quoting and comments, and expands nothing. On an error, the words include the unfinished word.
func splitWords(line string) (words []word, err error) {
	for rest := strings.TrimLeft(line, whitespace); rest != "" && rest[0] != '#' && err == nil; rest = strings.TrimLeft(rest, whitespace) {
		var text strings.Builder
		start := len(line) - len(rest)
		for rest != "" && !strings.Contains(whitespace, rest[:1]) && err == nil {
			rest, err = readPart(&text, rest)
		}
		words = append(words, word{text.String(), start})
	}
	return words, err
}

// splitHint explains characters that splitWords treats differently than the user may expect, or returns "".
func splitHint(line string) string {
	for _, r := range line {
		if r >= utf8.RuneSelf && unicode.IsSpace(r) {
			return fmt.Sprintf("; the line has the space %U, which does not separate words", r)
		}
	}
	if strings.Contains(line, " #") {
		return "; # starts a comment unless it is in quotes"
	}
	return ""
}

// readPart consumes one quoted string, escape or plain byte.
func readPart(text *strings.Builder, s string) (rest string, err error) {
	switch first, _ := utf8.DecodeRuneInString(s); {
	case s[0] == '\'':
		quoted, rest, closed := strings.Cut(s[1:], "'")
		if text.WriteString(quoted); !closed {
			return "", errOpenQuote
		}
		return rest, nil
	case s[0] == '"':
		return readQuoted(text, s[1:], '"', readDoubleQuotedEscape)
	case strings.HasPrefix(s, "$'"):
		return readQuoted(text, s[2:], '\'', readCEscape)
	case s == `\`:
		return "", errors.New("the line ends in a backslash; a command must be on one line")
	case strings.ContainsRune("“”„‘‚", first) && (text.Len() == 0 || strings.HasSuffix(text.String(), "=")):
		return "", fmt.Errorf(`%c is a typographic quote; type ' or " instead, or put those around it to keep it`, first)
	case s[0] == '\\':
		s = s[1:]
	}
	text.WriteByte(s[0])
	return s[1:], nil
}

func readQuoted(
	text *strings.Builder, s string, quote byte, escape func(*strings.Builder, string) (string, error),
) (rest string, err error) {
	for s != "" && err == nil {
		switch {
		case s[0] == quote:
			return s[1:], nil
		case s[0] == '\\' && len(s) > 1:
			s, err = escape(text, s)
		default:
			text.WriteByte(s[0])
			s = s[1:]
		}
	}
	if err == nil {
		err = errOpenQuote
	}
	return "", err
}

func readDoubleQuotedEscape(text *strings.Builder, s string) (string, error) {
	if strings.ContainsAny(s[1:2], "$`\"\\") {
		s = s[1:]
	}
	text.WriteByte(s[0])
	return s[1:], nil
}

var (
	numericEscape = regexp.MustCompile(`^\\(x[[:xdigit:]]{1,2}|u[[:xdigit:]]{1,4}|U[[:xdigit:]]{1,8}|[0-7]{1,3})`)
	letterEscapes = map[byte]byte{
		'a': '\a', 'b': '\b', 'e': 0x1b, 'E': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r',
		't': '\t', 'v': '\v', '\\': '\\', '\'': '\'', '"': '"', '?': '?',
	}
)

func readCEscape(text *strings.Builder, s string) (string, error) {
	if b, ok := letterEscapes[s[1]]; ok {
		text.WriteByte(b)
		return s[2:], nil
	}
	escape := numericEscape.FindString(s)
	if escape == "" {
		return "", fmt.Errorf(`$'…' has no escape \%c; write a backslash as \\`, s[1])
	}
	digits, base := escape[2:], 16
	if s[1] <= '7' {
		digits, base = escape[1:], 8
	}
	code, _ := strconv.ParseUint(digits, base, 32) // the pattern admits only digits
	if s[1] == 'u' || s[1] == 'U' {
		text.WriteRune(rune(code))
	} else {
		text.WriteByte(byte(code))
	}
	return s[len(escape):], nil
}

var plainWord = regexp.MustCompile(`^[\pL\pN_@%+=:,./*\[\]-]+$`)

// Quote returns s as one word of a command: on one line, and safe to show.
func Quote(s string) string {
	switch {
	case plainWord.MatchString(s):
		return s
	case display.Escape(s) == s && !strings.ContainsAny(s, "'\ufffd"):
		return "'" + s + "'"
	}
	return "$'" + Escape(s, "'") + "'"
}

// Escape returns s with backslash escapes for what cannot be shown, for
// backslashes, and for the characters in also.
func Escape(s, also string) string {
	for _, special := range `\` + also {
		s = strings.ReplaceAll(s, string(special), `\`+string(special))
	}
	return strings.ReplaceAll(display.Escape(s), "\ufffd", `\ufffd`) // the TUI's text fields drop a literal U+FFFD
}

// Unescape undoes [Escape].
func Unescape(s string) (text string, err error) {
	var b strings.Builder
	for s != "" && err == nil {
		if s[0] == '\\' && len(s) > 1 {
			s, err = readCEscape(&b, s)
		} else {
			b.WriteByte(s[0])
			s = s[1:]
		}
	}
	return b.String(), err
}
