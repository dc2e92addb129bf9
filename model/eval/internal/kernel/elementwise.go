package kernel

import (
	"slices"
	"sync"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// inPlace lets a kernel's element-wise steps overwrite an operand that no other node needs.
// The kernel must use each input and each intermediate tensor in only one such step.
func inPlace(k Kernel) Kernel {
	return func(c *call) {
		c.inPlace = true
		k(c)
	}
}

// outputOrOperand returns the output tensor for an element-wise step. It reuses an operand's memory if that operand may be overwritten.
func outputOrOperand[R, A, B array.Element](c *call, shape array.Shape, a []A, b []B) tensor[R] {
	if size := shape.Len(); c.inPlace && array.IsPooled[R](size) {
		for _, operand := range [...]any{a, b} {
			if data, ok := operand.([]R); ok && len(data) == size && c.mayOverwrite(array.Of(data, shape...)) {
				return tensor[R]{shape, data}
			}
		}
	}
	return uninitializedTensor[R](c, shape...)
}

func (c *call) mayOverwrite(a *array.Array) bool {
	return c.host.MayOverwrite(a) && !slices.ContainsFunc(c.inputs[slices.IndexFunc(c.inputs, a.Aliases)+1:], a.Aliases)
}

// mapRuns applies a function to a tensor, one run at a time. A run is a slice of consecutive elements. The function must set
// all of out, which may be x itself.
func mapRuns[R, T array.Element](c *call, x tensor[T], run func(out []R, x []T)) tensor[R] {
	y := outputOrOperand[R, T, T](c, x.shape, x.data, nil)
	c.parallelChunks(len(x.data), 1, func(from, to int) { run(y.data[from:to], x.data[from:to]) })
	return y
}

// mapEach is like [mapRuns] for a function of one element.
func mapEach[R, T array.Element](c *call, x tensor[T], f func(T) R) tensor[R] {
	return mapRuns(c, x, func(out []R, x []T) {
		for i, v := range x {
			out[i] = f(v)
		}
	})
}

// zipRuns is like [mapRuns] for two tensors, which it broadcasts. The three runs have one length.
func zipRuns[R, A, B array.Element](c *call, a tensor[A], b tensor[B], run func(out []R, a []A, b []B)) tensor[R] {
	shape := c.broadcast(a.shape, b.shape)
	y := outputOrOperand[R](c, shape, a.data, b.data)
	if n := len(y.data); len(a.data) == n && len(b.data) == n {
		c.parallelChunks(n, 1, func(from, to int) { run(y.data[from:to], a.data[from:to], b.data[from:to]) })
		return y
	}
	c.parallelChunks(len(y.data), 1, func(from, to int) {
		left, right := newBroadcastReader(a, shape, to-from), newBroadcastReader(b, shape, to-from)
		for ; from < to; from += maxRunLength {
			end := min(from+maxRunLength, to)
			run(y.data[from:end], left.run(from, end), right.run(from, end))
		}
		left.close()
		right.close()
	})
	return y
}

// zipEach is like [zipRuns] for a function of two elements.
func zipEach[R, A, B array.Element](c *call, a tensor[A], b tensor[B], f func(A, B) R) tensor[R] {
	return zipRuns(c, a, b, func(out []R, a []A, b []B) {
		for i := range out {
			out[i] = f(a[i], b[i])
		}
	})
}

// maxRunLength keeps the buffer of a broadcast operand in the L1 cache.
const maxRunLength = 1024

// A broadcastReader yields runs of a broadcast operand. It uses a buffer to keep the runs long even if the operand is short,
// like a bias or the mean of each row.
type broadcastReader[T array.Element] struct {
	data   []T
	walk   array.Walk
	buffer *[maxRunLength]T // nil if nothing is repeated
}

// runBuffers holds a pool for each type, since a buffer is often larger than the node's result.
var runBuffers [model.Complex128 + 1]sync.Pool

func newBroadcastReader[T array.Element](t tensor[T], shape array.Shape, count int) broadcastReader[T] {
	r := broadcastReader[T]{data: t.data}
	if len(t.data) == shape.Len() {
		return r
	}
	if r.buffer, _ = runBuffers[array.ElemOf[T]()].Get().(*[maxRunLength]T); r.buffer == nil {
		r.buffer = new([maxRunLength]T)
	}
	if len(t.data) == 1 {
		fill(r.buffer[:min(count, maxRunLength)], t.data[0])
	} else {
		r.walk = array.NewWalk(t.shape.Layout().BroadcastTo(shape))
	}
	return r
}

func (r *broadcastReader[T]) close() {
	if r.buffer != nil {
		runBuffers[array.ElemOf[T]()].Put(r.buffer)
	}
}

func (r *broadcastReader[T]) run(from, to int) []T {
	if r.buffer == nil {
		return r.data[from:to]
	}
	run, filled := r.buffer[:to-from], 0
	if len(r.data) == 1 {
		return run
	}
	isRepeated := r.walk.Steps()[0] == 0
	r.walk.Runs(from, to, func(at array.Offsets, n int) {
		switch {
		case isRepeated:
			fill(run[filled:][:n], r.data[at[0]])
		case n == len(run):
			run = r.data[at[0]:][:n]
		default:
			copy(run[filled:], r.data[at[0]:][:n])
		}
		filled += n
	})
	return run
}

func fill[T any](values []T, v T) {
	const minCopyLength = 32 // shorter slices are faster with a loop
	for i := range values[:min(len(values), minCopyLength)] {
		values[i] = v
	}
	for done := minCopyLength; done < len(values); done *= 2 {
		copy(values[done:], values[:done])
	}
}
