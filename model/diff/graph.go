package diff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"onnxtui/internal/display"
	"onnxtui/internal/raw"
	"onnxtui/model"
)

func (c *comparison) changed(at Change, details []string) {
	if len(details) > 0 {
		c.add(at, Changed, "%s", strings.Join(details, "; "))
	}
}

func (c *comparison) graphs(a, b *model.Graph) {
	if c.ctx.Err() != nil {
		return
	}
	m, at := c.match(a, b), Change{Part: "graph", Name: b.Path(), Graph: b}
	c.changed(at, annotations(a, b))
	if !reflect.DeepEqual(a.QuantizationAnnotations(), b.QuantizationAnnotations()) {
		c.add(at, Changed, "its quantization annotations differ")
	}
	m.inputs()
	m.outputs()
	m.nodes()
	m.weights()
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
		if i < 0 {
			details = append(details, "gains the metadata "+brief(y[j].Key))
		} else if j < 0 || x[i] != y[j] {
			details = append(details, map[bool]string{true: "loses", false: "has other"}[j < 0]+" metadata "+brief(x[i].Key))
		}
	})
	return details
}

func (m *matching) at(part string, v model.Value) Change {
	return Change{Part: part, Name: v.Name(), Graph: m.b, Value: v}
}

func (m *matching) renamed(part string, a, b model.Value) {
	if a.Name() != b.Name() {
		m.add(m.at(part, b), Renamed, "was %s", brief(a.Name()))
	}
}

func retyped(a, b model.Type) []string {
	if a.String() == b.String() {
		return nil
	}
	return []string{fmt.Sprint(a, " → ", b)}
}

func (m *matching) inputs() {
	var order []string
	for _, in := range m.a.Inputs() {
		a, _ := m.a.Value(in.Name)
		if b, kept := m.values[a]; kept {
			m.renamed("input", a, b)
			m.changed(m.at("input", b), append(retyped(a.Type(), b.Type()), annotations(a, b)...))
			order = append(order, b.Name())
		} else if in.Name != "" {
			m.add(Change{Part: "input", Name: in.Name, Graph: m.b}, Removed, "%s", in.Type)
		}
	}
	var now []string
	for _, in := range m.b.Inputs() {
		if b, ok := m.b.Value(in.Name); m.taken[b] {
			now = append(now, in.Name)
		} else if ok {
			m.add(m.at("input", b), Added, "%s", in.Type)
		}
	}
	if !slices.Equal(order, now) && len(order) == len(now) {
		m.add(Change{Part: "graph", Name: m.b.Path(), Graph: m.b}, Changed, "its inputs are in another order")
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
			m.add(Change{Part: "output", Name: a[i].Name, Graph: m.b}, Removed, "%s", a[i].Type)
			return
		}
		at := Change{Part: "output", Name: b[j].Name, Graph: m.b}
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
		m.changed(at, details)
	})
}

func (m *matching) nodes() {
	for n := range m.a.Nodes() {
		if m.to[n.Index()] == 0 {
			m.add(Change{Part: "node", Name: name(n), Graph: m.b}, Removed, "%s", n.OpType())
		}
	}
	for b := range m.b.Nodes() {
		at := Change{Part: "node", Name: name(b), Graph: m.b, Node: b}
		if m.from[b.Index()] == 0 {
			m.add(at, Added, "%s", b.OpType())
			continue
		}
		a := m.a.Node(m.from[b.Index()] - 1)
		if a.Name() != b.Name() {
			m.add(at, Renamed, "was %s", brief(a.Name()))
		}
		details := slices.Concat(m.wiring(a, b), m.attributes(a.Attributes(), b.Attributes(), &at), annotations(a, b))
		if !reflect.DeepEqual(a.Placements(), b.Placements()) {
			details = append(details, "its sharding differs")
		}
		m.changed(at, details)
		x, y := a.Subgraphs(), b.Subgraphs()
		pair(x, y, (*model.Graph).Label, func(i, j int) {
			if i >= 0 && j >= 0 {
				m.graphs(x[i], y[j])
			}
		})
	}
	if m.a.Sorted() != m.b.Sorted() {
		m.add(Change{Part: "graph", Name: m.b.Path(), Graph: m.b}, Changed, "its nodes are %sin topological order now", map[bool]string{false: "not "}[m.b.Sorted()])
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
		if match, matched := m.values[from]; matched && match != to || !matched && (was != now || m.taken[to]) {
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
		m.changed(m.at("value", b), annotations(a, b))
		if !a.IsOutput() && !b.IsOutput() {
			m.renamed("value", a, b)
			count += len(retyped(a.Type(), b.Type()))
		}
	}
	if count > 0 {
		m.add(Change{Part: "graph", Name: m.b.Path(), Graph: m.b}, Changed, "value_info differs for %s", display.Plural(count, "value"))
	}
}
