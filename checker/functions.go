package checker

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/opset"
)

func functionRules() []Rule {
	return []Rule{
		{"function-definition", Error, "A function has no name, is defined twice, or imports an opset that disagrees with the model's.",
			checkDefinitions},
		{"function-recursion", Error, "A function calls itself, directly or through others.", checkRecursion},
		{"function-call", Error, "A call does not fit its function, or its function is missing.", checkCalls},
	}
}

func checkDefinitions(p *pass) {
	functions := p.model.Functions()
	id := func(f *model.Function) string { return fmt.Sprintf("%q", []string{f.Domain(), f.Name(), f.Overload()}) }
	for i := range duplicates(functions, id) {
		p.hasBrokenEdges = true
		p.report(Place{Graph: functions[i].Body()}, "function %s is defined twice", quote(functions[i].Name()))
	}
	for _, f := range functions {
		if f.Name() == "" {
			p.report(Place{Graph: f.Body()}, "function @%d has no name", f.Index())
		}
		names := f.AttributeNames()
		for i := range duplicates(names, func(name string) string { return name }) {
			p.report(Place{Graph: f.Body()}, "function %s has the attribute %s twice", quote(f.Name()), quote(names[i]))
		}
	}
	for _, n := range p.nodes {
		if n.Graph().Function() == nil || n.schema == nil {
			continue
		}
		version, imported := p.model.Graph().OpsetVersion(n.Domain())
		if imported && opset.Lookup(n.Domain(), n.OpType(), version) != n.schema {
			p.reportNode(n.Node, "is at version %d in its function, but the model's import of %s %d selects a different version",
				n.schema.Since(), n.Domain(), version)
		}
	}
}

func checkRecursion(p *pass) {
	calls := map[*model.Function][]model.Node{}
	for _, n := range p.nodes {
		if caller := n.Graph().Function(); caller != nil && n.schema == nil && n.Function() != nil {
			calls[caller] = append(calls[caller], n.Node)
		}
	}
	var path []string
	depth, done := map[*model.Function]int{}, map[*model.Function]bool{}
	var visit func(*model.Function)
	visit = func(f *model.Function) {
		path = append(path, quote(f.Name()))
		depth[f] = len(path)
		for _, call := range calls[f] {
			if callee := call.Function(); depth[callee] == 0 {
				visit(callee)
			} else if !done[callee] {
				p.reportNode(call, "makes function %s recursive, through %s", quote(callee.Name()), display.List(path[depth[callee]-1:], 6))
			}
		}
		path, done[f] = path[:len(path)-1], true
	}
	for _, f := range p.model.Functions() {
		if depth[f] == 0 {
			visit(f)
		}
	}
}

func checkCalls(p *pass) {
	local := map[string][]string{}
	for _, f := range p.model.Functions() {
		local[f.Domain()] = append(local[f.Domain()], f.Name())
	}
	required := requiredCallAttributes(p)
	for n := range p.validNodes() {
		if n.hasAttributes {
			checkReferences(p, n.Node)
		}
		if n.schema != nil {
			continue
		}
		switch f, siblings := n.Function(), local[n.Domain()]; {
		case f == nil && slices.Contains(siblings, n.OpType()):
			p.reportNode(n.Node, "calls the overload %s, which its function does not have", quote(n.Overload()))
		case f == nil && len(siblings) > 0 && opset.Newest(n.Domain()) == 0:
			p.reportNode(n.Node, "calls a function that is missing from %s; export again, or copy it from the original model",
				quote(n.Domain()))
		case f == nil:
		case n.NumInputs() > len(raw.Of(f).GetInput()):
			p.reportNode(n.Node, "has %s, but its function takes %d", display.Plural(n.NumInputs(), "input"), len(raw.Of(f).GetInput()))
		case n.NumOutputs() > len(raw.Of(f).GetOutput()):
			p.reportNode(n.Node, "has %s, but its function gives %d", display.Plural(n.NumOutputs(), "output"), len(raw.Of(f).GetOutput()))
		default:
			for _, name := range required[f] {
				if _, given := n.Attribute(name); !given {
					p.reportNode(n.Node, "lacks the attribute %s, which a node in the called function requires", quote(name))
					break
				}
			}
		}
	}
}

// requiredCallAttributes lists, for each function, the attributes without a default that its body passes to a required attribute.
func requiredCallAttributes(p *pass) map[*model.Function][]string {
	required := map[*model.Function][]string{}
	for _, n := range p.nodes {
		if !n.hasAttributes || n.schema == nil || n.Graph().Function() == nil {
			continue
		}
		f := n.Graph().Function()
		for _, a := range n.Attributes() {
			formal, _ := n.schema.Attribute(a.Name())
			if formal.Required && slices.Contains(f.AttributeNames(), a.Reference()) && !slices.Contains(required[f], a.Reference()) {
				required[f] = append(required[f], a.Reference())
			}
		}
	}
	return required
}

func checkReferences(p *pass, n model.Node) {
	for _, a := range raw.Of(n).GetAttribute() {
		name, f := a.GetRefAttrName(), n.Graph().Function()
		hasName := func(d model.Attribute) bool { return d.Name() == name }
		switch {
		case name == "":
		case f == nil:
			p.reportNode(n, "refers to a caller's attribute %s, but is not inside a function", quote(name))
		case !slices.Contains(f.AttributeNames(), name) && !slices.ContainsFunc(f.AttributeDefaults(), hasName):
			p.reportNodeMerged(name, n, "refers to the attribute "+quote(name)+", which its function does not declare").
				withSeverity(Warning)
		}
	}
}
