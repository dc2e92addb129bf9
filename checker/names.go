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
		{"duplicate-value", Error, "Two weights or two inputs have one name, or a weight has none. A repeated output is a warning.", checkValueNames},
		{"duplicate-metadata", Error, "The model's metadata has a key twice. Elsewhere that is a warning.", checkMetadataKeys},
		{"invalid-utf8", Warning, "A name or a metadata entry is not UTF-8.", checkEncoding},
	}
}

func checkNodeNames(p *pass) {
	for _, g := range p.graphs {
		nodes := raw.Of(g).GetNode()
		for i, first := range repeated(nodes, (*onnxpb.NodeProto).GetName) {
			if name := nodes[i].GetName(); name != "" {
				p.merge(name, atNode(g.Node(i)), "node "+g.Node(i).Path(), "node", "has the name "+quote(name)+", which node "+g.Node(first).Path()+" has too").
					fix("Rename the later nodes", "graph", "name-all")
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
			p.report(Place{Graph: g}, "a weight has no name, so nothing can read it").offer("Remove what is unused", "graph", "prune")
		}
		for i, first := range repeated(weights, model.Tensor.Name) {
			if name := weights[i].Name(); name != "" && proto.Equal(raw.Of(weights[i]), raw.Of(weights[first])) && weights[i].InMemory() {
				equal = append(equal, p.value(g, "weight", name, "is stored twice, with equal values"))
			} else if name != "" {
				differing = true
				p.value(g, "weight", name, "is stored twice, and runtimes differ in which they take").offer("Keep the last, as onnxruntime does", "graph", "dedupe-weights")
			}
		}
		for i := range repeated(inputs, portName) {
			p.value(g, "input", inputs[i].Name, "is listed twice")
		}
		for i := range repeated(outputs, portName) {
			if isBody := g.Function() != nil && !isNested(g); isBody {
				p.value(g, "output", outputs[i].Name, "of a function is listed twice")
			} else if !isNested(g) {
				p.value(g, "output", outputs[i].Name, "is listed twice").as(Warning)
			}
		}
	}
	for _, f := range equal { // the command would choose among differing ones too
		f.Fix = Fix{"Keep one", []string{"graph", "dedupe-weights"}, !differing}
	}
}

func checkMetadataKeys(p *pass) {
	key := func(e model.Entry) string { return e.Key }
	entries := p.model.Metadata()
	for i, first := range repeated(entries, key) {
		e := entries[i]
		f := p.merge(e.Key, Place{}, "", "", "the metadata has the key "+quote(e.Key)+" more than once")
		if wasSafe := f.Fix.Safe || f.Fix.Label == ""; wasSafe && e == entries[first] {
			f.fix("Keep one of the equal entries", "meta", "dedupe")
		} else {
			f.offer("Keep each key's last value, as onnxruntime does", "meta", "dedupe", "keep=last")
		}
	}
	for _, n := range p.nodes {
		if len(raw.Of(n.Node).GetMetadataProps()) > 1 {
			entries := n.Metadata()
			for i := range repeated(entries, key) {
				p.merge("node "+entries[i].Key, atNode(n.Node), describe(n.Node), "node", "has the metadata key "+quote(entries[i].Key)+" twice").as(Warning)
			}
		}
	}
}

func checkEncoding(p *pass) {
	const harm = "not valid UTF-8, on which Python and other readers fail"
	for _, n := range p.nodes {
		if !utf8.ValidString(n.Name()) {
			p.node(n.Node, "has a name that is "+harm).fix("Escape the names", "graph", "name-all")
		}
	}
	for _, g := range p.graphs {
		for v := range g.Values() {
			if !utf8.ValidString(v.Name()) {
				p.value(g, "value", v.Name(), "has a name that is "+harm)
			}
		}
	}
	h := p.model.Header()
	for _, e := range append(p.model.Metadata(), model.Entry{Key: "doc_string", Value: h.DocString}, model.Entry{Key: "producer_name", Value: h.ProducerName}) {
		if !utf8.ValidString(e.Key) || !utf8.ValidString(e.Value) {
			p.report(Place{}, "%s holds text that is "+harm, quote(e.Key))
		}
	}
}
