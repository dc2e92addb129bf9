// Package query is the language in which the finder and the commands choose nodes. The finder matches a query loosely.
// In a command it must mean the same on every run, so [Nodes] matches it exactly.
package query

import (
	"fmt"
	"regexp"
	"strings"
)

// A Query is the terms that were typed, in lower case. What it finds must satisfy all of them.
type Query struct {
	Words             []string
	Ops, Types, Kinds []string // what follows op:, type: and is:

	// Pattern is the regular expression after re: or between slashes, or nil. It ignores case.
	Pattern *regexp.Regexp
}

// Parse reads a query. Only a regular expression can be wrong, and the other terms are returned even then.
func Parse(text string) (q Query, err error) {
	text, pattern, hasPattern := strings.Cut(" "+text, " re:")
	for word := range strings.FieldsSeq(text) {
		// Names start with a slash too, but do not end with one.
		if inner := strings.Trim(word, "/"); len(inner) == len(word)-2 && strings.HasPrefix(word, "/") && strings.ContainsAny(inner, `\^$*+?|[({`) {
			pattern, hasPattern = inner, true
			continue
		}
		word = strings.ToLower(word)
		key, value, hasKey := strings.Cut(word, ":")
		if terms := map[string]*[]string{"op": &q.Ops, "type": &q.Types, "is": &q.Kinds}[key]; terms != nil && hasKey {
			*terms = append(*terms, value)
		} else {
			q.Words = append(q.Words, word)
		}
	}
	if hasPattern {
		if q.Pattern, err = regexp.Compile("(?i)" + pattern); err != nil {
			cause := strings.Replace(strings.TrimPrefix(err.Error(), "error parsing regexp: "), "(?i)", "", 1)
			return q, fmt.Errorf("the regular expression is not finished: %s", cause)
		}
	}
	return q, nil
}
