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
	c.addIfChanged(m.changeAtGraph(), nil, documentationChanges(a, b))
	if !reflect.DeepEqual(m.translatedQuantization(), b.QuantizationAnnotations()) {
		c.add(m.changeAtGraph(), Changed, "its quantization annotations differ")
	}
	m.inputs()
	m.outputs()
	m.weights()
	m.nodes()
	m.intermediateValues()
}

// translate returns the name in b of the value that has the given name in a. A name without a match is returned unchanged.
func (m *matching) translate(name string) string {
	v, _ := m.a.Value(name)
	if match, matched := m.matches[v]; matched {
		return match.Name()
	}
	return name
}

// translatedQuantization returns the quantization annotations of a, with the value names of b.
func (m *matching) translatedQuantization() map[string][]model.Entry {
	translated := map[string][]model.Entry{}
	for name, parameters := range m.a.QuantizationAnnotations() {
		for i := range parameters {
			parameters[i].Value = m.translate(parameters[i].Value)
		}
		translated[m.translate(name)] = parameters
	}
	return translated
}

// translatedPlacements returns the placements of a node of a, with the value names of b.
func (m *matching) translatedPlacements(n model.Node) []model.Placement {
	placements := n.Placements()
	for _, p := range placements {
		for i := range p.Shardings {
			p.Shardings[i].Tensor = m.translate(p.Shardings[i].Tensor)
		}
	}
	return placements
}

type documented interface {
	DocString() string
	Metadata() []model.Entry
}

// documentationChanges describes how the doc strings and the metadata differ.
func documentationChanges(a, b documented) (details []string) {
	if a.DocString() != b.DocString() {
		details = append(details, "its doc string differs")
	}
	x, y := a.Metadata(), b.Metadata()
	pairByKey(x, y, func(e model.Entry) string { return e.Key }, func(i, j int) {
		switch {
		case i < 0:
			details = append(details, "gains the metadata "+abbreviate(y[j].Key))
		case j < 0:
			details = append(details, "loses the metadata "+abbreviate(x[i].Key))
		case x[i] != y[j]:
			details = append(details, "has a different value for the metadata "+abbreviate(x[i].Key))
		}
	})
	return details
}

func (m *matching) changeAt(part Part, v model.Value) Change {
	return Change{Part: part, Name: v.Name(), Graph: m.b, Value: v}
}

func (m *matching) changeAtGraph() Change { return Change{Part: Graph, Name: m.b.Path(), Graph: m.b} }

func (m *matching) addIfRenamed(part Part, a, b model.Value) {
	if a.Name() != b.Name() {
		m.add(m.changeAt(part, b), Renamed, "was %s", abbreviate(a.Name()))
	}
}

func typeChanges(a, b model.Type) []string {
	if a.Equal(b) {
		return nil
	}
	if a.String() == b.String() {
		return []string{fmt.Sprint(b, " has a dim that is a number in one model and a name in the other")}
	}
	return []string{fmt.Sprint(a, " → ", b)}
}

func (m *matching) inputs() {
	var orderA []string
	for _, in := range m.a.Inputs() {
		a, _ := m.a.Value(in.Name)
		if b, kept := m.matches[a]; kept {
			m.addIfRenamed(Input, a, b)
			details := typeChanges(a.Type(), b.Type())
			if b.IsWeight() {
				details = append(details, "has a default now")
			}
			m.addIfChanged(m.changeAt(Input, b), details, documentationChanges(a, b))
			orderA = append(orderA, b.Name())
		} else if in.Name != "" {
			m.add(Change{Part: Input, Name: in.Name, Graph: m.b}, Removed, "%s", in.Type)
		}
	}
	var orderB []string
	for _, in := range m.b.Inputs() {
		if b, ok := m.b.Value(in.Name); m.isMatched[b] {
			orderB = append(orderB, in.Name)
		} else if ok {
			m.add(m.changeAt(Input, b), Added, "%s", in.Type)
		}
	}
	if !slices.Equal(orderA, orderB) && len(orderA) == len(orderB) {
		m.add(m.changeAtGraph(), Changed, "its inputs are in a different order")
	}
}

// outputs pairs the outputs by name. An output whose value was renamed is paired by the new name.
func (m *matching) outputs() {
	a, b := m.a.Outputs(), m.b.Outputs()
	translated, isOutput, last := slices.Clone(a), map[string]bool{}, -1
	for _, out := range b {
		isOutput[out.Name] = true
	}
	for i, out := range a {
		if name := m.translate(out.Name); isOutput[name] {
			translated[i].Name = name
		}
	}
	pairByKey(translated, b, func(p model.Port) string { return p.Name }, func(i, j int) {
		if j < 0 {
			m.add(Change{Part: Output, Name: a[i].Name, Graph: m.b}, Removed, "%s", a[i].Type)
			return
		}
		at := Change{Part: Output, Name: b[j].Name, Graph: m.b}
		if at.Value, _ = m.b.Value(b[j].Name); i < 0 {
			m.add(at, Added, "%s", b[j].Type)
			return
		}
		details := typeChanges(a[i].Type, b[j].Type)
		if a[i].Name != b[j].Name {
			m.add(at, Renamed, "was %s", abbreviate(a[i].Name))
		}
		if v, _ := m.a.Value(a[i].Name); m.matches[v] != at.Value {
			details = append(details, "comes from another node")
		}
		if i < last {
			details = append(details, "comes later among the outputs")
		}
		last = i
		m.addIfChanged(at, details, nil)
	})
}

func (m *matching) nodes() {
	for n := range m.a.Nodes() {
		if m.aToB[n.Index()] == 0 {
			m.add(Change{Part: Node, Name: nodeLabel(n), Graph: m.b}, Removed, "%s", n.OpType())
		}
	}
	for b := range m.b.Nodes() {
		at := Change{Part: Node, Name: nodeLabel(b), Graph: m.b, Node: b}
		if m.bToA[b.Index()] == 0 {
			m.add(at, Added, "%s", b.OpType())
			continue
		}
		a := m.a.Node(m.bToA[b.Index()] - 1)
		if a.Name() != b.Name() {
			m.add(at, Renamed, "was %s", abbreviate(a.Name()))
		}
		attributesA, attributesB, notes := m.withoutDefaults(a, b)
		details, cosmetic := m.attributes(attributesA, attributesB, &at)
		details = append(m.operatorAndSlotChanges(a, b), details...)
		if !reflect.DeepEqual(m.translatedPlacements(a), b.Placements()) {
			details = append(details, "its sharding differs")
		}
		m.addIfChanged(at, details, slices.Concat(notes, cosmetic, documentationChanges(a, b)))
		pairSubgraphs(a, b, m.graphs)
	}
	if m.a.Sorted() && !m.b.Sorted() {
		m.add(m.changeAtGraph(), Changed, "its nodes are not in topological order now")
	} else if !m.a.Sorted() && m.b.Sorted() {
		m.add(m.changeAtGraph(), Changed, "its nodes are in topological order now")
	}
}

func (m *matching) operatorAndSlotChanges(a, b model.Node) (details []string) {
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
		switch match, matched := m.matches[from]; {
		case matched && match == to, !matched && was == now && !m.isMatched[to]:
		case was == now:
			details = append(details, fmt.Sprintf("input %d reads %s, which now names a different value", slot, abbreviate(now)))
		default:
			details = append(details, fmt.Sprintf("input %d reads %s, not %s", slot, abbreviate(now), abbreviate(was)))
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

// intermediateValues compares the values between nodes. Type changes are only counted, because there can be hundreds.
func (m *matching) intermediateValues() {
	count := 0
	for a := range m.a.Values() {
		b, kept := m.matches[a]
		if _, _, computed := a.Producer(); !kept || !computed || b.Graph() != m.b {
			continue
		}
		m.addIfChanged(m.changeAt(Value, b), nil, documentationChanges(a, b))
		if !a.IsOutput() && !b.IsOutput() {
			m.addIfRenamed(Value, a, b)
			count += len(typeChanges(a.Type(), b.Type()))
		}
	}
	if count > 0 {
		m.addIfChanged(m.changeAtGraph(), nil, []string{"value_info differs for " + display.Plural(count, "value")})
	}
}
