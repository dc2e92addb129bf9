package eval

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/eval/internal/workers"
)

// This file implements [kernel.Host] for a run.

func (r *run) Context() context.Context { return r.ctx }

func (r *run) Workers() *workers.Pool { return r.workers }

func (r *run) Reserve(bytes int64) error { return r.memory.reserve(bytes) }

func (r *run) Allocate(elem model.Elem, shape array.Shape) (*array.Array, bool, error) {
	return r.memory.allocate(elem, shape)
}

func (r *run) MayOverwrite(a *array.Array) bool {
	temporaries, values := r.memory.temporaries[r.current.mark.temporaries:], r.current.frame.values
	isTemporary := slices.ContainsFunc(temporaries, func(temporary *array.Array) bool { return a.Aliases(temporary) })
	isLastUse := slices.ContainsFunc(r.current.planned.lastUses, func(valueIndex int) bool { return a.Aliases(values[valueIndex]) })
	return (isTemporary || isLastUse && r.options.Observer == nil) && r.memory.pool.HasOneRef(a)
}

// Random seeds a node by its attribute "seed", or else by [Options.Seed] and its outputs' names, so that edits to the rest of the model do
// not change its numbers.
func (r *run) Random(n op.Node) *rand.Rand {
	if r.generators == nil {
		r.generators = map[model.Node]*rand.Rand{}
	}
	if r.generators[n.Node] == nil {
		names := fnv.New64a()
		_, _ = fmt.Fprint(names, n.Outputs()) // a hash never fails
		source := rand.NewPCG(r.options.Seed, names.Sum64())
		if seed, given := n.Attr("seed"); given {
			low := uint64(math.Float32bits(seed.Float()))
			if r.options.Reseed {
				low ^= r.options.Seed
			}
			source.Seed(uint64(seed.Int()), low)
		}
		r.generators[n.Node] = rand.New(source)
	}
	return r.generators[n.Node]
}
