// Package syntax reads and writes ONNX's own text syntax.
//
// It accepts everything that the onnx package's parser accepts. It also accepts quoted names where that parser cannot
// express a name, such as an operator with a hyphen.
package syntax

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"onnxtui/internal/base/display"
)

// maxNesting limits the depth of graphs, types and lists. It stays within the depth limit of the binary format.
const maxNesting = 90

// A parser stops at its first error, with a panic that [Parse] recovers.
type parser struct {
	text       string
	pos, depth int
}

type syntaxError struct{ error }

func (p *parser) fail(format string, args ...any) {
	before := p.text[:p.pos]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	panic(syntaxError{fmt.Errorf("line %d, column %d: %s", strings.Count(before, "\n")+1, column, fmt.Sprintf(format, args...))})
}

func (p *parser) expected(what string) {
	if p.peek(); p.pos == len(p.text) {
		p.fail("expected %s, but the text ends", what)
	}
	found, _, _ := strings.Cut(display.Truncate(p.text[p.pos:], 16), "\n")
	p.fail("expected %s, but found %q", what, strings.TrimSuffix(found, "\r"))
}

// nest enters one level of nesting. Use it as `defer p.nest()()`.
func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > maxNesting {
		p.fail("it nests more than %d deep, the limit", maxNesting)
	}
	return func() { p.depth-- }
}

// peek skips blanks and comments, and returns the next byte or 0.
func (p *parser) peek() byte {
	for inComment := false; p.pos < len(p.text); p.pos++ {
		c := p.text[p.pos]
		if inComment = c == '#' || inComment && c != '\n'; !inComment && c != ' ' && (c < '\t' || c > '\r') {
			return c
		}
	}
	return 0
}

func (p *parser) accept(token string) bool {
	if p.peek(); !strings.HasPrefix(p.text[p.pos:], token) {
		return false
	}
	p.pos += len(token)
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.expected("`" + token + "`")
	}
}

// list reads items with commas between them, up to and including closing.
func (p *parser) list(closing string, item func()) {
	if p.accept(closing) {
		return
	}
	for item(); !p.accept(closing); item() {
		if !p.accept(",") {
			p.expected("`,` or `" + closing + "`")
		}
	}
}

func isLetter(c byte) bool { return c == '_' || c|0x20 >= 'a' && c|0x20 <= 'z' }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// leadingWord returns the identifier that text starts with, or "".
func leadingWord(text string) string {
	end := 0
	for end < len(text) && (isLetter(text[end]) || end > 0 && isDigit(text[end])) {
		end++
	}
	return text[:end]
}

func (p *parser) peekWord() string {
	p.peek()
	return leadingWord(p.text[p.pos:])
}

func (p *parser) isAtName() bool { return p.peekWord() != "" || p.peek() == '"' }

// name reads an identifier or a quoted text.
func (p *parser) name(what string) string {
	if p.peek() == '"' {
		return p.quoted()
	}
	word := p.peekWord()
	if word == "" {
		p.expected(what)
	}
	p.pos += len(word)
	return word
}

// quoted reads a string literal byte for byte. A backslash escapes the next byte; a backslash before LF or CRLF gives LF.
func (p *parser) quoted() string {
	if p.peek() != '"' {
		p.expected("a text in double quotes")
	}
	var text strings.Builder
	for i := p.pos + 1; i < len(p.text); i++ {
		if p.text[i] == '"' {
			p.pos = i + 1
			return text.String()
		}
		if strings.HasPrefix(p.text[i:], "\\\r\n") {
			i += 2
		} else if p.text[i] == '\\' && i+1 < len(p.text) {
			i++
		}
		text.WriteByte(p.text[i])
	}
	p.fail("expected this text to end with a double quote")
	return ""
}

// peekNumber returns the next token that may be a number, without consuming it.
func (p *parser) peekNumber() string {
	p.peek()
	end := p.pos
	for ; end < len(p.text); end++ {
		c := p.text[end]
		isSign := (c == '-' || c == '+') && (end == p.pos || p.text[end-1]|0x20 == 'e')
		if !isSign && !isLetter(c) && !isDigit(c) && c != '.' {
			break
		}
	}
	return p.text[p.pos:end]
}

func number[T any](p *parser, what string, parse func(string) (T, error)) T {
	text := p.peekNumber()
	value, err := parse(text)
	if text == "..." {
		p.fail("the values were left out when this was written; convert the model again, without eliding them")
	} else if err != nil {
		p.expected(what)
	}
	p.pos += len(text)
	return value
}

func (p *parser) integer(bits int) int64 {
	return number(p, fmt.Sprintf("a whole number of %d bits", bits), func(s string) (int64, error) { return strconv.ParseInt(s, 10, bits) })
}

func (p *parser) float(bits int) float64 {
	return number(p, "a number that a float can hold", func(s string) (float64, error) {
		return strconv.ParseFloat(strings.Replace(s, "-nan", "nan", 1), bits)
	})
}
