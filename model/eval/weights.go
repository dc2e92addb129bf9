package eval

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval/internal/workers"
	"onnxtui/model/onnxpb"
)

const (
	// A weight of at least largeWeightBytes bytes is read by all threads, ahead of its use, or only in part.
	largeWeightBytes = 128 << 10

	// readChunkElements is how many elements one task reads.
	readChunkElements = 64 << 10

	// Prefetching pauses while maxPrefetchBytes of prefetched weights are waiting for their nodes.
	maxPrefetchBytes = 4 << 20
)

// A weightRead is a weight that the workers are reading in the background. It holds a reference to its array.
type weightRead struct {
	array *array.Array
	job   *workers.Job
	err   atomic.Pointer[error]
}

// A prefetchQueue tracks the weights that are read before their nodes run.
type prefetchQueue struct {
	upcoming []firstUse
	reads    map[*onnxpb.TensorProto]*weightRead
	bytes    int64
}

// Read implements [kernel.Host].
func (r *run) Read(t model.Tensor) (*array.Array, error) {
	if a := r.cache.weights[raw.Of(t)]; a != nil {
		return a, nil
	}
	start := time.Now()
	defer func() { r.overhead += time.Since(start) }()
	a, err := r.readUncached(t)
	if err == nil && r.shouldCache(0) {
		r.addToCache(raw.Of(t), a)
	}
	return a, err
}

func (r *run) readUncached(t model.Tensor) (*array.Array, error) {
	if r.prefetched.reads[raw.Of(t)] == nil {
		lazy, isLarge := openLarge(t)
		if !isLarge {
			return readWhole(r.ctx, r.memory, t)
		}
		if err := r.startRead(lazy); err != nil {
			return nil, err
		}
	}
	a, err := r.finishRead(raw.Of(t))
	r.memory.addTemporary(a)
	r.memory.addRef(a, -1)
	r.memory.reserved += a.Bytes()
	return a, err
}

func readWhole(ctx context.Context, memory *memoryBudget, t model.Tensor) (*array.Array, error) {
	if err := t.CheckData(); err != nil {
		return nil, err
	}
	if err := memory.reserve(bytesOf(t)); err != nil {
		return nil, fmt.Errorf("%s %w", t.Type(), err)
	}
	return array.Read(ctx, t)
}

func bytesOf(t model.Tensor) int64 { return array.BytesFor(t.Elem(), array.ShapeOf(t.Dims())) }

func openLarge(t model.Tensor) (array.LazyTensor, bool) {
	if t.Size() < largeWeightBytes {
		return array.LazyTensor{}, false
	}
	return array.Open(t)
}

func (r *run) startRead(lazy array.LazyTensor) error {
	defer r.memory.releaseSince(r.memory.mark())
	t := lazy.Tensor
	a, _, err := r.memory.allocate(t.Elem(), array.ShapeOf(t.Dims()))
	if err != nil {
		return fmt.Errorf("%s %w", t.Type(), err)
	}
	w := &weightRead{array: a}
	w.job = r.workers.Start((a.Len()+readChunkElements-1)/readChunkElements, func(i int) {
		if w.err.Load() != nil {
			return
		}
		start := i * readChunkElements
		if err := lazy.ReadAt(r.ctx, a.Range(start, min(start+readChunkElements, a.Len())), start); err != nil {
			w.err.Store(&err)
		}
	})
	r.memory.addRef(a, 1)
	r.prefetched.reads[raw.Of(t)], r.prefetched.bytes = w, r.prefetched.bytes+a.Bytes()
	return nil
}

// finishRead waits for a read. The caller takes over the read's reference to the array.
func (r *run) finishRead(t *onnxpb.TensorProto) (*array.Array, error) {
	w := r.prefetched.reads[t]
	w.job.Wait()
	delete(r.prefetched.reads, t)
	r.prefetched.bytes -= w.array.Bytes()
	if err := w.err.Load(); err != nil {
		return w.array, *err
	}
	return w.array, nil
}

// prefetch starts reading the weights that the main graph needs from a node on. A read error is reported when a node needs the weight.
func (r *run) prefetch(f *frame, nodeIndex int) {
	for q := &r.prefetched; len(q.upcoming) > 0 && q.bytes < maxPrefetchBytes && r.workers.Threads() > 1; q.upcoming = q.upcoming[1:] {
		next := q.upcoming[0]
		t, _ := next.weight.Initializer()
		isLoaded := f.values[next.weight.Index()] != nil || r.cache.weights[raw.Of(t)] != nil
		if next.nodeIndex < nodeIndex || isLoaded || !r.memory.canCache(2*bytesOf(t)) {
			continue
		}
		if lazy, ok := array.Open(t); ok {
			_ = r.startRead(lazy) // canCache has checked that there is room
		}
	}
}

// cancelReads cancels all prefetches and frees their arrays.
func (r *run) cancelReads() {
	for t, w := range r.prefetched.reads {
		w.err.Store(new(error)) // skips the chunks that have not begun
		a, _ := r.finishRead(t)
		r.memory.addRef(a, -1)
	}
}
