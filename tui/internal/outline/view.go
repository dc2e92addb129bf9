package outline

import (
	"cmp"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/train"
	"onnxtui/tui/internal/ui"
)

// A View is an outline as it is folded: a list of items.
type View struct {
	*Outline
	items      []item
	ports      []port
	listed     int // how many of the ports are among the items
	portAt     map[ui.Place]int
	firstInput ui.Place
	most       kind
}

// An item is small, since there may be one for every node.
type item struct {
	group    *Group
	position int32 // ascending; for a port, that of the item before it
	port     int32 // counted from 1
	depth    int8
	open     bool
}

// An Item is a node, an input, an output or a group.
type Item struct {
	// Place is that of a group's first node.
	ui.Place
	Group *Group
	Open  bool
	Depth int
}

type port struct {
	ui.Place
	position int // of the node that it belongs beside
}

// View lists the items that a folding leaves.
func (o *Outline) View(f *Folding) *View {
	f.start(o)
	v := &View{Outline: o, portAt: map[ui.Place]int{}, most: f.most()}
	v.findPorts(f.Drawn)
	v.walk(f, o.Root, 0)
	first := v.listed
	v.listed = len(v.ports)
	v.addPorts(first, false)
	v.addPorts(first, true)
	return v
}

// findPorts sorts them as they will be listed.
func (v *View) findPorts(beside bool) {
	for _, in := range v.Graph.Inputs() {
		if value, ok := v.Graph.Value(in.Name); ok && beside {
			v.ports = append(v.ports, port{ui.AtValue(value), v.firstUse(value)})
		} else if ok {
			v.ports = append(v.ports, port{ui.AtValue(value), -1})
		}
	}
	if len(v.ports) > 0 {
		v.firstInput = v.ports[0].Place
	}
	for i, out := range v.Graph.Outputs() {
		position := len(v.order)
		if value, ok := v.Graph.Value(out.Name); ok && beside && value.Graph() == v.Graph {
			n, _, computed := value.Producer()
			if computed && train.Added(n) && strings.HasSuffix(out.Name, ".next") {
				continue // there are several for each weight
			}
			if computed {
				position = v.position(n)
			}
		}
		v.ports = append(v.ports, port{ui.AtOutput(v.Graph, i), position})
	}
	slices.SortStableFunc(v.ports, func(a, b port) int { return cmp.Compare(a.position, b.position) })
}

func (v *View) firstUse(value model.Value) int {
	for _, use := range value.Uses() {
		if n, ok := use.Node.Within(v.Graph); ok && v.kinds[v.position(n)] <= v.most {
			return v.position(n)
		}
	}
	return -1
}

// add lists an item between the inputs and the outputs of the nodes before end.
func (v *View) add(it item, end int) {
	first := v.listed
	for v.listed < len(v.ports) && v.ports[v.listed].position < end {
		v.listed++
	}
	v.addPorts(first, false)
	v.items = append(v.items, it)
	v.addPorts(first, true)
}

func (v *View) addPorts(first int, outputs bool) {
	for i := first; i < v.listed; i++ {
		if p := v.ports[i]; (p.Output > 0) == outputs {
			it := item{position: -1, port: int32(i + 1)}
			if len(v.items) > 0 {
				it.position = v.items[len(v.items)-1].position
			}
			v.portAt[p.Place], v.items = len(v.items), append(v.items, it)
		}
	}
}

func (v *View) walk(f *Folding, g *Group, depth int8) {
	position := g.First
	nodesUpTo := func(end int) {
		for ; position < end; position++ {
			if v.kinds[position] <= v.most {
				v.add(item{position: int32(position), depth: depth}, position+1)
			}
		}
	}
	for _, child := range g.Children {
		nodesUpTo(child.First)
		switch position = child.End; {
		case f.isFolded(v.Outline, child):
			v.add(item{group: child, position: int32(child.First), depth: depth}, child.End)
		case f.Folds && !f.Drawn && f.Shown(v.Outline, child) > 1:
			v.add(item{group: child, position: int32(child.First), depth: depth, open: true}, child.First)
			v.walk(f, child, depth+1)
		default:
			v.walk(f, child, depth)
		}
	}
	nodesUpTo(g.End)
}

// Len returns the number of items.
func (v *View) Len() int { return len(v.items) }

// Item returns one of them.
func (v *View) Item(i int) Item {
	it := v.items[i]
	if it.port > 0 {
		return Item{Place: v.ports[it.port-1].Place}
	}
	position := int(it.position)
	for it.group != nil && v.kinds[position] > v.most {
		position++
	}
	return Item{ui.AtNode(v.Node(position)), it.group, it.open, int(it.depth)}
}

// Find returns the item that is or holds a place. It reports false, with an item
// near it, for one that is hidden.
func (v *View) Find(at ui.Place) (int, bool) {
	if !at.IsNode() {
		i, ok := v.portAt[at]
		if !ok {
			i = v.portAt[v.firstInput]
		}
		return i, ok
	}
	position := v.position(at.Node)
	i, _ := slices.BinarySearchFunc(v.items, int32(position+1), func(it item, end int32) int { return cmp.Compare(it.position, end) })
	if i == 0 {
		return 0, false
	}
	// Ports follow the item whose position they share.
	i, _ = slices.BinarySearchFunc(v.items, v.items[i-1].position, func(it item, start int32) int { return cmp.Compare(it.position, start) })
	for v.items[i].open && i+1 < len(v.items) && v.items[i+1].position == v.items[i].position {
		i++
	}
	it := v.items[i]
	return i, it.port == 0 && v.kinds[position] <= v.most && (it.group != nil && position < it.group.End || int(it.position) == position)
}

// FindGroup returns the item of a group, open or folded, or else that of its first node.
func (v *View) FindGroup(g *Group) int {
	position := g.First
	for position < g.End-1 && v.kinds[position] > v.most {
		position++
	}
	i, _ := v.Find(ui.AtNode(v.Node(position)))
	for header := i; header >= 0 && int(v.items[header].position) >= g.First; header-- {
		if v.items[header].group == g {
			return header
		}
	}
	return i
}

// Nodes returns the nodes that an item shows or holds, without hidden ones.
func (v *View) Nodes(i int) (nodes []model.Node) {
	it := v.items[i]
	end := int(it.position) + 1
	if it.group != nil {
		end = it.group.End
	}
	for position := int(it.position); position < end && it.port == 0; position++ {
		if v.kinds[position] <= v.most {
			nodes = append(nodes, v.Node(position))
		}
	}
	return nodes
}
