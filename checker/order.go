package checker

import (
	"fmt"
	"iter"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/model"
)

// An edge connects the producer of a value to a consumer in the same graph.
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
	edges    []edge
	outgoing [][]edge // the outgoing edges, by node index

	// components maps each node index to the number of its strongly connected component.
	components []int
}

// findComponents finds the strongly connected components with Kosaraju's algorithm. Graph.Ordered serves as the first pass.
func findComponents(g *model.Graph) unsortedGraph {
	u := unsortedGraph{slices.Collect(edges(g)), make([][]edge, g.NumNodes()), make([]int, g.NumNodes())}
	for _, e := range u.edges {
		u.outgoing[e.from.Index()] = append(u.outgoing[e.from.Index()], e)
	}
	for _, root := range slices.Backward(slices.Collect(g.Ordered())) {
		for queue := []int{root.Index()}; len(queue) > 0; queue = queue[1:] {
			if u.components[queue[0]] != 0 {
				continue
			}
			u.components[queue[0]] = root.Index() + 1
			for _, e := range u.outgoing[queue[0]] {
				queue = append(queue, e.to.Index())
			}
		}
	}
	return u
}

func (u unsortedGraph) isOnCycle(e edge) bool {
	return u.components[e.from.Index()] == u.components[e.to.Index()]
}

func (e edge) isBackEdge() bool { return e.to.Index() <= e.from.Index() }

func checkCycles(p *pass) {
	for _, g := range p.graphs {
		if g.Sorted() {
			continue
		}
		u, reported := findComponents(g), map[int]bool{}
		for _, e := range u.edges {
			if component := u.components[e.to.Index()]; u.isOnCycle(e) && e.isBackEdge() && !reported[component] {
				reported[component], p.cyclic = true, true
				p.reportNode(e.to, "depends on its own output, through %s", display.List(u.shortestCycle(e), 6))
			}
		}
	}
}

// shortestCycle returns the names of the values on a shortest cycle that ends with the edge last.
func (u unsortedGraph) shortestCycle(last edge) []string {
	reached := map[model.Node]edge{last.to: last}
	for queue := []model.Node{last.to}; len(queue) > 0; queue = queue[1:] {
		for _, e := range u.outgoing[queue[0].Index()] {
			if _, seen := reached[e.to]; !seen && u.isOnCycle(e) {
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
		u := findComponents(g)
		for _, e := range u.edges {
			if !e.isBackEdge() || u.isOnCycle(e) {
				continue
			}
			predicate := fmt.Sprintf("reads %s before %s has written it; nodes must be in topological order",
				quote(e.value.Name()), describe(e.from))
			if f := p.reportNodeMerged("", e.to, predicate); !p.cyclic {
				f.Fix = Fix{"Sort the nodes", []string{"graph", "sort"}, !p.namesClash}
			}
		}
	}
}
