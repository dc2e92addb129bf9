package finder

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/tui/internal/ui"
)

// A hit is a record that matches.
type hit struct{ shard, record, cost int }

const maxHits = 500

func best(hits []hit) []hit {
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(a.cost-b.cost, a.shard-b.shard, a.record-b.record) })
	return hits[:min(len(hits), maxHits)]
}

// A ranking counts hits, which must come in the index's order, and keeps at least the best maxHits of them.
type ranking struct {
	hits   []hit
	count  int
	cutoff int // a hit of this cost or more is not among the best
}

func (r *ranking) add(h hit) {
	if r.count++; h.cost >= r.cutoff {
		return
	}
	if r.hits = append(r.hits, h); len(r.hits) == 4*maxHits {
		r.hits = best(r.hits)
		r.cutoff = r.hits[len(r.hits)-1].cost
	}
}

// prepare parses a query and waits for the index. If isReady is true, err can only be a parse error.
func (idx *index) prepare(ctx context.Context, typed string, s *ui.State) (f filter, isReady bool, err error) {
	if f, err = parse(typed); f.hasContent != nil && s.Run.Recording == nil {
		return f, false, errors.New("this asks about a run's values; press esc, and then r to run the model")
	}
	select {
	case <-idx.ready:
	case <-ctx.Done():
		return f, false, ctx.Err()
	}
	f.operators = matchOperators(f.op, idx.operators)
	return f, true, err
}

// nodes returns every node that matches, in the model's order.
func (idx *index) nodes(ctx context.Context, typed string, s *ui.State) ([]model.Node, error) {
	f, _, err := idx.prepare(ctx, typed, s)
	if err != nil {
		return nil, err
	}
	byShard := make([][]model.Node, len(idx.shards))
	idx.eachShard(ctx, func(_, i int) {
		shard := idx.shards[i]
		for _, r := range shard.records {
			if r.kind == nodeKind && f.cost(shard, r, s) != noMatch {
				byShard[i] = append(byShard[i], shard.entry(r).at.Node)
			}
		}
	})
	return slices.Concat(byShard...), ctx.Err()
}

// search returns the best entries, and how many match. If none matches, it treats the query as a pasted error message. It does not change
// s.
func (idx *index) search(ctx context.Context, typed string, s *ui.State) (found []entry, total int, err error) {
	if strings.TrimSpace(typed) == "" {
		return nil, 0, nil
	}
	f, isReady, err := idx.prepare(ctx, typed, s)
	if !isReady {
		return nil, 0, err
	}
	if err == nil {
		found, total = idx.rank(ctx, &f, s)
	}
	if total == 0 && f.hasContent == nil {
		if named := idx.namedIn(ctx, typed); len(named) > 0 {
			return named, len(named), nil
		}
	}
	return found, total, err
}

func (idx *index) rank(ctx context.Context, f *filter, s *ui.State) (found []entry, total int) {
	rankings := [workers]ranking{{cutoff: math.MaxInt}, {cutoff: math.MaxInt}}
	idx.eachShard(ctx, func(worker, i int) {
		ranked, shard := rankings[worker], idx.shards[i] // a copy, so that the workers do not write to one cache line
		for j, r := range shard.records {
			if cost := f.cost(shard, r, s); cost != noMatch {
				ranked.add(hit{i, j, cost})
			}
		}
		rankings[worker] = ranked
	})
	for _, h := range best(slices.Concat(rankings[0].hits, rankings[1].hits)) {
		shard := idx.shards[h.shard]
		found = append(found, shard.entry(shard.records[h.record]))
	}
	return found, rankings[0].count + rankings[1].count
}
