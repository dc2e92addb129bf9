package simplify

import (
	"context"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// evaluation is a list of nodes in topological order, with the tensors that the nodes read.
type evaluation struct {
	nodes  []model.Node
	inputs map[model.Value]model.Tensor
}

// run returns a tensor for each name, and nil for "". It fails if a result is not a tensor, or if it needs far more memory than
// maxBytes. A maxBytes of 0 means no limit.
func (e evaluation) run(ctx context.Context, names []string, maxBytes int64) ([]*array.Array, error) {
	const workingSpace, widening = 64 << 20, 8
	g, options, inputBytes := &onnxpb.GraphProto{}, eval.Options{Threads: 1}, int64(0)
	for _, n := range e.nodes {
		g.Node = append(g.Node, raw.Of(n))
	}
	for v, t := range e.inputs {
		copied := raw.Shallow(raw.Of(t))
		copied.Name, g.Initializer, inputBytes = new(v.Name()), append(g.Initializer, copied), inputBytes+t.Size()
	}
	for _, name := range names {
		if name != "" {
			g.Output = append(g.Output, &onnxpb.ValueInfoProto{Name: &name})
		}
	}
	if maxBytes > 0 {
		options.Memory = workingSpace + widening*min(maxBytes+inputBytes, 1<<58)
	}
	root := &onnxpb.ModelProto{Graph: g, OpsetImport: []*onnxpb.OperatorSetIdProto{{Version: new(opsetOf(op.Node{Node: e.nodes[0]}))}}}
	values, err := eval.NewPlan(model.Index(raw.Of(e.nodes[0].Graph().Model()).WithRoot(root), nil)).Run(ctx, nil, options)
	results := make([]*array.Array, len(names))
	for slot, name := range names {
		if results[slot], _ = raw.Of(values[name]).(*array.Array); results[slot] == nil && name != "" && err == nil {
			err = patch.Refusal("the result is not a tensor")
		}
	}
	return results, err
}
