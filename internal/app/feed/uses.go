package feed

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/edit"
)

// A use is a node that reads an input's elements, directly or after data movement nodes.
type use struct {
	model.Node
	slot int

	// isWhole is set if the node gets all of the elements in their order, and no others.
	isWhole bool

	// offset is the constant that has been added to the elements on the way.
	offset int64
}

// formalName returns the operand's name in the operator's schema.
func (u use) formalName() string {
	if schema := op.Of(u.Node).Schema; schema != nil && u.slot >= 0 {
		parameter, _ := schema.Input(u.slot)
		return parameter.Name
	}
	return ""
}

// Data movement operators, whose outputs hold the elements of their first input, or of any input.
var (
	orderPreservingOps  = []string{"Identity", "Cast", "CastLike", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "OptionalGetElement"}
	firstInputMovingOps = []string{
		"Transpose", "Slice", "Expand", "Tile", "Split", "Pad", "Gather", "GatherND", "GatherElements",
		"Compress", "Abs", "Clip", "SequenceAt",
	}
	anyInputMovingOps = []string{"Concat", "Min", "Max"}
)

// usesOf follows an input into subgraphs and functions, and through the nodes that only move its elements.
func usesOf(input model.Value) (uses []use) {
	type reachedValue struct {
		model.Value
		use
	}
	seen, queue := map[model.Value]bool{input: true}, []reachedValue{{input, use{isWhole: true}}}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, consumer := range queue[0].Uses() {
			u := use{consumer.Node, consumer.Slot, queue[0].isWhole, queue[0].offset}
			if u.slot >= 0 {
				uses = append(uses, u)
			}
			values, after := u.forwardedTo()
			for _, v := range values {
				if !seen[v] {
					seen[v], queue = true, append(queue, reachedValue{v, after})
				}
			}
		}
	}
	return uses
}

// forwardedTo returns the values to which the node passes the elements, and the isWhole and offset that those values have.
func (u use) forwardedTo() (values []model.Value, after use) {
	name := u.OpType()
	after = use{offset: u.offset}
	switch {
	case u.Function() != nil:
		return inputAt(u.Function().Body(), u.slot), u
	case (name == "Loop" || name == "Scan") && u.slot >= 0 && len(u.Subgraphs()) > 0:
		if name == "Loop" && u.slot < 2 {
			return nil, after
		}
		return inputAt(u.Subgraphs()[0], u.slot), after
	case slices.Contains(orderPreservingOps, name) && u.slot == 0:
		after.isWhole = u.isWhole
	case slices.Contains(firstInputMovingOps, name) && u.slot == 0, slices.Contains(anyInputMovingOps, name),
		name == "Where" && u.slot > 0, u.slot < 0:
	case name == "Add":
		added, isConstant := largestConstant(u.Node, 1-u.slot)
		if !isConstant {
			return nil, after
		}
		after.offset += added
	default:
		return nil, after
	}
	for slot := range u.NumOutputs() {
		if v, named := u.Output(slot); named {
			values = append(values, v)
		}
	}
	return values, after
}

func inputAt(g *model.Graph, slot int) []model.Value {
	if slot >= 0 && slot < g.NumDeclaredInputs() {
		if v, named := g.Value(g.DeclaredInput(slot).Name); named {
			return []model.Value{v}
		}
	}
	return nil
}

// smallConstant returns the elements of an operand that is a short list of stored integers.
func smallConstant(n model.Node, slot int) []int64 {
	const longest = 256
	if v, given := n.Input(slot); given {
		if t, isStored := edit.Stored(v); isStored && t.Len() <= longest {
			values, _ := t.Ints(longest) // a tensor of floats gives none
			return values
		}
	}
	return nil
}

func largestConstant(n model.Node, slot int) (int64, bool) {
	if slot < 0 {
		return 0, false
	}
	values := smallConstant(n, slot)
	return slices.Max(append(values, 0)), len(values) > 0
}
