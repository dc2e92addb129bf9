package verify

import (
	"context"
	"fmt"
	"slices"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/eval"
)

// A Batch is an input dimension that an edit has changed from a fixed size to another size, or made dynamic, and that may be the batch.
type Batch struct {
	before, after *model.Model
	axes          map[string]int // by input
	oldSize, size int
}

// trialBatchSize is the size at which a dynamic batch is tested.
const trialBatchSize = 3

// FindBatch returns the Batch of an edit. It reports false unless the edit has changed exactly one such dimension, and no input still has
// the old size on that axis. An axis after the first counts only if its old size was 1.
func FindBatch(before, after *model.Model) (b Batch, found bool) {
	b = Batch{before: before, after: after, axes: map[string]int{}}
	var now model.Dim
	batchAxis := -1
	for _, in := range after.Graph().Inputs() {
		old, existed := before.Graph().Value(in.Name)
		if !existed || len(old.Type().Shape) != len(in.Type.Shape) {
			return b, false
		}
		for axis, d := range old.Type().Shape {
			was, isFixed := d.Size()
			if d == in.Type.Shape[axis] {
				continue
			}
			_, isTwice := b.axes[in.Name]
			if !isFixed || was < 1 || axis > 0 && was > 1 || isTwice || found && (int(was) != b.oldSize || in.Type.Shape[axis] != now) {
				return b, false
			}
			b.axes[in.Name], b.oldSize, now, batchAxis, found = axis, int(was), in.Type.Shape[axis], axis, true
		}
	}
	for _, in := range after.Graph().Inputs() {
		_, isChanged := b.axes[in.Name]
		switch shape, axis := in.Type.Shape, slices.Index(in.Type.Shape, now); {
		case isChanged || !found:
		case axis >= 0 && (now.Name() != "" || axis == batchAxis): // this input got the dim in an earlier edit
			b.axes[in.Name] = axis
		case len(shape) > max(batchAxis, 1) && shape[batchAxis] == model.Fixed(int64(b.oldSize)): // this input still has the old size
			return b, false
		}
	}
	size, isFixed := now.Size()
	switch {
	case isFixed && size == 0:
		return b, false
	case isFixed && size > 0: // some exporters write -1 for a dynamic size
		b.size = int(size)
	case b.oldSize == trialBatchSize: // at the old size, a hard-coded batch size would go unnoticed
		b.size = trialBatchSize + 1
	default:
		b.size = trialBatchSize
	}
	return b, found
}

// RunBatch runs the edited model on a generated batch, and compares some of the samples with the original's output for each sample alone.
// It fails only if the context is canceled.
func (o Options) RunBatch(ctx context.Context, b Batch) (Verdict, error) {
	set, err := feed.Options{Dims: o.Inputs.Dims, Seed: o.Inputs.Seed, Memory: o.Inputs.Memory}.Build(ctx, b.withFixedBatch())
	if err != nil {
		return Verdict{Unverified, "No batch could be generated: " + err.Error()}, ctx.Err()
	}
	batch, failure := o.outputs(ctx, b.after, set.Values())
	largest, compared := 0.0, 0
	for _, sample := range slices.Compact([]int{0, b.size / 2, b.size - 1}) {
		alone, originalFailure := o.outputs(ctx, b.before, b.sample(set, sample))
		switch {
		case originalFailure != nil:
			return Verdict{Unverified, "The original does not run: " + originalFailure.Message}, ctx.Err()
		case failure != nil:
			return Verdict{failure.Outcome, fmt.Sprintf("The model does not run on a batch of %d: %s", b.size, failure.Message)}, ctx.Err()
		}
		for _, out := range b.after.Graph().Outputs() {
			if batch[out.Name] == nil || alone[out.Name] == nil || alone[out.Name].Len() == 0 {
				continue
			}
			got, want := b.sampleSlices(batch[out.Name], alone[out.Name], sample)
			difference := compare.Tensors(ctx, want, got, weightTypes(b.after)...)
			if compared++; !difference.Agree {
				return b.disagreement(out.Name, sample, difference), ctx.Err()
			}
			largest = max(largest, difference.MaxAbs)
		}
	}
	if compared == 0 {
		return Verdict{Unverified, "The model has no output that is a tensor with elements"}, ctx.Err()
	}
	const format = "A generated batch of %d gives the same outputs as its samples one by one: the largest difference is %s"
	return Verdict{Agrees, fmt.Sprintf(format, b.size, display.Approx(largest))}, ctx.Err()
}

func (b Batch) disagreement(output string, sample int, d compare.Difference) Verdict {
	if hasRandomNode(b.before) {
		return Verdict{Unverified, "A batch differs from its samples one by one, but the model has random nodes, so that proves nothing"}
	}
	detail := fmt.Sprintf("sample %d of %q is off by up to %s", sample, output, display.Approx(d.MaxAbs))
	if d.Mismatch != "" {
		detail = fmt.Sprintf("%q has %s", output, d.Mismatch)
	}
	const format = "If that dim is a batch, its samples are mixed: a batch of %d differs from its samples one by one, and %s"
	return Verdict{Differs, fmt.Sprintf(format, b.size, detail)}
}

// withFixedBatch returns the edited model with a fixed batch size, for generating the inputs.
func (b Batch) withFixedBatch() *model.Model {
	m := b.after
	for name, axis := range b.axes {
		in, _ := m.Graph().Value(name)
		m, _, _ = edit.SetDim(in, axis, model.Fixed(int64(b.size))) // cannot fail, since the input has that axis
	}
	return m
}

// sample returns the inputs of the original for one sample, which is repeated to fill the old batch.
func (b Batch) sample(set feed.Set, sample int) map[string]eval.Value {
	values := set.Values()
	for _, in := range set.Inputs {
		a, isTensor := in.Value.(*array.Array)
		if axis, hasBatch := b.axes[in.Name]; hasBatch && isTensor {
			values[in.Name] = eval.ValueOf(a.View(a.Shape.Layout().Sliced(axis, sample, b.oldSize, 0)))
		}
	}
	return values
}

// sampleSlices returns one sample's slice of a batched output, and the first slice of the original's output. An output that has not grown
// with the batch is returned whole.
func (b Batch) sampleSlices(batch, alone *array.Array, sample int) (got, want *array.Array) {
	for axis := range min(batch.Rank(), alone.Rank()) {
		if each := alone.Shape[axis] / b.oldSize; each > 0 && batch.Shape[axis] != alone.Shape[axis] && batch.Shape[axis] == each*b.size {
			got = batch.View(batch.Shape.Layout().Sliced(axis, sample*each, each, 1))
			return got, alone.View(alone.Shape.Layout().Sliced(axis, 0, each, 1))
		}
	}
	return batch, alone
}

// outputs returns the tensors among a model's outputs, or else why it did not run.
func (o Options) outputs(ctx context.Context, m *model.Model, inputs map[string]eval.Value) (map[string]*array.Array, *Verdict) {
	options := runner.Options{Engine: o.Engine, Memory: o.Memory, Threads: o.Threads, Seed: o.Seed, Progress: o.Progress}
	report, err := options.Run(ctx, m, inputs)
	switch {
	case err != nil:
		return nil, &Verdict{Unverified, err.Error()}
	case report.Failure != nil:
		return nil, &Verdict{outcomeOf(report.Failure), runner.FailureMessage(report.Failure)}
	}
	tensors := map[string]*array.Array{}
	for _, out := range report.Outputs {
		tensors[out.Name], _ = out.Data.(*array.Array)
	}
	return tensors, nil
}

// weightTypes returns the element types of the initializers, which show how precisely a model computes.
func weightTypes(m *model.Model) (elems []model.Elem) {
	for _, t := range m.Graph().Initializers() {
		if !slices.Contains(elems, t.Elem()) {
			elems = append(elems, t.Elem())
		}
	}
	return elems
}
