package summary

import (
	"cmp"
	"strings"

	"onnxtui/checker"
	"onnxtui/internal/display"
)

// Problems counts problems in words, as in "1 error, 2 notes".
func Problems(problems []checker.Problem) string {
	var counts []string
	for _, severity := range []checker.Severity{checker.Error, checker.Warning, checker.Note} {
		if count := checker.Count(problems, severity); count > 0 {
			counts = append(counts, display.Plural(count, severity.String()))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), "no problems")
}
