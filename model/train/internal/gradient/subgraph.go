package gradient

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A subgraph is a branch or a body that is being written.
type subgraph struct {
	*emitter
	attributeName   string
	inputs, outputs []*onnxpb.ValueInfoProto
}

// newSubgraph starts the graph for an attribute.
func (e *emitter) newSubgraph(attribute string) *subgraph {
	inner := newEmitter(e.Opset, e.fresh)
	inner.elem, inner.Prefix = e.elem, e.fresh(e.Prefix+attribute)+"/"
	return &subgraph{emitter: inner, attributeName: attribute}
}

func valueInfo(name string, t model.Type) *onnxpb.ValueInfoProto {
	return &onnxpb.ValueInfoProto{Name: &name, Type: t.Proto()}
}

func sequenceOf(elem model.Elem) model.Type {
	return model.Type{Kind: model.SequenceKind, Inner: new(model.UnrankedTensorOf(elem))}
}

func (s *subgraph) input(t model.Type) expr {
	name := s.fresh(s.Prefix + "input")
	s.inputs = append(s.inputs, valueInfo(name, t))
	return expr{e: s.emitter, name: name, isSequence: t.Kind == model.SequenceKind}
}

// capture returns a value of an enclosing graph as an expr whose methods emit nodes into this subgraph.
func (s *subgraph) capture(outer expr) expr {
	inner := outer
	inner.e, inner.items = s.emitter, map[int64]expr{}
	for position, item := range outer.items {
		inner.items[position] = s.capture(item)
	}
	return inner
}

// output adds an output. It copies the value first if the subgraph does not compute it, or already outputs it.
func (s *subgraph) output(v expr, t model.Type) {
	isComputed := slices.ContainsFunc(s.Nodes, func(n *onnxpb.NodeProto) bool { return slices.Contains(n.GetOutput(), v.name) })
	if !isComputed || slices.ContainsFunc(s.outputs, func(out *onnxpb.ValueInfoProto) bool { return out.GetName() == v.name }) {
		copied := s.fresh(s.Prefix + "output")
		s.Alias(v.name, copied)
		v.name = copied
	}
	s.outputs = append(s.outputs, valueInfo(v.name, t))
}

// neededNodes returns the nodes that lead to the outputs.
func (s *subgraph) neededNodes() []*onnxpb.NodeProto {
	var names []string
	for _, out := range s.outputs {
		names = append(names, out.GetName())
	}
	return s.NeededFor(names...)
}

func (s *subgraph) attribute() model.Attribute {
	g := &onnxpb.GraphProto{Name: &s.attributeName, Input: s.inputs, Output: s.outputs, Node: s.neededNodes()}
	return model.GraphAttr(s.attributeName, model.Index(raw.NewTree(&onnxpb.ModelProto{Graph: g}, nil, nil), nil).Graph())
}

// newCountedLoop starts the body of a Loop that runs for its whole trip count. It returns the iteration number too.
func (e *emitter) newCountedLoop() (body *subgraph, iteration expr) {
	body = e.newSubgraph("body")
	iteration = body.input(model.TensorOf(model.Int64))
	body.output(body.input(model.TensorOf(model.Bool)), model.TensorOf(model.Bool))
	return body, iteration
}

func (e *emitter) countedLoop(body *subgraph, tripCount expr, carried ...expr) []expr {
	return e.emit("Loop", append([]expr{tripCount, e.constant(model.Scalar(true))}, carried...), len(body.outputs)-1, body.attribute())
}
