// Package outline groups a graph's nodes by the modules that they were exported from, and collapses or expands those groups.
//
// A group is a range of consecutive nodes, so a module that is called twice gives two groups, and collapsing a group never creates a cycle.
package outline

import (
	"slices"
	"strings"

	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/module"
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

// An Outline holds the groups of one graph. It is immutable.
type Outline struct {
	Graph *model.Graph
	Root  *Group

	order, positions []int32    // from a position to a node's index, and back
	kinds            []nodeKind // by position

	// countBefore[k][p] counts the nodes before position p whose kind is at most k.
	countBefore [constantNode + 1][]int32
}

// A nodeKind decides when a node is hidden. Later kinds are hidden first.
type nodeKind uint8

const (
	dataNode     nodeKind = iota
	shapeNode             // depends only on shapes and constants
	constantNode          // is drawn inside its consumers
)

// A Group is the nodes from position First up to End.
type Group struct {
	Name, Path string
	Parent     *Group
	Children   []*Group
	First, End int
	Parameters int64
}

// New outlines g, in topological order if sorted is set, and otherwise in file order.
func New(g *model.Graph, sorted bool) *Outline {
	o := &Outline{Graph: g, Root: &Group{End: g.NumNodes()}, positions: make([]int32, g.NumNodes())}
	nodes := g.Nodes()
	if sorted {
		nodes = g.Ordered()
	}
	for n := range nodes {
		o.positions[n.Index()], o.order = int32(len(o.order)), append(o.order, int32(n.Index()))
	}
	o.classify()
	o.buildGroups()
	return o
}

// Node returns the node at a position.
func (o *Outline) Node(position int) model.Node { return o.Graph.Node(int(o.order[position])) }

func (o *Outline) position(n model.Node) int { return int(o.positions[n.Index()]) }

// passThroughOps lists the operators through which a constant is still treated as the same tensor.
var passThroughOps = []string{"Identity", "Cast", "DequantizeLinear"}

// ConstantTensor returns the tensor of a value that is an initializer, a Constant's output, or either of them after passThroughOps.
func ConstantTensor(v model.Value) (model.Tensor, bool) {
	const maxChain = 4
	for range maxChain {
		if t, ok := v.Initializer(); ok {
			return t, true
		}
		n, _, ok := v.Producer()
		if ok && n.IsConstant() {
			if tensors := elements.OfNode(n); len(tensors) > 0 {
				return tensors[0], true
			}
			break
		}
		if !ok || !slices.Contains(passThroughOps, n.OpType()) || n.NumInputs() == 0 {
			break
		}
		if v, ok = n.Input(0); !ok {
			break
		}
	}
	return model.Tensor{}, false
}

func (o *Outline) classify() {
	o.kinds = make([]nodeKind, len(o.order))
	for position := range o.kinds {
		o.kinds[position] = o.kindOf(o.Node(position))
	}
	for k := range o.countBefore {
		o.countBefore[k] = make([]int32, len(o.kinds)+1)
		for position, current := range o.kinds {
			if o.countBefore[k][position+1] = o.countBefore[k][position]; current <= nodeKind(k) {
				o.countBefore[k][position+1]++
			}
		}
	}
}

func (o *Outline) kindOf(n model.Node) nodeKind {
	out, hasOutput := model.Value{}, n.NumOutputs() == 1
	if hasOutput {
		out, hasOutput = n.Output(0)
	}
	if !hasOutput || out.IsOutput() || !out.IsUsed() || out.IsWeight() || out.IsInput() {
		return dataNode
	}
	if _, isConstant := ConstantTensor(out); isConstant {
		return constantNode
	}
	readsShape := op.ReadsOnlyShape(n)
	for slot := range n.NumInputs() {
		if v, ok := n.Input(slot); ok && !readsShape && !o.isShapeOrSmallConstant(v) || !ok && n.Inputs()[slot] != "" {
			return dataNode
		}
	}
	if n.NumInputs() == 0 || len(n.Subgraphs()) > 0 {
		return dataNode
	}
	return shapeNode
}

// isShapeOrSmallConstant reports whether a value comes from a shape node or is a small constant.
func (o *Outline) isShapeOrSmallConstant(v model.Value) bool {
	n, _, computed := v.Producer()
	if computed && v.Graph() == o.Graph && o.kinds[o.position(n)] != constantNode {
		return o.kinds[o.position(n)] == shapeNode
	}
	t, isConstant := ConstantTensor(v)
	return isConstant && !summary.IsWeightTensor(t)
}

// buildGroups builds the tree of groups. A node without a module joins the module of the next node that has one.
func (o *Outline) buildGroups() {
	paths, modules, next := make([]string, len(o.order)), module.Paths{}, ""
	for position := range slices.Backward(paths) {
		if path, named := modules.Of(o.Node(position)); named && o.kinds[position] != constantNode {
			next = path
		}
		if paths[position] = next; strings.HasPrefix(next, model.TrainingDomain) {
			next = "" // the model's own nodes do not belong to the training nodes that follow
		}
	}
	current, counted := o.Root, map[model.Tensor]bool{}
	for position, path := range paths {
		for current != o.Root && path != current.Path && !strings.HasPrefix(path, current.Path+"/") {
			current.End, current = position, current.Parent
		}
		for len(current.Path) < len(path) {
			start := len(current.Path) + min(len(current.Path), 1)
			name, _, _ := strings.Cut(path[start:], "/")
			child := &Group{Name: name, Path: path[:start+len(name)], Parent: current, First: position, End: len(paths)}
			current.Children, current = append(current.Children, child), child
		}
		o.countParameters(position, current, counted)
	}
}

// countParameters adds each weight to the groups of the first node that computes with it.
func (o *Outline) countParameters(position int, innermost *Group, counted map[model.Tensor]bool) {
	n := o.Node(position)
	for slot := 0; slot < n.NumInputs() && o.kinds[position] == dataNode; slot++ {
		v, ok := n.Input(slot)
		if !ok {
			continue
		}
		if t, isConstant := ConstantTensor(v); isConstant && summary.IsWeightTensor(t) && !counted[t] {
			counted[t] = true
			for g := innermost; g != nil; g = g.Parent {
				g.Parameters += t.Len()
			}
		}
	}
}

// GroupOf returns the innermost group of a node, which may be the root.
func (o *Outline) GroupOf(n model.Node) *Group {
	position, g := o.position(n), o.Root
	for {
		i, _ := slices.BinarySearchFunc(g.Children, position, func(child *Group, position int) int { return child.End - 1 - position })
		if i == len(g.Children) || g.Children[i].First > position {
			return g
		}
		g = g.Children[i]
	}
}

// OutputNode returns a group's last data node, or else its last node.
func (o *Outline) OutputNode(g *Group) model.Node {
	for position := g.End - 1; position >= g.First; position-- {
		if o.kinds[position] == dataNode {
			return o.Node(position)
		}
	}
	return o.Node(g.End - 1)
}

// Contains reports whether a node is in a group.
func (o *Outline) Contains(g *Group, n model.Node) bool {
	return n.Graph() == o.Graph && o.position(n) >= g.First && o.position(n) < g.End
}

// IsConstant reports whether a node is a constant, which is drawn inside its consumers.
func (o *Outline) IsConstant(n model.Node) bool { return o.kinds[o.position(n)] == constantNode }

// IsShapeNode reports whether a node depends on shapes and constants only.
func (o *Outline) IsShapeNode(n model.Node) bool { return o.kinds[o.position(n)] != dataNode }

// NodesIn returns the nodes of a group, at any depth.
func (o *Outline) NodesIn(g *Group) (nodes []model.Node) {
	for position := g.First; position < g.End; position++ {
		nodes = append(nodes, o.Node(position))
	}
	return nodes
}
