package checker

import (
	"fmt"
	"iter"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/model"
)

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

// An unsortedGraph holds the edges of a graph that is out of order.
type unsortedGraph struct {
	edges []edge
	next  [][]edge // by the index of the node that they leave

	// components numbers the nodes by index. Those on cycles through each other share a number.
	components []int
}

// findComponents finds the strongly connected components as Kosaraju does, for which the graph's own order is the first pass.
func findComponents(g *model.Graph) unsortedGraph {
	t := unsortedGraph{slices.Collect(edges(g)), make([][]edge, g.NumNodes()), make([]int, g.NumNodes())}
	for _, e := range t.edges {
		t.next[e.from.Index()] = append(t.next[e.from.Index()], e)
	}
	for _, root := range slices.Backward(slices.Collect(g.Ordered())) {
		for queue := []int{root.Index()}; len(queue) > 0; queue = queue[1:] {
			if t.components[queue[0]] != 0 {
				continue
			}
			t.components[queue[0]] = root.Index() + 1
			for _, e := range t.next[queue[0]] {
				queue = append(queue, e.to.Index())
			}
		}
	}
	return t
}

func (t unsortedGraph) isOnCycle(e edge) bool {
	return t.components[e.from.Index()] == t.components[e.to.Index()]
}

func (e edge) leadsBack() bool { return e.to.Index() <= e.from.Index() }

func checkCycles(p *pass) {
	for _, g := range p.graphs {
		if g.Sorted() {
			continue
		}
		t, reported := findComponents(g), map[int]bool{}
		for _, e := range t.edges {
			if component := t.components[e.to.Index()]; t.isOnCycle(e) && e.leadsBack() && !reported[component] {
				reported[component], p.cyclic = true, true
				p.node(e.to, "depends on its own output, through %s", display.List(t.loop(e), 6))
			}
		}
	}
}

// loop returns the values on a shortest cycle that ends with an edge.
func (t unsortedGraph) loop(last edge) []string {
	reached := map[model.Node]edge{last.to: last}
	for queue := []model.Node{last.to}; len(queue) > 0; queue = queue[1:] {
		for _, e := range t.next[queue[0].Index()] {
			if _, seen := reached[e.to]; !seen && t.isOnCycle(e) {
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
		if g.Sorted() {
			continue
		}
		t := findComponents(g)
		for _, e := range t.edges {
			if !e.leadsBack() || t.isOnCycle(e) {
				continue
			}
			predicate := fmt.Sprintf("reads %s before %s has written it; nodes must be in topological order", quote(e.value.Name()), describe(e.from))
			if f := p.merge("", atNode(e.to), describe(e.to), "node", predicate); !p.cyclic {
				f.Fix = Fix{"Sort the nodes", []string{"graph", "sort"}, !p.namesClash}
			}
		}
	}
}
