package command

import (
	"fmt"
	"strings"
	"sync"

	"onnxtui/model"
)

// nodeReferences names and finds many nodes of one model, including nodes in functions. A reference is what [FindNode] accepts, optionally
// after a function's index, as in functions[0]/@3.
type nodeReferences struct {
	model *model.Model

	// index holds the nodes by name and by %OUTPUT.
	index func() map[string][]model.Node
}

func newNodeReferences(m *model.Model) nodeReferences {
	return nodeReferences{m, sync.OnceValue(func() map[string][]model.Node {
		index := map[string][]model.Node{}
		for g := range m.Graphs() {
			for n := range g.Nodes() {
				for _, key := range referenceKeys(n) {
					index[key] = append(index[key], n)
				}
			}
		}
		return index
	})}
}

// referenceKeys returns a node's name and its outputs as %OUTPUT, except for a name that would parse as a path.
func referenceKeys(n model.Node) (keys []string) {
	if name := n.Name(); name != "" && !strings.HasPrefix(name, "@") && !strings.HasPrefix(name, "functions[") {
		keys = append(keys, name)
	}
	for _, output := range n.Outputs() {
		if output != "" {
			keys = append(keys, "%"+output)
		}
	}
	return keys
}

func (r nodeReferences) find(reference string) (model.Node, error) {
	if found := r.index()[reference]; len(found) == 1 {
		return found[0], nil
	}
	for _, f := range r.model.Functions() {
		if inner, isInside := strings.CutPrefix(reference, functionPrefix(f)); isInside {
			return findNode(f.Body(), inner)
		}
	}
	return FindNode(r.model, reference)
}

func functionPrefix(f *model.Function) string { return fmt.Sprintf("functions[%d]/", f.Index()) }

func (r nodeReferences) referenceTo(n model.Node) string {
	for _, key := range referenceKeys(n) {
		if len(r.index()[key]) == 1 {
			return key
		}
	}
	if f := n.Graph().Function(); f != nil {
		return functionPrefix(f) + n.Path()
	}
	return n.Path()
}

func (r nodeReferences) options(key string, nodes []model.Node) (options []Option) {
	for _, n := range nodes {
		options = append(options, Option{key, r.referenceTo(n)})
	}
	return options
}
