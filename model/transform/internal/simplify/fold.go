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

// largeResultBytes is the size from which a folded result is not kept in memory, but recomputed when it is read.
const largeResultBytes = 256 << 10

// nodeSize is about the bytes that folding saves by removing a node.
const nodeSize = 64

// constantFolder folds nodes in topological order, so that a node can read the folded results of earlier nodes.
type constantFolder struct {
	*state

	// results holds the small results, and the large ones of the last few nodes, which are listed in recent.
	results map[model.Value]model.Tensor
	recent  []model.Value
	isLarge map[model.Value]bool

	// remainingUses counts the uses of each constant by nodes that are not folded yet.
	remainingUses map[model.Value]int

	// maxNodeGrowth limits the bytes that folding one node may add. totalGrowth is the sum so far.
	maxNodeGrowth, totalGrowth int64
}

// foldConstants folds either all the nodes that grow the model or none of them, so that a second run makes the same decision.
func foldConstants(s *state) {
	for _, maxNodeGrowth := range []int64{s.growthLimit, 0} {
		f := &constantFolder{
			state: s, maxNodeGrowth: maxNodeGrowth,
			results: map[model.Value]model.Tensor{}, isLarge: map[model.Value]bool{}, remainingUses: map[model.Value]int{},
		}
		s.patch, s.changes, s.skippedFolds = patch.New(s.model), 0, 0
		s.walk(f.fold, nil)
		for _, v := range f.recent {
			delete(f.results, v)
		}
		if f.totalGrowth <= s.growthLeft {
			s.growthLeft -= max(f.totalGrowth, 0)
			return
		}
	}
}

// quantizationOps lists the operators that are never folded, because folding them would remove the quantization.
var quantizationOps = []string{"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"}

func (f *constantFolder) fold(n op.Node) bool {
	inputs, areConstant := f.inputsOf(n)
	if !areConstant || n.IsConstant() || op.IsRandom(n.Node) || slices.Contains(quantizationOps, n.OpType()) || len(n.Subgraphs()) > 0 {
		return false
	}
	freed, isExternal := int64(nodeSize), false
	for v, t := range inputs {
		if isExternal = isExternal || raw.Of(f.model).IsExternal(raw.Of(t)); f.remainingUsesOf(v) == countOf(n.Inputs(), v.Name()) {
			freed += t.Size()
		}
	}
	if expected := f.types().Cost(n.Node); expected.Bytes > float64(freed+f.maxNodeGrowth) {
		f.skippedFolds++
		return false
	}
	results, err := evaluation{[]model.Node{n.Node}, inputs}.run(f.ctx, n.Outputs(), freed+f.maxNodeGrowth)
	size := int64(0)
	for _, a := range results {
		if a != nil {
			size += storedSize(a)
		}
	}
	if err != nil || size > freed+f.maxNodeGrowth {
		return false
	}
	f.totalGrowth += size - freed
	for v := range inputs {
		f.remainingUses[v] -= countOf(n.Inputs(), v.Name())
	}
	tensors := make([]*onnxpb.TensorProto, len(results))
	f.evictLargeResults()
	for slot, a := range results {
		if v, _ := n.Output(slot); a != nil {
			tensors[slot] = f.store(v, a, isExternal)
		}
	}
	f.patch.Fold(n.Node, tensors...)
	return true
}

// remainingUsesOf counts a graph output as a use that is never folded.
func (f *constantFolder) remainingUsesOf(v model.Value) int {
	if _, isCounted := f.remainingUses[v]; !isCounted {
		if f.remainingUses[v] = len(v.Uses()); v.IsOutput() {
			f.remainingUses[v]++
		}
	}
	return f.remainingUses[v]
}

func (f *constantFolder) store(v model.Value, a *array.Array, isExternal bool) *onnxpb.TensorProto {
	f.results[v] = a.Tensor()
	if a.Elem == model.String || storedSize(a) < largeResultBytes && (!isExternal || storedSize(a) <= 1<<10) {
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

// evictLargeResults keeps the latest large results within a memory budget. A consumer of an evicted result is folded in the next round.
func (f *constantFolder) evictLargeResults() {
	const budget, minKept = 32 << 20, 2
	held := int64(0)
	for i, v := range slices.Backward(f.recent) {
		if held += f.results[v].Size(); held > budget && len(f.recent)-i > minKept {
			for _, old := range f.recent[:i+1] {
				delete(f.results, old)
			}
			f.recent = f.recent[i+1:]
			return
		}
	}
}

// evaluationOf returns the nodes that recompute a large result from constants and small results. Each node is listed once.
func (f *constantFolder) evaluationOf(result model.Value) evaluation {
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
		return isListed[n] // a small output of a node that also has a large output
	})
	return evaluation{nodes, inputs}
}

func (f *constantFolder) tensorOf(v model.Value) (model.Tensor, bool) {
	if t, isResult := f.results[v]; isResult {
		return t, true
	}
	return constantTensor(v)
}

func (f *constantFolder) inputsOf(n op.Node) (inputs map[model.Value]model.Tensor, areConstant bool) {
	for slot := range n.NumInputs() {
		if v := input(n, slot); v != noValue {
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
