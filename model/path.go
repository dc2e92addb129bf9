package model

import "fmt"

// Path returns where g is within its function or the model, as in "main" and
// "@3/then_branch".
func (g *Graph) Path() string {
	if owner, nested := g.Owner(); nested {
		return owner.Path() + "/" + g.Label()
	}
	return g.Label()
}

// Path is like [Graph.Path] for a node, as in "@3" and "@3/then_branch/@7".
func (n Node) Path() string {
	if _, nested := n.graph.Owner(); !nested && (n.graph.function != nil || n.graph == n.graph.model.main) {
		return fmt.Sprint("@", n.index)
	}
	return fmt.Sprintf("%s/@%d", n.graph.Path(), n.index)
}
