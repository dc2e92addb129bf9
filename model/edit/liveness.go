package edit

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

// liveness records the nodes, values and functions that the outputs of a model depend on. All others are dead.
type liveness struct {
	nodes, values map[*model.Graph]bitSet
	worklist      []model.Node
	functions     map[*model.Function]bool
}

type bitSet []bool

func (b bitSet) has(i int) bool { return i < len(b) && b[i] }

// setBit sets bit i for g, and reports whether the bit was clear.
func setBit(sets map[*model.Graph]bitSet, g *model.Graph, i int) bool {
	b := sets[g]
	if b.has(i) {
		return false
	}
	if i >= len(b) {
		b = append(b, make(bitSet, i+1-len(b))...)
		sets[g] = b
	}
	b[i] = true
	return true
}

func findLive(m *model.Model) *liveness {
	l := &liveness{nodes: map[*model.Graph]bitSet{}, values: map[*model.Graph]bitSet{}, functions: map[*model.Function]bool{}}
	l.markOutputs(m.Graph())
	for _, info := range m.TrainingInfo() {
		l.markOutputs(info.Initialization)
		l.markOutputs(info.Algorithm)
		for _, b := range append(info.InitializationBindings(), info.UpdateBindings()...) {
			l.markName(m.Graph(), b.Key)
			l.markName(info.Algorithm, b.Key)
		}
	}
	l.propagate()
	for g := range m.Graphs() {
		// If several nodes produce the same live value, keep all of them.
		for n := range g.Nodes() {
			for slot := range n.NumOutputs() {
				if v, ok := n.Output(slot); ok && !l.hasNode(n) && l.hasValue(v) {
					l.markNode(n)
				}
			}
		}
		for name, parameters := range g.QuantizationAnnotations() {
			for _, e := range parameters {
				if v, ok := g.Value(name); ok && l.hasValue(v) {
					l.markName(g, e.Value)
				}
			}
		}
		l.propagate()
	}
	return l
}

func (l *liveness) hasNode(n model.Node) bool   { return l.nodes[n.Graph()].has(n.Index()) }
func (l *liveness) hasValue(v model.Value) bool { return l.values[v.Graph()].has(v.Index()) }

// hasGraph reports whether a graph is live.
func (l *liveness) hasGraph(g *model.Graph) bool {
	if owner, nested := g.Owner(); nested {
		return l.hasNode(owner)
	}
	return g.Function() == nil || l.functions[g.Function()]
}

func (l *liveness) markOutputs(g *model.Graph) {
	if g != nil {
		for _, out := range raw.Of(g).GetOutput() {
			l.markName(g, out.GetName())
		}
	}
}

func (l *liveness) markName(g *model.Graph, name string) {
	if v, ok := g.Value(name); ok {
		l.markValue(v)
	}
}

func (l *liveness) markValue(v model.Value) {
	if n, _, computed := v.Producer(); setBit(l.values, v.Graph(), v.Index()) && computed {
		l.markNode(n)
	}
}

func (l *liveness) markNode(n model.Node) {
	if setBit(l.nodes, n.Graph(), n.Index()) {
		l.worklist = append(l.worklist, n)
	}
}

func (l *liveness) propagate() {
	for len(l.worklist) > 0 {
		n := l.worklist[len(l.worklist)-1]
		l.worklist = l.worklist[:len(l.worklist)-1]
		for slot := range n.NumInputs() {
			if v, ok := n.Input(slot); ok {
				l.markValue(v)
			}
		}
		for _, sub := range n.Subgraphs() {
			l.markOutputs(sub)
		}
		if f := n.Function(); f != nil && !l.functions[f] {
			l.functions[f] = true
			l.markOutputs(f.Body())
		}
	}
}
