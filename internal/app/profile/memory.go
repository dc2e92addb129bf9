package profile

import (
	"onnxtui/model"
	"onnxtui/model/infer"
)

// A Peak is the most memory that values take at once, without the weights.
type Peak struct {
	Bytes float64
	Node  model.Node // the node that runs at the peak

	// Partial is set if a value has no known size, and is left out.
	Partial bool
}

// PeakOf returns the peak of a model by its inferred types, with each dim that has no size counted as 1.
func PeakOf(types *infer.Result) Peak {
	return newLiveness(types.Size, func(model.Node, float64) {}).peak(types.Model().Graph())
}

// A liveness analysis counts each value from its producer to its last consumer. It assumes that no node works in place.
type liveness struct {
	size  func(model.Value) (bytes float64, known bool)
	visit func(n model.Node, live float64)
	peaks map[*model.Graph]Peak
}

func newLiveness(size func(model.Value) (float64, bool), visit func(model.Node, float64)) liveness {
	return liveness{size, visit, map[*model.Graph]Peak{}}
}

// peak returns a graph's peak. The inputs and outputs of an inner graph count at the node that runs the graph.
func (l liveness) peak(g *model.Graph) Peak {
	peak, isKnown := l.peaks[g]
	if isKnown {
		return peak
	}
	l.peaks[g] = peak // a function may call itself
	positions, count := make([]int, g.NumNodes()), 0
	for n := range g.Ordered() {
		positions[n.Index()] = count
		count++
	}
	changes := make([]float64, count+1)
	for v := range g.Values() {
		first, last, isCounted := liveRange(v, positions)
		if isCounted && count > 0 {
			bytes, known := l.size(v)
			changes[first], peak.Partial = changes[first]+bytes, peak.Partial || !known
			changes[last+1] -= bytes
		}
	}
	held := 0.0
	for n := range g.Ordered() {
		held += changes[positions[n.Index()]]
		inner := l.nestedPeak(n)
		live := max(held, 0) + inner.Bytes
		if peak.Partial = peak.Partial || inner.Partial; live > peak.Bytes {
			peak.Bytes, peak.Node = live, n
		}
		l.visit(n, live)
	}
	l.peaks[g] = peak
	return peak
}

// liveRange returns the positions of the first and the last node during which a value is in memory.
func liveRange(v model.Value, positions []int) (first, last int, isCounted bool) {
	g := v.Graph()
	producer, _, computed := v.Producer()
	if v.IsWeight() || computed && producer.IsConstant() || g != g.Model().Graph() && (v.IsInput() || v.IsOutput()) {
		return 0, 0, false
	}
	if computed {
		first = positions[producer.Index()]
	}
	if last = first; v.IsOutput() {
		last = len(positions) - 1
	}
	for _, use := range v.Uses() {
		if consumer, isInside := use.Node.Within(g); isInside {
			last = max(last, positions[consumer.Index()])
		}
	}
	return first, last, true
}

func (l liveness) nestedPeak(n model.Node) (most Peak) {
	graphs := n.Subgraphs()
	if f := n.Function(); f != nil {
		graphs = append(graphs, f.Body())
	}
	for _, g := range graphs {
		inner := l.peak(g)
		most.Bytes, most.Partial = max(most.Bytes, inner.Bytes), most.Partial || inner.Partial
	}
	return most
}
