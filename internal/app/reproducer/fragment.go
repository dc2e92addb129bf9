package reproducer

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A fragment is the part of the model that a reproducer saves: some nodes of one graph, with what a run recorded of them.
type fragment struct {
	center model.Node
	nodes  []model.Node // in topological order
	within []eval.Scope

	// inputValues holds the values that the nodes read from outside, and outputTypes the types of the values that they computed.
	inputValues map[string]eval.Value
	outputTypes map[string]model.Type

	// failed and isNonFinite say what the center node did in the whole model.
	failed, isNonFinite bool
}

func producers(n model.Node) (nodes []model.Node) {
	for _, v := range op.Operands(n) {
		if producer, _, computed := v.Producer(); computed && v.Graph() == n.Graph() {
			nodes = append(nodes, producer)
		}
	}
	return nodes
}

func consumers(n model.Node) (nodes []model.Node) {
	for slot := range n.NumOutputs() {
		if v, named := n.Output(slot); named {
			for _, use := range v.Uses() {
				consumer, _ := use.Node.Within(n.Graph())
				nodes = append(nodes, consumer)
			}
		}
	}
	return nodes
}

// neighbourhood returns a node with some levels of its producers and consumers, and with the Constant nodes that those read.
func neighbourhood(center model.Node, before, after int) []model.Node {
	isChosen := map[model.Node]bool{center: true}
	addLevels := func(levels int, neighbours func(model.Node) []model.Node) {
		for frontier := []model.Node{center}; levels > 0 && len(frontier) > 0; levels-- {
			var next []model.Node
			for _, n := range frontier {
				for _, neighbour := range neighbours(n) {
					if !isChosen[neighbour] {
						isChosen[neighbour], next = true, append(next, neighbour)
					}
				}
			}
			frontier = next
		}
	}
	addLevels(before, producers)
	addLevels(after, consumers)
	for n := range isChosen {
		for _, producer := range producers(n) {
			if producer.IsConstant() {
				isChosen[producer] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Collect(center.Graph().Ordered()), func(n model.Node) bool { return !isChosen[n] })
}

// inputs returns the values that the nodes read and do not compute, each once.
func (frag *fragment) inputs() (values []model.Value) {
	isInside, isListed := frag.members(), map[model.Value]bool{}
	for _, n := range frag.nodes {
		for _, v := range op.Operands(n) {
			if producer, _, _ := v.Producer(); !isInside[producer] && !isListed[v] {
				isListed[v], values = true, append(values, v)
			}
		}
	}
	return values
}

// outputs returns the center node's outputs, and then the other nodes' outputs that are unused or used outside the fragment. It omits the
// outputs of other Constant nodes.
func (frag *fragment) outputs() (values []model.Value) {
	isInside := frag.members()
	readsOutside := func(use model.Use) bool {
		consumer, _ := use.Node.Within(frag.center.Graph())
		return !isInside[consumer]
	}
	for _, n := range append([]model.Node{frag.center}, frag.nodes...) {
		for slot := range n.NumOutputs() {
			v, named := n.Output(slot)
			if named && !slices.Contains(values, v) &&
				(n == frag.center || !n.IsConstant() && (v.IsOutput() || !v.IsUsed() || slices.ContainsFunc(v.Uses(), readsOutside))) {
				values = append(values, v)
			}
		}
	}
	return values
}

func (frag *fragment) members() map[model.Node]bool {
	isInside := map[model.Node]bool{}
	for _, n := range frag.nodes {
		isInside[n] = true
	}
	return isInside
}
