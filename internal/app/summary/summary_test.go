package summary

import (
	"slices"
	"testing"

	"onnxtui/checker"
	. "onnxtui/internal/dev/fixture"
)

func TestTheVerdictGoesByRulesThatExist(t *testing.T) {
	for _, name := range loadFailureRules {
		if !slices.ContainsFunc(checker.Rules(), func(r checker.Rule) bool { return r.Name == name }) {
			t.Error("there is no rule", name)
		}
	}
	Equal(t, Verdict(checker.Check(Sketch("ir 14; input x f32[2]; y = Relu x; output y f32[2]"))),
		"1 warning; expect onnxruntime to refuse it")
}

func TestConstantsAreWeightsWhereTheyHoldMostOfTheData(t *testing.T) {
	const constant = "c = Constant value=f32[4]:1,2,3,4;"
	Equal(t, len(Weights(Sketch(constant+"weight shape i64[1] 4"))), 2)
	Equal(t, len(Weights(Sketch(constant+"weight w f32[100]"))), 1)
}
