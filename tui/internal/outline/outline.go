// Package outline groups a graph's nodes by the modules that they came from,
// and folds those away.
//
// A group is a run of consecutive nodes, so a module that is called twice gives
// two groups, and folding one never makes a cycle.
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

// An Outline is the groups of one graph. It does not change.
type Outline struct {
	Graph *model.Graph
	Root  *Group

	order, positions []int32 // from a position to a node's index, and back
	kinds            []kind  // by position

	// shownBefore[k][p] counts the nodes before position p whose kind is at most k.
	shownBefore [constant + 1][]int32
}

// A kind says how readily a node is left out.
type kind uint8

const (
	computing kind = iota
	shaping        // it depends on shapes and constants only
	constant       // it is drawn inside the nodes that read it
)

// A Group is the nodes from position First up to End.
type Group struct {
	Name, Path string
	Parent     *Group
	Children   []*Group
	First, End int
	Parameters int64
}

// New outlines g, in topological order if sorted is set and else in the file's.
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
	o.group()
	return o
}

// Node returns the node at a position.
func (o *Outline) Node(position int) model.Node { return o.Graph.Node(int(o.order[position])) }

func (o *Outline) position(n model.Node) int { return int(o.positions[n.Index()]) }

// copying holds the operators that give a weight back in its shape.
var copying = []string{"Identity", "Cast", "DequantizeLinear"}

// Fixed returns the tensor that a value is, if it is a weight or a constant or a copy of one.
func Fixed(v model.Value) (model.Tensor, bool) {
	const longestChain = 4
	for range longestChain {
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
		if !ok || !slices.Contains(copying, n.OpType()) || n.NumInputs() == 0 {
			break
		}
		if v, ok = n.Input(0); !ok {
			break
		}
	}
	return model.Tensor{}, false
}

func (o *Outline) classify() {
	o.kinds = make([]kind, len(o.order))
	for position := range o.kinds {
		o.kinds[position] = o.kindOf(o.Node(position))
	}
	for k := range o.shownBefore {
		o.shownBefore[k] = make([]int32, len(o.kinds)+1)
		for position, own := range o.kinds {
			if o.shownBefore[k][position+1] = o.shownBefore[k][position]; own <= kind(k) {
				o.shownBefore[k][position+1]++
			}
		}
	}
}

func (o *Outline) kindOf(n model.Node) kind {
	out, hasOutput := model.Value{}, n.NumOutputs() == 1
	if hasOutput {
		out, hasOutput = n.Output(0)
	}
	if !hasOutput || out.IsOutput() || !out.IsUsed() || out.IsWeight() || out.IsInput() {
		return computing
	}
	if _, fixed := Fixed(out); fixed {
		return constant
	}
	readsShape := op.ReadsOnlyShape(n)
	for slot := range n.NumInputs() {
		if v, ok := n.Input(slot); ok && !readsShape && !o.isAuxiliary(v) || !ok && n.Inputs()[slot] != "" {
			return computing
		}
	}
	if n.NumInputs() == 0 || len(n.Subgraphs()) > 0 {
		return computing
	}
	return shaping
}

// isAuxiliary reports whether a value is shape arithmetic or a small constant.
func (o *Outline) isAuxiliary(v model.Value) bool {
	n, _, computed := v.Producer()
	if computed && v.Graph() == o.Graph && o.kinds[o.position(n)] != constant {
		return o.kinds[o.position(n)] == shaping
	}
	t, fixed := Fixed(v)
	return fixed && !summary.IsWeighty(t)
}

// group gives a node without a module that of the next node with one.
func (o *Outline) group() {
	paths, modules, next := make([]string, len(o.order)), module.Paths{}, ""
	for position := range slices.Backward(paths) {
		if path, named := modules.Of(o.Node(position)); named && o.kinds[position] != constant {
			next = path
		}
		if paths[position] = next; strings.HasPrefix(next, model.TrainingDomain) {
			next = "" // the model's own nodes are no part of what was added after them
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
		o.weigh(position, current, counted)
	}
}

// weigh counts each weight in the groups of the first node that computes with it.
func (o *Outline) weigh(position int, innermost *Group, counted map[model.Tensor]bool) {
	n := o.Node(position)
	for slot := 0; slot < n.NumInputs() && o.kinds[position] == computing; slot++ {
		v, ok := n.Input(slot)
		if !ok {
			continue
		}
		if t, fixed := Fixed(v); fixed && summary.IsWeighty(t) && !counted[t] {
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

// Result returns the last node of a group that is no shape arithmetic, or else its last.
func (o *Outline) Result(g *Group) model.Node {
	for position := g.End - 1; position >= g.First; position-- {
		if o.kinds[position] == computing {
			return o.Node(position)
		}
	}
	return o.Node(g.End - 1)
}

// Holds reports whether a node is in a group.
func (o *Outline) Holds(g *Group, n model.Node) bool {
	return n.Graph() == o.Graph && o.position(n) >= g.First && o.position(n) < g.End
}

// IsConstant reports whether a node is drawn inside those that read it.
func (o *Outline) IsConstant(n model.Node) bool { return o.kinds[o.position(n)] == constant }

// IsShaping reports whether a node depends on shapes and constants only.
func (o *Outline) IsShaping(n model.Node) bool { return o.kinds[o.position(n)] != computing }

// NodesIn returns the nodes of a group, at any depth.
func (o *Outline) NodesIn(g *Group) (nodes []model.Node) {
	for position := g.First; position < g.End; position++ {
		nodes = append(nodes, o.Node(position))
	}
	return nodes
}
