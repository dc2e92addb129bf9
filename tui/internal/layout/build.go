package layout

import "slices"

const (
	maxEdgeSpan = 40 // the most layers that a drawn edge may cross
	nearSpan    = 6  // a value with several consumers further away than this gets a stub
	maxPorts    = 8  // the most edges drawn into a box, values drawn out of a box, and edges drawn for one value
)

// A builder lays out the items from first to last.
type builder struct {
	*Layout
	first, last             int
	sharesFirst, sharesLast bool

	vertices []*vertex // the items, in order, and then stubs and dummy vertices
	layers   [][]*vertex
	routes   []edgeRoute
}

// A vertex is a box, or a dummy vertex at which a long edge crosses a layer.
type vertex struct {
	Box
	isDummy    bool
	index      int // among the section's boxes
	order      int // the position within its layer
	in, out    []*segment
	block      *block
	barycentre float64 // the sort key for crossing reduction
}

// A segment is the part of an edge between two adjacent layers.
type segment struct {
	from, to   *vertex
	net        int
	straight   bool
	start, end int // columns
	row        int // the row of its horizontal part
}

// An edgeRoute holds the segments of one edge.
type edgeRoute struct {
	Edge
	segments []*segment
}

func (b *builder) item(i int) *vertex { return b.vertices[i-b.first] }

func (b *builder) isForwardInSection(e Edge) bool {
	return e.From >= b.first && e.From < e.To && e.To <= b.last
}

// inEdges and outEdges omit the edges of a shared item that belong to the other section.
func (b *builder) inEdges(item int) []Edge {
	if b.sharesFirst && item == b.first {
		return nil
	}
	return b.InEdges(item)
}

func (b *builder) outEdges(item int) []Edge {
	if b.sharesLast && item == b.last {
		return nil
	}
	return b.graph.OutEdges(item)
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
	b.reduceCrossings()
	b.assignX()
	return b.routeEdges()
}

// assignLayers puts each item in the highest possible layer. A branch that starts at an input or a constant then moves down to just above
// its consumer.
func (b *builder) assignLayers() {
	consumers, isSourceBranch := make([][]int, len(b.vertices)), make([]bool, len(b.vertices))
	for i, v := range b.vertices {
		if b.sharesFirst && i > 0 {
			v.Layer = 1
		}
		for _, e := range b.inEdges(v.Item) {
			if b.isForwardInSection(e) {
				v.Layer, consumers[e.From-b.first] = max(v.Layer, b.item(e.From).Layer+1), append(consumers[e.From-b.first], i)
			}
		}
	}
	for i, v := range b.vertices {
		isSourceBranch[i] = (i > 0 || !b.sharesFirst) && !slices.ContainsFunc(b.inEdges(v.Item), func(e Edge) bool {
			return b.isForwardInSection(e) && (!isSourceBranch[e.From-b.first] || len(consumers[e.From-b.first]) > 1)
		})
	}
	for i, v := range slices.Backward(b.vertices) {
		if isSourceBranch[i] && len(consumers[i]) > 0 {
			highest := slices.MinFunc(consumers[i], func(x, y int) int { return b.vertices[x].Layer - b.vertices[y].Layer })
			v.Layer = b.vertices[highest].Layer - 1
		}
	}
}

// splitOutEdges splits an item's outgoing edges into those that are drawn and those that end in a stub.
func (b *builder) splitOutEdges(v *vertex, inDegree map[int]int) (drawn, stubbed []Edge) {
	edges, far, values := b.outEdges(v.Item), map[string]int{}, map[string]int{}
	span := func(e Edge) int {
		if !b.isForwardInSection(e) {
			return maxEdgeSpan + 1
		}
		return b.item(e.To).Layer - v.Layer
	}
	for _, e := range edges {
		if span(e) > nearSpan {
			far[e.Value]++
		}
	}
	for _, e := range edges {
		crowded := values[e.Value] >= maxPorts || values[e.Value] == 0 && len(values) >= maxPorts || inDegree[e.To] >= maxPorts
		if span(e) > maxEdgeSpan || far[e.Value] > 1 && span(e) > 1 || crowded {
			stubbed = append(stubbed, e)
			continue
		}
		values[e.Value]++
		inDegree[e.To]++
		drawn = append(drawn, e)
	}
	return drawn, stubbed
}

func (b *builder) addStub(layer int, edges []Edge, incoming bool) *vertex {
	box := Box{Item: NoItem, Layer: layer, Width: b.graph.StubWidth(edges, incoming), Height: 1, Edges: edges, Incoming: incoming}
	b.vertices = append(b.vertices, &vertex{Box: box, index: len(b.vertices)})
	return b.vertices[len(b.vertices)-1]
}

type connection struct {
	Edge
	from, to *vertex
}

// connect adds the stubs, and then the dummy vertices and segments of all edges.
func (b *builder) connect() {
	var all []connection
	items, inDegree, isDrawn := slices.Clone(b.vertices), map[int]int{}, map[[2]int]bool{}
	for _, v := range items {
		drawn, stubbed := b.splitOutEdges(v, inDegree)
		for _, e := range drawn {
			all, isDrawn[[2]int{e.From, e.To}] = append(all, connection{e, v, b.item(e.To)}), true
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
		stubbed := slices.DeleteFunc(slices.Clone(b.inEdges(v.Item)), func(e Edge) bool { return isDrawn[[2]int{e.From, e.To}] })
		for count := 1; len(stubbed) > 0; count++ {
			stubEdges := stubbed[:1]
			if count == 3 {
				stubEdges = stubbed
			}
			all, stubbed = append(all, connection{stubEdges[0], b.addStub(v.Layer-1, stubEdges, true), v}), stubbed[len(stubEdges):]
		}
	}
	top := slices.MinFunc(b.vertices, func(x, y *vertex) int { return x.Layer - y.Layer }).Layer
	for _, v := range b.vertices {
		v.Layer -= top
	}
	b.addSegments(all)
}

// addSegments splits edges into segments. The edges of one value form a net, and share one chain of dummy vertices.
func (b *builder) addSegments(all []connection) {
	type source struct {
		*vertex
		value string
	}
	nets, chains := map[source]int{}, map[int][]*segment{}
	join := func(from, to *vertex, net int) *segment {
		seg := &segment{from: from, to: to, net: net}
		from.out, to.in = append(from.out, seg), append(to.in, seg)
		return seg
	}
	for _, c := range all {
		net, known := nets[source{c.from, c.Value}]
		if !known {
			net = len(nets)
			nets[source{c.from, c.Value}] = net
		}
		dummyCount, end := c.to.Layer-c.from.Layer-1, c.from
		for i := range dummyCount {
			if i == len(chains[net]) {
				dummy := &vertex{Box: Box{Item: NoItem, Layer: end.Layer + 1, Width: 1}, isDummy: true}
				b.vertices, chains[net] = append(b.vertices, dummy), append(chains[net], join(end, dummy, net))
			}
			end = chains[net][i].to
		}
		b.routes = append(b.routes, edgeRoute{c.Edge, append(slices.Clone(chains[net][:dummyCount]), join(end, c.to, net))})
	}
}
