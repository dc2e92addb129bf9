package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"onnxtui/checker"
	"onnxtui/internal/base/display"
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

// meaningChanges lists the opsets at which a node that still fits its operator computes something else.
var meaningChanges = map[string]int64{"Softmax": 13, "LogSoftmax": 13, "Hardmax": 13, "RoiAlign": 16, "GridSample": 20, "DFT": 20, "GroupNormalization": 21}

func changedMeaning(n model.Node, from, to int64, types func() *infer.Result) string {
	at, changes := meaningChanges[n.OpType()]
	if !changes || (from < at) == (to < at) || n.Domain() != model.DefaultDomain || n.NumInputs() == 0 {
		return ""
	}
	// A softmax went from flattening to one axis, and its default axis from 1 to -1.
	if in, ok := n.Input(0); ok && at == 13 {
		axis, given := n.Attribute("axis")
		if rank := int64(len(types().Type(in).Shape)); given && (axis.Int() == -1 || rank > 0 && axis.Int() == rank-1) || !given && rank == 2 {
			return ""
		}
	}
	return computesOtherwise
}

// negativeAxis covers the operators at which the reference refuses one before opset 11.
func negativeAxis(n model.Node, version int64) string {
	axes, _ := n.Attribute("axes")
	axis, _ := n.Attribute("axis")
	if version < 11 && slices.Contains([]string{"Squeeze", "Unsqueeze", "Flatten"}, n.OpType()) && slices.Min(slices.Concat(axes.Ints(), []int64{axis.Int()})) < 0 {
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
