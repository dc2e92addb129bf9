package diff

import (
	"cmp"
	"slices"

	"onnxtui/model"
)

// A matching pairs the nodes of two graphs.
type matching struct {
	*comparison
	a, b     *model.Graph
	to, from []int // by index, from 1

	waiting map[model.Value][]model.Use // the readers in b, less some that are matched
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
	if m.ctx.Err() != nil {
		return
	}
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
	ownA, ownB := ownPrints(a), ownPrints(b)
	printsA, printsB, afterA, afterB := c.fingerprints(a, ownA), c.fingerprints(b, ownB), footprints(a, ownA), footprints(b, ownB)
	anonymous := func(model.Node) string { return "" }
	keyIn := func(name func(model.Node) string, prints ...[]uint64) func(model.Node) key {
		return func(n model.Node) key {
			k := key{name: name(n)}
			for _, list := range prints {
				k.print += list[n.Index()]
			}
			return k
		}
	}
	by(m, keyIn(name, printsA), keyIn(name, printsB))
	by(m, keyIn(anonymous, printsA, afterA), keyIn(anonymous, printsB, afterB))
	by(m, keyIn(anonymous, printsA), keyIn(anonymous, printsB))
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
	by(m, keyIn(anonymous, afterA), keyIn(anonymous, afterB))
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
