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

// value holds what is known about a value that the builder created.
type value struct {
	dataType model.Type // without a shape
	constant *model.Tensor

	producer *node
	slot     int
	inferred *model.Type // cached by typeOf
}

func (b *builder) recordValue(name string, v value) {
	if b.values == nil {
		b.values = map[string]*value{}
	}
	if b.values[name] == nil {
		b.values[name] = &v
	}
}

// dataType returns a value's type without its shape.
func (b *builder) dataType(name string) model.Type {
	if created := b.values[name]; created != nil {
		return created.dataType
	}
	v, defined := b.original.Graph().Value(name)
	if !defined || name == "" {
		return model.Type{}
	}
	if elem := b.strictTypes().Elem(v); elem != model.Undefined && b.original.Domain() == model.DefaultDomain {
		return model.UnrankedTensorOf(elem)
	}
	t := b.strictTypes().Type(v)
	if t.Elem == model.Undefined && t.Inner == nil {
		t = b.declaredTypes().Type(v)
	}
	t.Shape, t.Ranked = nil, false
	return t
}

func (b *builder) dataTypes(names []string) []model.Type {
	types := make([]model.Type, len(names))
	for i, name := range names {
		types[i] = b.dataType(name)
	}
	return types
}

// typeOf returns the type and shape that a value has in every run.
func (b *builder) typeOf(name string) model.Type {
	created := b.values[name]
	switch {
	case created == nil:
		v, defined := b.original.Graph().Value(name)
		if !defined {
			return model.Type{}
		}
		return b.strictTypes().Type(v)
	case created.constant != nil:
		return created.constant.Type()
	case created.inferred == nil:
		created.inferred = &created.producer.inferOutputTypes()[created.slot]
	}
	return *created.inferred
}

// inferOutputTypes runs inference on a model that contains only this node, which must match the target opset.
func (n *node) inferOutputTypes() []model.Type {
	nodeProto := &onnxpb.NodeProto{OpType: &n.op, Input: n.inputs}
	g := &onnxpb.GraphProto{Node: []*onnxpb.NodeProto{nodeProto}}
	for _, a := range n.attributes {
		nodeProto.Attribute = append(nodeProto.Attribute, raw.Of(a))
	}
	for slot := range n.outputs {
		nodeProto.Output = append(nodeProto.Output, n.emitter.Prefix+"output "+strconv.Itoa(slot))
	}
	for slot, name := range n.inputs {
		if name == "" || slices.Index(n.inputs, name) < slot {
			continue
		}
		if t, isConstant := n.constantTensor(name); isConstant && t.InMemory() {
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

// refuseUnknown refuses because a fact about a value is unknown.
func (b *builder) refuseUnknown(fact string) {
	if b.original.Graph().Function() != nil {
		patch.Refuse("needs %s, which is not known in its function (run `function inline` first)", fact)
	}
	patch.Refuse("needs %s, which is not known before the model runs", fact)
}

func (b *builder) elem(name string) model.Elem {
	elem := b.dataType(name).Elem
	if elem == model.Undefined {
		b.refuseUnknown("the element type of an input")
	}
	return elem
}

func (b *builder) rank(name string) int64 {
	t := b.typeOf(name)
	if !t.Ranked {
		b.refuseUnknown("the rank of an input")
	}
	return int64(len(t.Shape))
}

// dim returns a dimension of a value, or the zero Dim if the rank is unknown. The axis may be negative.
func (b *builder) dim(name string, axis int64) model.Dim {
	t := b.typeOf(name)
	if !t.Ranked {
		return model.Dim{}
	}
	return t.Shape[b.normalizeAxis(axis, int64(len(t.Shape)))]
}

// staticDim returns the size of an axis, which must be known.
func (b *builder) staticDim(name string, axis int64, what string) int64 {
	size, isFixed := b.dim(name, axis).Size()
	if !isFixed {
		b.refuseUnknown(what)
	}
	return size
}

func (b *builder) normalizeAxis(axis, rank int64) int64 {
	if axis < -rank || axis > rank {
		patch.Refuse("has the axis %d, which is out of range for rank %d", axis, rank)
	}
	if axis < 0 {
		return axis + rank
	}
	return axis
}
