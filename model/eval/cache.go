package eval

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model/eval/internal/kernel"
)

// A Cache speeds up later runs of a plan. It keeps scratch memory, the weights, and arrays derived from the weights.
// The weights and derived arrays use at most half of [Options.Memory], and are evicted if a node needs that memory. The zero value works.
// A Cache serves one run at a time, and is reset when it is used with another plan.
type Cache struct {
	plan *Plan
	pool array.Pool

	// weights holds initializers by their TensorProto, and derived arrays by their derivedKey.
	weights  map[any]*array.Array
	isCached map[array.Identity]bool

	memos map[*graphPlan][]memo
}

// Release lets later runs reuse the memory of an output of a run with [Options.Stepping]. Each output may be released once, between runs,
// and must not be used afterwards.
func (c *Cache) Release(output Value) {
	if a, isArray := raw.Of(output).(*array.Array); isArray {
		c.pool.AddRef(a, -1)
	}
}

// A derivedKey identifies an array that is derived from weights, such as a packed matrix.
type derivedKey struct {
	derivation kernel.Derivation
	sources    [2]array.Identity
}

// useCache adopts the caller's cache. Without one, weights are kept only until the outermost loop is done.
func (r *run) useCache() {
	if r.cache = r.options.Cache; r.cache == nil {
		r.cache = new(Cache)
	}
	if r.cache.plan != r.plan {
		*r.cache = Cache{plan: r.plan}
	}
	r.memory.pool = &r.cache.pool
	for _, a := range r.cache.weights {
		r.memory.addRef(a, 1)
	}
	if !r.memory.canCache(0) {
		r.clearCache()
	}
}

// shouldCache reports whether data of this size is likely to be needed again, and fits in the cache.
func (r *run) shouldCache(bytes int64) bool {
	repeats := r.options.Cache != nil || slices.ContainsFunc(r.scopes, func(s Scope) bool { return s.Iteration > 0 })
	return repeats && r.memory.canCache(bytes)
}

func (r *run) addToCache(key any, a *array.Array) {
	if r.cache.weights == nil {
		r.cache.weights, r.cache.isCached = map[any]*array.Array{}, map[array.Identity]bool{}
	}
	r.memory.detach(a)
	r.memory.addRef(a, 1)
	r.cache.weights[key], r.cache.isCached[a.Identity()] = a, true
}

func (r *run) clearCache() {
	for _, a := range r.cache.weights {
		r.memory.addRef(a, -1)
	}
	r.cache.weights, r.cache.isCached = nil, nil
}

// Derive implements [kernel.Host].
func (r *run) Derive(d kernel.Derivation, bytes int64, compute func() *array.Array, sources ...*array.Array) *array.Array {
	key := derivedKey{derivation: d}
	for i, source := range sources {
		if key.sources[i] = source.Identity(); !r.cache.isCached[key.sources[i]] {
			return nil
		}
	}
	a := r.cache.weights[key]
	if a == nil && r.shouldCache(bytes) {
		// Computing may evict the sources, and other weights could then take their addresses.
		if a = compute(); r.cache.isCached[key.sources[0]] {
			r.addToCache(key, a)
		}
	}
	return a
}
