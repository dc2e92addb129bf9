package array

import "slices"

// maxViews is the most layouts that one walk follows: a result and three operands.
const maxViews = 4

// Offsets holds one number for each layout of a [Walk].
type Offsets [maxViews]int

// A Walk iterates over several layouts of one shape together, in runs along the last axis. Axes that are contiguous in every
// layout are merged, so that runs are long.
type Walk struct {
	sizes   []int // from the last axis to the first
	strides []Offsets
	start   Offsets
}

// NewWalk returns the walk of up to four layouts.
func NewWalk(layouts ...Layout) Walk {
	w := Walk{sizes: make([]int, 0, len(layouts[0].Shape)), strides: make([]Offsets, 0, len(layouts[0].Shape))}
	for i, l := range layouts {
		w.start[i] = l.Offset
	}
	for axis, size := range slices.Backward(layouts[0].Shape) {
		var strides Offsets
		last := len(w.sizes) - 1
		continues := last >= 0
		for i, l := range layouts {
			strides[i] = l.Strides[axis]
			continues = continues && strides[i] == w.strides[last][i]*w.sizes[last]
		}
		if continues {
			w.sizes[last] *= size
		} else if size != 1 {
			w.sizes, w.strides = append(w.sizes, size), append(w.strides, strides)
		}
	}
	if len(w.sizes) == 0 {
		w.sizes, w.strides = []int{1}, []Offsets{{1, 1, 1, 1}}
	}
	return w
}

// Steps returns each layout's stride within a run.
func (w Walk) Steps() Offsets { return w.strides[0] }

// Runs visits the elements from one row-major index up to another. It gives
// the offset in each layout at which a run starts, and the run's length.
func (w Walk) Runs(from, to int, visit func(at Offsets, n int)) {
	if from >= to {
		return
	}
	var stack [8]int // avoids an allocation for most ranks
	at, position := w.start, append(stack[:0], make([]int, len(w.sizes))...)
	move := func(axis, by int) {
		position[axis] += by
		stride := &w.strides[axis]
		at[0], at[1], at[2], at[3] = at[0]+by*stride[0], at[1]+by*stride[1], at[2]+by*stride[2], at[3]+by*stride[3]
	}
	for axis, rest := 0, from; rest > 0; axis, rest = axis+1, rest/w.sizes[axis] {
		move(axis, rest%w.sizes[axis])
	}
	for {
		n := min(w.sizes[0]-position[0], to-from)
		visit(at, n)
		if from += n; from == to {
			return
		}
		if position[0] != 0 {
			move(0, -position[0])
		}
		axis := 1
		for ; position[axis] == w.sizes[axis]-1; axis++ {
			move(axis, -position[axis])
		}
		move(axis, 1)
	}
}

// Copier returns a function that copies a range of elements, by row-major index, from one view to another. The arrays must have
// the same type, and the views the same shape.
func Copier(to *Array, toView Layout, from *Array, fromView Layout) func(start, end int) {
	walk := NewWalk(toView, fromView)
	steps := walk.Steps()
	// With a large stride, each element of a run is in its own cache line, which the next runs read too.
	// Short strips keep those lines in the cache.
	strip := max(walk.sizes[0], 1)
	if steps[1] >= 16 && len(walk.sizes) > 1 && strip > 128 {
		strip = 64
	}
	inRuns := func(start, end int) {
		for skip := 0; skip < min(walk.sizes[0], end-start); skip += strip {
			walk.Runs(start, end, func(at Offsets, n int) {
				if n > skip {
					to.data.copyRun(at[0]+skip*steps[0], steps[0], from.data, at[1]+skip*steps[1], steps[1], min(n-skip, strip))
				}
			})
		}
	}
	if len(walk.sizes) < 2 || steps[0] != 1 || walk.strides[1][1] != 1 || walk.sizes[1]%4 != 0 {
		return inRuns
	}
	// This is a transposition, which reads whole groups of four runs together.
	fours, length, spacing := Walk{slices.Clone(walk.sizes), slices.Clone(walk.strides), walk.start}, walk.sizes[0], walk.strides[1][0]
	fours.sizes[1], fours.strides[1] = walk.sizes[1]/4, Offsets{4 * spacing, 4}
	return func(start, end int) {
		group := max(4*length, 1)
		first, last := (start+group-1)/group, end/group
		if first >= last {
			inRuns(start, end)
			return
		}
		inRuns(start, first*group)
		for skip := 0; skip < length; skip += strip {
			fours.Runs(first*length, last*length, func(at Offsets, n int) {
				to.data.copyFourRuns(at[0]+skip, spacing, from.data, at[1]+skip*steps[1], steps[1], min(n-skip, strip))
			})
		}
		inRuns(last*group, end)
	}
}

// View returns a copy of the elements of a view.
func (a *Array) View(view Layout) *Array {
	copied := New(a.Elem, view.Shape...)
	Copier(copied, view.Shape.Layout(), a, view)(0, copied.Len())
	return copied
}
