package precision

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

// outputsOf returns the names of a graph's outputs. One that a node of the graph gives keeps its name, and so do all of the main graph.
func (r *rewriting) outputsOf(g *model.Graph) []string {
	names, own := make([]string, g.NumOutputs()), map[model.Value]model.Elem{}
	var claimed []typed
	others := make([]typed, len(names))
	for i, port := range g.Outputs() {
		v, _ := g.Value(port.Name)
		if names[i] = port.Name; !isFloat(r.elem(v)) {
			continue
		}
		output := typed{v, r.wantedAt(place{graph: g, index: i}, v)}
		if _, _, isComputed := v.Producer(); isComputed && v.Graph() == g && own[v] == model.Undefined {
			own[v], claimed = output.elem, append(claimed, output)
			r.claim(output)
		} else if own[v] != output.elem {
			others[i] = output
		}
	}
	for _, output := range claimed {
		r.deliver(output)
	}
	for i, output := range others {
		if output != (typed{}) {
			names[i] = r.name(output.value, output.elem)
		}
	}
	return names
}

// claim settles which value bears the name of an output, before any node that reads one is written.
func (r *rewriting) claim(output typed) {
	v, root := output.value, r.root(output.value)
	stored := r.storedElem(root)
	if output.elem == r.elem(v) && stored == r.elem(root) || v == root && output.elem == stored {
		return
	}
	r.delivered[v] = output.elem
	_, _, isComputed := root.Producer()
	if _, isRenamed := r.names[root]; v == root {
		r.names[v] = r.patch.Fresh(v.Name() + "_" + stored.String())
	} else if output.elem == stored && isComputed && !isRenamed && !root.IsOutput() && root.Graph() == v.Graph() && !r.isNested(v) {
		r.names[root] = v.Name()
	}
}

// deliver writes the node that gives an output, if it needs one.
func (r *rewriting) deliver(output typed) {
	v, root := output.value, r.root(output.value)
	switch {
	case r.storedName(root) == v.Name() && root.Graph() == v.Graph():
	case v == root:
		r.addVersion(v, output.elem, v.Name())
	case !r.reuse(v):
		n, _, _ := v.Producer()
		now := r.castOf(root, output.elem, v.Name())
		now.Name, now.DocString, now.MetadataProps = raw.Of(n).Name, raw.Of(n).DocString, raw.Of(n).GetMetadataProps()
		r.replaced[v] = now
	}
}

// isNested reports whether a value's name could clash with that of a value in a subgraph, if it were defined earlier.
func (r *rewriting) isNested(v model.Value) bool {
	if r.nestedNames == nil {
		r.nestedNames = map[string]int{}
		for g := range r.model.Graphs() {
			if _, isSubgraph := g.Owner(); isSubgraph {
				for own := range g.Values() {
					r.nestedNames[own.Name()]++
				}
			}
		}
	}
	others := r.nestedNames[v.Name()]
	if _, isCounted := v.Graph().Owner(); isCounted {
		others--
	}
	return others > 0
}
