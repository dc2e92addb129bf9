package train

import (
	"slices"
	"strings"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/internal/patch"
)

// removeEinsumBroadcasts squeezes the size-1 axes that an Einsum broadcasts. ONNX shape inference gives each label (a letter of the
// equation) the first size that it sees, which is then wrong. onnxruntime runs such a node, but uses the wrong shape for the loss
// and the gradients.
func removeEinsumBroadcasts(m *model.Model) (_ *model.Model, notes []string) {
	var einsums []model.Node
	for g := range m.Graphs() {
		if !g.Sorted() {
			return m, nil
		}
		for n := range g.Nodes() {
			if n.OpType() == "Einsum" && n.Domain() == model.DefaultDomain && !Added(n) && !op.Of(n).HasReferences() {
				einsums = append(einsums, n)
			}
		}
	}
	if len(einsums) == 0 {
		return m, nil
	}
	types, p := infer.Run(m), patch.New(m)
	for _, n := range einsums {
		version, _ := n.Graph().Opsets().Version(model.DefaultDomain)
		if p.Rewrite(n, version, func(e *patch.Emitter) []string { return squeezeEinsum(e, op.Of(n), types) }) == nil {
			note := "Added a Squeeze before " + describeNode(n) + ", because onnxruntime infers a wrong shape when an Einsum broadcasts."
			notes = append(notes, note)
		}
	}
	return p.Apply(), notes
}

// squeezeEinsum emits the Einsum with squeezed inputs. It refuses a node that needs no change.
func squeezeEinsum(e *patch.Emitter, n op.Node, types *infer.Result) []string {
	inputs, shapes, ranks := slices.Clone(n.Inputs()), [][]model.Dim{}, []int{}
	for slot := range inputs {
		v, _ := n.Input(slot)
		shapes, ranks = append(shapes, types.Type(v).Shape), append(ranks, len(types.Type(v).Shape))
	}
	terms, result, explicit := op.SplitEquation(n.Text("equation"))
	equation, err := op.ParseEquation(n.Text("equation"), ranks)
	if err != nil || !explicit {
		patch.Refuse("only the labels of an explicit output can broadcast into it")
	}
	// With three or more inputs, a summed label also appears in the output of a gradient's Einsum.
	wasOne, isMisinferred := map[op.Label]bool{}, map[op.Label]bool{}
	for slot, labels := range equation.Inputs {
		for axis, label := range labels {
			isOne := shapes[slot][axis] == model.Fixed(1)
			if !isOne && wasOne[label] && label > 0 && (len(inputs) > 2 || slices.Contains(equation.Output, label)) {
				isMisinferred[label] = true
			}
			wasOne[label] = wasOne[label] || isOne
		}
	}
	if len(isMisinferred) == 0 {
		patch.Refuse("its shape is inferred correctly")
	}
	for slot, labels := range equation.Inputs {
		var axes []int64
		for axis, label := range labels {
			if isMisinferred[label] && shapes[slot][axis] == model.Fixed(1) {
				axes, terms[slot] = append(axes, int64(axis)), strings.Replace(terms[slot], string(label), "", 1)
			}
		}
		if len(axes) > 0 && e.Opset >= 13 {
			inputs[slot] = e.Op("Squeeze", inputs[slot], e.Ints(axes...))
		} else if len(axes) > 0 {
			inputs[slot] = e.Emit("Squeeze", inputs[slot:slot+1], 1, model.IntsAttr("axes", axes...))[0]
		}
	}
	return e.Emit("Einsum", inputs, 1, model.TextAttr("equation", strings.Join(terms, ",")+"->"+result))
}
