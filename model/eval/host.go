package eval

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// This file holds what a run offers to kernels, as a [kernel.Host].

func (r *run) Context() context.Context { return r.ctx }

func (r *run) Threads() int { return r.options.Threads }

func (r *run) Reserve(bytes int64) error { return r.memory.reserve(bytes) }

// Read keeps a tensor that a loop reads again, so that later iterations do not go to the file.
func (r *run) Read(t model.Tensor) (*array.Array, error) {
	if a := r.kept[raw.Of(t)]; a != nil {
		return a, nil
	}
	start := time.Now()
	defer func() { r.overhead += time.Since(start) }()
	if err := t.CheckData(); err != nil {
		return nil, err
	}
	if err := r.Reserve(array.BytesFor(t.Elem(), array.ShapeOf(t.Dims()))); err != nil {
		return nil, fmt.Errorf("%s %w", t.Type(), err)
	}
	a, err := array.Read(r.ctx, t)
	if err == nil && slices.ContainsFunc(r.within, func(s Scope) bool { return s.Iteration > 0 }) && r.memory.isRoomy() {
		if r.kept == nil {
			r.kept = map[*onnxpb.TensorProto]*array.Array{}
		}
		r.kept[raw.Of(t)] = a
		r.memory.hold(a, 1)
	}
	return a, err
}

func (r *run) forgetKept() {
	for _, a := range r.kept {
		r.memory.hold(a, -1)
	}
	r.kept = nil
}

// Random seeds a node by its outputs' names, so that its numbers survive edits to the rest of the model.
func (r *run) Random(n op.Node) *rand.Rand {
	if r.generators == nil {
		r.generators = map[model.Node]*rand.Rand{}
	}
	if r.generators[n.Node] == nil {
		names := fnv.New64a()
		_, _ = fmt.Fprint(names, n.Outputs()) // a hash never fails
		source := rand.NewPCG(r.options.Seed, names.Sum64())
		if seed, given := n.Given("seed"); given {
			source.Seed(uint64(seed.Int()), uint64(math.Float32bits(seed.Float())))
		}
		r.generators[n.Node] = rand.New(source)
	}
	return r.generators[n.Node]
}
