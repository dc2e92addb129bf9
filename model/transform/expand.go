package transform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
	"onnxtui/model/transform/internal/convert"
)

// Expand replaces nodes by their definitions in simpler standard operators, and function calls by the function's nodes. If any node has
// no definition, it changes nothing and returns an [*edit.NodeError].
func Expand(ctx context.Context, m *model.Model, nodes []model.Node) (Result, error) {
	sorted, err := validateAndSort(m)
	if err != nil {
		return Result{}, err
	}
	// Inlining copies a whole function body, so calls need a separate patch. Nodes are identified by their protobuf messages, which the
	// intermediate snapshots share.
	calls, operators := map[*onnxpb.NodeProto]model.Node{}, map[*onnxpb.NodeProto]model.Node{}
	for _, n := range nodes {
		if n.Function() != nil {
			calls[raw.Of(n)] = n
		} else {
			operators[raw.Of(n)] = n
		}
	}
	expanded, notes, err := expandOperators(ctx, sorted, operators)
	if err == nil {
		expanded, err = expandCalls(expanded, calls)
	}
	return Result{Model: expanded, Summary: "Expanded " + display.Plural(len(nodes), "node"), Notes: notes}, cmp.Or(ctx.Err(), err)
}

func expandOperators(ctx context.Context, m *model.Model, chosen map[*onnxpb.NodeProto]model.Node) (*model.Model, []string, error) {
	version, _ := m.Opsets().Version(model.DefaultDomain)
	c := convert.New(ctx, m).To(version)
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			original, isChosen := chosen[raw.Of(n)]
			if !isChosen || ctx.Err() != nil {
				continue
			}
			var err error
			if declared, _ := g.Opsets().Version(model.DefaultDomain); declared != version || version < OldestOpset {
				err = fmt.Errorf("is at opset %d; run `opset convert %d` first", declared, max(version, OldestOpset))
			} else {
				err = c.Expand(n)
			}
			if err != nil {
				return nil, nil, &edit.NodeError{Node: original, Err: fmt.Errorf("%s %w", n.OpType(), err)}
			}
			delete(chosen, raw.Of(n))
		}
	}
	for _, n := range chosen { // not found: sorting its subgraph replaced the node's message
		return nil, nil, &edit.NodeError{Node: n, Err: fmt.Errorf("%s has no definition in simpler operators", n.OpType())}
	}
	return c.Patch.Apply(), conversionNotes(c, version), nil
}

// expandCalls inlines the innermost calls first, because inlining copies a function body as it was before the patch.
func expandCalls(m *model.Model, chosen map[*onnxpb.NodeProto]model.Node) (*model.Model, error) {
	for len(chosen) > 0 {
		p, inlined := patch.New(m), []*onnxpb.NodeProto{}
		for g := range m.Graphs() {
			for n := range g.Nodes() {
				original, isChosen := chosen[raw.Of(n)]
				if !isChosen || containsAny(n.Function(), chosen) {
					continue
				}
				if err := prepareCall(p, n); err != nil {
					return nil, &edit.NodeError{Node: original, Err: err}
				}
				p.Inline(n, n.Function().Body())
				inlined = append(inlined, raw.Of(n))
			}
		}
		if len(inlined) == 0 {
			return nil, errors.New("some of the calls are recursive or contain one another; expand them one by one")
		}
		for _, n := range inlined {
			delete(chosen, n)
		}
		m = p.Apply()
	}
	return m, nil
}

func containsAny(f *model.Function, nodes map[*onnxpb.NodeProto]model.Node) bool {
	for g := range f.Body().Graphs() {
		if slices.ContainsFunc(raw.Of(g).GetNode(), func(n *onnxpb.NodeProto) bool { return nodes[n] != model.Node{} }) {
			return true
		}
	}
	return false
}
