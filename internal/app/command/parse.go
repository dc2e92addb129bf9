package command

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/spell"
)

// ErrBlank is the error for text that holds only blanks and comments.
var ErrBlank = errors.New("there is no command")

// Parse reads one command.
func (t Table) Parse(text string) (Line, error) {
	words, err := splitWords(text)
	if err != nil {
		return Line{}, err
	}
	if len(words) == 0 {
		return Line{}, ErrBlank
	}
	l, stray, found := t.parseLine(words)
	switch {
	case !found:
		return Line{}, fmt.Errorf("%w%s", t.unknownCommand(words), splitHint(text))
	case len(l.Args) < len(l.Command.Args) && !l.Command.Args[len(l.Args)].Optional:
		return Line{}, fmt.Errorf("%s is missing; use `%s`%s", l.Command.Args[len(l.Args)].Name, l.Command.Usage(), splitHint(text))
	case len(stray) > 0:
		return Line{}, fmt.Errorf("%q is a word too many; use `%s`, with quotes around text that has spaces",
			display.Truncate(stray[0], 40), l.Command.Usage())
	}
	return l, nil
}

// parseLine finds the command, and sorts the other words into arguments and options. stray holds the words that are neither.
func (t Table) parseLine(words []word) (l Line, stray []string, found bool) {
	for _, c := range t {
		keywords := strings.Fields(c.Name)
		isKeyword := func(keyword string, w word) bool { return strings.EqualFold(keyword, w.text) }
		if len(words) < len(keywords) || !slices.EqualFunc(keywords, words[:len(keywords)], isKeyword) {
			continue
		}
		l.Command = c
		words, replaced := c.replacedArg(words[len(keywords):])
		for _, w := range words {
			if len(l.Args) == replaced {
				l.Args = append(l.Args, "")
			}
			key, value, isOption := strings.Cut(w.text, "=")
			replacesArg := isOption && replaced >= 0 && len(l.Args) > replaced && c.hasOption(key)
			switch {
			case len(l.Args) < len(c.Args) && !replacesArg && (!c.Args[len(l.Args)].Optional || !isOption || !c.hasOption(key)):
				l.Args = append(l.Args, w.text)
			case isOption && key != "":
				if !c.keepsCase || c.hasOption(key) {
					key = strings.ToLower(key)
				}
				l.Options = append(l.Options, Option{key, value})
			default:
				stray = append(stray, w.text)
			}
		}
		return l, stray, true
	}
	return l, nil, false
}

// replacedArg returns the index of the positional argument that an option replaces, or -1. An option replaces an argument only if there
// are too few words without = for all arguments.
//
// To give an argument that looks like that option, repeat the option without a value, as in `meta set note file=x file=`. The repeated
// option is removed from the returned words.
func (c Command) replacedArg(words []word) ([]word, int) {
	i := slices.IndexFunc(c.Args, func(a Arg) bool { return a.ReplacedBy != nil })
	if i < 0 || i >= len(words) {
		return words, -1
	}
	plain, hasOption := 0, false
	for at, w := range words {
		key, value, isOption := strings.Cut(w.text, "=")
		switch {
		case !isOption:
			plain++
		case at < i || !c.Args[i].isReplacedBy(key):
		case value == "" && at > i && strings.HasPrefix(words[i].text, w.text):
			return slices.Delete(slices.Clone(words), at, at+1), -1
		default:
			hasOption = true
		}
	}
	if !hasOption || plain >= len(c.Args) {
		return words, -1
	}
	return words, i
}

func (t Table) unknownCommand(words []word) error {
	if slices.ContainsFunc(words[:min(len(words), 2)], func(w word) bool { return strings.Contains(w.text, "\u00a0") }) {
		return errors.New("the command has a no-break space, as text that is copied from a web page may; type a plain space instead")
	}
	var nouns, siblings []string
	for _, c := range t {
		noun, _, _ := strings.Cut(c.Name, " ")
		if nouns = append(nouns, noun); strings.EqualFold(noun, words[0].text) {
			siblings = append(siblings, "`"+c.Name+"`")
		}
	}
	if len(siblings) > 0 {
		return fmt.Errorf("use %s", strings.Join(siblings, " or "))
	}
	slices.Sort(nouns)
	nouns = slices.Compact(nouns)
	return fmt.Errorf("there is no command %q (commands start with %s)%s",
		display.Truncate(words[0].text, 40), strings.Join(nouns, ", "), spell.Hint(words[0].text, slices.Values(nouns)))
}

// A Statement is a line of a script.
type Statement struct {
	Line
	Number int
}

// maxScriptSize is far above any list of commands, and below most models.
const maxScriptSize = 64 << 20

// ReadScript parses one command per line. Its errors start with the line number.
func (t Table) ReadScript(r io.Reader) ([]Statement, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxScriptSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxScriptSize {
		return nil, fmt.Errorf("a script may have at most %s; is this the right file?", display.Bytes(maxScriptSize))
	}
	var script []Statement
	number := 0
	for line := range strings.Lines(unixLineEnds.Replace(string(text))) {
		number++
		if !utf8.ValidString(line) {
			return nil, fmt.Errorf(`line %d is not UTF-8; save the script as UTF-8, and write other bytes as $'\xNN'`, number)
		}
		switch l, err := t.Parse(strings.TrimSuffix(line, "\n")); {
		case errors.Is(err, ErrBlank):
		case err != nil:
			return nil, fmt.Errorf("line %d: %w", number, err)
		default:
			script = append(script, Statement{l, number})
		}
	}
	return script, nil
}

func (c Command) hasOption(key string) bool {
	return slices.ContainsFunc(c.Options, func(o Arg) bool { return strings.EqualFold(o.Name, key) })
}

// ParseWords is like [Table.Parse] for words that a shell has split.
func (t Table) ParseWords(words []string) (Line, error) {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = Quote(w)
	}
	return t.Parse(strings.Join(quoted, " "))
}
