package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"onnxtui/checker"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/opset"
)

// checkConversion refuses an opset at which a node that is right now would be wrong.
func checkConversion(m *model.Model, domain string, from, to int64) error {
	types, broken := sync.OnceValue(func() *infer.Result { return infer.Run(m) }), map[string]string{}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if n.Domain() != domain || broken[n.OpType()] != "" || opset.Lookup(domain, n.OpType(), from) == opset.Lookup(domain, n.OpType(), to) {
				continue
			}
			fault := cmp.Or(checker.Misfit(n, to), changedMeaning(n, from, to, types), negativeAxis(n, to), refusedType(n, to, types))
			if f := g.Function(); f != nil && f.Domain() != model.TrainingDomain {
				version, _ := f.Opsets().Version(domain)
				if fault = ""; opset.Lookup(domain, n.OpType(), version) != opset.Lookup(domain, n.OpType(), to) {
					fault = "would differ from the one that function " + f.Name() + " imports"
				}
			}
			if fault != "" && (checker.Misfit(n, from) == "" || fault == computesOtherwise) {
				broken[n.OpType()] = n.OpType() + " " + fault
			}
		}
	}
	if len(broken) == 0 {
		return nil
	}
	return fmt.Errorf("opset set converts nothing, and at %d %s; export again, or use onnx.version_converter", to, display.List(slices.Sorted(maps.Values(broken)), 4))
}

const computesOtherwise = "would compute something else"

func changedMeaning(n model.Node, from, to int64, types func() *infer.Result) string {
	inputRank := func() int {
		in, _ := n.Input(0)
		return len(types().Type(in).Shape)
	}
	if n.NumInputs() > 0 && op.ChangesMeaning(n, from, to, inputRank) {
		return computesOtherwise
	}
	return ""
}

func negativeAxis(n model.Node, version int64) string {
	if op.CountsFromEndTooEarly(n, version) {
		return "cannot count an axis from the end"
	}
	return ""
}

func refusedType(n model.Node, version int64, types func() *infer.Result) string {
	schema := opset.Lookup(n.Domain(), n.OpType(), version)
	for slot := 0; schema != nil && slot < n.NumInputs(); slot++ {
		v, defined := n.Input(slot)
		if p, known := schema.Input(slot); defined && known && !p.Types.Admits(types().Type(v)) {
			return "does not take " + types().Elem(v).String()
		}
	}
	return ""
}
