package command

import (
	"fmt"

	"onnxtui/model"
)

// graphPath returns how graph= names g within its function or the model.
func graphPath(g *model.Graph) string {
	owner, nested := g.Owner()
	if !nested {
		return g.Label()
	}
	return NodePath(owner) + "/" + g.Label()
}

// NodePath returns a node's position, as in "@3/then_branch/@7".
func NodePath(n model.Node) string {
	if _, nested := n.Graph().Owner(); nested || isTrainingGraph(n.Graph()) {
		return fmt.Sprintf("%s/@%d", graphPath(n.Graph()), n.Index())
	}
	return fmt.Sprint("@", n.Index())
}

func isTrainingGraph(g *model.Graph) bool {
	_, nested := g.Owner()
	return !nested && g.Function() == nil && g != g.Model().Graph()
}

// OnGraph returns the options that name a graph, or a function by its body.
func OnGraph(g *model.Graph) []Option {
	if g == g.Model().Graph() {
		return []Option{{"graph", graphPath(g)}}
	}
	return scopeOptions(g)
}

func scopeOptions(g *model.Graph) []Option {
	var options []Option
	if f := g.Function(); f != nil {
		name := f.Name()
		if found, _ := findFunction(g.Model(), name); found != f {
			name = fmt.Sprint("@", f.Index())
		}
		options = append(options, Option{"function", name})
	}
	if _, nested := g.Owner(); nested || isTrainingGraph(g) {
		options = append(options, Option{"graph", graphPath(g)})
	}
	return options
}

// OnNode returns the options that name a node: by its name if that is enough,
// so that a script still finds it in the next export.
func OnNode(n model.Node) []Option {
	name := n.Name()
	if found, _ := findNode(n.Graph(), name); found != n {
		name = fmt.Sprint("@", n.Index())
	}
	return append(scopeOptions(n.Graph()), Option{"node", name})
}

// OnValue returns the options that name a value.
func OnValue(v model.Value) []Option {
	return append(scopeOptions(v.Graph()), Option{"value", v.Name()})
}
