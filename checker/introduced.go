package checker

import (
	"slices"
	"strings"
)

// Introduced returns the errors in after that are not in before. Two errors of one rule are the same if their messages or their places
// match, unless the error now occurs in more places.
func Introduced(before, after []Problem) []Problem {
	errors := func(problems []Problem) []Problem {
		return slices.DeleteFunc(slices.Clone(problems), func(p Problem) bool { return p.Severity != Error })
	}
	old, fresh := errors(before), errors(after)
	for _, key := range []func(Problem) string{
		func(p Problem) string { return p.Message },
		func(p Problem) string { return p.Where() },
		func(p Problem) string { return p.stableKey() },
		func(p Problem) string { return p.withoutPosition() },
	} {
		unmatched := map[findingKey][]int{}
		for i, p := range old {
			unmatched[findingKey{p.Rule, key(p)}] = append(unmatched[findingKey{p.Rule, key(p)}], i)
		}
		fresh = slices.DeleteFunc(fresh, func(p Problem) bool {
			same := unmatched[findingKey{p.Rule, key(p)}]
			if len(same) == 0 || len(p.Also) > len(old[same[0]].Also) {
				return false
			}
			unmatched[findingKey{p.Rule, key(p)}], old[same[0]].Rule = same[1:], ""
			return true
		})
	}
	return fresh
}

// withoutPosition returns a key that stays the same if the node is moved and its output is renamed.
func (p Problem) withoutPosition() string {
	if !p.HasNode() {
		return p.Message
	}
	return strings.ReplaceAll(p.Message, p.Node.Path(), "")
}

// stableKey returns a key that stays the same if the node is moved or the value is renamed.
func (p Place) stableKey() string {
	switch {
	case p.HasNode() && p.Node.NumOutputs() > 0:
		return p.Node.OpType() + " " + p.Node.Outputs()[0]
	case p.Value != "":
		return "a value"
	}
	return p.Where()
}
