package edit

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

// liveness says what the outputs of a model depend on.
type liveness struct {
	nodes, values map[*model.Graph]bits
	pending       []model.Node
	functions     map[*model.Function]bool
}

type bits []bool

func (b bits) has(i int) bool { return i < len(b) && b[i] }

// mark reports whether the bit is new.
func mark(sets map[*model.Graph]bits, g *model.Graph, i int) bool {
	b := sets[g]
	if b.has(i) {
		return false
	}
	if i >= len(b) {
		b = append(b, make(bits, i+1-len(b))...)
		sets[g] = b
	}
	b[i] = true
	return true
}

func liveIn(m *model.Model) *liveness {
	l := &liveness{nodes: map[*model.Graph]bits{}, values: map[*model.Graph]bits{}, functions: map[*model.Function]bool{}}
	l.needOutputs(m.Graph())
	for _, info := range m.TrainingInfo() {
		l.needOutputs(info.Initialization)
		l.needOutputs(info.Algorithm)
		for _, b := range append(info.InitializationBindings(), info.UpdateBindings()...) {
			l.needName(m.Graph(), b.Key)
			l.needName(info.Algorithm, b.Key)
		}
	}
	l.settle()
	for g := range m.Graphs() {
		// Where two nodes write one name, it is not for us to choose.
		for n := range g.Nodes() {
			for slot := range n.NumOutputs() {
				if v, ok := n.Output(slot); ok && !l.hasNode(n) && l.hasValue(v) {
					l.needNode(n)
				}
			}
		}
		for name, parameters := range g.QuantizationAnnotations() {
			for _, e := range parameters {
				if v, ok := g.Value(name); ok && l.hasValue(v) {
					l.needName(g, e.Value)
				}
			}
		}
		l.settle()
	}
	return l
}

func (l *liveness) hasNode(n model.Node) bool   { return l.nodes[n.Graph()].has(n.Index()) }
func (l *liveness) hasValue(v model.Value) bool { return l.values[v.Graph()].has(v.Index()) }

// runs reports whether a graph is needed at all.
func (l *liveness) runs(g *model.Graph) bool {
	if owner, nested := g.Owner(); nested {
		return l.hasNode(owner)
	}
	return g.Function() == nil || l.functions[g.Function()]
}

func (l *liveness) needOutputs(g *model.Graph) {
	if g != nil {
		for _, out := range raw.Of(g).GetOutput() {
			l.needName(g, out.GetName())
		}
	}
}

func (l *liveness) needName(g *model.Graph, name string) {
	if v, ok := g.Value(name); ok {
		l.needValue(v)
	}
}

func (l *liveness) needValue(v model.Value) {
	if n, _, computed := v.Producer(); mark(l.values, v.Graph(), v.Index()) && computed {
		l.needNode(n)
	}
}

func (l *liveness) needNode(n model.Node) {
	if mark(l.nodes, n.Graph(), n.Index()) {
		l.pending = append(l.pending, n)
	}
}

func (l *liveness) settle() {
	for len(l.pending) > 0 {
		n := l.pending[len(l.pending)-1]
		l.pending = l.pending[:len(l.pending)-1]
		for slot := range n.NumInputs() {
			if v, ok := n.Input(slot); ok {
				l.needValue(v)
			}
		}
		for _, sub := range n.Subgraphs() {
			l.needOutputs(sub)
		}
		if f := n.Function(); f != nil && !l.functions[f] {
			l.functions[f] = true
			l.needOutputs(f.Body())
		}
	}
}
