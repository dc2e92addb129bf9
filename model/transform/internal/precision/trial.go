package precision

import (
	"context"
	"fmt"
	"math"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A trial is a run with some nodes in float32.
type trial struct {
	*Plan
	actual, reference runSummary

	// maxError is the largest error of any model output, and output is that output.
	maxError float64
	output   model.Value
}

func (c *Calibration) runTrial(ctx context.Context, kept []model.Node) (t trial, err error) {
	request := c.Request
	request.ConvertIO, request.Keep = false, slices.Concat(c.Keep, kept)
	t.reference = c.reference
	if t.Plan, err = c.Plan(ctx, request); err != nil {
		return t, err
	}
	if t.actual, err = t.run(ctx, c.Inputs, c.stage()); err != nil {
		return t, fmt.Errorf("the model does not run in %s on these inputs: %w", c.To, err)
	}
	for _, v := range t.outputs() {
		if e := t.errorOf(c.castRoot(v)); e > t.maxError {
			t.maxError, t.output = e, v
		}
	}
	return t, nil
}

func (d *Dataflow) outputs() (values []model.Value) {
	for _, port := range d.model.Graph().Outputs() {
		v, _ := d.model.Graph().Value(port.Name)
		values = append(values, v)
	}
	return values
}

func (t trial) withinTolerance() bool { return t.maxError <= tolerance(t.To) }

func (t trial) errorOf(v model.Value) float64 {
	mask := math.Inf(1)
	if t.masked[v] {
		mask = maskLimit(t.To) / (2 * maxMasks)
	}
	return t.actual[v].errorFrom(t.reference[v], mask)
}

// run runs the converted model, and summarizes its values.
func (p *Plan) run(ctx context.Context, inputs map[string]eval.Value, progress func(done, total int64)) (runSummary, error) {
	r, m, err := p.rewrite(ctx)
	if err != nil {
		return nil, err
	}
	originals, found := r.originalValues(m), runSummary{}
	isOutput := map[model.Value]bool{}
	for _, v := range p.outputs() {
		isOutput[p.castRoot(v)] = true
	}
	record := func(old model.Value, v eval.Value) {
		if found[old] == nil {
			found[old] = &valueSummary{}
		}
		found[old].add(raw.Of(v), isOutput[old])
	}
	for name, given := range inputs {
		if v, isInput := p.model.Graph().Value(name); isInput && !given.IsZero() {
			record(v, given)
		}
	}
	observe := func(step eval.Step) error {
		for slot, value := range step.Outputs {
			v, _ := step.Node.Output(slot)
			if old, isOld := originals[v]; isOld && !value.IsZero() {
				record(old, value)
			}
		}
		if len(step.Within) == 0 {
			progress(int64(step.Node.Index()+1), int64(m.Graph().NumNodes()))
		}
		return nil
	}
	_, err = eval.NewPlan(m).Run(ctx, inputs, eval.Options{Observer: observe, Transient: true})
	return found, err
}

// originalValues maps the values of the rewritten model to the cast roots of the original. Both models have the same graphs in the same
// order.
func (r *rewriter) originalValues(result *model.Model) map[model.Value]model.Value {
	graphs := slices.Collect(result.Graphs())
	originals := map[model.Value]model.Value{}
	for g := range r.model.Graphs() {
		for old := range g.Values() {
			if v, stays := graphs[0].Value(r.storedName(old)); stays && r.castRoot(old) == old && v.Graph() == graphs[0] {
				originals[v] = old
			}
		}
		graphs = graphs[1:]
	}
	return originals
}
