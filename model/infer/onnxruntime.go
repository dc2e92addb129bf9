package infer

import (
	"context"
	"maps"
	"slices"

	"onnxtui/model"
	"onnxtui/model/opset"
)

// isSupported reports whether onnxruntime's CPU provider can run a node with its types. A call of a local function counts as
// supported, whatever the body holds.
func (r *Result) isSupported(n model.Node) bool {
	version, imported := n.Graph().OpsetVersion(n.Domain())
	if !imported {
		version = opset.Newest(n.Domain()) // as onnxruntime assumes
	}
	schema := opset.Lookup(n.Domain(), n.OpType(), version)
	if schema == nil {
		return n.Function() != nil
	}
	types := make([]model.Type, 0, 4)
	for slot := range n.NumInputs() {
		v, _ := n.Input(slot)
		types = append(types, r.values.get(v).shapelessType())
	}
	for slot := range n.NumOutputs() {
		v, _ := n.Output(slot)
		types = append(types, r.values.get(v).shapelessType())
	}
	return schema.Runs(version, types[:n.NumInputs()], types[n.NumInputs():])
}

// Unsupported returns the nodes that onnxruntime's CPU provider cannot run at their
// types, by op type. It leaves out the training info and functions that nothing calls, which no runtime runs.
func (r *Result) Unsupported() map[string][]model.Node {
	nodes := map[string][]model.Node{}
	seen := map[*model.Function]bool{}
	for pending := []*model.Graph{r.model.Graph()}; len(pending) > 0; pending = pending[1:] {
		for g := range pending[0].Graphs() {
			supported := map[signature]bool{}
			for n := range g.Nodes() {
				if f := n.Function(); f != nil && !seen[f] {
					seen[f], pending = true, append(pending, f.Body())
				}
				key, cacheable := signatureOf(r.values, n, true)
				runs, known := supported[key]
				if !known || !cacheable {
					runs = r.isSupported(n)
				}
				if cacheable && !known {
					supported[key] = runs
				}
				if !runs {
					nodes[n.OpType()] = append(nodes[n.OpType()], n)
				}
			}
		}
	}
	return nodes
}

// UnsupportedOps returns the keys of [Result.Unsupported] for a model, sorted.
// It is faster than inferring shapes too.
func UnsupportedOps(m *model.Model) []string {
	result, _ := Options{typesOnly: true}.Run(context.Background(), m) // only a context can fail it
	return slices.Sorted(maps.Keys(result.Unsupported()))
}
