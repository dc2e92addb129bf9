package op_test

import (
	"testing"

	"onnxtui/internal/base/op"
	. "onnxtui/internal/dev/fixture"
)

func TestAnImplicitOutputHasTheEllipsisAndThenTheLoneLabelsInOrder(t *testing.T) {
	Equal(t, Must(op.ParseEquation("...kj, j...B", []int{4, 3})), op.Equation{
		Inputs: [][]op.Label{{-2, -1, 'k', 'j'}, {'j', -1, 'B'}},
		Output: []op.Label{-2, -1, 'B', 'k'},
	})
	Equal(t, len(Must(op.ParseEquation("ii", []int{2})).Output), 0)
	Equal(t, Must(op.ParseEquation("i... -> ...i", []int{2})).Output, []op.Label{-1, 'i'})
}

func TestMalformedEquationsAreRefused(t *testing.T) {
	for equation, mention := range map[string]string{
		"ij,jk": "2 terms for 1", "i": "does not fit", "ijk...": "does not fit", "i1": "does not fit", "......": "does not fit",
		"ij->k": "labels of the inputs", "ij->ii": "each once",
	} {
		_, err := op.ParseEquation(equation, []int{2})
		Refused(t, err, mention)
	}
}
