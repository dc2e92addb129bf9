// Package spell finds the name that someone probably meant.
package spell

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Comparing is quadratic in length, and nobody mistypes a name this long.
const maxNameLength = 256

// Nearest returns the candidate that is closest to name, if one is close.
func Nearest(name string, candidates iter.Seq[string]) (string, bool) {
	if len(name) > maxNameLength {
		return "", false
	}
	best, limit := "", min(max(len(name)/3, min(len(name)-1, 2)), 6)
	lower := strings.ToLower(name)
	for c := range candidates {
		if c == name || len(c) > len(name)+limit || len(c) < len(name)-limit {
			continue
		}
		d := levenshtein.ComputeDistance(lower, strings.ToLower(c))
		if d == 2 && slices.Equal(sortedBytes(lower), sortedBytes(strings.ToLower(c))) {
			d = 1 // two letters were swapped
		}
		if d <= limit {
			best, limit = c, d-1
		}
	}
	return best, best != ""
}

func sortedBytes(s string) []byte { return slices.Sorted(slices.Values([]byte(s))) }

// Hint returns `; did you mean "x"?`, or "" if no candidate is close.
func Hint(name string, candidates iter.Seq[string]) string {
	if best, ok := Nearest(name, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}
