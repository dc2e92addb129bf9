package draft

import "onnxtui/model/onnxpb"

// nodeNamePrefix goes before a node's name, so that one index holds the names of nodes and of values.
const nodeNamePrefix = "\x00node:"

// A nameSet holds the names in a node, at every depth. A name that is both defined and read is in both lists.
type nameSet struct{ defined, read []string }

func namesInNode(n *onnxpb.NodeProto) (defined, read []string) {
	var names nameSet
	names.addNode(n)
	return names.defined, names.read
}

func ownName[M interface{ GetName() string }](message M) (defined, read []string) {
	return appendNames(nil, message.GetName()), nil
}

func appendNames(list []string, names ...string) []string {
	for _, name := range names {
		if name != "" {
			list = append(list, name)
		}
	}
	return list
}

func (s *nameSet) addNode(n *onnxpb.NodeProto) {
	s.defined, s.read = appendNames(s.defined, n.GetOutput()...), appendNames(s.read, n.GetInput()...)
	if n.GetName() != "" {
		s.defined = append(s.defined, nodeNamePrefix+n.GetName())
	}
	for _, a := range n.GetAttribute() {
		s.addGraph(a.GetG())
		for _, g := range a.GetGraphs() {
			s.addGraph(g)
		}
	}
}

func (s *nameSet) addGraph(g *onnxpb.GraphProto) {
	for _, n := range g.GetNode() {
		s.addNode(n)
	}
	for _, in := range g.GetInput() {
		s.defined = appendNames(s.defined, in.GetName())
	}
	for _, t := range g.GetInitializer() {
		s.defined = appendNames(s.defined, t.GetName())
	}
	for _, t := range g.GetSparseInitializer() {
		s.defined = appendNames(s.defined, t.GetValues().GetName())
	}
	for _, declarations := range [][]*onnxpb.ValueInfoProto{g.GetOutput(), g.GetValueInfo()} {
		for _, info := range declarations {
			s.read = appendNames(s.read, info.GetName())
		}
	}
}
