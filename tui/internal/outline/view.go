package outline

import (
	"cmp"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/train"
	"onnxtui/tui/internal/ui"
)

// A View is the list of items that an outline shows for a [ViewState].
type View struct {
	*Outline
	items       []item
	ports       []port
	portsListed int // how many of the ports have been added to items
	portAt      map[ui.Place]int
	firstInput  ui.Place
	maxKind     nodeKind
}

// An item is the compact form of an [Item]. There may be one for every node.
type item struct {
	group    *Group
	position int32 // ascending; a port has the position of the previous item
	port     int32 // an index into ports plus 1, or 0
	depth    int8
	expanded bool
}

// An Item is a node, an input, an output or a group.
type Item struct {
	// For a group, Place is the group's first visible node.
	ui.Place
	Group    *Group
	Expanded bool
	Depth    int
}

// A port is a graph input or output.
type port struct {
	ui.Place
	position int // of the node that the port is listed beside
}

// View lists the visible items.
func (o *Outline) View(state *ViewState) *View {
	state.initialize(o)
	v := &View{Outline: o, portAt: map[ui.Place]int{}, maxKind: state.maxVisibleKind()}
	v.findPorts(state.ForDrawing)
	v.walk(state, o.Root, 0)
	first := v.portsListed
	v.portsListed = len(v.ports)
	v.addPorts(first, false)
	v.addPorts(first, true)
	return v
}

// findPorts collects the graph's inputs and outputs, in the order in which they will be listed.
func (v *View) findPorts(besideNodes bool) {
	for _, in := range v.Graph.Inputs() {
		if value, ok := v.Graph.Value(in.Name); ok && besideNodes {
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
		if value, ok := v.Graph.Value(out.Name); ok && besideNodes && value.Graph() == v.Graph {
			n, _, computed := value.Producer()
			if computed && train.Added(n) && strings.HasSuffix(out.Name, train.NextSuffix) {
				continue // hide the optimizer's state outputs, since each weight has several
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
		if n, ok := use.Node.Within(v.Graph); ok && v.kinds[v.position(n)] <= v.maxKind {
			return v.position(n)
		}
	}
	return -1
}

// add appends an item that covers the nodes before position end. The graph inputs of those nodes go before the item, and their graph
// outputs go after it.
func (v *View) add(it item, end int) {
	first := v.portsListed
	for v.portsListed < len(v.ports) && v.ports[v.portsListed].position < end {
		v.portsListed++
	}
	v.addPorts(first, false)
	v.items = append(v.items, it)
	v.addPorts(first, true)
}

func (v *View) addPorts(first int, outputs bool) {
	for i := first; i < v.portsListed; i++ {
		if p := v.ports[i]; (p.Output > 0) == outputs {
			it := item{position: -1, port: int32(i + 1)}
			if len(v.items) > 0 {
				it.position = v.items[len(v.items)-1].position
			}
			v.portAt[p.Place], v.items = len(v.items), append(v.items, it)
		}
	}
}

func (v *View) walk(state *ViewState, g *Group, depth int8) {
	position := g.First
	nodesUpTo := func(end int) {
		for ; position < end; position++ {
			if v.kinds[position] <= v.maxKind {
				v.add(item{position: int32(position), depth: depth}, position+1)
			}
		}
	}
	for _, child := range g.Children {
		nodesUpTo(child.First)
		switch position = child.End; {
		case state.isCollapsed(v.Outline, child):
			v.add(item{group: child, position: int32(child.First), depth: depth}, child.End)
		case state.ByModule && !state.ForDrawing && state.NumVisible(v.Outline, child) > 1:
			v.add(item{group: child, position: int32(child.First), depth: depth, expanded: true}, child.First)
			v.walk(state, child, depth+1)
		default:
			v.walk(state, child, depth)
		}
	}
	nodesUpTo(g.End)
}

// Len returns the number of items.
func (v *View) Len() int { return len(v.items) }

// Item returns item i.
func (v *View) Item(i int) Item {
	it := v.items[i]
	if it.port > 0 {
		return Item{Place: v.ports[it.port-1].Place}
	}
	position := int(it.position)
	for it.group != nil && v.kinds[position] > v.maxKind {
		position++
	}
	return Item{ui.AtNode(v.Node(position)), it.group, it.expanded, int(it.depth)}
}

// Find returns the item that is or contains a place. For a hidden place, it returns a nearby item and false.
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
	i, _ = slices.BinarySearchFunc(v.items, v.items[i-1].position, func(it item, start int32) int {
		return cmp.Compare(it.position, start)
	})
	for v.items[i].expanded && i+1 < len(v.items) && v.items[i+1].position == v.items[i].position {
		i++
	}
	it := v.items[i]
	return i, it.port == 0 && v.kinds[position] <= v.maxKind && (it.group != nil && position < it.group.End || int(it.position) == position)
}

// FindGroup returns the item of a group, expanded or collapsed, or else the item of the group's first node.
func (v *View) FindGroup(g *Group) int {
	position := g.First
	for position < g.End-1 && v.kinds[position] > v.maxKind {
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
		if v.kinds[position] <= v.maxKind {
			nodes = append(nodes, v.Node(position))
		}
	}
	return nodes
}
