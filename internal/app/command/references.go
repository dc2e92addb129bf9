package command

import (
	"cmp"
	"fmt"

	"onnxtui/model"
)

func isTrainingGraph(g *model.Graph) bool {
	_, nested := g.Owner()
	return !nested && g.Function() == nil && g != g.Model().Graph()
}

// OnGraph returns the options that name a graph. Unlike [In], it names the main graph too.
func OnGraph(g *model.Graph) []Option {
	if g == g.Model().Graph() {
		return []Option{{"graph", g.Path()}}
	}
	return In(g)
}

// In returns the options that make a command work in a graph. The main graph needs none.
func In(g *model.Graph) []Option {
	var options []Option
	if f := g.Function(); f != nil {
		name := f.Name()
		if found, _ := findFunction(g.Model(), name); found != f {
			name = fmt.Sprint("@", f.Index())
		}
		options = append(options, Option{"function", name})
	}
	if _, nested := g.Owner(); nested || isTrainingGraph(g) {
		options = append(options, Option{"graph", g.Path()})
	}
	return options
}

// OnNode returns the options that name a node. It prefers the node's name, and then an output's name, so that a script still finds the
// node in a new export where positions have changed.
func OnNode(n model.Node) []Option {
	for _, name := range []string{n.Name(), "%" + cmp.Or(n.Outputs()...)} {
		if found, _ := findNode(n.Graph(), name); found == n {
			return append(In(n.Graph()), Option{"node", name})
		}
	}
	return append(In(n.Graph()), Option{"node", fmt.Sprint("@", n.Index())})
}

// OnValue returns the options that name a value.
func OnValue(v model.Value) []Option {
	return append(In(v.Graph()), Option{"value", v.Name()})
}

// ForNode returns a command whose first argument is a node.
func ForNode(name string, n model.Node, args []string, options ...Option) Line {
	return lineForTarget(name, OnNode(n), args, options)
}

// ForValue is like [ForNode] for a value.
func ForValue(name string, v model.Value, args ...string) Line {
	return lineForTarget(name, OnValue(v), args, nil)
}

func lineForTarget(name string, target []Option, args []string, options []Option) Line {
	last := len(target) - 1
	return New(name, append([]string{target[last].Value}, args...), append(options, target[:last]...)...)
}
