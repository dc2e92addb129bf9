package simplify

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// largeResult is the size from which a result is computed again when it is read, and not held in memory.
const largeResult = 256 << 10

// nodeSize is about the bytes that folding saves by removing a node.
const nodeSize = 64

// A folding computes nodes in order, so that one may read the results of those before it.
type folding struct {
	*state

	// results holds the small results, and the large ones of the last few nodes, which are listed in recent.
	results map[model.Value]model.Tensor
	recent  []model.Value
	isLarge map[model.Value]bool

	// unfolded counts the readers of a constant that have not been folded.
	unfolded map[model.Value]int

	// most is the growth that one node may cause, and total that of all so far.
	most, total int64
}

// foldConstants folds all the nodes that grow the model or none of them, so that a second run would decide the same.
func foldConstants(s *state) {
	for _, most := range []int64{s.limit, 0} {
		f := &folding{
			state: s, most: most, results: map[model.Value]model.Tensor{}, isLarge: map[model.Value]bool{}, unfolded: map[model.Value]int{},
		}
		s.patch, s.changes, s.withheld = patch.New(s.model), 0, 0
		s.walk(f.fold, nil)
		for _, v := range f.recent {
			delete(f.results, v)
		}
		if f.total <= s.room {
			s.room -= max(f.total, 0)
			return
		}
	}
}

// keepsQuantization holds the operators that would fold into another model than the quantized one.
var keepsQuantization = []string{"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"}

func (f *folding) fold(n op.Node) bool {
	inputs, areConstant := f.inputsOf(n)
	if !areConstant || n.IsConstant() || op.IsRandom(n.Node) || slices.Contains(keepsQuantization, n.OpType()) || len(n.Subgraphs()) > 0 {
		return false
	}
	freed, isExternal := int64(nodeSize), false
	for v, t := range inputs {
		if isExternal = isExternal || raw.Of(f.model).IsExternal(raw.Of(t)); f.readersOf(v) == countOf(n.Inputs(), v.Name()) {
			freed += t.Size()
		}
	}
	if expected := f.types().Cost(n.Node); expected.Bytes > float64(freed+f.most) {
		f.withheld++
		return false
	}
	results, err := evaluation{[]model.Node{n.Node}, inputs}.run(f.ctx, n.Outputs(), freed+f.most)
	size := int64(0)
	for _, a := range results {
		if a != nil {
			size += storedSize(a)
		}
	}
	if err != nil || size > freed+f.most {
		return false
	}
	f.total += size - freed
	for v := range inputs {
		f.unfolded[v] -= countOf(n.Inputs(), v.Name())
	}
	tensors := make([]*onnxpb.TensorProto, len(results))
	f.forgetLarge()
	for slot, a := range results {
		if v, _ := n.Output(slot); a != nil {
			tensors[slot] = f.store(v, a, isExternal)
		}
	}
	f.patch.Fold(n.Node, tensors...)
	return true
}

// readersOf counts an output of the graph as a reader that never goes.
func (f *folding) readersOf(v model.Value) int {
	if _, isCounted := f.unfolded[v]; !isCounted {
		if f.unfolded[v] = len(v.Uses()); v.IsOutput() {
			f.unfolded[v]++
		}
	}
	return f.unfolded[v]
}

func (f *folding) store(v model.Value, a *array.Array, isExternal bool) *onnxpb.TensorProto {
	f.results[v] = a.Tensor()
	if a.Elem == model.String || storedSize(a) < largeResult && (!isExternal || storedSize(a) <= 1<<10) {
		return raw.Of(f.results[v])
	}
	f.isLarge[v], f.recent = true, append(f.recent, v)
	return f.patch.Lazy(a.Elem, a.Shape.Dims(), isExternal, func() (io.Reader, error) {
		results, err := f.evaluationOf(v).run(context.Background(), []string{v.Name()}, 0)
		if err != nil {
			return nil, err
		}
		return bytes.NewReader(results[0].Raw()), nil
	})
}

// forgetLarge keeps the latest large results within a budget. A node that reads an older one waits for the next round.
func (f *folding) forgetLarge() {
	const budget, leastKept = 32 << 20, 2
	held := int64(0)
	for i, v := range slices.Backward(f.recent) {
		if held += f.results[v].Size(); held > budget && len(f.recent)-i > leastKept {
			for _, old := range f.recent[:i+1] {
				delete(f.results, old)
			}
			f.recent = f.recent[i+1:]
			return
		}
	}
}

// evaluationOf returns the nodes that lead to a large result from constants and small results, so that each runs once.
func (f *folding) evaluationOf(result model.Value) evaluation {
	var nodes []model.Node
	inputs, isListed := map[model.Value]model.Tensor{}, map[model.Node]bool{}
	var need func(v model.Value)
	need = func(v model.Value) {
		n, _, _ := v.Producer()
		if !f.isLarge[v] {
			inputs[v], _ = f.tensorOf(v)
		} else if !isListed[n] {
			isListed[n] = true
			for slot := range n.NumInputs() {
				if operand, given := n.Input(slot); given {
					need(operand)
				}
			}
			nodes = append(nodes, n)
		}
	}
	need(result)
	maps.DeleteFunc(inputs, func(v model.Value, _ model.Tensor) bool {
		n, _, _ := v.Producer()
		return isListed[n] // a small result beside a large one
	})
	return evaluation{nodes, inputs}
}

func (f *folding) tensorOf(v model.Value) (model.Tensor, bool) {
	if t, isResult := f.results[v]; isResult {
		return t, true
	}
	return constant(v)
}

func (f *folding) inputsOf(n op.Node) (inputs map[model.Value]model.Tensor, areConstant bool) {
	for slot := range n.NumInputs() {
		if v := input(n, slot); v != none {
			t, isKnown := f.tensorOf(v)
			if !isKnown {
				return nil, false
			}
			if inputs == nil {
				inputs = map[model.Value]model.Tensor{}
			}
			inputs[v] = t
		}
	}
	return inputs, true
}

func storedSize(a *array.Array) int64 {
	if a.Elem == model.String {
		return a.Bytes()
	}
	return model.NewRawTensor(a.Elem, nil, a.Shape.Dims()...).Size()
}
