package eval

import (
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/eval/internal/kernel"
	"onnxtui/model/opset"
)

// A Plan is the execution plan of one snapshot, shared by all its runs. It never changes, so goroutines may share it.
type Plan struct {
	model  *model.Model
	graphs map[*model.Graph]*graphPlan

	// largeWeights lists the main graph's large initializers that nodes read whole, in order of first use.
	largeWeights []firstUse
}

// A firstUse is a weight, and the index in [graphPlan.nodes] of its first consumer that reads it whole.
type firstUse struct {
	weight    model.Value
	nodeIndex int
}

// A graphPlan holds the nodes of one graph, in the order in which they run.
type graphPlan struct {
	nodes     []plannedNode
	numValues int

	inputs, outputs []port
}

// A port is a declared input or output, with its value, which is the zero Value if nothing defines it.
type port struct {
	model.Port
	value model.Value
}

func portsOf(g *model.Graph, declared []model.Port) []port {
	ports := make([]port, len(declared))
	for i, p := range declared {
		ports[i].Port = p
		if v, defined := g.Value(p.Name); defined {
			ports[i].value = v
		}
	}
	return ports
}

// A plannedNode is a node and the way to run it: a kernel, a function, or the error that prevents running it.
type plannedNode struct {
	node     op.Node
	kernel   kernel.Kernel
	function *model.Function
	err      error

	// lastUses lists the indexes of the values that are freed after this node, because no later node reads them.
	lastUses []int

	index  int  // in [graphPlan.nodes]
	isPure bool // the outputs depend only on the inputs
}

func (p *plannedNode) readsPartially(slot int) bool {
	return p.kernel != nil && kernel.ReadsPartially(p.node, slot)
}

// NewPlan returns a plan for any model, valid or not. An invalid node is reported when a run reaches it.
func NewPlan(m *model.Model) *Plan {
	p := &Plan{model: m, graphs: map[*model.Graph]*graphPlan{}}
	for g := range m.Graphs() {
		p.graphs[g] = planGraph(g)
	}
	main := p.graphs[m.Graph()]
	isListed := make([]bool, main.numValues)
	for i, planned := range main.nodes {
		for slot := range planned.node.NumInputs() {
			v, given := planned.node.Input(slot)
			if !given || isListed[v.Index()] {
				continue
			}
			if t, isWeight := v.Initializer(); isWeight && t.Size() >= largeWeightBytes && !planned.readsPartially(slot) {
				p.largeWeights, isListed[v.Index()] = append(p.largeWeights, firstUse{v, i}), true
			}
		}
	}
	return p
}

func planGraph(g *model.Graph) *graphPlan {
	p := &graphPlan{nodes: make([]plannedNode, 0, g.NumNodes())}
	p.inputs, p.outputs = portsOf(g, g.DeclaredInputs()), portsOf(g, g.Outputs())
	for v := range g.Values() {
		p.numValues = max(p.numValues, v.Index()+1)
	}
	for n := range g.Ordered() {
		version, imported := g.OpsetVersion(n.Domain())
		if !imported && n.Domain() == "com.microsoft" { // it has one version, which onnxruntime imports by itself
			version = 1
		}
		p.nodes = append(p.nodes, planNode(op.Node{Node: n, Schema: opset.Lookup(n.Domain(), n.OpType(), version)}))
	}
	isLive := make([]bool, p.numValues)
	for i := range slices.Backward(p.nodes) {
		planned := &p.nodes[i]
		planned.index = i
		for _, v := range operandsAndOutputs(planned.node.Node) {
			if v.Graph() == g && !isLive[v.Index()] && !v.IsOutput() {
				isLive[v.Index()], planned.lastUses = true, append(planned.lastUses, v.Index())
			}
		}
	}
	return p
}

func operandsAndOutputs(n model.Node) []model.Value {
	values := op.Operands(n)
	for slot := range n.NumOutputs() {
		if v, ok := n.Output(slot); ok {
			values = append(values, v)
		}
	}
	return values
}

// planNode prefers a kernel to a function of the same name, as onnxruntime does.
func planNode(n op.Node) plannedNode {
	planned := plannedNode{node: n, err: op.CheckDefinitions(n.Node)}
	if planned.err != nil {
		return planned
	}
	if f := n.Function(); f != nil && !kernel.Has(n) {
		planned.function = f
	} else {
		planned.kernel, planned.err = kernel.Find(n)
		planned.isPure = n.Domain() == model.DefaultDomain && !op.IsRandom(n.Node) && !n.HasReferences() && len(n.Subgraphs()) == 0
	}
	return planned
}
