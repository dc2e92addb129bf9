package checker

import (
	"fmt"
	"slices"

	"onnxtui/model"
	"onnxtui/model/edit"
)

// What the operators' definitions require, beyond what their schemas can say.
var (
	combinations = map[string]func(*pass, node) string{"Constant": oneValue, "Split": oneWayToSplit, "Resize": oneWayToResize}
	operands     = map[string]func(*pass, node) string{
		"Clip": single(1, 2), "If": single(0), "Range": single(0, 1, 2), "Gather": indicesInRange,
		"QuantizeLinear": scalesFitAxis, "DequantizeLinear": scalesFitAxis,
	}
)

func eachOperator(table map[string]func(*pass, node) string) func(*pass) {
	return func(p *pass) {
		for n := range p.sound() {
			if check := table[n.OpType()]; check != nil && n.schema != nil && n.Domain() == model.DefaultDomain {
				if fault := check(p, n); fault != "" {
					p.node(n.Node, "%s", fault)
				}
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

// single requires one element at some slots.
func single(slots ...int) func(*pass, node) string {
	return func(p *pass, n node) string {
		for _, slot := range slots {
			if t, given := p.input(n, slot); given && isFixed(t.Shape) && slices.ContainsFunc(t.Shape, func(d model.Dim) bool { return d != model.Fixed(1) }) {
				return fmt.Sprintf("needs one value in %s, which is %s", quote(n.Inputs()[slot]), t)
			}
		}
		return ""
	}
}

// sizeOnAxis returns the size of a node's first input on the axis that it names.
func (p *pass) sizeOnAxis(n node, standard int64) (size int64, known bool) {
	t, _ := p.input(n, 0)
	a, given := n.Attribute("axis")
	axis, rank := standard, int64(len(t.Shape))
	if given {
		axis = a.Int()
	}
	if axis < -rank || axis >= rank || a.Reference() != "" {
		return 0, false
	}
	return t.Shape[(axis+rank)%rank].Size()
}

func indicesInRange(p *pass, n node) string {
	v, ok := n.Input(1)
	size, known := p.sizeOnAxis(n, 0)
	if !ok || !known || n.Graph() != p.model.Graph() || v.IsInput() {
		return ""
	}
	var indices []int64
	if t, stored := edit.Stored(v); stored && t.InMemory() {
		indices, _ = t.Ints(1024) // another rule says why they cannot be read
	}
	if i := slices.IndexFunc(indices, func(i int64) bool { return i < -size || i >= size }); i >= 0 {
		return fmt.Sprintf("takes index %d on an axis of %d, which fails in the first run", indices[i], size)
	}
	return ""
}

func scalesFitAxis(p *pass, n node) string {
	scales, _ := p.input(n, 1)
	block, _ := n.Attribute("block_size")
	if size, known := p.sizeOnAxis(n, 1); known && block.Int() == 0 && len(scales.Shape) == 1 && isFixed(scales.Shape) &&
		!slices.Contains(model.Dims(1, size), scales.Shape[0]) {
		return fmt.Sprintf("has %s scales for an axis of %d", scales.Shape[0], size)
	}
	return ""
}
