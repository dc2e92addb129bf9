package checker

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
)

func wiringRules() []Rule {
	return []Rule{
		{"undefined-input", Error, "A node reads a value that nothing defines.", checkInputs},
		{"undefined-output", Error, "Nothing produces one of a graph's outputs.", checkOutputs},
		{"written-twice", Error, "Two nodes write one value, or a node writes an input, a weight or a value of an outer graph.", checkSingleAssignment},
		{"outer-output", Error, "A subgraph returns a value of an outer graph directly.", checkOuterOutputs},
		{"cycle", Error, "A node depends on its own output.", checkCycles},
		{"node-order", Error, "A node comes before one whose output it reads.", checkOrder},
	}
}

// visible yields the names that a graph can read.
func visible(g *model.Graph) iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			for v := range g.Values() {
				if !yield(v.Name()) {
					return
				}
			}
			owner, nested := g.Owner()
			if !nested {
				return
			}
			g = owner.Graph()
		}
	}
}

// meant suggests what an undefined name stands for: one that is spelt alike, or
// else the only value that nothing reads. The hint ends a message.
func (p *pass) meant(name string, g *model.Graph) (likely, hint string) {
	if p.hints++; p.hints > mostHints {
		return "", ""
	}
	if likely, ok := spell.Nearest(name, visible(g)); ok {
		return likely, "; did you mean " + quote(likely) + "?"
	}
	var unread []string
	for v := range g.Values() {
		if !v.IsUsed() && !v.IsWeight() {
			unread = append(unread, v.Name())
		}
	}
	if len(unread) != 1 {
		return "", ""
	}
	return unread[0], "; nothing reads " + quote(unread[0]) + ", so that may be what is meant"
}

func checkInputs(p *pass) {
	for _, n := range p.nodes {
		for slot, name := range raw.Of(n.Node).GetInput() {
			if _, defined := n.Input(slot); defined || name == "" {
				continue
			}
			p.severed = true
			if p.byCause[cause{p.rule.Name, name}] != nil {
				p.merge(name, atNode(n.Node), "", "", "").Fix = Fix{} // it would mend only the first
				continue
			}
			likely, hint := p.meant(name, n.Graph())
			f := p.merge(name, atNode(n.Node), describe(n.Node), "node", fmt.Sprintf("reads %s, which nothing defines%s", quote(name), hint))
			if likely != "" && n.Graph() == p.model.Graph() && !slices.Contains(n.Outputs(), likely) {
				f.offer("Read "+quote(likely), "node", "connect", n.Path(), strconv.Itoa(slot), likely)
			}
		}
	}
}

func checkOutputs(p *pass) {
	for _, g := range p.graphs {
		for _, out := range g.Outputs() {
			if _, defined := g.Value(out.Name); !defined && (out.Name != "" || g != p.model.Graph()) && p.byCause[cause{"undefined-input", out.Name}] == nil {
				p.severed = true
				_, hint := p.meant(out.Name, g)
				p.report(Place{Graph: g, Value: out.Name}, "nothing produces the output %s%s", quote(out.Name), hint)
			}
		}
	}
}

func checkSingleAssignment(p *pass) {
	for _, n := range p.nodes {
		for slot := range n.NumOutputs() {
			v, ok := n.Output(slot)
			if !ok {
				continue
			}
			if other := otherDefinition(n.Node, slot, v); other != "" {
				p.severed = true
				p.node(n.Node, "writes %s, which %s; `node output` gives it a name of its own", quote(v.Name()), other)
			} else if outer, _ := outerDefinition(n.Node, v); outer {
				p.namesClash = true
			}
		}
	}
}

func otherDefinition(n model.Node, slot int, v model.Value) string {
	first, firstSlot, _ := v.Producer()
	switch _, isWeight := v.Initializer(); {
	case isWeight:
		return "is a weight"
	case v.IsInput():
		return "is an input"
	case first != n || firstSlot != slot:
		return describe(first) + " writes too"
	}
	if _, inScope := outerDefinition(n, v); inScope {
		return "an outer graph has already"
	}
	return ""
}

// outerDefinition looks for the name of n's output in the graphs around it, where it is in scope only once it has been written.
func outerDefinition(n model.Node, v model.Value) (exists, inScope bool) {
	for owner, nested := n.Graph().Owner(); nested; owner, nested = owner.Graph().Owner() {
		if outer, ok := owner.Graph().Value(v.Name()); ok && outer.Graph() == owner.Graph() {
			from, _, computed := outer.Producer()
			exists, inScope = true, inScope || !computed || from.Index() < owner.Index()
		}
	}
	return exists, inScope
}

func checkOuterOutputs(p *pass) {
	for _, g := range p.graphs {
		for _, out := range g.Outputs() {
			if v, ok := g.Value(out.Name); ok && v.Graph() != g && isNested(g) {
				p.report(Place{Graph: g}, "subgraph %s returns %s of an outer graph directly, which takes an Identity node", g.Path(), quote(out.Name)).
					fix("Add the Identity nodes", "graph", "own-outputs")
			}
		}
	}
}
