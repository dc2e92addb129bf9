package inspector

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/base/elements"
	"onnxtui/themes"
	"onnxtui/tui/internal/text"
	"onnxtui/tui/internal/ui"
)

// A slice2D selects two axes of a tensor to display, and holds a position on every axis. A tensor of rank 0 or 1 gets trailing axes of size
// 1.
type slice2D struct {
	dims, position      []int64
	rowAxis, columnAxis int // indexes into dims
	rank                int
}

// newSlice2D displays the two longest axes. Among axes of equal length, it prefers the last.
func newSlice2D(dims []int64) slice2D {
	p := slice2D{dims: append(dims, 1, 1)[:max(len(dims), 2)], rank: len(dims)}
	p.position = make([]int64, len(p.dims))
	axes := make([]int, len(p.dims))
	for i := range axes {
		axes[i] = i
	}
	slices.SortStableFunc(axes, func(a, b int) int { return int(min(p.dims[a], 1<<30) - min(p.dims[b], 1<<30)) })
	p.rowAxis, p.columnAxis = slices.Min(axes[len(axes)-2:]), slices.Max(axes[len(axes)-2:])
	return p
}

func (p *slice2D) cursor() (row, column int64) {
	return p.position[p.rowAxis], p.position[p.columnAxis]
}

func (p *slice2D) size() (rows, columns int64) { return p.dims[p.rowAxis], p.dims[p.columnAxis] }

// flatIndex returns the flat index of a cell of the slice.
func (p *slice2D) flatIndex(row, column int64) (flat int64) {
	for axis, at := range p.position {
		switch axis {
		case p.rowAxis:
			at = row
		case p.columnAxis:
			at = column
		}
		flat = flat*p.dims[axis] + at
	}
	return flat
}

func (p *slice2D) move(rows, columns int64) {
	p.position[p.rowAxis] = max(min(p.position[p.rowAxis]+rows, p.dims[p.rowAxis]-1), 0)
	p.position[p.columnAxis] = max(min(p.position[p.columnAxis]+columns, p.dims[p.columnAxis]-1), 0)
}

func (p *slice2D) moveTo(flat int64) {
	for axis := range slices.Backward(p.position) {
		p.position[axis], flat = flat%p.dims[axis], flat/p.dims[axis]
	}
}

// cellOf returns the row and column of a flat index in the slice that contains it.
func (p *slice2D) cellOf(flat int64) (row, column int64) {
	other := *p
	other.position = make([]int64, len(p.position))
	other.moveTo(flat)
	return other.cursor()
}

// stepSlice goes to the next or the previous slice, in row-major order of the other axes.
func (p *slice2D) stepSlice(step int64) {
	for axis := range slices.Backward(p.position) {
		if axis == p.rowAxis || axis == p.columnAxis {
			continue
		}
		before := p.position[axis]
		if p.position[axis] = (before + step + p.dims[axis]) % p.dims[axis]; p.position[axis] == before+step {
			return
		}
	}
}

func (p *slice2D) sliceActions() []ui.Action {
	// If the next axis is already displayed, the row and column axes are swapped.
	next := func(axis, other *int) func() {
		return func() {
			before := *axis
			if *axis = (before + 1) % len(p.dims); *axis == *other {
				*other = before
			}
		}
	}
	actions := []ui.Action{
		ui.Bind("r", "row axis", "Show the next axis as rows", next(&p.rowAxis, &p.columnAxis)),
		ui.Bind("c", "column axis", "Show the next axis as columns", next(&p.columnAxis, &p.rowAxis)),
	}
	if len(p.dims) > 2 {
		actions = append(actions,
			ui.Bind("]", "next slice", "Go to the next slice", func() { p.stepSlice(1) }),
			ui.Bind("[", "", "Go to the previous slice", func() { p.stepSlice(-1) }))
	}
	return actions
}

func (p *slice2D) sliceLabel() text.Line {
	var parts []string
	for axis, at := range p.position[:min(p.rank, 32)] {
		parts = append(parts, cmp.Or(map[int]string{p.rowAxis: "rows", p.columnAxis: "columns"}[axis], fmt.Sprint(at)))
	}
	return text.New(themes.Muted, "["+strings.Join(parts, ", ")+"]")
}

// An elementCache holds the elements that were last requested.
type elementCache struct {
	indexes  []int64
	elements []elements.Element
	err      error
	busy     bool
}

// fetch reports whether the cache holds these elements. If not, it reads them in the background.
func (in *inspector) fetch(cache *elementCache, indexes []int64) bool {
	if slices.Equal(cache.indexes, indexes) {
		return true
	}
	if t := in.tensor; !cache.busy {
		cache.busy = true
		in.app.Background(func(ctx context.Context) func() {
			elements, err := elements.Gather(ctx, t, indexes)
			return func() { *cache = elementCache{indexes: indexes, elements: elements, err: err} }
		})
	}
	return false
}
