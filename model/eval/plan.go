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

type firstUse struct {
	weight model.Value
	step   int
}

// A graphPlan holds the steps of one graph. A value's slot in a frame is its index in the graph.
type graphPlan struct {
	steps []step
	slots int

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

// A step is a node and the way to run it: a kernel, a function, or the error that prevents running it.
type step struct {
	node     op.Node
	kernel   kernel.Kernel
	function *model.Function
	err      error

	// lastUses lists the slots that are freed after this step, because no later step reads them.
	lastUses []int

	position int
	isPure   bool // the outputs depend only on the inputs
}

func (s *step) readsPartially(slot int) bool {
	return s.kernel != nil && kernel.ReadsPartially(s.node, slot)
}

// NewPlan returns a plan for any model, valid or not. An invalid node is reported when a run reaches it.
func NewPlan(m *model.Model) *Plan {
	p := &Plan{model: m, graphs: map[*model.Graph]*graphPlan{}}
	for g := range m.Graphs() {
		p.graphs[g] = planGraph(g)
	}
	main := p.graphs[m.Graph()]
	isListed := make([]bool, main.slots)
	for i, s := range main.steps {
		for slot := range s.node.NumInputs() {
			v, given := s.node.Input(slot)
			if !given || isListed[v.Index()] {
				continue
			}
			if t, isWeight := v.Initializer(); isWeight && t.Size() >= largeWeightBytes && !s.readsPartially(slot) {
				p.largeWeights, isListed[v.Index()] = append(p.largeWeights, firstUse{v, i}), true
			}
		}
	}
	return p
}

func planGraph(g *model.Graph) *graphPlan {
	p := &graphPlan{steps: make([]step, 0, g.NumNodes())}
	p.inputs, p.outputs = portsOf(g, g.DeclaredInputs()), portsOf(g, g.Outputs())
	for v := range g.Values() {
		p.slots = max(p.slots, v.Index()+1)
	}
	for n := range g.Ordered() {
		version, imported := g.OpsetVersion(n.Domain())
		if !imported && n.Domain() == "com.microsoft" { // it has one version, which onnxruntime imports by itself
			version = 1
		}
		p.steps = append(p.steps, newStep(op.Node{Node: n, Schema: opset.Lookup(n.Domain(), n.OpType(), version)}))
	}
	isLive := make([]bool, p.slots)
	for i := range slices.Backward(p.steps) {
		s := &p.steps[i]
		s.position = i
		for _, v := range usedValues(s.node.Node) {
			if v.Graph() == g && !isLive[v.Index()] && !v.IsOutput() {
				isLive[v.Index()], s.lastUses = true, append(s.lastUses, v.Index())
			}
		}
	}
	return p
}

func usedValues(n model.Node) []model.Value {
	values := op.Operands(n)
	for slot := range n.NumOutputs() {
		if v, ok := n.Output(slot); ok {
			values = append(values, v)
		}
	}
	return values
}

// newStep prefers a kernel to a function of the same name, as onnxruntime does.
func newStep(n op.Node) step {
	s := step{node: n, err: op.CheckDefinitions(n.Node)}
	if s.err != nil {
		return s
	}
	if f := n.Function(); f != nil && !kernel.Has(n) {
		s.function = f
	} else {
		s.kernel, s.err = kernel.Find(n)
		s.isPure = n.Domain() == model.DefaultDomain && !op.IsRandom(n.Node) && !n.HasReferences() && len(n.Subgraphs()) == 0
	}
	return s
}
