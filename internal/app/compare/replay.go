package compare

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/memory"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/onnxpb"
)

// A replay runs B again with A's values substituted for their counterparts, so that no error propagates from one pair to the next. The
// substituted values become inputs, which any engine can take. B is cut into segments, so that only a few of those values are in memory at
// once.
type replay struct {
	*job

	// carried holds the values that later segments read, and lastRead the position of each value's last consumer.
	carried  map[model.Value]eval.Value
	lastRead map[model.Value]int

	done int
}

// canSubstitute is false for a value that decides shapes or a scale, since other values must stay consistent with that value.
func (j *job) canSubstitute(pair *valuePair) bool {
	e := j.b.decoder.Encodings[pair.B]
	_, hasFixedScale := elements.OfValue(e.Scale)
	return pair.Error > 0 && !pair.isIgnored && pair.b.isComputed() && !pair.b.isConstant() && areComparable(pair.a, pair.b) &&
		!j.b.decoder.IsParameter(pair.B) && (pair.b.quantParams == nil || hasFixedScale)
}

// replay sets each pair's localError. If a node fails, the later pairs keep the error of the first run.
func (j *job) replay() error {
	const maxBytes, maxNodes = 128 << 20, 10_000
	r := &replay{job: j, carried: map[model.Value]eval.Value{}, lastRead: map[model.Value]int{}}
	substitutes := false
	for _, pair := range j.pairs {
		pair.localError, pair.isSubstituted = pair.Error, false
		substitutes = substitutes || j.canSubstitute(pair)
	}
	if !substitutes {
		return nil
	}
	for i, n := range j.b.executed {
		for _, v := range op.Operands(n) {
			r.lastRead[v] = i
		}
	}
	byteLimit, start, size := min(maxBytes, memory.Limit(j.Memory)/4), 0, int64(0)
	for i, n := range j.b.executed {
		for _, b := range j.b.resultsOf(n) {
			if pair := j.pairs[b.value]; pair != nil && j.canSubstitute(pair) {
				size += array.BytesFor(b.elem, b.parts[0].shape)
			}
		}
		if size < byteLimit && i-start < maxNodes && i < len(j.b.executed)-1 {
			continue
		}
		if proceed, err := r.runSegment(j.b.executed[start:i+1], i+1); !proceed {
			return err
		}
		start, size = i+1, 0
	}
	return nil
}

func (r *replay) substitutedPair(v model.Value) *valuePair {
	if pair := r.pairs[v]; pair != nil && r.canSubstitute(pair) {
		return pair
	}
	return nil
}

// substitute returns A's value in the type of B's.
func (r *replay) substitute(pair *valuePair, a flatValue) *array.Array {
	if pair.b.quantParams != nil {
		return pair.b.quantParams.Quantize(a.parts[0])
	}
	return a.parts[0].As(pair.b.elem)
}

// runSegment runs some consecutive nodes. end is the position after the last of them.
func (r *replay) runSegment(nodes []model.Node, end int) (proceed bool, err error) {
	segment, inputs := r.buildSegment(nodes, end)
	side := r.b.Side
	side.Model = r.b.graph.Rewrite(raw.NewRef(segment))
	ran, err := r.execute(side, inputs, func(step eval.Step) error {
		if len(step.Within) == 0 {
			r.b.eachResult(nodes[step.Node.Index()], step, r.observe)
			r.done++
			r.progress("Finding the cause", r.done, len(r.b.executed))
		}
		return r.store.err
	})
	for v := range r.carried {
		if r.lastRead[v] < end {
			delete(r.carried, v)
		}
	}
	for name, data := range ran.outputs {
		if v, defined := r.b.graph.Value(name); defined {
			r.carried[v] = data
		}
	}
	if ran.failure != nil || err != nil {
		r.isEstimated = true
	}
	return !r.isEstimated, r.ctx.Err()
}

func (r *replay) observe(v model.Value, data array.Value) {
	pair := r.pairs[v]
	if pair == nil || pair.a.shapeKey == "" {
		return
	}
	a := r.load(pair.a)
	b, _ := r.b.decode(v, data)
	pair.localError, pair.isSubstituted = measure(r.ctx, a, b, Tolerance{}).Error, r.canSubstitute(pair)
	if pair.isSubstituted && (pair.b.quantParams != nil || pair.a.elem != pair.b.elem) {
		rounded, _ := r.b.decode(v, r.substitute(pair, a))
		pair.roundingError = measure(r.ctx, a, rounded, Tolerance{}).Error
	}
}

// buildSegment returns a graph of some nodes, and its inputs. A substituted value becomes an input, and its producer writes another name.
func (r *replay) buildSegment(nodes []model.Node, end int) (*onnxpb.GraphProto, map[string]eval.Value) {
	whole, inputs, defined := raw.Of(r.b.graph), map[string]eval.Value{}, map[model.Value]bool{}
	g := &onnxpb.GraphProto{Name: whole.Name, SparseInitializer: whole.GetSparseInitializer()}
	for i, n := range nodes {
		for _, v := range op.Operands(n) {
			if !defined[v] {
				defined[v] = true
				r.define(g, v, inputs)
			}
		}
		p := raw.Shallow(raw.Of(n))
		p.Output = slices.Clone(p.Output)
		for slot := range p.Output {
			v, named := n.Output(slot)
			if defined[v] = r.substitutedPair(v) == nil; !defined[v] {
				p.Output[slot] = r.unusedName(v.Name())
			}
			if named && (defined[v] && r.lastRead[v] >= end || i == len(nodes)-1) {
				g.Output = append(g.Output, &onnxpb.ValueInfoProto{Name: &p.Output[slot]})
			}
		}
		g.Node = append(g.Node, p)
	}
	return g, inputs
}

func (r *replay) define(g *onnxpb.GraphProto, v model.Value, inputs map[string]eval.Value) {
	given := r.b.inputs[v.Name()]
	if pair := r.substitutedPair(v); pair != nil {
		given = eval.ValueOf(r.substitute(pair, r.load(pair.a)))
	} else if given.IsZero() {
		given = r.carried[v]
	}
	if t, isWeight := v.Initializer(); !given.IsZero() {
		declared := given.Type()
		if v.IsInput() && v.Type().Kind != model.TensorKind {
			declared = v.Type()
		}
		g.Input, inputs[v.Name()] = append(g.Input, &onnxpb.ValueInfoProto{Name: new(v.Name()), Type: declared.Proto()}), given
	} else if isWeight {
		if _, _, isSparse := t.Sparse(); !isSparse {
			g.Initializer = append(g.Initializer, raw.Of(t))
		}
	}
}

func (r *replay) unusedName(name string) string {
	for isUsed := true; isUsed; _, isUsed = r.b.graph.Value(name) {
		name += " (computed)"
	}
	return name
}
