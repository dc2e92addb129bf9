// Package finder searches all the names and text of a model.
package finder

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"onnxtui/model"
	"onnxtui/tui/internal/ui"
)

// An index holds everything that can be found in a model, once ready is closed.
type index struct {
	model     *model.Model
	ready     chan struct{}
	shards    []*shard
	operators map[string]bool
}

// shardSize is how many nodes or values one shard covers.
const shardSize = 4096

// build reads the whole model, and then closes ready. If the context ends first, the index is never ready.
func (idx *index) build(ctx context.Context, progress ui.Progress) {
	var fills []func(*shardBuilder)
	addShard := func(g *model.Graph, fill func(*shardBuilder)) {
		idx.shards, fills = append(idx.shards, &shard{graph: g}), append(fills, fill)
	}
	addShard(nil, func(b *shardBuilder) { b.addMetadata(ownedByGraph, 0, idx.model.Metadata()) })
	for _, f := range idx.model.Functions() {
		addShard(f.Body(), func(b *shardBuilder) { b.addFunction(f) })
	}
	for g := range idx.model.Graphs() {
		if metadata := g.Metadata(); metadata != nil {
			addShard(g, func(b *shardBuilder) { b.addMetadata(ownedByGraph, 0, metadata) })
		}
		for first := 0; first < g.NumNodes(); first += shardSize {
			addShard(g, func(b *shardBuilder) { b.addNodes(first, min(first+shardSize, g.NumNodes())) })
		}
		for values := range slices.Chunk(slices.Collect(g.Values()), shardSize) {
			addShard(g, func(b *shardBuilder) { b.addValues(values) })
		}
	}

	builders := [workers]shardBuilder{{operators: map[string]bool{}}, {operators: map[string]bool{}}}
	var done atomic.Int64
	idx.eachShard(ctx, func(worker, i int) {
		builders[worker].build(idx.shards[i], fills[i])
		if count := done.Add(1); worker == 0 {
			progress(indexTask, count, int64(len(idx.shards)))
		}
	})
	if ctx.Err() == nil {
		idx.operators = builders[0].operators
		maps.Copy(idx.operators, builders[1].operators)
		close(idx.ready)
	}
}

const workers = 2

// eachShard visits all shards in parallel. Each worker gets its shards in ascending order. It stops when the context ends.
// Worker 0 is the calling goroutine, and a panic of worker 1 is raised again there.
func (idx *index) eachShard(ctx context.Context, visit func(worker, shard int)) {
	var next atomic.Int64
	work := func(worker int) {
		for i := int(next.Add(1) - 1); i < len(idx.shards) && ctx.Err() == nil; i = int(next.Add(1) - 1) {
			visit(worker, i)
		}
	}
	panicked := make(chan any, 1)
	go func() {
		defer func() { panicked <- recover() }()
		work(1)
	}()
	work(0)
	if cause := <-panicked; cause != nil {
		panic(cause)
	}
}
