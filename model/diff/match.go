package diff

import (
	"cmp"
	"slices"

	"onnxtui/model"
)

// A matching pairs the nodes of two graphs.
type matching struct {
	*comparison
	a, b       *model.Graph
	aToB, bToA []int // node index in one graph -> index + 1 in the other graph, or 0 if unmatched

	consumers map[model.Value][]model.Use // the consumers in b, without the leading ones that are already matched
}

func (c *comparison) matchValues(a, b model.Value) {
	if _, matched := c.matches[a]; !matched && !c.isMatched[b] {
		c.matches[a], c.isMatched[b] = b, true
	}
}

func (m *matching) matchNodes(a, b model.Node) {
	m.aToB[a.Index()], m.bToA[b.Index()] = b.Index()+1, a.Index()+1
	for slot := range min(a.NumOutputs(), b.NumOutputs()) {
		x, okA := a.Output(slot)
		if y, okB := b.Output(slot); okA && okB {
			m.matchValues(x, y)
		}
	}
}

// matchByKey matches, in order, the unmatched nodes that have the same key. The zero key matches nothing.
func matchByKey[K comparable](m *matching, keyA, keyB func(model.Node) K) {
	if m.ctx.Err() != nil {
		return
	}
	var none K
	unmatched := map[K][]model.Node{}
	for n := range m.b.Nodes() {
		if m.bToA[n.Index()] == 0 {
			unmatched[keyB(n)] = append(unmatched[keyB(n)], n)
		}
	}
	delete(unmatched, none)
	for n := range m.a.Ordered() {
		if len(unmatched) == 0 || m.aToB[n.Index()] != 0 {
			continue
		}
		if key := keyA(n); len(unmatched[key]) > 0 {
			m.matchNodes(n, unmatched[key][0])
			unmatched[key] = unmatched[key][1:]
		}
	}
}

type nodeKey struct {
	op, name string
	hash     uint64
	value    model.Value
}

func nodeLabel(n model.Node) string { return cmp.Or(n.Name(), append(n.Outputs(), "")[0]) }

// firstDataInput returns a node's first input that is not an initializer.
func firstDataInput(n model.Node) model.Value {
	for slot := range n.NumInputs() {
		if v, ok := n.Input(slot); ok && !v.IsWeight() {
			return v
		}
	}
	return model.Value{}
}

// match pairs the nodes of two graphs, from the strongest evidence to the weakest. Matching by name alone comes late,
// because a new export often gives the same names to different nodes.
func (c *comparison) match(a, b *model.Graph) *matching {
	m := &matching{c, a, b, make([]int, a.NumNodes()), make([]int, b.NumNodes()), map[model.Value][]model.Use{}}
	m.matchInputs()
	localA, localB := localHashesOf(a), localHashesOf(b)
	upA, upB := c.upstreamHashes(a, localA), c.upstreamHashes(b, localB)
	downA, downB := downstreamHashes(a, localA), downstreamHashes(b, localB)
	noName := func(model.Node) string { return "" }
	keyIn := func(name func(model.Node) string, hashes ...[]uint64) func(model.Node) nodeKey {
		return func(n model.Node) nodeKey {
			k := nodeKey{name: name(n)}
			for _, list := range hashes {
				k.hash += list[n.Index()]
			}
			return k
		}
	}
	matchByKey(m, keyIn(nodeLabel, upA), keyIn(nodeLabel, upB))
	matchByKey(m, keyIn(noName, upA, downA), keyIn(noName, upB, downB))
	matchByKey(m, keyIn(noName, upA), keyIn(noName, upB))
	byInput := func(name func(model.Node) string, translate func(model.Value) model.Value) func(model.Node) nodeKey {
		return func(n model.Node) nodeKey {
			if v := translate(firstDataInput(n)); v != (model.Value{}) {
				return nodeKey{op: n.OpType(), name: name(n), value: v}
			}
			return nodeKey{}
		}
	}
	matched, same := func(v model.Value) model.Value { return c.matches[v] }, func(v model.Value) model.Value { return v }
	sameNameAndOp := func(n model.Node) nodeKey { return nodeKey{op: n.OpType(), name: nodeLabel(n)} }
	matchByKey(m, byInput(nodeLabel, matched), byInput(nodeLabel, same))
	if !m.isRenumbered() {
		matchByKey(m, sameNameAndOp, sameNameAndOp)
	}
	matchByKey(m, keyIn(noName, downA), keyIn(noName, downB))
	matchByKey(m, byInput(noName, matched), byInput(noName, same))
	m.matchAcrossGaps()
	matchByKey(m, sameNameAndOp, sameNameAndOp)
	matchByKey(m, nodeLabel, nodeLabel)
	m.matchInitializers()
	return m
}

// isRenumbered reports whether many of the nodes matched so far have different names in the two graphs.
func (m *matching) isRenumbered() bool {
	var kept, changed int
	for i, j := range m.aToB {
		if j > 0 && nodeLabel(m.a.Node(i)) == nodeLabel(m.b.Node(j-1)) {
			kept++
		} else if j > 0 {
			changed++
		}
	}
	return 4*changed > kept
}

// matchAcrossGaps extends the matching downstream from matched values, skipping nodes that only one graph has.
func (m *matching) matchAcrossGaps() {
	for n := range m.a.Ordered() {
		v := firstDataInput(n)
		for skipped := 0; m.aToB[n.Index()] == 0 && v != (model.Value{}) && skipped < 3; skipped++ {
			if partner, found := m.findUnmatchedDownstream(m.matches[v], n.OpType(), 2); found {
				m.matchNodes(n, partner)
			}
			from, _, computed := v.Producer()
			if v = (model.Value{}); computed && from.Graph() == m.a && m.aToB[from.Index()] == 0 {
				v = firstDataInput(from)
			}
		}
	}
}

func (m *matching) findUnmatchedDownstream(v model.Value, op string, depth int) (model.Node, bool) {
	if v == (model.Value{}) || depth < 0 {
		return model.Node{}, false
	}
	uses := m.unmatchedConsumers(v)
	if i := slices.IndexFunc(uses, func(use model.Use) bool { return use.Node.OpType() == op }); i >= 0 {
		return uses[i].Node, true
	}
	for _, use := range uses {
		if use.Node.NumOutputs() > 0 {
			out, _ := use.Node.Output(0)
			if n, found := m.findUnmatchedDownstream(out, op, depth-1); found {
				return n, true
			}
		}
	}
	return model.Node{}, false
}

// unmatchedConsumers returns the unmatched nodes among the next few consumers of a value of b.
func (m *matching) unmatchedConsumers(v model.Value) []model.Use {
	const maxConsumers = 8
	uses, known := m.consumers[v]
	if !known {
		uses = v.Uses()
	}
	isTaken := func(use model.Use) bool { return use.Node.Graph() != m.b || m.bToA[use.Node.Index()] != 0 }
	for len(uses) > 0 && isTaken(uses[0]) {
		uses = uses[1:]
	}
	m.consumers[v] = uses
	return slices.DeleteFunc(slices.Clone(uses[:min(len(uses), maxConsumers)]), isTaken)
}
