package compare

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// otherReason says how a pair's nodes differ if no constant does, or returns "".
func (j *job) otherReason(pair *valuePair, r region) string {
	a, b := pair.a.node, pair.b.node
	switch {
	case !pair.a.isComputed():
		return ""
	case pair.b.isProducedBy("DynamicQuantizeLinear") && !pair.isEquivalent && len(r.nodes) == 1:
		return fmt.Sprintf("Quantizing to %s explains this error", pair.b.elem)
	case strings.HasPrefix(b.OpType(), "Random") || pair.b.isProducedBy("Bernoulli", "Multinomial"):
		return "It generates random numbers, which depend on the engine, and also on the output's name if the node has no seed"
	case !pair.isEquivalent && a.OpType() == b.OpType() && len(r.nodes) == 1:
		return j.inputsReason(a, b)
	case len(r.nodes) > 1:
		return fmt.Sprintf("The error may also come from %s, for which %s has no counterpart", labels(r.nodes[1:]), j.a.Name)
	case !pair.isEquivalent:
		return fmt.Sprintf("In %s, that value comes from %s", j.a.Name, labels(j.nodesInA(pair, r)))
	}
	if reason := j.attributeReason(op.Of(a), op.Of(b)); reason != "" {
		return reason
	} else if pair.a.elem != pair.b.elem {
		return fmt.Sprintf("Its result is %s, but %s in %s", pair.b.elem, pair.a.elem, j.a.Name)
	} else if j.a.Engine.Name() != j.b.Engine.Name() {
		return "The two engines compute this node differently"
	} else if x, y := op.Of(a).Schema, op.Of(b).Schema; x != nil && y != nil && x.Since() != y.Since() {
		return fmt.Sprintf("It is version %d of the operator, and version %d in %s", y.Since(), x.Since(), j.a.Name)
	}
	return ""
}

func labels(nodes []model.Node) string {
	var texts []string
	for _, n := range nodes {
		texts = append(texts, runner.Label(n, nil))
	}
	return display.List(texts, 3)
}

func (j *job) inputsReason(a, b model.Node) string {
	for slot := range b.NumInputs() {
		x, y := j.correspondingInput(a, b, slot), quant.Input(b, slot)
		if pair := j.pairs[y]; pair != nil && x != (model.Value{}) && !j.corresponds(x, y) && !pair.b.isInputIndependent {
			return fmt.Sprintf("Its input %d is %q, and in %s it is %q", slot, y.Name(), j.a.Name, x.Name())
		}
	}
	return ""
}

func (j *job) attributeReason(a, b op.Node) string {
	setting := func(n op.Node, name string) string {
		if attribute, isSet := n.AttrOrDefault(name); isSet {
			return display.Truncate(attribute.String(), 60)
		}
		return "not set"
	}
	for _, attribute := range slices.Concat(b.Attributes(), a.Attributes()) {
		name := attribute.Name()
		was, now := setting(a, name), setting(b, name)
		_, inA := a.AttrOrDefault(name)
		_, inB := b.AttrOrDefault(name)
		// Exporters differ in which defaults they spell out.
		if was != now && len(b.Subgraphs()) == 0 && (inA && inB || j.roundsIdentically) {
			return fmt.Sprintf("Its attribute %s is %s, but %s in %s", name, now, was, j.a.Name)
		}
	}
	return ""
}
