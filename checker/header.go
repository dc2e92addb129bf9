package checker

import (
	"slices"
	"strconv"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

const newestIR = int64(onnxpb.Version_IR_VERSION)

func headerRules() []Rule {
	return []Rule{
		{"ir-version", Error, "The IR version is missing, or older than what the model uses.", checkIRVersion},
		{"nesting-depth", Error, "Subgraphs or types are nested more deeply than protobuf's parsers allow.", checkNesting},
		{"graph-name", Error, "A graph has no name.", checkGraphNames},
		{"port-type", Error, "An input or output of the model lacks its name or type. A missing shape is a warning.", checkPorts},
		{"empty-graph", Warning, "The model has no nodes or no outputs. Having no inputs is a note.", checkEmptiness},
	}
}

func setIR(version int64) []string {
	return []string{"header", "set", "ir_version", strconv.FormatInt(version, 10)}
}

func (p *pass) newestFeature() op.Feature { return op.NewestFeature(p.model, p.types().Elem) }

func checkIRVersion(p *pass) {
	version := p.model.Header().IRVersion
	if version >= 1 && version < 3 && len(raw.Of(p.model).Root.GetOpsetImport()) == 0 || version >= newestIR {
		return
	}
	switch needed := p.newestFeature(); {
	case version < 1:
		p.report(Place{}, "the model has no IR version").safeFix("Set the IR version", setIR(max(needed.Since, 4))...)
	case version < 3:
		p.report(Place{}, "IR version %d has no opset imports, but the model does", version).
			safeFix("Raise the IR version", setIR(needed.Since)...)
	case needed.Since > max(version, 4):
		// The onnx checker and onnxruntime both accept this, so it is only a note.
		p.report(Place{}, "the model has %s, which needs IR version %d, but declares IR version %d", needed.What, needed.Since, version).
			withSeverity(Note).suggestFix("Raise the IR version", setIR(needed.Since)...)
	}
	if version == 3 {
		checkUnlistedWeights(p)
	}
}

func checkUnlistedWeights(p *pass) {
	for _, t := range p.tensors {
		if v, ok := t.graph.Value(t.Name()); ok && t.isInitializer() && !v.IsInput() {
			p.reportValue(t.graph, "weight", t.Name(), "is not listed as an input, which IR version 3 requires").
				safeFix("Raise the IR version to 4", setIR(4)...)
		}
	}
}

func checkGraphNames(p *pass) {
	for _, g := range p.graphs {
		if g.Name() == "" && (g.Function() == nil || isNested(g)) {
			p.reportMerged("", Place{Graph: g}, "graph "+g.Path(), "graph", "has no name").safeFix("Name the graphs", "graph", "name-all")
		}
	}
}

func checkPorts(p *pass) {
	g := p.model.Graph()
	for kind, ports := range [][]model.Port{g.DeclaredInputs(), g.Outputs()} {
		noun := []string{"input", "output"}[kind]
		for i, port := range ports {
			var f *finding
			switch t := port.Type; {
			case port.Name == "":
				p.report(Place{Graph: g}, "%s %d of the model has no name", noun, i)
			case !isComplete(&t):
				f = p.reportValue(g, noun, port.Name, "has no type that ONNX defines")
			case slices.Contains([]model.Kind{model.TensorKind, model.SparseTensorKind}, t.Kind) && !t.Ranked:
				f = p.reportValue(g, noun, port.Name, "has no shape, which the specification requires; onnxruntime then takes any rank").
					withSeverity(Warning)
			}
			if v, ok := g.Value(port.Name); f != nil && ok && noun == "output" && p.types().Type(v).Ranked {
				f.safeFix("Declare the inferred type", "graph", "refresh")
			}
		}
	}
}

func isComplete(t *model.Type) bool {
	switch {
	case t == nil || t.Kind == model.UnknownKind:
		return false
	case t.Kind == model.TensorKind || t.Kind == model.SparseTensorKind:
		return t.Elem.SinceIR() > 0
	}
	return t.Kind == model.OpaqueKind || isComplete(t.Inner)
}

func checkEmptiness(p *pass) {
	g := p.model.Graph()
	p.hasBrokenEdges = p.hasBrokenEdges || g.NumOutputs() == 0
	switch {
	case g.NumNodes() == 0:
		p.report(Place{Graph: g}, "the graph has no nodes, so it computes nothing")
	case g.NumOutputs() == 0:
		p.report(Place{Graph: g}, "the graph has no outputs, so a run gives nothing")
	case len(g.Inputs()) == 0:
		p.report(Place{Graph: g}, "the graph has no inputs").withSeverity(Note)
	}
}
