package command

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
)

// scopeOf returns the graph that a line's function= and graph= select.
func scopeOf(m *model.Model, l Line) (*model.Graph, error) {
	scope := m.Graph()
	if name, ok := l.option("function"); ok {
		f, err := findFunction(m, name)
		if err != nil {
			return nil, err
		}
		scope = f.Body()
	}
	if name, ok := l.option("graph"); ok {
		return findGraph(scope, name)
	}
	return scope, nil
}

// singleMatch returns the only item that a name found, or an error if the name is unknown or ambiguous.
func singleMatch[T any](kind, name string, found []T, names func() []string, reference func(T) string) (one T, err error) {
	switch len(found) {
	case 0:
		return one, fmt.Errorf("there is no %s %q%s", kind, name, spell.Hint(name, slices.Values(names())))
	case 1:
		return found[0], nil
	}
	references := make([]string, len(found))
	for i, item := range found {
		references[i] = reference(item)
	}
	return one, fmt.Errorf("%q names %d %ss; say which: %s", name, len(found), kind, display.List(references, 4))
}

func parseIndex(text string) (int, bool) {
	digits, marked := strings.CutPrefix(text, "@")
	index, err := strconv.ParseUint(digits, 10, 31)
	return int(index), marked && err == nil
}

func findFunction(m *model.Model, name string) (*model.Function, error) {
	index, byIndex := parseIndex(name)
	found := slices.DeleteFunc(m.Functions(), func(f *model.Function) bool {
		if byIndex {
			return f.Index() != index
		}
		qualified := f.Domain() + ":" + f.Name()
		return !slices.Contains([]string{f.Name(), qualified, f.Name() + ":" + f.Overload(), qualified + ":" + f.Overload()}, name)
	})
	reference := func(f *model.Function) string { return fmt.Sprint("@", f.Index()) }
	return singleMatch("function", name, found, func() []string { return functionNames(m) }, reference)
}

func functionNames(m *model.Model) []string {
	var names []string
	for _, f := range m.Functions() {
		names = append(names, f.Name())
	}
	return names
}

// graphsIn returns the graphs that graph= can name from a scope.
func graphsIn(scope *model.Graph) []*model.Graph {
	return slices.DeleteFunc(slices.Collect(scope.Model().Graphs()), func(g *model.Graph) bool { return g.Function() != scope.Function() })
}

func graphPaths(scope *model.Graph) []string {
	var paths []string
	for _, g := range graphsIn(scope) {
		paths = append(paths, g.Path())
	}
	return paths
}

func findGraph(scope *model.Graph, name string) (*model.Graph, error) {
	found := slices.DeleteFunc(graphsIn(scope), func(g *model.Graph) bool { return g.Path() != name })
	if len(found) == 0 {
		found = slices.DeleteFunc(graphsIn(scope), func(g *model.Graph) bool { return g.Name() != name })
	}
	return singleMatch("graph", name, found, func() []string { return graphPaths(scope) }, (*model.Graph).Path)
}

// FindNode finds a node as a command does. It also finds a node in a function, if only one function has a node of that name.
func FindNode(m *model.Model, name string) (model.Node, error) {
	n, err := findNode(m.Graph(), name)
	if err == nil {
		return n, nil
	}
	var found []model.Node
	for _, f := range m.Functions() {
		if inner, err := findNode(f.Body(), name); err == nil && inner.Name() == name {
			found = append(found, inner)
		}
	}
	if len(found) == 1 {
		return found[0], nil
	}
	return n, err
}

// findNode accepts a name, %OUTPUT, @INDEX, or a path such as @3/then_branch/@7. A name that is not in the scope is searched for in the
// scope's subgraphs.
func findNode(scope *model.Graph, name string) (model.Node, error) {
	first, rest, nested := strings.Cut(name, "/")
	if index, ok := parseIndex(first); ok {
		if index >= scope.NumNodes() {
			return model.Node{}, fmt.Errorf("there is no node %s: graph %s has %s, counted from @0",
				first, scope.Path(), display.Plural(scope.NumNodes(), "node"))
		}
		if !nested {
			return scope.Node(index), nil
		}
		label, inner, _ := strings.Cut(rest, "/")
		for _, sub := range scope.Node(index).Subgraphs() {
			if sub.Label() == label {
				return findNode(sub, inner)
			}
		}
		return model.Node{}, fmt.Errorf("node %s (%s) has no subgraph %q", first, scope.Node(index).OpType(), label)
	}
	if nested && strings.HasPrefix(first, "training_info[") {
		if g, err := findGraph(scope, first); err == nil {
			return findNode(g, rest)
		}
	}
	var found []model.Node
	for g := range scope.Graphs() {
		for n := range g.Nodes() {
			if n.Name() == name && name != "" {
				found = append(found, n)
			}
		}
		if g == scope && len(found) > 0 {
			break
		}
	}
	if output, marked := strings.CutPrefix(name, "%"); marked && len(found) == 0 {
		return findProducer(scope, output)
	}
	n, err := singleMatch("node", name, found, func() []string { return nodeNames(scope) }, model.Node.Path)
	if len(found) == 0 {
		err = cmp.Or(missingNodeHint(scope, name), err)
	}
	return n, err
}

func findProducer(scope *model.Graph, output string) (model.Node, error) {
	v, err := findValue(scope, output)
	if err != nil {
		return model.Node{}, err
	}
	n, _, computed := v.Producer()
	if !computed {
		return n, fmt.Errorf("no node computes %q", output)
	}
	return n, nil
}

// missingNodeHint returns an error that says what an unknown node name may have meant, or nil.
func missingNodeHint(scope *model.Graph, name string) error {
	if v, isValue := scope.Value(name); isValue && !v.IsInput() && !v.IsWeight() {
		return fmt.Errorf("there is no node %q; the node that computes that value is %s", name, Quote("%"+name))
	}
	for _, f := range scope.Model().Functions() {
		if slices.Contains(nodeNames(f.Body()), name) {
			return fmt.Errorf("there is no node %q here; add function=%s for the one in that function", name, Quote(f.Name()))
		}
	}
	return nil
}

func nodeNames(scope *model.Graph) []string {
	var names []string
	for g := range scope.Graphs() {
		for n := range g.Nodes() {
			if n.Name() != "" {
				names = append(names, n.Name())
			}
		}
	}
	return names
}

func findValue(scope *model.Graph, name string) (model.Value, error) {
	if v, ok := scope.Value(name); ok {
		return v, nil
	}
	var found []model.Value
	for g := range scope.Graphs() {
		if v, ok := g.Value(name); ok && v.Graph() == g {
			found = append(found, v)
		}
	}
	reference := func(v model.Value) string { return "graph=" + v.Graph().Path() }
	return singleMatch("value", name, found, func() []string { return valueNames(scope) }, reference)
}

func valueNames(scope *model.Graph) []string {
	var names []string
	for g := range scope.Graphs() {
		for v := range g.Values() {
			names = append(names, v.Name())
		}
	}
	return names
}

// suggestInScope completes names from the graph that a line's options select.
func suggestInScope(names func(*model.Graph) []string) func(*model.Model, Line) []Suggestion {
	return func(m *model.Model, l Line) []Suggestion {
		scope, err := scopeOf(m, l)
		if err != nil {
			return nil
		}
		return Suggest(names(scope))
	}
}

// scopeArgs returns the options that select a graph.
func scopeArgs() []Arg {
	functions := func(m *model.Model, _ Line) []Suggestion { return Suggest(functionNames(m)) }
	return []Arg{
		{Name: "graph", Summary: "main, a graph's name, or a path such as @3/then_branch", Values: suggestInScope(graphPaths)},
		{Name: "function", Summary: "a local function: NAME, DOMAIN:NAME, NAME:OVERLOAD or @INDEX", Values: functions},
	}
}

// onNode and onValue return a runFunc that finds the node or value of the first argument, and passes it to run.
func onNode(run func(model.Node, Line) (Result, error)) runFunc {
	return onFirstArg(findNode, run)
}

func onValue(run func(model.Value, Line) (Result, error)) runFunc {
	return onFirstArg(findValue, run)
}

func onFirstArg[T any](find func(*model.Graph, string) (T, error), run func(T, Line) (Result, error)) runFunc {
	return func(m *model.Model, l Line) (Result, error) {
		scope, err := scopeOf(m, l)
		if err != nil {
			return Result{}, err
		}
		found, err := find(scope, l.Args[0])
		if err != nil {
			return Result{}, err
		}
		return run(found, l)
	}
}

// listOption returns the names in an option. It splits at commas, unless the whole text is a value's name.
func (l Line) listOption(g *model.Graph, key string) []string {
	return l.splitOption(g, key, func(text string) []string { return strings.Split(text, ",") })
}

func (l Line) splitOption(g *model.Graph, key string, split func(string) []string) (words []string) {
	for _, o := range l.Options {
		if o.Key == key && isDefined(g, o.Value) {
			words = append(words, o.Value)
		} else if o.Key == key {
			words = append(words, split(o.Value)...)
		}
	}
	return words
}
