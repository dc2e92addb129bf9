package command

import (
	"context"
	"slices"
	"sync"

	"onnxtui/checker"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// AddedErrors returns the messages of the checker errors that after has and before does not.
func AddedErrors(before, after *model.Model) (messages []string) {
	if before == after {
		return nil
	}
	problems := checker.Check(after)
	if checker.Count(problems, checker.Error) == 0 {
		return nil
	}
	earlier := checker.Check(before)
	unchecked := sync.OnceValue(func() map[*onnxpb.NodeProto]bool { return uncheckedNodes(earlier, before) })
	for _, p := range checker.Introduced(earlier, problems) {
		if !p.HasNode() || !slices.Contains(suppressibleRules, p.Rule) || !unchecked()[raw.Of(p.Node)] {
			messages = append(messages, p.Message)
		}
	}
	return messages
}

// suppressibleRules lists the rules that report nothing for a node whose problem follows from another error.
var suppressibleRules = []string{"type-mismatch", "shape-mismatch", "stale-shape", "operand"}

// uncheckedNodes returns the nodes that errors kept from being checked: nodes with an error, and the nodes that those reach through values
// of unknown shape. Fixing an error can reveal errors in these nodes, which the edit did not add.
func uncheckedNodes(problems []checker.Problem, m *model.Model) map[*onnxpb.NodeProto]bool {
	unchecked := map[*onnxpb.NodeProto]bool{}
	var queue []model.Node
	for _, p := range problems {
		for _, at := range append([]checker.Place{p.Place}, p.Also...) {
			if p.Severity == checker.Error && at.HasNode() {
				queue = append(queue, at.Node)
			}
		}
	}
	types, _ := infer.Options{Fresh: true}.Run(context.Background(), m) // only a context can fail it
	for ; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if unchecked[raw.Of(n)] {
			continue
		}
		unchecked[raw.Of(n)] = true
		for slot := range n.NumOutputs() {
			if v, ok := n.Output(slot); ok && (!types.Type(v).Ranked || slices.Contains(types.Type(v).Shape, model.Dim{})) {
				for _, use := range v.Uses() {
					queue = append(queue, use.Node)
				}
			}
		}
	}
	return unchecked
}
