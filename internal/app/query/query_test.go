package query_test

import (
	"strings"
	"testing"

	"onnxtui/internal/app/query"
	. "onnxtui/internal/dev/fixture"
)

const sketch = `input x f32[2]; input c bool[]
	a = Relu x name=/layer.1/Relu; b = Mul a a name=/layer.10/Mul; n = Shape b name=size[0]; unnamed = MatMul b b
	graph g {; t = Neg a name=/layer.2/Neg; output t; }; y = If c then_branch=@g else_branch=@g name=choice; output y`

func TestNodesMatchesExactly(t *testing.T) {
	m := Sketch(sketch)
	for text, want := range map[string]string{
		"op:mul": "b", "op:Mul,Relu": "a b", "op:*Mul": "b unnamed", "/layer.?/*": "a t t", "/LAYER.1* *mul": "b", "size[0]": "n",
		"unnamed": "unnamed", "type:int64": "n", "type:f32 op:Relu is:node": "a", `re:layer\.1\d`: "b", `/\d\d/`: "b",
	} {
		var got []string
		for _, n := range Must(query.Nodes(t.Context(), m, text)) {
			got = append(got, n.Outputs()[0])
		}
		Equal(t, text+": "+strings.Join(got, " "), text+": "+want)
	}
}

func TestNodesRefusesWhatMatchesNothing(t *testing.T) {
	for text, mention := range map[string]string{
		"layer": "write *layer*", "lyr*": "no node matches", "relu": "write op:Relu", "op:Rellu": "Relu", "op:Mul op:Relu": "op:A,B",
		" ": "is empty", "is:nan": "only in Find", "re:(": "not finished",
		"/^x/ /l$/": "one regular expression", "/l$/ re:^x": "one regular expression",
		"type:float": "no node matches", "\xff\\*": "no node matches",
	} {
		_, err := query.Nodes(t.Context(), Sketch(sketch), text)
		Refused(t, err, mention)
	}
}
