package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A sideRun is what one side computed.
type sideRun struct {
	Side
	graph   *model.Graph
	decoder *quant.Decoder
	inputs  map[string]eval.Value

	records map[model.Value]*valueRecord
	sessionResult

	// executed holds the nodes that finished, in topological order.
	executed []model.Node
}

// A sessionResult is how a session's run ended.
type sessionResult struct {
	outputs map[string]eval.Value
	failure *eval.Failure
	notes   []string
	isLive  bool
}

func newSideRun(ctx context.Context, s Side, name string) *sideRun {
	s.Engine, s.Name = cmp.Or[runner.Engine](s.Engine, runner.Builtin{}), cmp.Or(s.Name, name)
	g := s.Model.Graph()
	return &sideRun{Side: s, graph: g, decoder: quant.NewDecoder(ctx, g), records: map[model.Value]*valueRecord{}}
}

// execute returns a node's failure in the sessionResult, and not as an error. An engine may report that failure while it loads the model.
func (j *job) execute(s Side, inputs map[string]eval.Value, observe func(eval.Step) error) (o sessionResult, _ error) {
	session, err := s.Engine.Load(j.ctx, s.Model)
	if err == nil {
		defer session.Close()
		options := eval.Options{Memory: j.Memory, Threads: j.Threads, Seed: j.Seed, Transient: true, Observer: observe}
		o.outputs, _, err = session.Run(j.ctx, inputs, options)
		o.notes, o.isLive = session.Notes(), session.IsLive()
	}
	if o.failure, _ = errors.AsType[*eval.Failure](err); o.failure != nil {
		return o, nil
	}
	return o, err
}

func (j *job) recordRun(r *sideRun) (err error) {
	for name, given := range r.inputs {
		if v, defined := r.graph.Value(name); defined && !given.IsZero() {
			r.decoder.Record(v, raw.Of(given))
			j.storeValue(r, &valueRecord{value: v}, raw.Of(given))
		}
	}
	stage, finished := "Running "+r.Name, map[model.Node]bool{}
	j.progress(stage, 0, r.graph.NumNodes())
	var inner precision // of the nodes inside the one that is running
	r.sessionResult, err = j.execute(r.Side, r.inputs, func(step eval.Step) error {
		if inner = inner.lower(precisionOfStep(step, !j.roundsIdentically)); len(step.Within) == 0 {
			j.storeResults(r, step, inner)
			inner, finished[step.Node] = precision{}, true
			j.progress(stage, len(finished), r.graph.NumNodes())
		}
		return j.store.err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", r.Name, err)
	}
	for _, note := range r.notes {
		j.note("%s", note)
	}
	for n := range r.graph.Ordered() {
		if finished[n] {
			r.executed = append(r.executed, n)
		}
	}
	for name, output := range r.outputs {
		if v, defined := r.graph.Value(name); defined && r.records[v] == nil && !output.IsZero() {
			j.storeValue(r, &valueRecord{value: v, isInputIndependent: v.IsWeight()}, raw.Of(output))
		}
	}
	return nil
}

func (j *job) storeResults(r *sideRun, step eval.Step, own precision) {
	result := valueRecord{node: step.Node, precision: own, isInputIndependent: true}
	for _, v := range dataInputs(step.Node) {
		if operand := r.records[v]; operand != nil {
			result.precision = result.precision.lower(operand.precision)
			result.isInputIndependent = result.isInputIndependent && operand.isInputIndependent
		} else if t, isWeight := v.Initializer(); isWeight {
			result.precision = result.precision.lower(precisionOf(t.Elem()))
		}
	}
	r.eachResult(step.Node, step, func(v model.Value, data array.Value) {
		result.value = v
		j.storeValue(r, new(result), data)
	})
}

// eachResult visits the outputs of a step as outputs of n. The decoder first sees them all, since some may be scales.
func (r *sideRun) eachResult(n model.Node, step eval.Step, visit func(model.Value, array.Value)) {
	for _, pass := range []func(model.Value, array.Value){r.decoder.Record, visit} {
		for slot, data := range step.Outputs {
			if v := quant.Output(n, slot); v != (model.Value{}) && !data.IsZero() {
				pass(v, raw.Of(data))
			}
		}
	}
}

func (j *job) storeValue(r *sideRun, kept *valueRecord, data array.Value) {
	if a, isArray := data.(*array.Array); isArray {
		kept.elem, kept.precision = a.Elem, kept.precision.lower(precisionOf(a.Elem))
	}
	var c flatValue
	c, kept.quantParams = r.decode(kept.value, data)
	for _, part := range c.parts {
		kept.parts = append(kept.parts, j.store.put(j.ctx, part))
	}
	if kept.shapeKey = c.shapeKey; kept.elem.IsFloat() || kept.quantParams != nil {
		kept.sample = sampleOf(c.parts[0])
		kept.projection = projectionOf(kept.sample)
	}
	r.records[kept.value] = kept
}

// decode gives a quantized value as real numbers.
func (r *sideRun) decode(v model.Value, data array.Value) (flatValue, *quant.Params) {
	if a, isArray := data.(*array.Array); isArray {
		if codes, params := r.decoder.Decode(v, a); params != nil {
			return flatten(params.Dequantize(codes)), params
		}
	}
	return flatten(data), nil
}

func (r *sideRun) resultsOf(n model.Node) (results []*valueRecord) {
	for slot := range n.NumOutputs() {
		if result := r.records[quant.Output(n, slot)]; result != nil {
			results = append(results, result)
		}
	}
	return results
}

// dataInputs returns the values of [op.Operands] whose elements the node uses.
func dataInputs(n model.Node) (values []model.Value) {
	for slot := range n.NumInputs() {
		if v, given := n.Input(slot); given && !op.IgnoresElements(n, slot) {
			values = append(values, v)
		}
	}
	return append(values, n.Captures()...)
}
