package recording

import (
	"context"
	"math"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// The bytes of tensors that a recording keeps. Outputs are computed last, so they have a separate budget.
const valueBudget, outputBudget = 48 << 20, 32 << 20

// tensorOverhead is the memory that a kept tensor needs besides its elements.
const tensorOverhead = 256

// A recorder fills a recording from the steps of a run.
type recorder struct {
	*Recording
	ctx context.Context

	valueBytesLeft, outputBytesLeft int64
	overflowIndex                   map[model.Value]int

	// masks holds the fill value of each value that is a mask at this point of the run.
	masks map[model.Value]float64

	hasRun         map[model.Node]bool
	firstNonFinite *runner.Cause

	// runningIterations counts the iterations so far of each node whose body is running.
	runningIterations map[model.Node]int
}

type iterationCount struct {
	count  int
	within []eval.Scope
}

func newRecorder(ctx context.Context, recording *Recording) *recorder {
	recording.values, recording.iterations = map[model.Value]*Value{}, map[model.Node]iterationCount{}
	r := &recorder{
		Recording: recording, ctx: ctx, valueBytesLeft: valueBudget, outputBytesLeft: outputBudget,
		overflowIndex: map[model.Value]int{}, masks: map[model.Value]float64{}, runningIterations: map[model.Node]int{},
		hasRun: map[model.Node]bool{},
	}
	for _, in := range r.Inputs.Inputs {
		if v, defined := r.Model.Graph().Value(in.Name); defined {
			recorded := r.measure(in.Value, nil)
			array.Each(in.Value, func(a *array.Array) { recorded.Tensors = append(recorded.Tensors, a) })
			r.values[v] = recorded
			r.classify(v, recorded, func(float64) bool { return true })
		}
	}
	return r
}

// focusDepth counts the leading scopes that match the focus.
func (r *recorder) focusDepth(within []eval.Scope) (count int) {
	for count < min(len(within), len(r.Focus)) && within[count] == r.Focus[count] {
		count++
	}
	return count
}

func (r *recorder) observe(step eval.Step) error {
	r.countIterations(step)
	if !r.hasRun[step.Node] {
		r.hasRun[step.Node], r.Nodes = true, append(r.Nodes, step.Node)
	}
	for slot, data := range step.Inputs {
		// The inputs of a subgraph or a function are no node's outputs, so record them where they are read.
		v, given := step.Node.Input(slot)
		if given && !data.IsZero() && len(step.Within) > 0 && v.IsInput() && v.Graph() == step.Node.Graph() {
			r.classify(v, r.record(v, raw.Of(data), step.Within), func(fill float64) bool { return r.callerReadsMask(step.Within, fill) })
		}
	}
	for slot, data := range step.Outputs {
		if v, named := step.Node.Output(slot); named && !data.IsZero() {
			recorded := r.record(v, raw.Of(data), step.Within)
			recorded.IsFromConstants = r.readsOnlyConstants(step.Node)
			if !recorded.IsFinite() {
				r.recordWeights(step)
			}
			r.classify(v, recorded, func(fill float64) bool { return r.inheritsMask(step, fill) })
			if r.firstNonFinite == nil && recorded.IsBroken() {
				r.firstNonFinite = &runner.Cause{Node: step.Node, Within: step.Within, Value: v}
			}
		}
	}
	return nil
}

func (r *recorder) readsOnlyConstants(n model.Node) bool {
	for slot := range n.NumInputs() {
		v, given := n.Input(slot)
		if given && !v.IsWeight() && !op.ReadsOnlyShape(n) && (r.values[v] == nil || !r.values[v].IsFromConstants) {
			return false
		}
	}
	return len(n.Subgraphs()) == 0
}

func (r *recorder) countIterations(step eval.Step) {
	if len(step.Within) > 0 {
		scope := step.Within[len(step.Within)-1]
		r.runningIterations[scope.Node] = scope.Iteration + 1
	}
	if count, hasBody := r.runningIterations[step.Node]; hasBody {
		delete(r.runningIterations, step.Node)
		if earlier, ran := r.iterations[step.Node]; !ran || r.focusDepth(step.Within) >= r.focusDepth(earlier.within) {
			r.iterations[step.Node] = iterationCount{count, step.Within}
		}
	}
}

func (r *recorder) measure(data array.Value, within []eval.Scope) *Value {
	recorded := &Value{Statistics: runner.Measure(r.ctx, data, r.Threads), Type: data.Type(), Within: within}
	array.Each(data, func(a *array.Array) { recorded.Bytes += byteSize(a) })
	if a, isArray := data.(*array.Array); isArray && recorded.Count > 0 {
		recorded.Histogram = histogram(a, recorded.Min, recorded.Max)
	}
	return recorded
}

// byteSize returns a tensor's size in its declared element type. The engine may store a wider type.
func byteSize(a *array.Array) int64 {
	if a.Elem == model.String {
		return a.Bytes()
	}
	return (int64(a.Len())*int64(a.Elem.Bits()) + 7) / 8
}

// record measures a value, and keeps the result unless an earlier result matches the focus better. It also copies the tensors of a value of
// the main graph, within the budget.
func (r *recorder) record(v model.Value, data array.Value, within []eval.Scope) *Value {
	recorded := r.measure(data, within)
	if earlier := r.values[v]; earlier == nil || r.focusDepth(within) >= r.focusDepth(earlier.Within) {
		r.values[v] = recorded
	}
	bytesLeft, size := &r.valueBytesLeft, int64(0)
	if v.IsOutput() {
		bytesLeft = &r.outputBytesLeft
	}
	array.Each(data, func(a *array.Array) { size += a.Bytes() + tensorOverhead })
	if len(within) == 0 && size <= *bytesLeft {
		recorded.Tensors, *bytesLeft = copyTensors(data), *bytesLeft-size
	}
	return recorded
}

// recordWeights records the weights of a step that are not finite.
func (r *recorder) recordWeights(step eval.Step) {
	for v, data := range valuesOf(step) {
		if v.IsWeight() && r.values[v] == nil {
			if recorded := r.measure(data, nil); !recorded.IsFinite() {
				_, recorded.IsMask = maskFillValue(recorded.Statistics, recorded.Type.Elem)
				r.values[v] = recorded
			}
		}
	}
}

// classify records a value as a mask or as an overflow. isStored reports whether a fill value comes from the model or an input.
func (r *recorder) classify(v model.Value, recorded *Value, isStored func(fill float64) bool) {
	delete(r.masks, v)
	if fill, found := maskFillValue(recorded.Statistics, recorded.Type.Elem); found && isStored(fill) {
		recorded.IsMask, r.masks[v] = true, fill
		return
	}
	if !recorded.OverflowsFloat16() {
		return
	}
	if i, isListed := r.overflowIndex[v]; !isListed {
		r.overflowIndex[v], r.Overflows = len(r.Overflows), append(r.Overflows, Overflow{v, recorded.Extreme()})
	} else if recorded.Largest() > math.Abs(r.Overflows[i].Extreme) {
		r.Overflows[i].Extreme = recorded.Extreme()
	}
}

// inheritsMask reports whether the fill value in a step's result comes from an operand, or from a graph inside the node.
func (r *recorder) inheritsMask(step eval.Step, fill float64) bool {
	n := step.Node
	for v, data := range valuesOf(step) {
		if v.IsWeight() {
			if stored, found := maskFillValue(runner.Measure(r.ctx, data, r.Threads), data.Type().Elem); found {
				r.masks[v] = stored
			}
		}
	}
	graphs := n.Subgraphs()
	if f := n.Function(); f != nil {
		graphs = append(graphs, f.Body())
	}
	for _, g := range graphs {
		for _, port := range g.Outputs() {
			if v, defined := g.Value(port.Name); defined && r.isMaskWith(v, fill) {
				return true
			}
		}
	}
	return isConstantOp(n) || r.readsMask(n, fill)
}

// callerReadsMask reports whether the fill value in an inner graph's input comes from the node that runs the graph.
func (r *recorder) callerReadsMask(within []eval.Scope, fill float64) bool {
	return r.readsMask(within[len(within)-1].Node, fill)
}

func (r *recorder) readsMask(n model.Node, fill float64) bool {
	for slot := range n.NumInputs() {
		if v, given := n.Input(slot); given && r.isMaskWith(v, fill) {
			return true
		}
	}
	return false
}

func (r *recorder) isMaskWith(v model.Value, fill float64) bool {
	own, isMask := r.masks[v]
	return isMask && isPropagatedMask(fill, own)
}
