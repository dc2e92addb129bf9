package edit

import (
	"errors"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// CastableFloats returns the types that [CastInputs] casts between.
func CastableFloats() []model.Elem {
	return []model.Elem{model.Float16, model.BFloat16, model.Float32, model.Float64}
}

// MixedFloats returns the slots of the inputs that must have the same type, but have different types among [CastableFloats].
func MixedFloats(types *infer.Result, n model.Node) []int {
	schema := opset.Of(n)
	if schema == nil {
		return nil
	}
	slots, first, mixed := map[string][]int{}, map[string]model.Elem{}, ""
	for slot := range n.NumInputs() {
		v, given := n.Input(slot)
		formal, known := schema.Input(slot)
		if !given || !known || formal.Mixed || !slices.Contains(CastableFloats(), types.Elem(v)) {
			continue
		}
		if slots[formal.TypeName] = append(slots[formal.TypeName], slot); len(slots[formal.TypeName]) == 1 {
			first[formal.TypeName] = types.Elem(v)
		} else if mixed == "" && types.Elem(v) != first[formal.TypeName] {
			mixed = formal.TypeName
		}
	}
	return slots[mixed]
}

// CastInputs inserts a Cast for each of a node's [MixedFloats] whose type differs from to. Other consumers of those values are not changed.
// To change the type of a model input, see [CastInput].
func CastInputs(types *infer.Result, n model.Node, to model.Elem) (*model.Model, error) {
	slots, g := MixedFloats(types, n), n.Graph()
	if len(slots) == 0 {
		return nil, errors.New("the node's floating-point inputs already have the types that it needs")
	}
	w, consumer := nodeWriter{graph: g, namer: g.Model().Namer()}, raw.Shallow(raw.Of(n))
	consumer.Input = n.Inputs()
	for _, slot := range slots {
		if v, _ := n.Input(slot); types.Elem(v) != to {
			if err := checkCast(g, types.Elem(v), to); err != nil {
				return nil, err
			}
			consumer.Input[slot] = w.cast(v.Name()+"_"+to.String(), v.Name(), to)
		}
	}
	return changeGraph(g, func(p *onnxpb.GraphProto) {
		p.Node = slices.Replace(slices.Clone(p.GetNode()), n.Index(), n.Index()+1, append(w.nodes, consumer)...)
	}), nil
}
