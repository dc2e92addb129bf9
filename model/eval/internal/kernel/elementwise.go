package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
)

// inPlace lets a kernel's element-wise steps overwrite an operand that no other node needs.
// The kernel must use each input and each intermediate tensor in only one such step.
func inPlace(k Kernel) Kernel {
	return func(c *call) {
		c.overwrites = true
		k(c)
	}
}

// resultOver returns the tensor for the result of an element-wise step, which may be one of its operands.
func resultOver[R array.Element](c *call, shape array.Shape, operands ...typed) tensor[R] {
	for i := 0; c.overwrites && i < len(operands); i++ {
		if t, ok := operands[i].(tensor[R]); ok && len(t.data) == shape.Len() && c.mayOverwrite(t.array()) {
			return t.reshaped(shape...)
		}
	}
	return blankTensor[R](c, shape...)
}

func (c *call) mayOverwrite(a *array.Array) bool {
	isSame := func(v array.Value) bool {
		other, isArray := v.(*array.Array)
		return isArray && other.Identity() == a.Identity()
	}
	return c.host.MayOverwrite(a) && !slices.ContainsFunc(c.inputs[slices.IndexFunc(c.inputs, isSame)+1:], isSame)
}

// mapRuns applies a function to the elements of a tensor, a run of them at a time. The function sets all of out, which may be x itself.
func mapRuns[R, T array.Element](c *call, x tensor[T], run func(out []R, x []T)) tensor[R] {
	y := resultOver[R](c, x.shape, x)
	c.parallel(len(x.data), 1, func(from, to int) { run(y.data[from:to], x.data[from:to]) })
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
	y := resultOver[R](c, shape, a, b)
	walk := array.NewWalk(shape.Layout(), a.shape.Layout().BroadcastTo(shape), b.shape.Layout().BroadcastTo(shape))
	steps, longest := walk.Steps(), longestRun
	if steps[1] != 0 && steps[2] != 0 {
		longest = len(y.data)
	}
	c.parallel(len(y.data), 1, func(from, to int) {
		left, right := runSource[A]{data: a.data, step: steps[1]}, runSource[B]{data: b.data, step: steps[2]}
		walk.Runs(from, to, func(at array.Offsets, n int) {
			for done := 0; done < n; done += longest {
				count := min(n-done, longest)
				run(y.data[at[0]+done:][:count], left.run(at[1], done, count), right.run(at[2], done, count))
			}
		})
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

// longestRun keeps a repeated element's buffer in the fastest cache.
const longestRun = 1024

// A runSource gives consecutive elements of an operand, or copies of one element where the operand is broadcast.
type runSource[T any] struct {
	data     []T
	step     int // 1 or 0
	repeated []T
	heldAt   int
}

func (s *runSource[T]) run(start, skip, n int) []T {
	if s.step != 0 {
		return s.data[start+skip:][:n]
	}
	if start != s.heldAt || n > len(s.repeated) {
		s.repeated, s.heldAt = append(s.repeated[:0], make([]T, n)...), start
		fill(s.repeated, s.data[start])
	}
	return s.repeated[:n]
}

func fill[T any](values []T, v T) {
	if len(values) > 0 {
		values[0] = v
	}
	for done := 1; done < len(values); done *= 2 {
		copy(values[done:], values[:done])
	}
}
