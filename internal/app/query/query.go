// Package query is the language in which the TUI's Find and the commands select nodes. Find matches a query fuzzily. A command must
// select the same nodes on every run, so [Nodes] matches exactly.
package query

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A Query holds the terms of a query, in lower case. A match must satisfy all terms.
type Query struct {
	Words             []string
	Ops, Types, Kinds []string // what follows op:, type: and is:
	Feeds, Reads      []string // the operators that follow feeds: and reads:
	Attributes        []Attribute

	// Pattern is the regular expression between slashes, or from re: to the end of the text, or nil. It ignores case.
	Pattern *regexp.Regexp
}

// An Attribute is a term such as axis=-1.
type Attribute struct{ Name, Value string }

var (
	attributeTerm = regexp.MustCompile(`^([a-z_]\w*)=(.*)$`)

	// spacedList matches a list of numbers with spaces, such as strides=[2, 2].
	spacedList = regexp.MustCompile(`=[\[(]?[-+\d.e]+(,\s*[-+\d.][-+\d.e]*)+`)
)

// Parse parses a query. It fails only for an invalid or a second regular expression, and returns the other terms even then.
func Parse(text string) (q Query, err error) {
	text, pattern, hasPattern := strings.Cut(" "+text, " re:")
	text = spacedList.ReplaceAllStringFunc(text, func(list string) string { return strings.Join(strings.Fields(list), "") })
	for word := range strings.FieldsSeq(text) {
		// A name may have slashes too, so /text/ is a pattern only if the text has a metacharacter.
		inner := strings.Trim(word, "/")
		if len(inner) == len(word)-2 && strings.HasPrefix(word, "/") && strings.ContainsAny(inner, `\^$*+?|[({`) {
			if hasPattern {
				err = errors.New("a query may have only one regular expression; join the two into one")
			}
			pattern, hasPattern = inner, true
			continue
		}
		word = strings.ToLower(word)
		key, value, hasKey := strings.Cut(word, ":")
		lists := map[string]*[]string{"op": &q.Ops, "type": &q.Types, "is": &q.Kinds, "feeds": &q.Feeds, "reads": &q.Reads}
		if terms := lists[key]; terms != nil && hasKey {
			*terms = append(*terms, value)
		} else if term := attributeTerm.FindStringSubmatch(word); term != nil {
			q.Attributes = append(q.Attributes, Attribute{term[1], term[2]})
		} else {
			q.Words = append(q.Words, word)
		}
	}
	if hasPattern && err == nil {
		if q.Pattern, err = regexp.Compile("(?i)" + pattern); err != nil {
			cause := strings.Replace(strings.TrimPrefix(err.Error(), "error parsing regexp: "), "(?i)", "", 1)
			return q, fmt.Errorf("the regular expression is not finished or not valid: %s", cause)
		}
	}
	return q, err
}
