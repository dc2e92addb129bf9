package edit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

func changeNode(n model.Node, change func(*onnxpb.NodeProto)) *model.Model {
	return changeGraph(n.Graph(), func(p *onnxpb.GraphProto) { p.Node = changeItem(p.GetNode(), n.Index(), change) })
}

func checkNodeName(g *model.Graph, name string) error {
	if i := slices.IndexFunc(raw.Of(g).GetNode(), func(n *onnxpb.NodeProto) bool { return n.GetName() == name }); i >= 0 && name != "" {
		return fmt.Errorf("node @%d has the name %q already; choose another", i, name)
	}
	return nil
}

// RenameNode renames a node. It fails if another node of the graph has that name.
func RenameNode(n model.Node, name string) (*model.Model, error) {
	return RenameNodes(n.Graph().Model(), Rename[model.Node]{n, name})
}

// RenameOutput renames one output of one node, and does not update the consumers of the old name. Use it for a name that
// has two producers; otherwise use [RenameValue].
func RenameOutput(n model.Node, slot int, name string) (*model.Model, error) {
	switch {
	case slot < 0 || slot >= n.NumOutputs():
		return nil, fmt.Errorf("the node has no output %d; they count from 0", slot)
	case name != "" && n.Graph().Model().Namer().Taken(name):
		return nil, fmt.Errorf("there is a value %q already; choose another name", name)
	}
	return changeNode(n, func(p *onnxpb.NodeProto) { p.Output = raw.Replace(p.GetOutput(), slot, name) }), nil
}

// SetAttributes sets attributes of a node, replacing existing attributes of the same name.
func SetAttributes(n model.Node, attributes ...model.Attribute) (*model.Model, error) {
	return ChangeNodes(n.Graph().Model(), NodeChange{Node: n, Set: attributes})
}

// DeleteAttribute removes an attribute, and fails if the node has none of this name.
func DeleteAttribute(n model.Node, name string) (*model.Model, error) {
	if _, has := n.Attribute(name); !has {
		return nil, fmt.Errorf("the node has no attribute %q", name)
	}
	return ChangeNodes(n.Graph().Model(), NodeChange{Node: n, Unset: []string{name}})
}

// DeleteNode removes a node and the declarations of its outputs. The consumers of those outputs are not changed.
func DeleteNode(n model.Node) *model.Model { return DeleteNodes(n.Graph().Model(), n) }

// isSoleProducer reports whether n defines v, and no initializer or graph input defines the same name.
func isSoleProducer(v model.Value, n model.Node) bool {
	from, _, _ := v.Producer()
	return from == n && !v.IsWeight() && !v.IsInput()
}

// Connect sets a node's input at slot to the named value; an empty name omits the input. It reorders nodes to keep the
// topological order, and fails if the connection would create a cycle.
func Connect(n model.Node, slot int, name string) (*model.Model, error) {
	m, inputs := n.Graph().Model(), n.Inputs()
	if _, defined := n.Graph().Value(name); !defined && name != "" {
		return nil, fmt.Errorf("there is no value %q in the scope of this node", name)
	}
	const maxOmitted = 64 // how many omitted optional inputs may precede the slot
	if slot < 0 || slot > len(inputs)+maxOmitted {
		return nil, fmt.Errorf("the node has no input %d", slot)
	}
	inputs = append(inputs, make([]string, max(slot+1-len(inputs), 0))...)
	inputs[slot] = name
	for name == "" && len(inputs) > 0 && inputs[len(inputs)-1] == "" && !needsEmptySlot(n, len(inputs)-1) {
		inputs = inputs[:len(inputs)-1]
	}
	if slices.Equal(inputs, n.Inputs()) {
		return m, nil
	}
	return keepSorted(m, changeNode(n, func(p *onnxpb.NodeProto) { p.Input = inputs }))
}

// needsEmptySlot reports whether an optional input must be listed even if it is omitted, like the condition of a Loop.
func needsEmptySlot(n model.Node, slot int) bool {
	schema := opset.Of(n)
	if schema == nil {
		return false
	}
	formal, _ := schema.Input(slot)
	minCount, _ := schema.InputCount()
	return formal.Optional && slot < minCount
}

func keepSorted(before, after *model.Model) (*model.Model, error) {
	sorted, err := Sort(after)
	if err == nil {
		return sorted, nil
	}
	if _, err := Sort(before); err != nil {
		return after, nil // the cycle existed before the edit
	}
	return nil, errors.New("the new input depends on this node's output, so the edit would make a cycle")
}

// AddNode adds a node after the producers of its inputs.
func AddNode(g *model.Graph, spec model.NodeSpec) (*model.Model, error) {
	node, at, err := newNode(g, spec)
	if err != nil {
		return nil, err
	}
	return keepSorted(g.Model(), changeGraph(g, func(p *onnxpb.GraphProto) { p.Node = slices.Insert(slices.Clone(p.GetNode()), at, node) }))
}

func newNode(g *model.Graph, spec model.NodeSpec) (node *onnxpb.NodeProto, at int, err error) {
	if spec.Op == "" || len(spec.Outputs) == 0 {
		return nil, 0, errors.New("a node needs an operator and an output")
	}
	for _, name := range spec.Inputs {
		v, defined := g.Value(name)
		if !defined && name != "" {
			return nil, 0, fmt.Errorf("there is no value %q in graph %s", name, g.Path())
		}
		if defined && v.Graph() == g {
			if from, _, computed := v.Producer(); computed {
				at = max(at, from.Index()+1)
			}
		}
	}
	for i, name := range spec.Outputs {
		if isDefinedInScope(g, name) || name != "" && slices.Contains(spec.Outputs[:i], name) {
			return nil, 0, fmt.Errorf("there is a value %q already; choose another name for the output", name)
		}
	}
	node = &onnxpb.NodeProto{OpType: &spec.Op, Input: slices.Clone(spec.Inputs), Output: slices.Clone(spec.Outputs)}
	setIfChanged(&node.Name, "", spec.Name)
	if cmp.Or(spec.Domain, model.DefaultDomain) != model.DefaultDomain {
		node.Domain = &spec.Domain
	}
	for _, a := range spec.Attributes {
		if a, err = a.Detached(); err != nil {
			return nil, 0, err
		}
		node.Attribute = append(node.Attribute, raw.Of(a))
	}
	return node, at, checkNodeName(g, spec.Name)
}

// isDefinedInScope reports whether a name is defined in g, in an enclosing graph or in a subgraph of g.
func isDefinedInScope(g *model.Graph, name string) bool {
	for inner := range g.Graphs() {
		if _, defined := inner.Value(name); defined {
			return true
		}
	}
	return false
}
