package checker

import (
	"fmt"
	"slices"
	"strconv"

	"onnxtui/model"
	"onnxtui/model/infer"
)

func typeRules() []Rule {
	return []Rule{
		{"type-mismatch", Error, "A node gets or gives an element type that its operator does not allow.",
			conflicts(infer.TypeMismatch, infer.TypeNotAllowed)},
		{"shape-mismatch", Error, "A node's inputs do not fit each other or its attributes. " +
			"In a branch that may never run, it is a warning.", conflicts(infer.ShapeMismatch)},
		{"stale-shape", Error, "The file declares a type or shape that contradicts the computed one.", checkDeclarations},
		{"unchecked", Warning, "Types could not be inferred everywhere, so a mismatch may be missed.", checkCoverage},
		{"operand", Error, "A node may load, but fails when it runs: a bias, a state, a scale or a zero point has the wrong shape, " +
			"or an index is out of range. " +
			"It is a warning if some run may pass, or if only onnxruntime rejects the node.", checkOperands},
		{"odd-dim", Warning, "An input or output has a dim of 0 or below, which is taken as a number and not as dynamic.", checkDims},
		{"pinned-batch", Warning, "A constant fixes a size, often the batch, that the inputs leave dynamic.", checkPinnedDims},
	}
}

func conflicts(causes ...infer.Cause) func(*pass) {
	return func(p *pass) {
		for _, c := range p.types().Conflicts() {
			if !slices.Contains(causes, c.Cause) || p.hasError[c.Node] {
				continue
			}
			if c.Conditional && c.Cause == infer.ShapeMismatch {
				p.warnNode(c.Node, "cannot run: %s", c.Message)
				p.hasError[c.Node] = true
			} else if f := p.reportNode(c.Node, "cannot run: %s", c.Message); c.Cause == infer.TypeMismatch && len(f.Also) == 0 {
				f.Fix = p.castFix(c.Node)
			}
		}
	}
}

func checkCoverage(p *pass) {
	if err := p.types().Incomplete(); err != nil {
		p.report(Place{}, "some shapes are not checked: %v", err)
	}
}

func checkDeclarations(p *pass) {
	// After a node that cannot run, inferred types are unreliable, so the declarations there may be correct.
	all := p.types().Conflicts()
	firstFailure := slices.IndexFunc(all, func(c infer.Conflict) bool { return c.Cause != infer.WrongDeclaration && !c.Conditional })
	allRun := !slices.ContainsFunc(all, func(c infer.Conflict) bool { return c.Cause != infer.WrongDeclaration })
	refresh := Fix{"Replace the stale declarations", []string{"graph", "refresh"}, allRun}
	if firstFailure >= 0 {
		all = all[:firstFailure]
	}
	for _, c := range all {
		if c.Cause != infer.WrongDeclaration || p.hasError[c.Node] {
			continue
		}
		if c.Conditional && len(c.Node.Subgraphs()) > 0 {
			p.reportNodeMerged("branch", c.Node, "can contradict a declaration: "+c.Message).
				withSeverity(Warning)
			continue
		}
		p.reportNodeMerged("", c.Node, "has a stale declaration: "+c.Message).Fix = refresh
	}
	checkBodyInputs(p, refresh)
	checkWeightDeclarations(p, refresh)
}

func checkBodyInputs(p *pass, refresh Fix) {
	for _, g := range p.graphs[1:] {
		for _, in := range g.DeclaredInputs() {
			v, _ := g.Value(in.Name)
			elem := p.types().Elem(v)
			bothKnown := in.Type.Kind == model.TensorKind && elem != model.Undefined && in.Type.Elem != model.Undefined
			if isNested(g) && bothKnown && elem != in.Type.Elem {
				predicate := fmt.Sprintf("is declared as %s, but is given %s", in.Type.Elem, elem)
				p.reportMerged("", Place{Graph: g, Value: in.Name}, "input "+quote(in.Name), "value", predicate).Fix = refresh
			}
		}
	}
}

func checkWeightDeclarations(p *pass, refresh Fix) {
	for _, t := range p.tensors {
		if v, ok := t.graph.Value(t.Name()); ok && t.isInitializer() {
			for _, declared := range v.Declarations() {
				if declared.Contradicts(t.Type()) {
					p.reportMerged("", Place{Graph: t.graph, Value: t.Name()}, "weight "+quote(t.Name()), "value",
						"is "+t.Type().String()+", but is declared as "+declared.String()).Fix = refresh
				}
			}
		}
	}
}

func checkDims(p *pass) {
	g := p.model.Graph()
	for kind, ports := range [][]model.Port{g.Inputs(), g.Outputs()} {
		for _, port := range ports {
			for axis, d := range port.Type.Shape {
				if size, fixed := d.Size(); fixed && (size < 0 || size == 0 && kind == 0) {
					f := p.reportValue(g, []string{"input", "output"}[kind], port.Name,
						"has the size %d on axis %d, which tools take as a number; a dynamic dim needs a name or no value", size, axis)
					if f.suggestFix("Make it dynamic", "dim", "set", f.Value, strconv.Itoa(axis), "?"); size < 0 {
						f.safeFix("Make the negative dims unknown", "graph", "refresh")
					}
				}
			}
		}
	}
}
