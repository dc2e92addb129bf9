package model

import "fmt"

type mistakes []error

func (list *mistakes) add(format string, args ...any) {
	*list = append(*list, fmt.Errorf(format, args...))
}

// unique returns a function that reports a name the second time it is given.
func (list *mistakes) unique(what string) func(name string) {
	seen := map[string]int{}
	return func(name string) {
		if seen[name]++; seen[name] == 2 && name != "" {
			list.add("duplicate %s %q", what, name)
		}
	}
}

func mistakesIn(m *Model, subgraph bool) []error {
	var list mistakes
	g := m.main
	if len(g.DeclaredInputs()) == 0 && !subgraph {
		list.add("the graph has no inputs")
	}
	if len(g.Outputs()) == 0 {
		list.add("the graph has no outputs")
	}
	if g.Name() == "" {
		list.add("the graph has no name")
	}
	list.checkNames(g)
	for _, t := range g.Initializers() {
		list.checkData(fmt.Sprintf("initializer %q", t.Name()), t)
	}
	for n := range g.Nodes() {
		list.checkNode(n)
	}
	for _, out := range g.Outputs() {
		if _, ok := g.Value(out.Name); !ok {
			list.add("nothing produces output %q", out.Name)
		}
	}
	if !subgraph {
		list.checkReads(g)
	}
	return list
}

func (list *mistakes) checkNames(g *Graph) {
	input, output := list.unique("input"), list.unique("output")
	value, node := list.unique("value name"), list.unique("node name")
	domain, key := list.unique("import of domain"), list.unique("metadata key")
	sources := map[string]bool{}
	for _, in := range g.DeclaredInputs() {
		input(in.Name)
		sources[in.Name] = true
	}
	for _, t := range g.Initializers() {
		value(t.Name())
		delete(sources, t.Name())
	}
	for name := range sources {
		value(name)
	}
	if e, ok := g.nameIndex().id(""); ok && g.nameIndex().names[e].input+g.nameIndex().names[e].initializer != 0 {
		list.add("an input or initializer has no name")
	}
	for n := range g.Nodes() {
		node(n.Name())
		for _, name := range n.Outputs() {
			value(name)
		}
	}
	for _, out := range g.Outputs() {
		output(out.Name)
	}
	for _, o := range g.Opsets() {
		domain(o.Domain)
	}
	for _, e := range g.model.Metadata() {
		key(e.Key)
	}
}

func (list *mistakes) checkNode(n Node) {
	if n.OpType() == "" {
		list.add("node %d has an empty op type", n.index)
	}
	if _, ok := n.graph.Opsets().Version(n.Domain()); !ok {
		list.add("node %d (%s) is in domain %q, which is not imported", n.index, n.OpType(), n.Domain())
	}
	for _, a := range n.Attributes() {
		for _, t := range a.Tensors() {
			list.checkData(fmt.Sprintf("attribute %q of node %d (%s)", a.Name(), n.index, n.OpType()), t)
		}
	}
}

func (list *mistakes) checkReads(g *Graph) {
	w := g.nameIndex()
	for _, e := range w.names {
		if e.firstRead == 0 || e.name == "" {
			continue
		}
		reader := g.Node(int(w.reads[e.firstRead-1].node))
		switch {
		case !e.defined():
			list.add("node %d (%s) reads undefined input %q", reader.index, reader.OpType(), e.name)
		case int(e.node) > reader.index && e.input == 0 && e.initializer == 0:
			list.add("node %d (%s) reads %q before node %d produces it", reader.index, reader.OpType(), e.name, e.node-1)
		}
	}
}

func (list *mistakes) checkData(what string, t Tensor) {
	if err := t.CheckData(); err != nil {
		list.add("%s: %w", what, err)
	}
}
