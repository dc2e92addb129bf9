package convert

import (
	"slices"
	"strconv"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// A value is what is known of one that a builder has made.
type value struct {
	kind     model.Type // without a shape
	constant *model.Tensor

	producer *node
	slot     int
	inferred *model.Type // once it has been asked for
}

func (b *builder) made(name string, v value) {
	if b.values == nil {
		b.values = map[string]*value{}
	}
	if b.values[name] == nil {
		b.values[name] = &v
	}
}

// kind returns a value's type without its shape.
func (b *builder) kind(name string) model.Type {
	if made := b.values[name]; made != nil {
		return made.kind
	}
	v, defined := b.origin.Graph().Value(name)
	if !defined || name == "" {
		return model.Type{}
	}
	if elem := b.certain().Elem(v); elem != model.Undefined && b.origin.Domain() == model.DefaultDomain {
		return model.Type{Kind: model.TensorKind, Elem: elem}
	}
	t := b.certain().Type(v)
	if t.Elem == model.Undefined && t.Inner == nil {
		t = b.declared().Type(v)
	}
	t.Shape, t.Ranked = nil, false
	return t
}

func (b *builder) kinds(names []string) []model.Type {
	kinds := make([]model.Type, len(names))
	for i, name := range names {
		kinds[i] = b.kind(name)
	}
	return kinds
}

// typeOf returns what holds of a value in every run.
func (b *builder) typeOf(name string) model.Type {
	made := b.values[name]
	switch {
	case made == nil:
		v, defined := b.origin.Graph().Value(name)
		if !defined {
			return model.Type{}
		}
		return b.certain().Type(v)
	case made.constant != nil:
		return made.constant.Type()
	case made.inferred == nil:
		made.inferred = &made.producer.inferred()[made.slot]
	}
	return *made.inferred
}

// inferred returns the types of the outputs of a node that fits the target, from a model of it alone.
func (n *node) inferred() []model.Type {
	own := &onnxpb.NodeProto{OpType: &n.op, Input: n.inputs}
	g := &onnxpb.GraphProto{Node: []*onnxpb.NodeProto{own}}
	for _, a := range n.attributes {
		own.Attribute = append(own.Attribute, raw.Of(a))
	}
	for slot := range n.outputs {
		own.Output = append(own.Output, n.emitter.Scope+"output "+strconv.Itoa(slot))
	}
	for slot, name := range n.inputs {
		if name == "" || slices.Index(n.inputs, name) < slot {
			continue
		}
		if t, isConstant := n.tensor(name); isConstant && t.InMemory() {
			weight := raw.Shallow(raw.Of(t))
			weight.Name = &name
			g.Initializer = append(g.Initializer, weight)
		} else {
			g.Input = append(g.Input, &onnxpb.ValueInfoProto{Name: &name, Type: n.typeOf(name).Proto()})
		}
	}
	root := &onnxpb.ModelProto{Graph: g, OpsetImport: []*onnxpb.OperatorSetIdProto{{Version: &n.target}}}
	alone := model.Index(raw.Of(n.model).WithRoot(root), nil)
	result, types := infer.Run(alone), make([]model.Type, len(n.outputs))
	for slot := range types {
		v, _ := alone.Graph().Node(0).Output(slot)
		types[slot] = result.Type(v)
	}
	return types
}

// unknown refuses for want of a fact about a value.
func (b *builder) unknown(fact string) {
	if b.origin.Graph().Function() != nil {
		patch.Refuse("needs %s, which is not known in its function (run `function inline` first)", fact)
	}
	patch.Refuse("needs %s, which is not known before the model runs", fact)
}

func (b *builder) elem(name string) model.Elem {
	elem := b.kind(name).Elem
	if elem == model.Undefined {
		b.unknown("the element type of an input")
	}
	return elem
}

func (b *builder) rank(name string) int64 {
	t := b.typeOf(name)
	if !t.Ranked {
		b.unknown("the rank of an input")
	}
	return int64(len(t.Shape))
}

// dim returns an axis of a value, which may be counted from the end, as far as it is known.
func (b *builder) dim(name string, axis int64) model.Dim {
	t := b.typeOf(name)
	if !t.Ranked {
		return model.Dim{}
	}
	return t.Shape[b.fromStart(axis, int64(len(t.Shape)))]
}

// fixed returns the size of an axis, which must be known.
func (b *builder) fixed(name string, axis int64, what string) int64 {
	size, isFixed := b.dim(name, axis).Size()
	if !isFixed {
		b.unknown(what)
	}
	return size
}

func (b *builder) fromStart(axis, rank int64) int64 {
	if axis < -rank || axis > rank {
		patch.Refuse("has the axis %d, which is out of range for %d axes", axis, rank)
	}
	if axis < 0 {
		return axis + rank
	}
	return axis
}
