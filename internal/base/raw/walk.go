package raw

import "onnxtui/model/onnxpb"

// EachTensor calls visit for every tensor in a model, including those in subgraphs, functions and attributes.
func EachTensor(m *onnxpb.ModelProto, visit func(*onnxpb.TensorProto)) {
	w := tensorWalker(visit)
	w.graphs(m.GetGraph())
	for _, info := range m.GetTrainingInfo() {
		w.graphs(info.GetInitialization(), info.GetAlgorithm())
	}
	for _, f := range m.GetFunctions() {
		w.attributes(f.GetAttributeProto())
		w.nodes(f.GetNode())
	}
}

type tensorWalker func(*onnxpb.TensorProto)

func (w tensorWalker) graphs(graphs ...*onnxpb.GraphProto) {
	for _, g := range graphs {
		w.tensors(g.GetInitializer()...)
		w.sparse(g.GetSparseInitializer()...)
		w.nodes(g.GetNode())
	}
}

func (w tensorWalker) nodes(nodes []*onnxpb.NodeProto) {
	for _, n := range nodes {
		w.attributes(n.GetAttribute())
	}
}

func (w tensorWalker) attributes(attributes []*onnxpb.AttributeProto) {
	for _, a := range attributes {
		w.tensors(a.GetT())
		w.tensors(a.GetTensors()...)
		w.sparse(a.GetSparseTensor())
		w.sparse(a.GetSparseTensors()...)
		w.graphs(a.GetG())
		w.graphs(a.GetGraphs()...)
	}
}

func (w tensorWalker) sparse(tensors ...*onnxpb.SparseTensorProto) {
	for _, t := range tensors {
		w.tensors(t.GetValues(), t.GetIndices())
	}
}

func (w tensorWalker) tensors(tensors ...*onnxpb.TensorProto) {
	for _, t := range tensors {
		if t != nil {
			w(t)
		}
	}
}
