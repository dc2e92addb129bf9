package checker

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
)

func connectivityRules() []Rule {
	return []Rule{
		{"undefined-input", Error, "A node reads a value that nothing defines.", checkInputs},
		{"undefined-output", Error, "Nothing produces one of a graph's outputs.", checkOutputs},
		{"written-twice", Error, "Two nodes write one value, or a node writes an input, a weight or a value of an outer graph.",
			checkSingleAssignment},
		{"outer-output", Error, "A subgraph returns a value of an outer graph directly.", checkOuterOutputs},
		{"cycle", Error, "A node depends on its own output.", checkCycles},
		{"node-order", Error, "A node comes before one whose output it reads.", checkOrder},
	}
}

// visibleNames yields the names that a graph can read.
func visibleNames(g *model.Graph) iter.Seq[string] {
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

// suggestValue guesses the intended value for an undefined name: a value with a similar name, or else the only unused
// value. hint is the text to append to the message.
func (p *pass) suggestValue(name string, g *model.Graph) (likely, hint string) {
	if p.hints++; p.hints > maxHints {
		return "", ""
	}
	if likely, ok := spell.Nearest(name, visibleNames(g)); ok {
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
	return unread[0], "; nothing reads " + quote(unread[0]) + ", so that may be the intended value"
}

func checkInputs(p *pass) {
	for _, n := range p.nodes {
		for slot, name := range raw.Of(n.Node).GetInput() {
			if _, defined := n.Input(slot); defined || name == "" {
				continue
			}
			p.hasBrokenEdges = true
			if p.byKey[findingKey{p.rule.Name, name}] != nil {
				p.reportMerged(name, atNode(n.Node), "", "", "").Fix = Fix{} // the fix would reconnect only the first consumer
				continue
			}
			likely, hint := p.suggestValue(name, n.Graph())
			f := p.reportNodeMerged(name, n.Node, fmt.Sprintf("reads %s, which nothing defines%s", quote(name), hint))
			if likely != "" && n.Graph() == p.model.Graph() && !slices.Contains(n.Outputs(), likely) {
				f.suggestFix("Read "+quote(likely), "node", "connect", n.Path(), strconv.Itoa(slot), likely)
			}
		}
	}
}

func checkOutputs(p *pass) {
	for _, g := range p.graphs {
		for _, out := range g.Outputs() {
			_, defined := g.Value(out.Name)
			if !defined && (out.Name != "" || g != p.model.Graph()) && p.byKey[findingKey{"undefined-input", out.Name}] == nil {
				p.hasBrokenEdges = true
				_, hint := p.suggestValue(out.Name, g)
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
				p.hasBrokenEdges, p.hasError[n.Node] = true, true
				fault := fmt.Sprintf("writes %s, which %s", quote(v.Name()), other)
				p.reportNodeMerged(n.OpType()+" "+fault, n.Node, fault+singleAssignmentAdvice(n.Node, slot, v))
			} else if outer, _ := outerDefinition(n.Node, v); outer {
				p.namesClash = true
			}
		}
	}
}

// singleAssignmentAdvice lists the steps of a repair. There is no Fix, because only the user knows which definition each consumer needs.
func singleAssignmentAdvice(n model.Node, slot int, v model.Value) string {
	advice := fmt.Sprintf("; a value may be defined only once (SSA). Rename this output with `%s`, "+
		"then connect each consumer that needs it with `node connect CONSUMER SLOT NEW`. Or remove the node with `%s`",
		strings.Join(nodeCommand("output", n, strconv.Itoa(slot), "NEW"), " "), strings.Join(nodeCommand("delete", n), " "))
	if first, _, _ := v.Producer(); first != n && v.IsOutput() {
		advice += ". If the graph's output must come from this node, rename or remove the other producer instead"
	}
	return advice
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
		return "an outer graph already defines"
	}
	return ""
}

// outerDefinition looks for the name of n's output in the enclosing graphs. An outer value is in scope only after its producer.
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
				p.report(Place{Graph: g}, "subgraph %s returns %s of an outer graph directly, which needs an Identity node",
					g.Path(), quote(out.Name)).
					safeFix("Add the Identity nodes", "graph", "own-outputs")
			}
		}
	}
}
