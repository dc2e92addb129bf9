package edit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// nodeReplacements maps a graph and a node index to a function that returns the replacing nodes. The function receives the
// node with its subgraphs already changed.
type nodeReplacements map[*model.Graph]map[int]func(*onnxpb.NodeProto) []*onnxpb.NodeProto

func (r nodeReplacements) set(n model.Node, replace func(*onnxpb.NodeProto) []*onnxpb.NodeProto) {
	if r[n.Graph()] == nil {
		r[n.Graph()] = map[int]func(*onnxpb.NodeProto) []*onnxpb.NodeProto{}
	}
	r[n.Graph()][n.Index()] = replace
}

func (r nodeReplacements) remove(n model.Node) {
	r.set(n, func(*onnxpb.NodeProto) []*onnxpb.NodeProto { return nil })
}

// replace changes only the list of nodes.
func (r nodeReplacements) replace(g *model.Graph, p *onnxpb.GraphProto) (changed bool) {
	if len(r[g]) == 0 {
		return false
	}
	old, next := p.GetNode(), 0
	nodes := make([]*onnxpb.NodeProto, 0, len(old))
	for _, i := range slices.Sorted(maps.Keys(r[g])) {
		with := r[g][i](old[i])
		nodes, next = append(append(nodes, old[next:i]...), with...), i+1
		changed = changed || len(with) != 1 || with[0] != old[i]
	}
	nodes = append(nodes, old[next:]...)
	p.Node = nodes
	return changed
}

// A removedValues is a set of values whose declarations must be removed.
type removedValues map[scopedName]bool

// addOutputs adds a node's outputs from slot first on, except for outputs that have another definition too.
func (s removedValues) addOutputs(n model.Node, first int) {
	for slot := first; slot < n.NumOutputs(); slot++ {
		if v, isNamed := n.Output(slot); isNamed && isSoleProducer(v, n) {
			s[scopedName{v.Graph(), v.Name()}] = true
		}
	}
}

func (s removedValues) dropDeclarations(g *model.Graph, p *onnxpb.GraphProto) bool {
	return len(s) > 0 && dropDeclarations(p, func(name string) bool { return s[scopedName{g, name}] })
}

// DeleteNodes is like [DeleteNode] for many nodes of m.
func DeleteNodes(m *model.Model, nodes ...model.Node) *model.Model {
	r, gone := nodeReplacements{}, removedValues{}
	for _, n := range nodes {
		r.remove(n)
		gone.addOutputs(n, 0)
	}
	return r.apply(m, gone)
}

// apply repositions the nodes, and drops the declarations of the values that are gone.
func (r nodeReplacements) apply(m *model.Model, gone removedValues) *model.Model {
	return changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		return anyOf(r.replace(g, p), gone.dropDeclarations(g, p))
	})
}

// RenameNodes is like [RenameNode] for many nodes of m at once, so nodes can swap names.
func RenameNodes(m *model.Model, renames ...Rename[model.Node]) (*model.Model, error) {
	if err := checkNodeClashes(renames); err != nil {
		return nil, err
	}
	r := nodeReplacements{}
	for _, rename := range renames {
		if rename.Name != rename.Old.Name() {
			r.set(rename.Old, func(p *onnxpb.NodeProto) []*onnxpb.NodeProto {
				p = raw.Shallow(p)
				p.Name = &rename.Name
				return []*onnxpb.NodeProto{p}
			})
		}
	}
	return changeAll(m, r.replace), nil
}

// A NodeChange describes a change to one node. Fields with the zero value change nothing.
type NodeChange struct {
	Node model.Node

	// Op and Domain replace the operator, which also clears the node's overload.
	Op, Domain string

	// Inputs and Outputs replace the node's inputs and outputs. They are not validated.
	Inputs, Outputs []string

	// Literals holds tensors in memory for some of the input slots. Each becomes a Constant node.
	Literals map[int]model.Tensor

	// Set holds attributes to add or replace. Unset names the attributes to remove.
	Set   []model.Attribute
	Unset []string
}

// ChangeNodes makes changes to different nodes of m.
func ChangeNodes(m *model.Model, changes ...NodeChange) (*model.Model, error) {
	r, gone, namer := nodeReplacements{}, removedValues{}, sync.OnceValue(m.Namer)
	for _, c := range changes {
		c.Set = slices.Clone(c.Set)
		for i, a := range c.Set {
			var err error
			if c.Set[i], err = a.Detached(); err != nil {
				return nil, err
			}
		}
		if c.Outputs != nil {
			gone.addOutputs(c.Node, len(c.Outputs))
		}
		r.set(c.Node, func(p *onnxpb.NodeProto) []*onnxpb.NodeProto { return c.apply(p, namer) })
	}
	return r.apply(m, gone), nil
}

func (c NodeChange) apply(old *onnxpb.NodeProto, namer func() *model.Namer) []*onnxpb.NodeProto {
	p := raw.Shallow(old)
	changesOperator := c.Op != "" && (c.Op != c.Node.OpType() || cmp.Or(c.Domain, model.DefaultDomain) != c.Node.Domain())
	if changesOperator {
		p.OpType, p.Domain, p.Overload = &c.Op, nil, nil
		if cmp.Or(c.Domain, model.DefaultDomain) != model.DefaultDomain {
			p.Domain = &c.Domain
		}
	}
	if c.Inputs != nil {
		p.Input = slices.Clone(c.Inputs)
	}
	if c.Outputs != nil {
		p.Output = slices.Clone(c.Outputs)
	}
	p.Attribute = withAttributes(old.GetAttribute(), c.Set)
	drop(&p.Attribute, func(_ int, a *onnxpb.AttributeProto) bool { return slices.Contains(c.Unset, a.GetName()) })
	writer := nodeWriter{graph: c.Node.Graph()}
	for _, slot := range slices.Sorted(maps.Keys(c.Literals)) {
		writer.namer = namer()
		p.Input = slices.Concat(p.GetInput(), make([]string, max(slot+1-len(p.GetInput()), 0)))
		p.Input[slot] = writer.tensor(fmt.Sprint(cmp.Or(p.GetOutput()...), "_input_", slot), c.Literals[slot])
	}
	if !changesOperator && slices.Equal(p.GetInput(), old.GetInput()) && slices.Equal(p.GetOutput(), old.GetOutput()) &&
		slices.Equal(p.GetAttribute(), old.GetAttribute()) {
		p = old
	}
	return append(writer.nodes, p)
}

// withAttributes returns list with the given attributes added or replaced. An attribute whose value is unchanged keeps its AttributeProto.
func withAttributes(list []*onnxpb.AttributeProto, attributes []model.Attribute) []*onnxpb.AttributeProto {
	list, positions := slices.Clone(list), map[string]int{}
	for i, a := range slices.Backward(list) {
		positions[a.GetName()] = i
	}
	for _, a := range attributes {
		i, isThere := positions[a.Name()]
		if !isThere {
			positions[a.Name()], list = len(list), append(list, raw.Of(a))
			continue
		}
		p := raw.Shallow(raw.Of(a))
		p.DocString = list[i].DocString
		p.ProtoReflect().SetUnknown(list[i].ProtoReflect().GetUnknown())
		if !proto.Equal(p, list[i]) {
			list[i] = p
		}
	}
	return list
}
