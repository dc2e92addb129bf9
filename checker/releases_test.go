package checker_test

import (
	"fmt"
	"testing"

	"onnxtui/checker"
	. "onnxtui/internal/dev/fixture"
)

func TestEachReleaseTakesItsNewestOpsetAndNoLaterOne(t *testing.T) {
	for release, newest := range map[string]int{"1.24": 25, "1.25": 26, "1.26": 26, "1.27.1": 26, "v1.28": 26} {
		check := func(opset int) string {
			m := Sketch(fmt.Sprintf("opset ai.onnx %d; input n i64[]; y = Range n n n; output y i64[?]", opset))
			return messages(Must(checker.Options{Runtime: release}.Check(t.Context(), m)))
		}
		Equal(t, check(newest), "")
		Contains(t, check(newest+1), fmt.Sprint("at most ", newest))
	}
}

func TestAReleaseNewerThanTheTableGetsItsLastLimitsAndANote(t *testing.T) {
	for _, release := range []string{"1.29", "1.100.2", "2.0"} {
		problems := Must(checker.Options{Runtime: release}.Check(t.Context(), Sketch("opset ai.onnx 26;"+relu)))
		Equal(t, len(problems), 1)
		Equal(t, problems[0].Severity, checker.Note)
		Contains(t, problems[0].Message, "limits of 1.28")
	}
	for _, release := range []string{"1.5", "new", "2"} {
		Refused(t, checker.Options{Runtime: release}.Validate(), "not known")
	}
}
