package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"onnxtui/internal/app/query"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/train"
)

// A Match is one item that a bulk command changed: a node of the model before the edit, or an old and a new name.
type Match struct {
	Node     model.Node
	Old, New string
}

// selectionArg is the first argument of a command that takes one node or many.
func selectionArg() Arg {
	return Arg{Name: "NODE", Values: suggestInScope(nodeNames), ReplacedBy: []string{"where", "nodes"}}
}

func selectionOptions(own ...Arg) []Arg {
	return slices.Concat(own, []Arg{
		{Name: "where", Summary: "instead of NODE, every node that matches a query, such as op:Relu"},
		{Name: "nodes", Summary: "instead of NODE, one of several nodes; repeat for each", IsList: true, Values: suggestInScope(nodeNames)},
	}, scopeArgs())
}

// IsBulk reports whether a line is a bulk command, whose matches the user may want to preview.
func (l Line) IsBulk() bool {
	return l.Command.Name == "node rename-all" || l.Command.Name == "value rename-all" ||
		len(l.Args) > 0 && slices.Contains(l.Command.Args[0].ReplacedBy, "where") && l.isReplaced(0)
}

// ForNodes returns a command on some nodes of one model. If where is set, it must be a query that matches exactly those nodes.
func ForNodes(name string, nodes []model.Node, where string, args []string, options ...Option) Line {
	if where != "" {
		return New(name, append([]string{""}, args...), append([]Option{{"where", where}}, options...)...)
	}
	if len(nodes) == 1 {
		return ForNode(name, nodes[0], args, options...)
	}
	references := newNodeReferences(nodes[0].Graph().Model())
	return New(name, append([]string{""}, args...), append(options, references.options("nodes", nodes)...)...)
}

// onNodes is like onNode for a command that also takes a selection.
func onNodes(run func(*model.Model, []model.Node, Line) (Result, error)) runFunc {
	return func(m *model.Model, l Line) (Result, error) {
		nodes, err := l.selection(m)
		if err != nil {
			return Result{}, err
		}
		result, err := run(m, nodes, l)
		if nodeErr, ok := errors.AsType[*edit.NodeError](err); ok && l.isReplaced(0) {
			err = fmt.Errorf("%s: %w", nodeLabel(nodeErr.Node), err)
		}
		if err == nil && l.isReplaced(0) {
			for _, n := range nodes {
				result.Matches = append(result.Matches, Match{Node: n})
			}
		}
		return result, err
	}
}

// selection returns the nodes that a line names. It fails if there are none.
func (l Line) selection(m *model.Model) (nodes []model.Node, err error) {
	scope, err := scopeOf(m, l)
	where, hasQuery := l.option("where")
	_, hasList := l.option("nodes")
	switch {
	case err != nil:
		return nil, err
	case !l.isReplaced(0):
		if (hasQuery || hasList) && l.Command.MoreOptions == nil {
			return nil, errors.New("give NODE, where= or nodes=, and only one of them")
		}
		n, err := findNode(scope, l.Args[0])
		return []model.Node{n}, err
	case hasQuery && hasList:
		return nil, errors.New("give where= or nodes=, not both")
	case hasList:
		return l.listedNodes(scope)
	}
	if nodes, err = query.Nodes(l.ctx, m, where); err != nil {
		return nil, err
	}
	isInScope := l.scopeFilter(scope)
	if nodes = slices.DeleteFunc(nodes, func(n model.Node) bool { return !isInScope(n.Graph()) }); len(nodes) == 0 {
		return nil, fmt.Errorf("no node of graph %s matches %q", scope.Path(), display.Truncate(where, 100))
	}
	if nodes = slices.DeleteFunc(nodes, isTrainingNode); len(nodes) == 0 {
		return nil, fmt.Errorf("only training nodes match %q, and those are updated automatically", display.Truncate(where, 100))
	}
	return nodes, nil
}

func isTrainingNode(n model.Node) bool {
	f := n.Graph().Function()
	return train.Added(n) || f != nil && f.Domain() == model.TrainingDomain
}

// scopeFilter reports which graphs a bulk command searches: all graphs, or the named graph and its subgraphs.
func (l Line) scopeFilter(scope *model.Graph) func(*model.Graph) bool {
	_, hasGraph := l.option("graph")
	_, hasFunction := l.option("function")
	isInside := map[*model.Graph]bool{}
	for g := range scope.Graphs() {
		isInside[g] = true
	}
	return func(g *model.Graph) bool { return isInside[g] || !hasGraph && !hasFunction }
}

func (l Line) listedNodes(scope *model.Graph) (nodes []model.Node, err error) {
	find, isListed := newNodeReferences(scope.Model()).find, map[model.Node]bool{}
	if scope != scope.Model().Graph() {
		find = func(name string) (model.Node, error) { return findNode(scope, name) }
	}
	for _, o := range l.Options {
		if o.Key != "nodes" {
			continue
		}
		n, err := find(o.Value)
		if err != nil {
			return nil, err
		}
		if !isListed[n] {
			nodes, isListed[n] = append(nodes, n), true
		}
	}
	return nodes, nil
}

// describeNodes names one node, or counts several, as in "17 Relu nodes" and "17 nodes (12 Relu, 5 Gelu)".
func describeNodes(nodes []model.Node) string {
	counts := map[string]int{}
	for _, n := range nodes {
		counts[n.OpType()]++
	}
	switch {
	case len(nodes) == 1:
		return nodeLabel(nodes[0])
	case len(counts) == 1:
		return display.Plural(len(nodes), nodes[0].OpType()+" node")
	}
	ops := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, op := range ops {
		ops[i] = display.Count(counts[op]) + " " + op
	}
	return fmt.Sprintf("%s (%s)", display.Plural(len(nodes), "node"), display.List(ops, 4))
}
