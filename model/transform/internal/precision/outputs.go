package precision

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
)

// outputNames returns the new names of a graph's outputs. An output that a node of the graph produces keeps its name, and so does every
// output of the main graph.
func (r *rewriter) outputNames(g *model.Graph) []string {
	names, reserved := make([]string, g.NumOutputs()), map[model.Value]model.Elem{}
	var claimed []typedValue
	others := make([]typedValue, len(names))
	for i, port := range g.Outputs() {
		v, _ := g.Value(port.Name)
		if names[i] = port.Name; !isFloat(r.elem(v)) {
			continue
		}
		output := typedValue{v, r.inputElemAt(location{graph: g, index: i}, v)}
		if _, _, isComputed := v.Producer(); isComputed && v.Graph() == g && reserved[v] == model.Undefined {
			reserved[v], claimed = output.elem, append(claimed, output)
			r.reserveOutputName(output)
		} else if reserved[v] != output.elem {
			others[i] = output
		}
	}
	for _, output := range claimed {
		r.emitOutput(output)
	}
	for i, output := range others {
		if output != (typedValue{}) {
			names[i] = r.nameInType(output.value, output.elem)
		}
	}
	return names
}

// reserveOutputName decides which value gets the name of a graph output. It must run before any consumer is rewritten.
func (r *rewriter) reserveOutputName(output typedValue) {
	v, root := output.value, r.castRoot(output.value)
	stored := r.storedElem(root)
	if output.elem == r.elem(v) && stored == r.elem(root) || v == root && output.elem == stored {
		return
	}
	r.outputElems[v] = output.elem
	_, _, isComputed := root.Producer()
	if _, isRenamed := r.names[root]; v == root {
		r.names[v] = r.patch.Fresh(v.Name() + "_" + stored.String())
	} else if output.elem == stored && isComputed && !isRenamed && !root.IsOutput() &&
		root.Graph() == v.Graph() && !r.isNameUsedInSubgraph(v) {
		r.names[root] = v.Name()
	}
}

// emitOutput adds the Cast or Identity that produces a graph output, if one is needed.
func (r *rewriter) emitOutput(output typedValue) {
	v, root := output.value, r.castRoot(output.value)
	switch {
	case r.storedName(root) == v.Name() && root.Graph() == v.Graph():
	case v == root:
		r.addCastTo(v, output.elem, v.Name())
	case !r.reuseCast(v):
		n, _, _ := v.Producer()
		updated := r.castOf(root, output.elem, v.Name())
		updated.Name, updated.DocString, updated.MetadataProps = raw.Of(n).Name, raw.Of(n).DocString, raw.Of(n).GetMetadataProps()
		r.replaced[v] = updated
	}
}

// isNameUsedInSubgraph reports whether another subgraph defines v's name. The names could clash if v were defined earlier.
func (r *rewriter) isNameUsedInSubgraph(v model.Value) bool {
	if r.nestedNames == nil {
		r.nestedNames = map[string]int{}
		for g := range r.model.Graphs() {
			if _, isSubgraph := g.Owner(); isSubgraph {
				for inner := range g.Values() {
					r.nestedNames[inner.Name()]++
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
