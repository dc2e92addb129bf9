package runpane

import (
	"slices"
	"strings"

	"onnxtui/internal/app/profile"
	"onnxtui/internal/app/runner"
	"onnxtui/model"
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/ui"
)

// A grouping is what the rows of a profile sum over.
type grouping int

const (
	byModule grouping = iota
	byOperator
	byNode
	groupingCount
)

func (g grouping) String() string { return [...]string{"module", "operator", "node"}[g] }

// A group is the nodes of a module or of an operator.
type group struct {
	name  string
	nodes []model.Node
	cost  profile.Cost
}

const outsideModules = "(outside any module)"

// groupNodes returns a row for each group. It returns nil for byNode, and for byModule if the model has no modules.
func groupNodes(p *profile.Profile, by grouping) (rows []row) {
	namesOf := func(n model.Node) []string { return []string{n.OpType()} }
	switch by {
	case byNode:
		return nil
	case byModule:
		namesOf = outlineCache{}.modulesOf
	}
	index := map[string]int{}
	for position, n := range p.Nodes {
		names := namesOf(n)
		if len(names) == 0 {
			names = []string{outsideModules}
		}
		for _, name := range names {
			i, isListed := index[name]
			if !isListed {
				i, index[name] = len(rows), len(rows)
				rows = append(rows, row{at: ui.AtNode(n), position: position, group: &group{name: name}})
			}
			rows[i].last, rows[i].group.nodes = position, append(rows[i].group.nodes, n)
		}
	}
	if by == byModule {
		if rows = withoutWrappers(rows, index, len(p.Nodes)); len(rows) == 0 {
			return nil
		}
	}
	for _, r := range rows {
		r.group.cost = p.Sum(r.group.nodes)
	}
	return rows
}

// withoutWrappers drops each module that contains all nodes, or the same nodes as one of its children, or nearly the whole model.
func withoutWrappers(rows []row, index map[string]int, all int) []row {
	isWrapper, inModules := map[string]bool{}, all
	if i, isListed := index[outsideModules]; isListed {
		inModules -= len(rows[i].group.nodes)
	}
	for _, r := range rows {
		outer := r.group.name[:max(strings.LastIndex(r.group.name, "/"), 0)]
		if i, isModule := index[outer]; isModule {
			size := len(rows[i].group.nodes)
			isWrapper[outer] = isWrapper[outer] || size == len(r.group.nodes) || runner.IsWrapper(size, inModules)
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool { return isWrapper[r.group.name] || len(r.group.nodes) == all })
}

// outlineCache holds the outline of each graph that has been requested.
type outlineCache map[*model.Graph]*outline.Outline

func (o outlineCache) get(g *model.Graph) *outline.Outline {
	if o[g] == nil {
		o[g] = outline.New(g, false)
	}
	return o[g]
}

// modulesOf returns the paths of all the modules that hold a node. A function and a node with subgraphs each count as a module.
func (o outlineCache) modulesOf(n model.Node) (paths []string) {
	g := n.Graph()
	for module := o.get(g).GroupOf(n); module.Parent != nil; module = module.Parent {
		paths = append(paths, module.Path)
	}
	if owner, nested := g.Owner(); nested {
		paths = slices.Concat(paths, []string{describe.Name(owner)}, o.modulesOf(owner))
		slices.Sort(paths)
	} else if f := g.Function(); f != nil {
		paths = append(paths, describe.FunctionName(f))
	}
	return slices.Compact(paths)
}
