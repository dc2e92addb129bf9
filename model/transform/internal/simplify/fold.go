package simplify

import (
	"bytes"
	"context"
	"io"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// largeResult is the size from which a result is computed again when it is read, and not held in memory.
const largeResult = 256 << 10

// A folding computes nodes in order, so that one may read the results of those before it.
type folding struct {
	*state
	results map[model.Value]model.Tensor

	// most is the growth that one node may cause, and total that of all so far.
	most, total int64
}

// foldConstants folds all the nodes that grow the model or none of them, so that a second run would decide the same.
func foldConstants(s *state) {
	for _, most := range []int64{s.limit, 0} {
		f := &folding{state: s, results: map[model.Value]model.Tensor{}, most: most}
		s.patch, s.changes, s.withheld = patch.New(s.model), 0, 0
		if s.walk(f.fold, nil); f.total <= s.room {
			s.room -= f.total
			return
		}
	}
}

// keepsQuantization holds the operators that would fold into another model than the quantized one.
var keepsQuantization = []string{"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"}

func (f *folding) fold(n op.Node) bool {
	inputs, freed, areConstant := f.inputsOf(n)
	if !areConstant || n.IsConstant() || op.IsRandom(n.Node) || slices.Contains(keepsQuantization, n.OpType()) || len(n.Subgraphs()) > 0 {
		return false
	}
	allowed := freed + nodeSize + f.most
	if expected := f.types().Cost(n.Node); expected.Bytes > float64(allowed) {
		f.withheld++
		return false
	}
	job := newEvaluation(n, inputs, allowed)
	results, err := job.run(f.ctx)
	size := int64(0)
	for _, a := range results {
		if a != nil {
			size += storedSize(a)
		}
	}
	if err != nil || size > allowed {
		return false
	}
	f.total += max(size-freed-nodeSize, 0)
	isExternal := slices.ContainsFunc(inputs, func(t *onnxpb.TensorProto) bool { return raw.Of(f.model).IsExternal(t) })
	tensors := make([]*onnxpb.TensorProto, len(results))
	for slot, a := range results {
		switch v, _ := n.Output(slot); {
		case a == nil:
		case a.Elem != model.String && (storedSize(a) >= largeResult || isExternal && storedSize(a) > 1<<10):
			tensors[slot] = f.patch.Lazy(a.Elem, a.Shape.Dims(), isExternal, job.reader(slot))
		default:
			f.results[v] = a.Tensor()
			tensors[slot] = raw.Of(f.results[v])
		}
	}
	f.patch.Fold(n.Node, tensors...)
	return true
}

func storedSize(a *array.Array) int64 {
	if a.Elem == model.String {
		return a.Bytes()
	}
	return model.NewRawTensor(a.Elem, nil, a.Shape.Dims()...).Size()
}

// inputsOf returns a node's inputs under their names, each once, and the bytes of those that only it reads.
func (f *folding) inputsOf(n op.Node) (inputs []*onnxpb.TensorProto, freed int64, areConstant bool) {
	seen := map[model.Value]bool{none: true}
	for slot := range n.NumInputs() {
		v := input(n, slot)
		if seen[v] {
			continue
		}
		t, isKnown := f.results[v]
		if !isKnown {
			if t, isKnown = constant(v); !isKnown {
				return nil, 0, false
			}
		}
		own := raw.Shallow(raw.Of(t))
		own.Name, inputs, seen[v] = new(v.Name()), append(inputs, own), true
		if hasOneReader(v) {
			freed += t.Size()
		}
	}
	return inputs, freed, true
}

// An evaluation is a model of one node and its inputs.
type evaluation struct {
	plan    *eval.Plan
	outputs []string
	memory  int64
}

func newEvaluation(n op.Node, inputs []*onnxpb.TensorProto, mostBytes int64) evaluation {
	g := &onnxpb.GraphProto{Node: []*onnxpb.NodeProto{raw.Of(n.Node)}, Initializer: inputs}
	for _, name := range n.Outputs() {
		if name != "" {
			g.Output = append(g.Output, &onnxpb.ValueInfoProto{Name: &name})
		}
	}
	root := &onnxpb.ModelProto{Graph: g, OpsetImport: []*onnxpb.OperatorSetIdProto{{Version: new(opsetOf(n))}}}
	alone := model.Index(raw.Of(n.Graph().Model()).WithRoot(root), nil)
	const workingSpace, widening = 64 << 20, 8
	for _, t := range alone.Graph().Initializers() {
		mostBytes += t.Size()
	}
	return evaluation{eval.NewPlan(alone), n.Outputs(), workingSpace + widening*min(mostBytes, 1<<58)}
}

// run returns a tensor for each slot, which is nil if it has no name. It fails if a result is no tensor.
func (e evaluation) run(ctx context.Context) ([]*array.Array, error) {
	values, err := e.plan.Run(ctx, nil, eval.Options{Memory: e.memory, Threads: 1})
	results := make([]*array.Array, len(e.outputs))
	for slot, name := range e.outputs {
		if results[slot], _ = raw.Of(values[name]).(*array.Array); results[slot] == nil && name != "" && err == nil {
			err = patch.Refusal("the result is no tensor")
		}
	}
	return results, err
}

func (e evaluation) reader(slot int) func() (io.Reader, error) {
	return func() (io.Reader, error) {
		results, err := e.run(context.Background())
		if err != nil {
			return nil, err
		}
		return bytes.NewReader(results[slot].Raw()), nil
	}
}
