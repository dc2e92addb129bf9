package checker

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"onnxtui/internal/display"
	"onnxtui/internal/raw"
	"onnxtui/internal/spell"
	"onnxtui/model"
)

func wiringRules() []Rule {
	return []Rule{
		{"undefined-input", Error, "A node reads a value that nothing defines.", checkInputs},
		{"undefined-output", Error, "Nothing produces one of a graph's outputs.", checkOutputs},
		{"written-twice", Error, "Two nodes write one value, or a node writes an input, a weight or a value of an outer graph.", checkSingleAssignment},
		{"outer-output", Error, "A subgraph returns a value of an outer graph directly.", checkOuterOutputs},
		{"cycle", Error, "A node depends on its own output.", checkCycles},
		{"node-order", Error, "A node comes before one whose output it reads.", checkOrder},
	}
}

// visible yields the names that a graph can read.
func visible(g *model.Graph) iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			for v := range g.Values() {
				if !yield(v.Name()) {
					return
				}
			}
			owner, nested := g.Owner()
			if !nested {
				return
			}
			g = owner.Graph()
		}
	}
}

// meant suggests what an undefined name stands for: one that is spelt alike, or
// else the only value that nothing reads. The hint ends a message.
func (p *pass) meant(name string, g *model.Graph) (likely, hint string) {
	if p.hints++; p.hints > mostHints {
		return "", ""
	}
	if likely, ok := spell.Nearest(name, visible(g)); ok {
		return likely, "; did you mean " + quote(likely) + "?"
	}
	var unread []string
	for v := range g.Values() {
		if !v.IsUsed() && !v.IsWeight() {
			unread = append(unread, v.Name())
		}
	}
	if len(unread) != 1 {
		return "", ""
	}
	return unread[0], "; nothing reads " + quote(unread[0]) + ", so that may be what is meant"
}

func checkInputs(p *pass) {
	for _, n := range p.nodes {
		for slot, name := range raw.Of(n.Node).GetInput() {
			if _, defined := n.Input(slot); defined || name == "" {
				continue
			}
			p.severed = true
			if p.byCause[cause{p.rule.Name, name}] != nil {
				p.merge(name, atNode(n.Node), "", "", "").Fix = Fix{} // it would mend only the first
				continue
			}
			likely, hint := p.meant(name, n.Graph())
			f := p.merge(name, atNode(n.Node), describe(n.Node), "node", fmt.Sprintf("reads %s, which nothing defines%s", quote(name), hint))
			if likely != "" && n.Graph() == p.model.Graph() && !slices.Contains(n.Outputs(), likely) {
				f.offer("Read "+quote(likely), "node", "connect", n.Path(), strconv.Itoa(slot), likely)
			}
		}
	}
}

func checkOutputs(p *pass) {
	for _, g := range p.graphs {
		for _, out := range g.Outputs() {
			if _, defined := g.Value(out.Name); !defined && (out.Name != "" || g != p.model.Graph()) && p.byCause[cause{"undefined-input", out.Name}] == nil {
				p.severed = true
				_, hint := p.meant(out.Name, g)
				p.report(Place{Graph: g, Value: out.Name}, "nothing produces the output %s%s", quote(out.Name), hint)
			}
		}
	}
}

func checkSingleAssignment(p *pass) {
	for _, n := range p.nodes {
		for slot := range n.NumOutputs() {
			if v, ok := n.Output(slot); ok {
				if other := otherDefinition(n.Node, slot, v); other != "" {
					p.severed = true
					p.node(n.Node, "writes %s, which %s; give one of them another name", quote(v.Name()), other)
				}
			}
		}
	}
}

func otherDefinition(n model.Node, slot int, v model.Value) string {
	first, firstSlot, _ := v.Producer()
	switch _, isWeight := v.Initializer(); {
	case isWeight:
		return "is a weight"
	case v.IsInput():
		return "is an input"
	case first != n || firstSlot != slot:
		return describe(first) + " writes too"
	}
	// An outer name is in scope only once it has been written.
	for owner, nested := n.Graph().Owner(); nested; owner, nested = owner.Graph().Owner() {
		if outer, ok := owner.Graph().Value(v.Name()); ok && outer.Graph() == owner.Graph() {
			if from, _, computed := outer.Producer(); !computed || from.Index() < owner.Index() {
				return "an outer graph has already"
			}
		}
	}
	return ""
}

func checkOuterOutputs(p *pass) {
	for _, g := range p.graphs {
		for _, out := range g.Outputs() {
			if v, ok := g.Value(out.Name); ok && v.Graph() != g && isNested(g) {
				p.report(Place{Graph: g}, "subgraph %s returns %s of an outer graph directly, which takes an Identity node", g.Path(), quote(out.Name)).
					fix("Add the Identity nodes", "graph", "own-outputs")
			}
		}
	}
}

// An edge says that one node of a graph needs a value that another writes.
type edge struct {
	from, to model.Node
	value    model.Value
}

// edges yields the edges of g, those that lead into subgraphs included.
func edges(g *model.Graph) iter.Seq[edge] {
	return func(yield func(edge) bool) {
		for v := range g.Values() {
			from, _, computed := v.Producer()
			if _, isWeight := v.Initializer(); !computed || isWeight || v.IsInput() {
				continue
			}
			for _, use := range v.Uses() {
				if to, within := use.Node.Within(g); within && !yield(edge{from, to, v}) {
					return
				}
			}
		}
	}
}

// backEdges returns the edges that lead backwards if the nodes stand in order.
func backEdges(g *model.Graph, order iter.Seq[model.Node]) (back []edge) {
	if g.Sorted() {
		return nil
	}
	position, count := make([]int, g.NumNodes()), 0
	for n := range order {
		position[n.Index()], count = count, count+1
	}
	for e := range edges(g) {
		if position[e.to.Index()] <= position[e.from.Index()] {
			back = append(back, e)
		}
	}
	return back
}

func checkCycles(p *pass) {
	for _, g := range p.graphs {
		if back := backEdges(g, g.Ordered()); len(back) > 0 {
			p.node(back[0].to, "depends on its own output, through %s", display.List(loop(g, back[0]), 6))
		}
	}
}

// loop returns the values on a shortest cycle that ends with an edge.
func loop(g *model.Graph, last edge) []string {
	next, reached := map[model.Node][]edge{}, map[model.Node]edge{last.to: last}
	for e := range edges(g) {
		next[e.from] = append(next[e.from], e)
	}
	for queue := []model.Node{last.to}; len(queue) > 0; queue = queue[1:] {
		for _, e := range next[queue[0]] {
			if _, seen := reached[e.to]; !seen {
				reached[e.to], queue = e, append(queue, e.to)
			}
		}
	}
	names := []string{quote(last.value.Name())}
	for e, ok := reached[last.from]; ok && e.to != last.to; e, ok = reached[e.from] {
		names = append(names, quote(e.value.Name()))
	}
	slices.Reverse(names)
	return names
}

func checkOrder(p *pass) {
	for _, g := range p.graphs {
		if len(backEdges(g, g.Ordered())) > 0 {
			continue // no order would do
		}
		for _, e := range backEdges(g, g.Nodes()) {
			predicate := fmt.Sprintf("reads %s before %s has written it; nodes must be in topological order", quote(e.value.Name()), describe(e.from))
			p.merge("", atNode(e.to), describe(e.to), "node", predicate).fix("Sort the nodes", "graph", "sort")
		}
	}
}
