package eval

import (
	"fmt"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/memory"
	"onnxtui/model"
)

// A memoryBudget accounts for the memory of a run, and reuses arrays whose reference count drops to 0.
type memoryBudget struct {
	limit     int64
	liveBytes int64 // values in frames, and cached or prefetched weights
	reserved  int64 // bytes that the running nodes have reserved

	// refCounts counts the references to an array's data, so that a Reshape costs nothing.
	refCounts map[array.Identity]int

	pool         *array.Pool
	reusesMemory bool
	temporaries  []*array.Array // arrays that the running nodes refer to

	// evictCaches frees the cached and prefetched weights.
	evictCaches func()
}

// An array smaller than minSharedBytes is charged once for each reference to it, which is faster than detecting shared data.
const minSharedBytes = 4 << 10

// The pool keeps up to maxFreeBytes of free memory for reuse, or twice the memory in use if that is more. The limit still applies.
const maxFreeBytes = 64 << 20

func newMemoryBudget(limit int64) *memoryBudget {
	return &memoryBudget{limit: memory.Limit(limit), refCounts: map[array.Identity]int{}, pool: new(array.Pool), evictCaches: func() {}}
}

// addRef adds (change 1) or removes (change -1) a reference to a value from a frame, the cache or a prefetch.
func (b *memoryBudget) addRef(v array.Value, change int) {
	a, isArray := v.(*array.Array)
	if v == nil {
		return
	} else if !isArray {
		array.Each(v, func(item *array.Array) {
			b.liveBytes += int64(change) * item.Bytes()
			b.pool.Detach(item)
		})
		return
	}
	b.pool.AddRef(a, change)
	if bytes := a.Bytes(); bytes < minSharedBytes {
		b.liveBytes += int64(change) * bytes
		return
	}
	id := a.Identity()
	before := b.refCounts[id]
	if before == 0 || before+change == 0 {
		b.liveBytes += int64(change) * a.Bytes()
	}
	if b.refCounts[id] = before + change; before+change == 0 {
		delete(b.refCounts, id)
	}
}

// reserve charges bytes to the running node. The error starts with "needs", so the caller must put a subject before it.
func (b *memoryBudget) reserve(bytes int64) error {
	if bytes > b.limit-b.liveBytes-b.reserved {
		b.evictCaches()
	}
	if inUse := b.liveBytes + b.reserved; bytes > b.limit-inUse {
		return fmt.Errorf("needs %s, which with the %s in use %w of %s",
			display.Bytes(bytes), display.Bytes(inUse), ErrMemory, display.Bytes(b.limit))
	}
	b.reserved += bytes
	return nil
}

// canCache reports whether there is room to cache or prefetch this many bytes.
func (b *memoryBudget) canCache(bytes int64) bool { return bytes < b.limit/2-b.liveBytes-b.reserved }

// allocate returns an array that is valid until the running node is done, or longer if a frame refers to it. The elements are
// uninitialized unless zeroed is true.
func (b *memoryBudget) allocate(elem model.Elem, shape array.Shape) (a *array.Array, zeroed bool, err error) {
	if err := b.reserve(array.BytesFor(elem, shape)); err != nil {
		return nil, false, err
	}
	if !b.reusesMemory {
		return array.New(elem, shape...), true, nil
	}
	a, zeroed = b.pool.New(elem, shape...)
	b.temporaries = append(b.temporaries, a)
	if inUse := b.liveBytes + b.reserved; zeroed {
		b.pool.Trim(min(max(maxFreeBytes, 2*inUse), b.limit-inUse))
	}
	return a, zeroed, nil
}

// addTemporary keeps a value alive until the running node is done.
func (b *memoryBudget) addTemporary(v array.Value) {
	array.Each(v, func(a *array.Array) {
		b.pool.AddRef(a, 1)
		b.temporaries = append(b.temporaries, a)
	})
}

// detach removes a value from the pool, so that its memory is never reused.
func (b *memoryBudget) detach(v array.Value) { array.Each(v, b.pool.Detach) }

// A memoryMark is the amount of reserved memory and temporaries at one moment.
type memoryMark struct {
	reserved    int64
	temporaries int
}

func (b *memoryBudget) mark() memoryMark { return memoryMark{b.reserved, len(b.temporaries)} }

// releaseSince releases the reservations and temporaries made since a mark.
func (b *memoryBudget) releaseSince(start memoryMark) {
	for _, a := range b.temporaries[start.temporaries:] {
		b.pool.AddRef(a, -1)
	}
	clear(b.temporaries[start.temporaries:])
	b.reserved, b.temporaries = start.reserved, b.temporaries[:start.temporaries]
}
