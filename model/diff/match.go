package diff

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/raw"
	"onnxtui/model"
)

var seed = maphash.MakeSeed()

// A matching pairs the nodes of two graphs.
type matching struct {
	*comparison
	a, b     *model.Graph
	to, from []int // by index, from 1

	waiting map[model.Value][]model.Use // the readers in b, less some that are matched
}

// fingerprints hashes each node with all that it depends on, and without any name.
func (c *comparison) fingerprints(g *model.Graph) []uint64 {
	for i, in := range g.Inputs() {
		if v, ok := g.Value(in.Name); ok {
			c.prints[v] = maphash.Comparable(seed, i)
		}
	}
	prints := make([]uint64, g.NumNodes())
	for n := range g.Ordered() {
		var h maphash.Hash
		h.SetSeed(seed)
		maphash.WriteComparable(&h, [2]string{n.Domain(), n.OpType()})
		for _, a := range n.Attributes() {
			maphash.WriteComparable(&h, outline(a))
		}
		for slot := range n.NumInputs() {
			if v, ok := n.Input(slot); ok {
				maphash.WriteComparable(&h, c.fingerprint(v))
			}
		}
		prints[n.Index()] = h.Sum64()
		for slot := range n.NumOutputs() {
			if v, ok := n.Output(slot); ok {
				c.prints[v] = prints[n.Index()] + uint64(slot)
			}
		}
	}
	return prints
}

func (c *comparison) fingerprint(v model.Value) uint64 {
	if t, isWeight := v.Initializer(); isWeight {
		return maphash.String(seed, t.Type().String())
	}
	return c.prints[v]
}

// outline returns an attribute without its graphs, and without large tensors' data.
func outline(a model.Attribute) string {
	p := raw.Of(a)
	if p.G != nil || len(p.GetGraphs()) > 0 {
		return a.Name()
	}
	if tensors := a.Tensors(); len(tensors) > 0 {
		var values []float64
		if tensors[0].InMemory() && tensors[0].Len() <= 8 {
			values, _ = tensors[0].Floats(8) // what is no number goes by its type
		}
		return fmt.Sprint(a.Name(), tensors[0].Type(), values)
	}
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(p) // it was parsed, so it encodes
	return string(encoded)
}

func (c *comparison) bind(a, b model.Value) {
	if _, bound := c.values[a]; !bound && !c.taken[b] {
		c.values[a], c.taken[b] = b, true
	}
}

func (m *matching) join(a, b model.Node) {
	m.to[a.Index()], m.from[b.Index()] = b.Index()+1, a.Index()+1
	for slot := range min(a.NumOutputs(), b.NumOutputs()) {
		x, okA := a.Output(slot)
		if y, okB := b.Output(slot); okA && okB {
			m.bind(x, y)
		}
	}
}

// by joins, in order, the nodes that are still single and have the same key. An
// empty key joins nothing.
func by[K comparable](m *matching, keyA, keyB func(model.Node) K) {
	var none K
	waiting := map[K][]model.Node{}
	for n := range m.b.Nodes() {
		if m.from[n.Index()] == 0 {
			waiting[keyB(n)] = append(waiting[keyB(n)], n)
		}
	}
	delete(waiting, none)
	for n := range m.a.Ordered() {
		if len(waiting) == 0 || m.to[n.Index()] != 0 {
			continue
		}
		if key := keyA(n); len(waiting[key]) > 0 {
			m.join(n, waiting[key][0])
			waiting[key] = waiting[key][1:]
		}
	}
}

type key struct {
	op, name string
	print    uint64
	value    model.Value
}

func name(n model.Node) string { return cmp.Or(n.Name(), append(n.Outputs(), "")[0]) }

// source returns the first value that a node reads and that is no weight.
func source(n model.Node) model.Value {
	for slot := range n.NumInputs() {
		if v, ok := n.Input(slot); ok && !v.IsWeight() {
			return v
		}
	}
	return model.Value{}
}

// match goes from the surest evidence to the weakest. Names alone come late,
// since a new export often gives the same names to other nodes.
func (c *comparison) match(a, b *model.Graph) *matching {
	m := &matching{c, a, b, make([]int, a.NumNodes()), make([]int, b.NumNodes()), map[model.Value][]model.Use{}}
	m.bindInputs()
	printsA, printsB := c.fingerprints(a), c.fingerprints(b)
	anonymous := func(model.Node) string { return "" }
	for _, name := range []func(model.Node) string{name, anonymous} {
		keyIn := func(prints []uint64) func(model.Node) key {
			return func(n model.Node) key { return key{name: name(n), print: prints[n.Index()]} }
		}
		by(m, keyIn(printsA), keyIn(printsB))
	}
	fed := func(name func(model.Node) string, translate func(model.Value) model.Value) func(model.Node) key {
		return func(n model.Node) key {
			if v := translate(source(n)); v != (model.Value{}) {
				return key{op: n.OpType(), name: name(n), value: v}
			}
			return key{}
		}
	}
	matched, same := func(v model.Value) model.Value { return c.values[v] }, func(v model.Value) model.Value { return v }
	sameNameAndOp := func(n model.Node) key { return key{op: n.OpType(), name: name(n)} }
	by(m, fed(name, matched), fed(name, same))
	if !m.isRenumbered() {
		by(m, sameNameAndOp, sameNameAndOp)
	}
	by(m, fed(anonymous, matched), fed(anonymous, same))
	m.acrossGaps()
	by(m, sameNameAndOp, sameNameAndOp)
	by(m, name, name)
	m.bindWeights()
	return m
}

// isRenumbered reports whether many of the nodes that are matched so far have other names.
func (m *matching) isRenumbered() bool {
	var kept, changed int
	for i, j := range m.to {
		if j > 0 && name(m.a.Node(i)) == name(m.b.Node(j-1)) {
			kept++
		} else if j > 0 {
			changed++
		}
	}
	return 4*changed > kept
}

// acrossGaps follows the graphs down from what is matched, past a node that only one has.
func (m *matching) acrossGaps() {
	for n := range m.a.Ordered() {
		v := source(n)
		for skipped := 0; m.to[n.Index()] == 0 && v != (model.Value{}) && skipped < 3; skipped++ {
			if partner, found := m.singleBelow(m.values[v], n.OpType(), 2); found {
				m.join(n, partner)
			}
			from, _, computed := v.Producer()
			if v = (model.Value{}); computed && from.Graph() == m.a && m.to[from.Index()] == 0 {
				v = source(from)
			}
		}
	}
}

func (m *matching) singleBelow(v model.Value, op string, depth int) (model.Node, bool) {
	if v == (model.Value{}) || depth < 0 {
		return model.Node{}, false
	}
	uses := m.singleReaders(v)
	if i := slices.IndexFunc(uses, func(use model.Use) bool { return use.Node.OpType() == op }); i >= 0 {
		return uses[i].Node, true
	}
	for _, use := range uses {
		if use.Node.NumOutputs() > 0 {
			out, _ := use.Node.Output(0)
			if n, found := m.singleBelow(out, op, depth-1); found {
				return n, true
			}
		}
	}
	return model.Node{}, false
}

// singleReaders returns those that are still single among the next few readers of a value of b.
func (m *matching) singleReaders(v model.Value) []model.Use {
	const widest = 8
	uses, known := m.waiting[v]
	if !known {
		uses = v.Uses()
	}
	isTaken := func(use model.Use) bool { return use.Node.Graph() != m.b || m.from[use.Node.Index()] != 0 }
	for len(uses) > 0 && isTaken(uses[0]) {
		uses = uses[1:]
	}
	m.waiting[v] = uses
	return slices.DeleteFunc(slices.Clone(uses[:min(len(uses), widest)]), isTaken)
}

// bindInputs goes by name, and then by position.
func (m *matching) bindInputs() {
	a, b := m.a.Inputs(), m.b.Inputs()
	bind := func(nameA, nameB string) {
		x, okA := m.a.Value(nameA)
		if y, okB := m.b.Value(nameB); okA && okB && y.IsInput() {
			m.bind(x, y)
		}
	}
	for _, in := range a {
		bind(in.Name, in.Name)
	}
	for i := range min(len(a), len(b)) {
		bind(a[i].Name, b[i].Name)
	}
}

// bindWeights goes by the nodes that read them, since exporters number weights too.
func (m *matching) bindWeights() {
	byUse := func(sameName bool) {
		for i, j := range m.to {
			for slot := 0; j > 0 && slot < min(m.a.Node(i).NumInputs(), m.b.Node(j-1).NumInputs()); slot++ {
				x, _ := m.a.Node(i).Input(slot)
				if y, _ := m.b.Node(j - 1).Input(slot); x.IsWeight() && y.IsWeight() && (!sameName || x.Name() == y.Name()) {
					m.bind(x, y)
				}
			}
		}
	}
	byName := func(unusedOnly bool) {
		for x := range m.a.Values() {
			if y, _ := m.b.Value(x.Name()); x.IsWeight() && y.IsWeight() && (!unusedOnly || !x.IsUsed() || !y.IsUsed()) {
				m.bind(x, y)
			}
		}
	}
	byUse(true)
	byName(true)
	byUse(false)
	byName(false)
}
