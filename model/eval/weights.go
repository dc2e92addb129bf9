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
	// A weight of at least largeWeight bytes is read by all threads, ahead of its use, or only in part.
	largeWeight = 128 << 10

	// readChunk is how many elements one task reads.
	readChunk = 64 << 10

	// Another weight is started while fewer than readAhead bytes wait for their nodes.
	readAhead = 4 << 20
)

// A reading is a weight that the workers are reading. It holds its array.
type reading struct {
	array *array.Array
	job   *workers.Job
	err   atomic.Pointer[error]
}

// A readQueue is the weights that are read ahead.
type readQueue struct {
	upcoming []firstUse
	readings map[*onnxpb.TensorProto]*reading
	bytes    int64
}

// Read implements [kernel.Host].
func (r *run) Read(t model.Tensor) (*array.Array, error) {
	if a := r.cache.kept[raw.Of(t)]; a != nil {
		return a, nil
	}
	start := time.Now()
	defer func() { r.overhead += time.Since(start) }()
	a, err := r.readNow(t)
	if err == nil && r.keeps(0) {
		r.keep(raw.Of(t), a)
	}
	return a, err
}

func (r *run) readNow(t model.Tensor) (*array.Array, error) {
	if r.queue.readings[raw.Of(t)] == nil {
		stored, isLarge := openLarge(t)
		if !isLarge {
			return readWhole(r.ctx, r.memory, t)
		}
		if err := r.startReading(stored); err != nil {
			return nil, err
		}
	}
	a, err := r.finishReading(raw.Of(t))
	r.memory.lend(a)
	r.memory.hold(a, -1)
	r.memory.reserved += a.Bytes()
	return a, err
}

func readWhole(ctx context.Context, memory *budget, t model.Tensor) (*array.Array, error) {
	if err := t.CheckData(); err != nil {
		return nil, err
	}
	if err := memory.reserve(bytesOf(t)); err != nil {
		return nil, fmt.Errorf("%s %w", t.Type(), err)
	}
	return array.Read(ctx, t)
}

func bytesOf(t model.Tensor) int64 { return array.BytesFor(t.Elem(), array.ShapeOf(t.Dims())) }

func openLarge(t model.Tensor) (array.Stored, bool) {
	if t.Size() < largeWeight {
		return array.Stored{}, false
	}
	return array.Open(t)
}

func (r *run) startReading(stored array.Stored) error {
	defer r.memory.rewind(r.memory.mark())
	t := stored.Tensor
	a, _, err := r.memory.borrow(t.Elem(), array.ShapeOf(t.Dims()))
	if err != nil {
		return fmt.Errorf("%s %w", t.Type(), err)
	}
	w := &reading{array: a}
	w.job = r.workers.Start((a.Len()+readChunk-1)/readChunk, func(i int) {
		if w.err.Load() != nil {
			return
		}
		if err := stored.ReadAt(r.ctx, a.Range(i*readChunk, min((i+1)*readChunk, a.Len())), i*readChunk); err != nil {
			w.err.Store(&err)
		}
	})
	r.memory.hold(a, 1)
	r.queue.readings[raw.Of(t)], r.queue.bytes = w, r.queue.bytes+a.Bytes()
	return nil
}

// finishReading leaves the array held.
func (r *run) finishReading(t *onnxpb.TensorProto) (*array.Array, error) {
	w := r.queue.readings[t]
	w.job.Wait()
	delete(r.queue.readings, t)
	r.queue.bytes -= w.array.Bytes()
	if err := w.err.Load(); err != nil {
		return w.array, *err
	}
	return w.array, nil
}

// readAhead starts on the weights that the main graph needs from a step on.
// What is wrong with one is reported when its node needs it.
func (r *run) readAhead(f *frame, step int) {
	for q := &r.queue; len(q.upcoming) > 0 && q.bytes < readAhead && r.workers.Threads() > 1; q.upcoming = q.upcoming[1:] {
		next := q.upcoming[0]
		t, _ := next.weight.Initializer()
		if next.step < step || f.values[next.weight.Index()] != nil || r.cache.kept[raw.Of(t)] != nil || !r.memory.hasRoomFor(2*bytesOf(t)) {
			continue
		}
		if stored, ok := array.Open(t); ok {
			_ = r.startReading(stored) // there is room
		}
	}
}

// dropReadings gives up the weights that were read ahead.
func (r *run) dropReadings() {
	for t, w := range r.queue.readings {
		w.err.Store(new(error)) // skips the chunks that have not begun
		a, _ := r.finishReading(t)
		r.memory.hold(a, -1)
	}
}
