package checker

import (
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/irversion"
	"onnxtui/model"
)

func unusedRules() []Rule {
	return []Rule{
		{"dead-node", Warning, "No output depends on a node.", checkDeadNodes},
		{"unused-weight", Warning, "Nothing reads a weight.", checkUnusedWeights},
		{"weight-as-input", Warning, "A weight is also an input, which keeps runtimes from folding it.", checkListedWeights},
		{"unused-input", Note, "Nothing reads one of the model's inputs.", checkUnusedInputs},
		{"unused-function", Note, "Nothing calls a function.", checkUnusedFunctions},
		{"unused-import", Note, "No node is in a domain that is imported.", checkUnusedImports},
	}
}

const pruneLabel = "Remove what no output needs"

func checkDeadNodes(p *pass) {
	if p.hasBrokenEdges {
		return
	}
	for _, n := range p.unused().Nodes {
		if !p.hasError[n] {
			p.reportNodeMerged("", n, "is dead: no output depends on it").safeFix(pruneLabel, "graph", "prune")
		}
	}
}

func checkUnusedWeights(p *pass) {
	if p.hasBrokenEdges {
		return
	}
	for _, v := range p.unused().Weights {
		if !v.IsUsed() { // if a dead node reads the weight, dead-node reports the cause
			p.reportValue(v.Graph(), "weight", v.Name(), "is not used").safeFix(pruneLabel, "graph", "prune")
		}
	}
}

func checkUnusedFunctions(p *pass) {
	if p.hasBrokenEdges || len(p.unused().Nodes) > 0 {
		return
	}
	for _, f := range p.unused().Functions {
		p.reportMerged("", Place{Graph: f.Body()}, "function "+quote(f.Name()), "function", "is never called").
			suggestFix(pruneLabel, "graph", "prune")
	}
}

func checkListedWeights(p *pass) {
	g := p.model.Graph()
	if p.model.Header().IRVersion < irversion.UnlistedInitializers {
		return
	}
	var listed []string
	for _, in := range g.DeclaredInputs() {
		if anyValue(in.Name, model.Value.IsWeight, g) && !p.trainingState[in.Name] {
			listed = append(listed, in.Name)
		}
	}
	// If all initializers are inputs, an exporter listed them. If only some are, they are more likely defaults that callers override.
	safe := len(listed) > 1 && len(listed) == len(g.Initializers())
	for _, name := range listed {
		f := p.reportValue(g, "weight", name, "is also an input, so runtimes cannot fold it or treat it as a constant")
		f.Fix = Fix{"Remove the weights from the inputs", []string{"graph", "unlist-weights"}, safe}
	}
}

func checkUnusedInputs(p *pass) {
	g := p.model.Graph()
	for _, in := range g.Inputs() {
		if v, ok := g.Value(in.Name); ok && !p.hasBrokenEdges && !v.IsUsed() && len(p.model.TrainingInfo()) == 0 {
			p.reportValue(g, "input", in.Name, "must be fed, but nothing reads it")
		}
	}
}

func checkUnusedImports(p *pass) {
	used := map[string]bool{model.DefaultDomain: true}
	for _, n := range p.nodes {
		if domain := n.Domain(); domain != model.DefaultDomain {
			used[domain] = true
		}
	}
	opsets := p.model.Opsets()
	if !slices.ContainsFunc(opsets, func(o model.Opset) bool { return used[o.Domain] }) {
		return // a model must import something
	}
	var unused []string
	for _, o := range opsets {
		if !used[o.Domain] {
			used[o.Domain] = true
			unused = append(unused, quote(o.Domain))
		}
	}
	if len(unused) > 0 {
		p.report(Place{}, "the model imports %s, which no node uses", display.List(unused, 8)).
			safeFix("Remove the unused imports", "opset", "prune")
	}
}
