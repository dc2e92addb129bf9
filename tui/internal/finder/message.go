package finder

import (
	"regexp"
	"slices"
	"strings"
)

var (
	quoted = regexp.MustCompile(`'([^']+)'|"([^"]+)"|\(([^()]+)\)`)
	tokens = regexp.MustCompile(`[^\s'"(),;\[\]]+`)
)

// named returns what a message names: first what it quotes, and nodes before values.
// Runtimes add to the names of the nodes that they fuse, so ends are cut off too.
func (x *index) named(message string) (found []entry) {
	look := func(name string) {
		for least := len(name) / 2; len(name) > least; name = name[:max(strings.LastIndexAny(name, "_/.:"), 0)] {
			if i, ok := x.byName[name]; ok {
				if !slices.Contains(found, x.entries[i]) {
					found = append(found, x.entries[i])
				}
				return
			}
		}
	}
	for _, match := range quoted.FindAllStringSubmatch(message, 64) {
		look(match[1] + match[2] + match[3])
	}
	certain := len(found)
	words := tokens.FindAllString(message, 256)
	for _, token := range words {
		look(token)
		if _, after, labelled := strings.Cut(token, ":"); labelled {
			look(after)
		}
	}
	slices.SortStableFunc(found[certain:], func(a, b entry) int { return len(b.text) - len(a.text) })
	slices.SortStableFunc(found, func(a, b entry) int { return int(min(a.kind, 1)) - int(min(b.kind, 1)) })
	if len(found) == 0 || found[0].kind != nodeKind {
		found = slices.Insert(found, certain, x.ofOperator(words)...)
	}
	return found
}

// ofOperator returns the nodes of the first operator among some words, as in "domain:Op".
func (x *index) ofOperator(words []string) (found []entry) {
	for _, word := range words {
		nodes := x.byOp[word[strings.LastIndex(word, ":")+1:]]
		for _, i := range nodes[:min(len(nodes), mostHits)] {
			found = append(found, x.entries[i])
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}
