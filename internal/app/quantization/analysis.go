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

func (s *analysis) progress(stage string, done, total int) {
	if s.Progress != nil {
		s.Progress(stage, int64(done), int64(total))
	}
}

func (s *analysis) observeRun(inputs map[string]eval.Value) error {
	session, err := cmp.Or[runner.Engine](s.Engine, runner.Builtin{}).Load(s.ctx, s.model)
	if err != nil {
		return err
	}
	defer session.Close()
	g, done := s.model.Graph(), 0
	countInput := func(v model.Value, data array.Value) { s.count(v, data, nil) }
	for _, visit := range []func(model.Value, array.Value){s.decoder.Record, countInput} {
		for name, given := range inputs {
			if v, defined := g.Value(name); defined {
				visit(v, raw.Of(given))
			}
		}
	}
	observe := func(step eval.Step) error {
		if s.observe(step); len(step.Within) == 0 {
			done++
			s.progress("Counting levels", done, g.NumNodes())
		}
		return nil
	}
	options := eval.Options{Memory: s.Memory, Threads: s.Threads, Seed: s.Seed, Transient: true, Observer: observe}
	_, _, err = session.Run(s.ctx, inputs, options)
	return err
}

func (s *analysis) observe(step eval.Step) {
	for slot, data := range step.Outputs {
		s.decoder.Record(quant.Output(step.Node, slot), raw.Of(data))
	}
	if step.Node.IsConstant() || quant.IsDataMovement(step.Node) { // a moved value shares the statistics of its source
		return
	}
	var floats *array.Array
	if quant.IsQuantizeOrDequantize(step.Node) && len(step.Inputs) > 0 {
		floats, _ = raw.Of(step.Inputs[0]).(*array.Array)
	}
	for slot, data := range step.Outputs {
		s.count(quant.Output(step.Node, slot), raw.Of(data), floats)
	}
}

// collect reads the weights, and returns all tensors in topological order.
func (s *analysis) collect() (allStats []*tensorStats) {
	var weights *compare.Weights
	if s.Float != nil {
		weights = compare.NewWeights(s.Float)
	}
	listed := map[model.Value]bool{}
	eachNode(s.model.Graph(), func(n model.Node) {
		for _, v := range inputsAndOutputs(n) {
			if _, isQuantized := s.decoder.Encodings[v]; !isQuantized || listed[v] || s.ctx.Err() != nil {
				continue
			}
			listed[v] = true
			s.readWeight(v, weights)
			s.progress("Reading the weights", len(listed), len(s.decoder.Encodings))
			if r := s.stats[v]; r != nil {
				allStats = append(allStats, r)
			}
		}
	})
	if s.Comparison != nil {
		for _, p := range s.Comparison.Values {
			if r := s.stats[p.B]; r != nil {
				r.SNR, r.added = p.SNR, p.Added
			}
		}
	}
	return allStats
}

func (s *analysis) readWeight(v model.Value, weights *compare.Weights) {
	stored := quant.Constant(s.ctx, v)
	if stored == nil || s.stats[v] != nil {
		return
	}
	codes, params := s.count(v, stored, nil)
	if params == nil || weights == nil {
		return
	}
	if match, found := weights.Match(s.ctx, v.Name(), params.Dequantize(codes)); found && !math.IsInf(match.Error, 0) {
		r := s.stats[v]
		r.SNR, r.added, r.factor = match.SNR, match.Error, match.Factor
		if r.Levels == 0 && match.MaxAbs <= math.Abs(r.Scale) { // a bias near 0 has a large but harmless relative error
			r.added = 0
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
