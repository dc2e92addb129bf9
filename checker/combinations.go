package checker

import (
	"fmt"
	"slices"

	"onnxtui/model"
)

// combinations holds what the operators' definitions require, beyond what their schemas can say.
var combinations = map[string]func(*pass, node) string{"Constant": oneValue, "Split": oneWayToSplit, "Resize": oneWayToResize}

func checkCombinations(p *pass) {
	for n := range p.sound() {
		if check := combinations[n.OpType()]; check != nil && n.schema != nil && n.Domain() == model.DefaultDomain {
			if fault := check(p, n); fault != "" {
				p.node(n.Node, "%s", fault)
			}
		}
	}
}

// input returns the type at a slot, and whether the node has that input and it may have elements.
func (p *pass) input(n node, slot int) (model.Type, bool) {
	if slot >= n.NumInputs() || n.Inputs()[slot] == "" {
		return model.Type{}, false
	}
	v, _ := n.Input(slot)
	t := p.types().Type(v)
	return t, !slices.Contains(t.Shape, model.Fixed(0))
}

func oneValue(_ *pass, n node) string {
	if count := len(n.Attributes()); count != 1 && n.Graph().Function() == nil {
		return fmt.Sprintf("has %d values, and needs exactly one", count)
	}
	return ""
}

func oneWayToSplit(p *pass, n node) string {
	_, hasSizes := p.input(n, 1)
	if _, hasCount := n.Attribute("num_outputs"); n.schema.Since() >= 18 && hasSizes == hasCount && n.Graph().Function() == nil {
		return "needs either a split input or num_outputs from opset 18 on, and not both"
	}
	return ""
}

func oneWayToResize(p *pass, n node) string {
	scales, hasScales := p.input(n, 2)
	sizes, hasSizes := p.input(n, 3)
	isSure := func(t model.Type) bool { return t.Ranked && isFixed(t.Shape) }
	if n.schema.Since() >= 11 && (!hasScales && !hasSizes || hasScales && hasSizes && isSure(scales) && isSure(sizes)) {
		return "needs either scales or sizes, and not both"
	}
	return ""
}

func isFixed(shape []model.Dim) bool {
	return !slices.ContainsFunc(shape, func(d model.Dim) bool {
		_, fixed := d.Size()
		return !fixed
	})
}
