package checker

import (
	"fmt"
	"slices"

	"onnxtui/model"
	"onnxtui/model/infer"
)

// combinationChecks holds the requirements of operator definitions that their schemas cannot express.
var combinationChecks = map[string]func(*pass, node) string{
	"Constant": checkConstantValue, "Split": checkSplitSizes, "Resize": checkResizeTarget, "BatchNormalization": checkBatchNormOutputs,
}

func checkCombinations(p *pass) {
	for n := range p.validNodes() {
		if check := combinationChecks[n.OpType()]; check != nil && n.schema != nil && n.Domain() == model.DefaultDomain {
			if fault := check(p, n); fault != "" {
				p.reportNode(n.Node, "%s", fault)
			}
		}
	}
}

// inputType returns the type of the input at slot. It reports false if the input is omitted or known to be empty.
func (n node) inputType(types *infer.Result, slot int) (model.Type, bool) {
	if slot >= n.NumInputs() || n.Inputs()[slot] == "" {
		return model.Type{}, false
	}
	v, _ := n.Input(slot)
	t := types.Type(v)
	return t, !slices.Contains(t.Shape, model.Fixed(0))
}

func checkConstantValue(_ *pass, n node) string {
	if count := len(n.Attributes()); count != 1 && n.Graph().Function() == nil {
		return fmt.Sprintf("has %d attributes, and needs exactly one", count)
	}
	return ""
}

func checkSplitSizes(p *pass, n node) string {
	_, hasSizes := n.inputType(p.types(), 1)
	if _, hasCount := n.Attribute("num_outputs"); n.schema.Since() >= 18 && hasSizes == hasCount && n.Graph().Function() == nil {
		return "needs either a split input or num_outputs from opset 18 on, and not both"
	}
	return ""
}

func checkResizeTarget(p *pass, n node) string {
	scales, hasScales := n.inputType(p.types(), 2)
	sizes, hasSizes := n.inputType(p.types(), 3)
	isStatic := func(t model.Type) bool { return t.Ranked && isFixed(t.Shape) }
	if n.schema.Since() >= 11 && (!hasScales && !hasSizes || hasScales && hasSizes && isStatic(scales) && isStatic(sizes)) {
		return "needs either scales or sizes, and not both"
	}
	return ""
}

func checkBatchNormOutputs(_ *pass, n node) string {
	training, _ := n.Attribute("training_mode")
	switch count := n.NumOutputs(); {
	case training.Reference() != "":
	case n.schema.Since() < 14 && count != 1 && count != 5:
		return fmt.Sprintf("has %d outputs, and needs 1, or all 5 in training", count)
	case n.schema.Since() >= 14 && training.Int() == 0 && count != 1:
		return fmt.Sprintf("has %d outputs, but gives the running mean and variance only with training_mode = 1; keep only the first",
			count)
	case training.Int() != 0 && count != 3:
		return "has training_mode = 1, and so needs 3 outputs"
	}
	return ""
}

func isFixed(shape []model.Dim) bool {
	return !slices.ContainsFunc(shape, func(d model.Dim) bool {
		_, fixed := d.Size()
		return !fixed
	})
}
