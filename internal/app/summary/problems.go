package summary

import (
	"cmp"
	"slices"
	"strings"

	"onnxtui/checker"
	"onnxtui/internal/base/display"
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

// loadFailureRules lists the rules whose warnings keep onnxruntime from loading a model.
var loadFailureRules = []string{
	"runtime-ir", "runtime-opset", "runtime-type", "runtime-operator",
	"runtime-attribute", "external-shape", "external-reference", "function-call",
}

// Verdict is like [Problems], and also says if a problem will keep onnxruntime from loading the model.
func Verdict(problems []checker.Problem) string {
	if slices.ContainsFunc(problems, func(p checker.Problem) bool { return slices.Contains(loadFailureRules, p.Rule) }) {
		return Problems(problems) + "; expect onnxruntime to refuse it"
	}
	// onnxruntime infers shapes in every branch when it loads a model, though it infers fewer shapes than the checker.
	if slices.ContainsFunc(problems, func(p checker.Problem) bool { return p.Rule == "shape-mismatch" && p.Severity == checker.Warning }) {
		return Problems(problems) + "; onnxruntime may refuse it"
	}
	return Problems(problems)
}
