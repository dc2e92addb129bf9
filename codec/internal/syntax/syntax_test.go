package syntax_test

import (
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/codec/internal/syntax"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

const byHand = `<ir_version: 10, opset_import: ["": 21, "my": 1]> # a comment
agraph (float[N, 2] x, float[2] w = {1, -2.5e-1}, seq(map(string, float[])) m) => (float[N, ?] y, z) <int64 k = {3}, float16[2] t> {
  [first] t, = my.Scale:v2 <by = 2.0, axes = [0, -1], mix = [1, 0.5], note = "a \"b\"", c = float[1] {nan}> (x, , w)
  y = If (k) <then_branch = g () => (o) { o = Identity (t) }, none: ints = []>
}
<domain: "my", overload: "v2", opset_import: ["": 21]>
Scale <by, axes: ints = [0]> (float[] a) => (b) { b = Elu <alpha: float = @by> (a) }`

func TestWhatPeopleWriteIsRead(t *testing.T) {
	m := model.FromProto(Must(syntax.Parse(byHand)))
	n := m.Graph().Node(0)
	Equal(t, n.Inputs(), []string{"x", "", "w"})
	Equal(t, n.Function().Body().Node(0).Attributes()[0].Reference(), "by")
	var values []string
	for _, a := range n.Attributes() {
		values = append(values, a.String())
	}
	Equal(t, values, []string{"2", "[0, -1]", "[1, 0.5]", `"a "b""`, "[f32[1]]"})
	Equal(t, Must(m.Graph().Initializers()[0].Floats(2)), []float64{1, -0.25})
}

func TestAMistakeHasAPlaceAndWhatWasExpected(t *testing.T) {
	for text, want := range map[string]string{
		"g () => () {\n  y = Relu (x\n}":         "line 3, column 1: expected `)`",
		"<ir_edition: 8>":                        "line 1, column 2: expected one of",
		"g (float[2] w = {1, x}) => () {}":       "column 21: expected a number",
		"g () => () <float[9] w = {...}> {}":     "were left out",
		`g () => () { ["é] y = Relu (x) }`:       "column 15: expected this text to end",
		"g () => () { y = A <b = []> () }":       "empty list",
		"g () => () { y = A <b: int = 1.5> () }": "a whole number",
		"g (" + strings.Repeat("seq(", 1e6):      "nests more than",
	} {
		_, err := syntax.Parse(text)
		Refused(t, err, want)
	}
}

// FuzzParse also checks that whatever is read can be written, and read again to the same.
func FuzzParse(f *testing.F) {
	f.Add(byHand)
	for _, path := range Models() {
		if m := Must(Must(codec.Load(path)).Proto()); len(Read(path)) < 3000 {
			f.Add(syntax.Options{}.Model(m))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := syntax.Parse(text)
		if err != nil {
			return
		}
		printed := syntax.Options{}.Model(m)
		again, err := syntax.Parse(printed)
		OK(t, err)
		Equal(t, syntax.Options{}.Model(again), printed)
	})
}
