package edit

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

func identityNode(input, output string) *onnxpb.NodeProto {
	return &onnxpb.NodeProto{OpType: new("Identity"), Input: []string{input}, Output: []string{output}}
}

// A nodeWriter collects new standard nodes for a graph.
type nodeWriter struct {
	graph *model.Graph
	namer *model.Namer
	nodes []*onnxpb.NodeProto
}

func (w *nodeWriter) opset() int64 {
	version, _ := w.graph.OpsetVersion(model.DefaultDomain)
	return version
}

// add appends a node, and returns the fresh name of its output.
func (w *nodeWriter) add(op, name string, inputs []string, attributes ...model.Attribute) string {
	n := &onnxpb.NodeProto{OpType: &op, Input: inputs, Output: []string{w.namer.Fresh(name)}}
	for _, a := range attributes {
		n.Attribute = append(n.Attribute, raw.Of(a))
	}
	w.nodes = append(w.nodes, n)
	return n.GetOutput()[0]
}

func (w *nodeWriter) cast(name, value string, to model.Elem) string {
	return w.add("Cast", name, []string{value}, model.IntAttr("to", int64(to)))
}

// tensor adds a Constant node for a tensor in memory. Before opset 9, Constant supports only floats, so other types also
// need a Cast.
func (w *nodeWriter) tensor(name string, t model.Tensor) string {
	const anyConstantSince = 9
	if w.opset() < anyConstantSince && !t.Elem().IsFloat() {
		numbers, _ := t.Floats(int(t.Len())) // it is in memory
		return w.cast(name, w.tensor(name+"_floats", model.NewTensor(numbers, t.Dims()...)), t.Elem())
	}
	return w.add("Constant", name, nil, model.TensorAttr("value", t))
}

func (w *nodeWriter) scalar(name string, n int64) string { return w.tensor(name, model.Scalar(n)) }

func (w *nodeWriter) vector(name string, list []int64) string {
	return w.tensor(name, model.NewTensor(list, int64(len(list))))
}
