package quantization

import (
	"cmp"
	"context"
	"math"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/quant"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// An analysis is one call of [Options.Run].
type analysis struct {
	Options
	ctx     context.Context
	model   *model.Model
	decoder *quant.Decoder
	stats   map[model.Value]*tensorStats
}

func (a *analysis) progress(stage string, done, total int) {
	if a.Progress != nil {
		a.Progress(stage, int64(done), int64(total))
	}
}

func (a *analysis) observeRun(inputs map[string]eval.Value) error {
	session, err := cmp.Or[runner.Engine](a.Engine, runner.Builtin{}).Load(a.ctx, a.model)
	if err != nil {
		return err
	}
	defer session.Close()
	g, done := a.model.Graph(), 0
	countInput := func(v model.Value, data array.Value) { a.count(v, data, nil) }
	for _, visit := range []func(model.Value, array.Value){a.decoder.Record, countInput} {
		for name, given := range inputs {
			if v, defined := g.Value(name); defined {
				visit(v, raw.Of(given))
			}
		}
	}
	observe := func(step eval.Step) error {
		if a.observe(step); len(step.Within) == 0 {
			done++
			a.progress("Counting levels", done, g.NumNodes())
		}
		return nil
	}
	options := eval.Options{Memory: a.Memory, Threads: a.Threads, Seed: a.Seed, Transient: true, Observer: observe}
	_, _, err = session.Run(a.ctx, inputs, options)
	return err
}

func (a *analysis) observe(step eval.Step) {
	for slot, data := range step.Outputs {
		a.decoder.Record(quant.Output(step.Node, slot), raw.Of(data))
	}
	if step.Node.IsConstant() || quant.IsDataMovement(step.Node) { // a moved value shares the statistics of its source
		return
	}
	var floats *array.Array
	if quant.IsQuantizeOrDequantize(step.Node) && len(step.Inputs) > 0 {
		floats, _ = raw.Of(step.Inputs[0]).(*array.Array)
	}
	for slot, data := range step.Outputs {
		a.count(quant.Output(step.Node, slot), raw.Of(data), floats)
	}
}

// collect reads the weights, and returns all tensors in topological order.
func (a *analysis) collect() (allStats []*tensorStats) {
	var weights *compare.Weights
	if a.Float != nil {
		weights = compare.NewWeights(a.Float)
	}
	listed := map[model.Value]bool{}
	eachNode(a.model.Graph(), func(n model.Node) {
		for _, v := range inputsAndOutputs(n) {
			if _, isQuantized := a.decoder.Encodings[v]; !isQuantized || listed[v] || a.ctx.Err() != nil {
				continue
			}
			listed[v] = true
			a.readWeight(v, weights)
			a.progress("Reading the weights", len(listed), len(a.decoder.Encodings))
			if t := a.stats[v]; t != nil {
				allStats = append(allStats, t)
			}
		}
	})
	if a.Comparison != nil {
		for _, p := range a.Comparison.Values {
			if t := a.stats[p.B]; t != nil {
				t.SNR, t.added = p.SNR, p.Added
			}
		}
	}
	return allStats
}

func (a *analysis) readWeight(v model.Value, weights *compare.Weights) {
	stored := quant.Constant(a.ctx, v)
	if stored == nil || a.stats[v] != nil {
		return
	}
	codes, params := a.count(v, stored, nil)
	if params == nil || weights == nil {
		return
	}
	if match, found := weights.Match(a.ctx, v.Name(), params.Dequantize(codes)); found && !math.IsInf(match.Error, 0) {
		t := a.stats[v]
		t.SNR, t.added, t.factor = match.SNR, match.Error, match.Factor
		if t.Levels == 0 && match.MaxAbs <= math.Abs(t.Scale) { // a bias near 0 has a large but harmless relative error
			t.added = 0
		}
	}
}

// eachNode visits the nodes in topological order, and the nodes of a subgraph before their owner.
func eachNode(g *model.Graph, visit func(model.Node)) {
	for n := range g.Ordered() {
		for _, inner := range n.Subgraphs() {
			eachNode(inner, visit)
		}
		visit(n)
	}
}

func inputsAndOutputs(n model.Node) (values []model.Value) {
	for slot := range n.NumInputs() {
		values = append(values, quant.Input(n, slot))
	}
	for slot := range n.NumOutputs() {
		values = append(values, quant.Output(n, slot))
	}
	return values
}
