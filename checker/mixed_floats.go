package checker

import (
	"fmt"
	"slices"

	"onnxtui/model"
	"onnxtui/model/edit"
)

// nodeCommand returns the words of a command such as `node set` for a node in any graph.
func nodeCommand(verb string, n model.Node, words ...string) []string {
	words = append([]string{"node", verb, n.Path()}, words...)
	if f := n.Graph().Function(); f != nil {
		words = append(words, fmt.Sprint("function=@", f.Index()))
	}
	return words
}

// castFix returns a fix that casts a node's mixed floating-point inputs to the declared type of its output, or else to the
// type of its first computed input. The fix is not safe, because the intended precision is a guess.
func (p *pass) castFix(n model.Node) Fix {
	var candidates, ofConstants []model.Elem
	for _, slot := range edit.MixedFloats(p.types(), n) {
		v, _ := n.Input(slot)
		if _, stored := edit.Stored(v); stored {
			ofConstants = append(ofConstants, p.types().Elem(v))
		} else {
			candidates = append(candidates, p.types().Elem(v))
		}
	}
	if candidates = append(candidates, ofConstants...); len(candidates) == 0 {
		return Fix{}
	}
	to := candidates[0]
	if out, ok := n.Output(0); ok && slices.Contains(candidates, out.Type().Elem) {
		to = out.Type().Elem
	}
	return Fix{Label: "Cast its inputs to " + to.String(), Command: nodeCommand("cast", n, to.String())}
}
