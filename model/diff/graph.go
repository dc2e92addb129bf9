package diff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

func (c *comparison) graphs(a, b *model.Graph) {
	if c.ctx.Err() != nil {
		return
	}
	m := c.match(a, b)
	c.changed(m.atGraph(), nil, annotations(a, b))
	if !reflect.DeepEqual(a.QuantizationAnnotations(), b.QuantizationAnnotations()) {
		c.add(m.atGraph(), Changed, "its quantization annotations differ")
	}
	m.inputs()
	m.outputs()
	m.weights()
	m.nodes()
	m.declarations()
}

type annotated interface {
	DocString() string
	Metadata() []model.Entry
}

func annotations(a, b annotated) (details []string) {
	if a.DocString() != b.DocString() {
		details = append(details, "its doc string differs")
	}
	x, y := a.Metadata(), b.Metadata()
	pair(x, y, func(e model.Entry) string { return e.Key }, func(i, j int) {
		switch {
		case i < 0:
			details = append(details, "gains the metadata "+brief(y[j].Key))
		case j < 0:
			details = append(details, "loses the metadata "+brief(x[i].Key))
		case x[i] != y[j]:
			details = append(details, "has other metadata "+brief(x[i].Key))
		}
	})
	return details
}

func (m *matching) at(part Part, v model.Value) Change {
	return Change{Part: part, Name: v.Name(), Graph: m.b, Value: v}
}

func (m *matching) atGraph() Change { return Change{Part: Graph, Name: m.b.Path(), Graph: m.b} }

func (m *matching) renamed(part Part, a, b model.Value) {
	if a.Name() != b.Name() {
		m.add(m.at(part, b), Renamed, "was %s", brief(a.Name()))
	}
}

func retyped(a, b model.Type) []string {
	if a.Equal(b) {
		return nil
	}
	if a.String() == b.String() {
		return []string{fmt.Sprint(b, " has a dim that is a number in one model and a name in the other")}
	}
	return []string{fmt.Sprint(a, " → ", b)}
}

func (m *matching) inputs() {
	var order []string
	for _, in := range m.a.Inputs() {
		a, _ := m.a.Value(in.Name)
		if b, kept := m.values[a]; kept {
			m.renamed(Input, a, b)
			details := retyped(a.Type(), b.Type())
			if b.IsWeight() {
				details = append(details, "has a default now")
			}
			m.changed(m.at(Input, b), details, annotations(a, b))
			order = append(order, b.Name())
		} else if in.Name != "" {
			m.add(Change{Part: Input, Name: in.Name, Graph: m.b}, Removed, "%s", in.Type)
		}
	}
	var now []string
	for _, in := range m.b.Inputs() {
		if b, ok := m.b.Value(in.Name); m.taken[b] {
			now = append(now, in.Name)
		} else if ok {
			m.add(m.at(Input, b), Added, "%s", in.Type)
		}
	}
	if !slices.Equal(order, now) && len(order) == len(now) {
		m.add(m.atGraph(), Changed, "its inputs are in another order")
	}
}

// outputs pairs them by name, unless the value is renamed and its old name is no output now.
func (m *matching) outputs() {
	a, b := m.a.Outputs(), m.b.Outputs()
	translated, isOutput, last := slices.Clone(a), map[string]bool{}, -1
	for _, out := range b {
		isOutput[out.Name] = true
	}
	for i, out := range a {
		v, _ := m.a.Value(out.Name)
		if match, ok := m.values[v]; ok && isOutput[match.Name()] {
			translated[i].Name = match.Name()
		}
	}
	pair(translated, b, func(p model.Port) string { return p.Name }, func(i, j int) {
		if j < 0 {
			m.add(Change{Part: Output, Name: a[i].Name, Graph: m.b}, Removed, "%s", a[i].Type)
			return
		}
		at := Change{Part: Output, Name: b[j].Name, Graph: m.b}
		if at.Value, _ = m.b.Value(b[j].Name); i < 0 {
			m.add(at, Added, "%s", b[j].Type)
			return
		}
		details := retyped(a[i].Type, b[j].Type)
		if a[i].Name != b[j].Name {
			m.add(at, Renamed, "was %s", brief(a[i].Name))
		}
		if v, _ := m.a.Value(a[i].Name); m.values[v] != at.Value {
			details = append(details, "comes from another node")
		}
		if i < last {
			details = append(details, "comes later among the outputs")
		}
		last = i
		m.changed(at, details, nil)
	})
}

func (m *matching) nodes() {
	for n := range m.a.Nodes() {
		if m.to[n.Index()] == 0 {
			m.add(Change{Part: Node, Name: name(n), Graph: m.b}, Removed, "%s", n.OpType())
		}
	}
	for b := range m.b.Nodes() {
		at := Change{Part: Node, Name: name(b), Graph: m.b, Node: b}
		if m.from[b.Index()] == 0 {
			m.add(at, Added, "%s", b.OpType())
			continue
		}
		a := m.a.Node(m.from[b.Index()] - 1)
		if a.Name() != b.Name() {
			m.add(at, Renamed, "was %s", brief(a.Name()))
		}
		was, now, spelt := m.withoutDefaults(a, b)
		details := append(m.wiring(a, b), m.attributes(was, now, &at)...)
		if !reflect.DeepEqual(a.Placements(), b.Placements()) {
			details = append(details, "its sharding differs")
		}
		m.changed(at, details, append(spelt, annotations(a, b)...))
		pairSubgraphs(a, b, m.graphs)
	}
	if m.a.Sorted() && !m.b.Sorted() {
		m.add(m.atGraph(), Changed, "its nodes are not in topological order now")
	} else if !m.a.Sorted() && m.b.Sorted() {
		m.add(m.atGraph(), Changed, "its nodes are in topological order now")
	}
}

func (m *matching) wiring(a, b model.Node) (details []string) {
	if a.OpType() != b.OpType() || a.Domain() != b.Domain() || a.Overload() != b.Overload() {
		details = append(details, fmt.Sprintf("%s → %s", operator(a), operator(b)))
	}
	x, y := raw.Of(a).GetInput(), raw.Of(b).GetInput()
	for slot := range max(len(x), len(y)) {
		var was, now string
		var from, to model.Value
		if slot < len(x) {
			was = x[slot]
			from, _ = a.Input(slot)
		}
		if slot < len(y) {
			now = y[slot]
			to, _ = b.Input(slot)
		}
		switch match, matched := m.values[from]; {
		case matched && match == to, !matched && was == now && !m.taken[to]:
		case was == now:
			details = append(details, fmt.Sprintf("input %d reads %s, which is another value now", slot, brief(now)))
		default:
			details = append(details, fmt.Sprintf("input %d reads %s, not %s", slot, brief(now), brief(was)))
		}
	}
	if a.NumOutputs() != b.NumOutputs() {
		details = append(details, fmt.Sprintf("%s → %d", display.Plural(a.NumOutputs(), "output"), b.NumOutputs()))
	}
	return details
}

func operator(n model.Node) string {
	return strings.TrimSuffix(strings.TrimPrefix(n.Domain()+":"+n.OpType()+":"+n.Overload(), model.DefaultDomain+":"), ":")
}

// declarations covers the values between nodes. Their types are counted, since
// they change by the hundred.
func (m *matching) declarations() {
	count := 0
	for a := range m.a.Values() {
		b, kept := m.values[a]
		if _, _, computed := a.Producer(); !kept || !computed || b.Graph() != m.b {
			continue
		}
		m.changed(m.at(Value, b), nil, annotations(a, b))
		if !a.IsOutput() && !b.IsOutput() {
			m.renamed(Value, a, b)
			count += len(retyped(a.Type(), b.Type()))
		}
	}
	if count > 0 {
		m.changed(m.atGraph(), nil, []string{"value_info differs for " + display.Plural(count, "value")})
	}
}
