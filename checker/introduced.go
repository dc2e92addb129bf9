package checker

import (
	"slices"
	"strings"
)

// Introduced returns the errors of an edited model that it did not have before.
// An error is the same if its message is, or its rule and its place.
func Introduced(before, after []Problem) []Problem {
	errors := func(problems []Problem) []Problem {
		return slices.DeleteFunc(slices.Clone(problems), func(p Problem) bool { return p.Severity != Error })
	}
	old, fresh := errors(before), errors(after)
	for _, key := range []func(Problem) string{
		func(p Problem) string { return p.Message },
		func(p Problem) string { return p.Where() },
		func(p Problem) string { return p.identity() },
		func(p Problem) string { return p.withoutPosition() },
	} {
		waiting := map[cause][]int{}
		for i, p := range old {
			waiting[cause{p.Rule, key(p)}] = append(waiting[cause{p.Rule, key(p)}], i)
		}
		fresh = slices.DeleteFunc(fresh, func(p Problem) bool {
			same := waiting[cause{p.Rule, key(p)}]
			if len(same) == 0 || len(p.Also) > len(old[same[0]].Also) {
				return false
			}
			waiting[cause{p.Rule, key(p)}], old[same[0]].Rule = same[1:], ""
			return true
		})
	}
	return fresh
}

// withoutPosition survives a node's move together with the renaming of its output.
func (p Problem) withoutPosition() string {
	if !p.HasNode() {
		return p.Message
	}
	return strings.Replace(p.Message, p.Node.Path(), "", 1)
}

// identity survives a node's move and a value's renaming.
func (p Place) identity() string {
	switch {
	case p.HasNode() && p.Node.NumOutputs() > 0:
		return p.Node.OpType() + " " + p.Node.Outputs()[0]
	case p.Value != "":
		return "a value"
	}
	return p.Where()
}
