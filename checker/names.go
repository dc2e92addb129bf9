package checker

import (
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

func nameRules() []Rule {
	return []Rule{
		{"duplicate-node-name", Error, "Two nodes of a graph have one name.", checkNodeNames},
		{"duplicate-value", Error, "Two weights or two inputs have one name, or a weight has none. A repeated output is a warning.",
			checkValueNames},
		{"duplicate-metadata", Error, "The model's metadata has a key twice. Elsewhere that is a warning.", checkMetadataKeys},
		{"invalid-utf8", Warning, "A name or a metadata entry is not UTF-8.", checkEncoding},
	}
}

func checkNodeNames(p *pass) {
	for _, g := range p.graphs {
		nodes := raw.Of(g).GetNode()
		for i, first := range duplicates(nodes, (*onnxpb.NodeProto).GetName) {
			if name := nodes[i].GetName(); name != "" {
				p.reportMerged(name, atNode(g.Node(i)), "node "+g.Node(i).Path(), "node",
					"has the name "+quote(name)+", which node "+g.Node(first).Path()+" has too").
					safeFix("Rename the later nodes", "graph", "name-all")
			}
		}
	}
}

func checkValueNames(p *pass) {
	var equal []*finding
	differing := false
	portName := func(port model.Port) string { return port.Name }
	for _, g := range p.graphs {
		weights, inputs, outputs := g.Initializers(), g.DeclaredInputs(), g.Outputs()
		if slices.ContainsFunc(weights, func(t model.Tensor) bool { return t.Name() == "" }) {
			p.report(Place{Graph: g}, "a weight has no name, so nothing can read it").suggestFix("Remove what is unused", "graph", "prune")
		}
		for i, first := range duplicates(weights, model.Tensor.Name) {
			if name := weights[i].Name(); name != "" && proto.Equal(raw.Of(weights[i]), raw.Of(weights[first])) && weights[i].InMemory() {
				equal = append(equal, p.reportValue(g, "weight", name, "is stored twice, with equal values"))
			} else if name != "" {
				differing = true
				p.reportValue(g, "weight", name, "is stored twice, and runtimes differ in which copy they use").
					suggestFix("Keep the last, as onnxruntime does", "graph", "dedupe-weights")
			}
		}
		for i := range duplicates(inputs, portName) {
			p.reportValue(g, "input", inputs[i].Name, "is listed twice")
		}
		for i := range duplicates(outputs, portName) {
			if isBody := g.Function() != nil && !isNested(g); isBody {
				p.reportValue(g, "output", outputs[i].Name, "of a function is listed twice")
			} else if !isNested(g) {
				p.reportValue(g, "output", outputs[i].Name, "is listed twice").withSeverity(Warning)
			}
		}
	}
	for _, f := range equal { // the command also removes duplicates that differ, and is then not safe
		f.Fix = Fix{"Keep one", []string{"graph", "dedupe-weights"}, !differing}
	}
}

func checkMetadataKeys(p *pass) {
	key := func(e model.Entry) string { return e.Key }
	entries := p.model.Metadata()
	for i, first := range duplicates(entries, key) {
		e := entries[i]
		f := p.reportMerged(e.Key, Place{}, "", "", "the metadata has the key "+quote(e.Key)+" more than once")
		if wasSafe := f.Fix.Safe || f.Fix.Label == ""; wasSafe && e == entries[first] {
			f.safeFix("Keep one of the equal entries", "meta", "dedupe")
		} else {
			f.suggestFix("Keep each key's last value, as onnxruntime does", "meta", "dedupe", "keep=last")
		}
	}
	for _, n := range p.nodes {
		if len(raw.Of(n.Node).GetMetadataProps()) > 1 {
			entries := n.Metadata()
			for i := range duplicates(entries, key) {
				p.reportNodeMerged("node "+entries[i].Key, n.Node, "has the metadata key "+quote(entries[i].Key)+" twice").
					withSeverity(Warning)
			}
		}
	}
}

func checkEncoding(p *pass) {
	const invalid = "not valid UTF-8, which makes Python and other readers fail"
	for _, n := range p.nodes {
		if !utf8.ValidString(n.Name()) {
			p.reportNode(n.Node, "has a name that is "+invalid).safeFix("Escape the names", "graph", "name-all")
		}
	}
	for _, g := range p.graphs {
		for v := range g.Values() {
			if !utf8.ValidString(v.Name()) {
				p.reportValue(g, "value", v.Name(), "has a name that is "+invalid)
			}
		}
	}
	h := p.model.Header()
	header := []model.Entry{{Key: "doc_string", Value: h.DocString}, {Key: "producer_name", Value: h.ProducerName}}
	for _, e := range append(p.model.Metadata(), header...) {
		if !utf8.ValidString(e.Key) || !utf8.ValidString(e.Value) {
			p.report(Place{}, "%s holds text that is "+invalid, quote(e.Key))
		}
	}
}
