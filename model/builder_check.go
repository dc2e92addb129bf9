package model

import "fmt"

type errorList []error

func (list *errorList) add(format string, args ...any) {
	*list = append(*list, fmt.Errorf(format, args...))
}

// unique returns a function that reports a name the second time it is given.
func (list *errorList) unique(what string) func(name string) {
	seen := map[string]int{}
	return func(name string) {
		if seen[name]++; seen[name] == 2 && name != "" {
			list.add("duplicate %s %q", what, name)
		}
	}
}

func validate(m *Model, subgraph bool) []error {
	var list errorList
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
		list.checkUses(g)
	}
	return list
}

func (list *errorList) checkNames(g *Graph) {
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

func (list *errorList) checkNode(n Node) {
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

func (list *errorList) checkUses(g *Graph) {
	index := g.nameIndex()
	for _, e := range index.names {
		if e.firstUse == 0 || e.name == "" {
			continue
		}
		consumer := g.Node(int(index.uses[e.firstUse-1].node))
		switch {
		case !e.defined():
			list.add("node %d (%s) reads undefined input %q", consumer.index, consumer.OpType(), e.name)
		case int(e.node) > consumer.index && e.input == 0 && e.initializer == 0:
			list.add("node %d (%s) reads %q before node %d produces it", consumer.index, consumer.OpType(), e.name, e.node-1)
		}
	}
}

func (list *errorList) checkData(what string, t Tensor) {
	if err := t.CheckData(); err != nil {
		list.add("%s: %w", what, err)
	}
}
