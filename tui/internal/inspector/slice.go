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
	s := slice2D{dims: append(dims, 1, 1)[:max(len(dims), 2)], rank: len(dims)}
	s.position = make([]int64, len(s.dims))
	axes := make([]int, len(s.dims))
	for i := range axes {
		axes[i] = i
	}
	slices.SortStableFunc(axes, func(a, b int) int { return int(min(s.dims[a], 1<<30) - min(s.dims[b], 1<<30)) })
	s.rowAxis, s.columnAxis = slices.Min(axes[len(axes)-2:]), slices.Max(axes[len(axes)-2:])
	return s
}

func (s *slice2D) cursor() (row, column int64) {
	return s.position[s.rowAxis], s.position[s.columnAxis]
}

func (s *slice2D) size() (rows, columns int64) { return s.dims[s.rowAxis], s.dims[s.columnAxis] }

// flatIndex returns the flat index of a cell of the slice.
func (s *slice2D) flatIndex(row, column int64) (flat int64) {
	for axis, at := range s.position {
		switch axis {
		case s.rowAxis:
			at = row
		case s.columnAxis:
			at = column
		}
		flat = flat*s.dims[axis] + at
	}
	return flat
}

func (s *slice2D) move(rows, columns int64) {
	s.position[s.rowAxis] = max(min(s.position[s.rowAxis]+rows, s.dims[s.rowAxis]-1), 0)
	s.position[s.columnAxis] = max(min(s.position[s.columnAxis]+columns, s.dims[s.columnAxis]-1), 0)
}

func (s *slice2D) moveTo(flat int64) {
	for axis := range slices.Backward(s.position) {
		s.position[axis], flat = flat%s.dims[axis], flat/s.dims[axis]
	}
}

// cellOf returns the row and column of a flat index in the slice that contains it.
func (s *slice2D) cellOf(flat int64) (row, column int64) {
	other := *s
	other.position = make([]int64, len(s.position))
	other.moveTo(flat)
	return other.cursor()
}

// stepSlice goes to the next or the previous slice, in row-major order of the other axes.
func (s *slice2D) stepSlice(step int64) {
	for axis := range slices.Backward(s.position) {
		if axis == s.rowAxis || axis == s.columnAxis {
			continue
		}
		before := s.position[axis]
		if s.position[axis] = (before + step + s.dims[axis]) % s.dims[axis]; s.position[axis] == before+step {
			return
		}
	}
}

func (s *slice2D) sliceActions() []ui.Action {
	// If the next axis is already displayed, the row and column axes are swapped.
	next := func(axis, other *int) func() {
		return func() {
			before := *axis
			if *axis = (before + 1) % len(s.dims); *axis == *other {
				*other = before
			}
		}
	}
	actions := []ui.Action{
		ui.Bind("r", "row axis", "Show the next axis as rows", next(&s.rowAxis, &s.columnAxis)),
		ui.Bind("c", "column axis", "Show the next axis as columns", next(&s.columnAxis, &s.rowAxis)),
	}
	if len(s.dims) > 2 {
		actions = append(actions,
			ui.Bind("]", "next slice", "Go to the next slice", func() { s.stepSlice(1) }),
			ui.Bind("[", "", "Go to the previous slice", func() { s.stepSlice(-1) }))
	}
	return actions
}

func (s *slice2D) sliceLabel() text.Line {
	var parts []string
	for axis, at := range s.position[:min(s.rank, 32)] {
		parts = append(parts, cmp.Or(map[int]string{s.rowAxis: "rows", s.columnAxis: "columns"}[axis], fmt.Sprint(at)))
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
