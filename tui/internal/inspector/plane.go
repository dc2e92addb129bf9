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

// A plane is two axes of a tensor, and a position on all of them. A tensor of a
// lower rank is given axes of size 1 at the end.
type plane struct {
	dims, at      []int64
	rows, columns int // axes
	rank          int
}

// newPlane chooses the last two of the longest axes.
func newPlane(dims []int64) plane {
	p := plane{dims: append(dims, 1, 1)[:max(len(dims), 2)], rank: len(dims)}
	p.at = make([]int64, len(p.dims))
	axes := make([]int, len(p.dims))
	for i := range axes {
		axes[i] = i
	}
	slices.SortStableFunc(axes, func(a, b int) int { return int(min(p.dims[a], 1<<30) - min(p.dims[b], 1<<30)) })
	p.rows, p.columns = slices.Min(axes[len(axes)-2:]), slices.Max(axes[len(axes)-2:])
	return p
}

func (p *plane) cursor() (row, column int64) { return p.at[p.rows], p.at[p.columns] }

func (p *plane) size() (rows, columns int64) { return p.dims[p.rows], p.dims[p.columns] }

// index returns the flat index of a cell of the plane.
func (p *plane) index(row, column int64) (flat int64) {
	for axis, at := range p.at {
		switch axis {
		case p.rows:
			at = row
		case p.columns:
			at = column
		}
		flat = flat*p.dims[axis] + at
	}
	return flat
}

func (p *plane) move(rows, columns int64) {
	p.at[p.rows] = max(min(p.at[p.rows]+rows, p.dims[p.rows]-1), 0)
	p.at[p.columns] = max(min(p.at[p.columns]+columns, p.dims[p.columns]-1), 0)
}

func (p *plane) moveTo(flat int64) {
	for axis := range slices.Backward(p.at) {
		p.at[axis], flat = flat%p.dims[axis], flat/p.dims[axis]
	}
}

// cellOf returns where a flat index lies in its own plane.
func (p *plane) cellOf(flat int64) (row, column int64) {
	other := *p
	other.at = make([]int64, len(p.at))
	other.moveTo(flat)
	return other.cursor()
}

// turn goes to the next or the previous plane, counting through the other axes.
func (p *plane) turn(step int64) {
	for axis := range slices.Backward(p.at) {
		if axis == p.rows || axis == p.columns {
			continue
		}
		before := p.at[axis]
		if p.at[axis] = (before + step + p.dims[axis]) % p.dims[axis]; p.at[axis] == before+step {
			return
		}
	}
}

func (p *plane) planeActions() []ui.Action {
	// Taking the other's axis swaps the two.
	next := func(own, other *int) func() {
		return func() {
			before := *own
			if *own = (before + 1) % len(p.dims); *own == *other {
				*other = before
			}
		}
	}
	actions := []ui.Action{
		ui.Do("r", "row axis", "Take the next axis for the rows", next(&p.rows, &p.columns)),
		ui.Do("c", "column axis", "Take the next axis for the columns", next(&p.columns, &p.rows)),
	}
	if len(p.dims) > 2 {
		actions = append(actions, ui.Do("]", "next slice", "Go to the next slice", func() { p.turn(1) }), ui.Do("[", "", "Go to the previous slice", func() { p.turn(-1) }))
	}
	return actions
}

func (p *plane) describePlane() text.Line {
	var parts []string
	for axis, at := range p.at[:min(p.rank, 32)] {
		parts = append(parts, cmp.Or(map[int]string{p.rows: "rows", p.columns: "columns"}[axis], fmt.Sprint(at)))
	}
	return text.New(themes.Muted, "["+strings.Join(parts, ", ")+"]")
}

// A window holds the elements that were last asked for.
type window struct {
	indexes  []int64
	elements []elements.Element
	err      error
	busy     bool
}

// fetch reports whether w holds these elements. If not, it has them read.
func (in *inspector) fetch(w *window, indexes []int64) bool {
	if slices.Equal(w.indexes, indexes) {
		return true
	}
	if t := in.tensor; !w.busy {
		w.busy = true
		in.app.Background(func(ctx context.Context) func() {
			elements, err := elements.Gather(ctx, t, indexes)
			return func() { *w = window{indexes: indexes, elements: elements, err: err} }
		})
	}
	return false
}
