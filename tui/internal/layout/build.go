package layout

import "slices"

const (
	longestSpan = 40 // layers that a connector may cross
	nearSpan    = 6  // a value with several readers beyond this is widely shared
	mostPorts   = 8
)

// A builder lays out the items from first to last.
type builder struct {
	*Layout
	first, last             int
	sharesFirst, sharesLast bool

	vertices []*vertex // the items, in order, and then stubs and bends
	layers   [][]*vertex
	routes   []route
}

// A vertex is a box, or a bend: the place where a connector crosses a layer.
type vertex struct {
	Box
	bend        bool
	index       int // among the section's boxes
	rank        int // within its layer
	above, down []*link
	block       *block
	weight      float64 // for sorting
}

// A link joins vertices of neighbouring layers.
type link struct {
	from, to   *vertex
	net        int
	straight   bool
	start, end int // columns
	row        int // where it turns
}

// A route is the links of one connector.
type route struct {
	Edge
	links []*link
}

func (b *builder) item(i int) *vertex { return b.vertices[i-b.first] }

func (b *builder) isInner(e Edge) bool { return e.From >= b.first && e.From < e.To && e.To <= b.last }

// arrivals and departures leave out the half of a shared item that another section has.
func (b *builder) arrivals(item int) []Edge {
	if b.sharesFirst && item == b.first {
		return nil
	}
	return b.Ins(item)
}

func (b *builder) departures(item int) []Edge {
	if b.sharesLast && item == b.last {
		return nil
	}
	return b.graph.Outs(item)
}

func (b *builder) build() *Section {
	if b.last < b.first {
		return &Section{}
	}
	for item := b.first; item <= b.last; item++ {
		v := &vertex{Box: Box{Item: item}, index: len(b.vertices)}
		v.Width, v.Height = b.graph.Size(item)
		b.vertices = append(b.vertices, v)
	}
	b.assignLayers()
	b.connect()
	b.order()
	b.place()
	return b.route()
}

// assignLayers puts each item as high as it can go. A branch that starts from
// nothing then sinks to just above where it is needed.
func (b *builder) assignLayers() {
	readers, loose := make([][]int, len(b.vertices)), make([]bool, len(b.vertices))
	for i, v := range b.vertices {
		if b.sharesFirst && i > 0 {
			v.Layer = 1
		}
		for _, e := range b.arrivals(v.Item) {
			if b.isInner(e) {
				v.Layer, readers[e.From-b.first] = max(v.Layer, b.item(e.From).Layer+1), append(readers[e.From-b.first], i)
			}
		}
	}
	for i, v := range b.vertices {
		loose[i] = (i > 0 || !b.sharesFirst) && !slices.ContainsFunc(b.arrivals(v.Item), func(e Edge) bool {
			return b.isInner(e) && (!loose[e.From-b.first] || len(readers[e.From-b.first]) > 1)
		})
	}
	for i, v := range slices.Backward(b.vertices) {
		if loose[i] && len(readers[i]) > 0 {
			v.Layer = b.vertices[slices.MinFunc(readers[i], func(x, y int) int { return b.vertices[x].Layer - b.vertices[y].Layer })].Layer - 1
		}
	}
}

// choose splits an item's departures into connectors and stubs.
func (b *builder) choose(v *vertex, wiredInto map[int]int) (wired, stubbed []Edge) {
	edges, far, values := b.departures(v.Item), map[string]int{}, map[string]int{}
	span := func(e Edge) int {
		if !b.isInner(e) {
			return longestSpan + 1
		}
		return b.item(e.To).Layer - v.Layer
	}
	for _, e := range edges {
		if span(e) > nearSpan {
			far[e.Value]++
		}
	}
	for _, e := range edges {
		crowded := values[e.Value] >= mostPorts || values[e.Value] == 0 && len(values) >= mostPorts || wiredInto[e.To] >= mostPorts
		if span(e) > longestSpan || far[e.Value] > 1 && span(e) > 1 || crowded {
			stubbed = append(stubbed, e)
			continue
		}
		values[e.Value]++
		wiredInto[e.To]++
		wired = append(wired, e)
	}
	return wired, stubbed
}

func (b *builder) addStub(layer int, edges []Edge, incoming bool) *vertex {
	box := Box{Item: Nowhere, Layer: layer, Width: b.graph.StubWidth(edges, incoming), Height: 1, Edges: edges, Incoming: incoming}
	b.vertices = append(b.vertices, &vertex{Box: box, index: len(b.vertices)})
	return b.vertices[len(b.vertices)-1]
}

type connection struct {
	Edge
	from, to *vertex
}

// connect adds the stubs, and then the bends and links of all connectors.
func (b *builder) connect() {
	var all []connection
	items, wiredInto, isWired := slices.Clone(b.vertices), map[int]int{}, map[[2]int]bool{}
	for _, v := range items {
		wired, stubbed := b.choose(v, wiredInto)
		for _, e := range wired {
			all, isWired[[2]int{e.From, e.To}] = append(all, connection{e, v, b.item(e.To)}), true
		}
		if len(stubbed) > 0 {
			all = append(all, connection{stubbed[0], v, b.addStub(v.Layer+1, stubbed, false)})
		}
	}
	if exit := items[len(items)-1]; b.sharesLast {
		for _, v := range b.vertices {
			if v != exit {
				exit.Layer = max(exit.Layer, v.Layer+1)
			}
		}
	}
	for _, v := range items {
		stubbed := slices.DeleteFunc(slices.Clone(b.arrivals(v.Item)), func(e Edge) bool { return isWired[[2]int{e.From, e.To}] })
		for count := 1; len(stubbed) > 0; count++ {
			own := stubbed[:1]
			if count == 3 {
				own = stubbed
			}
			all, stubbed = append(all, connection{own[0], b.addStub(v.Layer-1, own, true), v}), stubbed[len(own):]
		}
	}
	top := slices.MinFunc(b.vertices, func(x, y *vertex) int { return x.Layer - y.Layer }).Layer
	for _, v := range b.vertices {
		v.Layer -= top
	}
	b.link(all)
}

// link gives the connectors of one value one trunk of bends.
func (b *builder) link(all []connection) {
	type source struct {
		*vertex
		value string
	}
	nets, trunks := map[source]int{}, map[int][]*link{}
	join := func(from, to *vertex, net int) *link {
		l := &link{from: from, to: to, net: net}
		from.down, to.above = append(from.down, l), append(to.above, l)
		return l
	}
	for _, c := range all {
		net, known := nets[source{c.from, c.Value}]
		if !known {
			net = len(nets)
			nets[source{c.from, c.Value}] = net
		}
		bends, end := c.to.Layer-c.from.Layer-1, c.from
		for i := range bends {
			if i == len(trunks[net]) {
				bend := &vertex{Box: Box{Item: Nowhere, Layer: end.Layer + 1, Width: 1}, bend: true}
				b.vertices, trunks[net] = append(b.vertices, bend), append(trunks[net], join(end, bend, net))
			}
			end = trunks[net][i].to
		}
		b.routes = append(b.routes, route{c.Edge, append(slices.Clone(trunks[net][:bends]), join(end, c.to, net))})
	}
}
