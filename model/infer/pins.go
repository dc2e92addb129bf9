package infer

import (
	"context"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/infer/internal/dim"
)

// A Pin is a Reshape whose constant target holds the former size of a dim.
type Pin struct {
	Node model.Node

	// Target would follow the dim. It is nil if no entry is provably the dim.
	Target []int64

	// Assumed is set if the dim was a leading 1, and is taken for the first of several.
	Assumed bool
}

// Pins follows a named dim of the inputs that used to be fixed at a size and is to
// become another dim. Past each Reshape it goes on as if that had its new Target.
func Pins(m *model.Model, name string, was int64, now model.Dim) []Pin {
	t := &trace{name: name, was: was, now: now, seen: map[model.Node]int{}}
	_, _ = Options{Fresh: true, trace: t}.Run(context.Background(), m) // only a context can fail it
	return t.pins
}

type trace struct {
	name string
	was  int64
	now  model.Dim
	pins []Pin
	seen map[model.Node]int // positions in pins, from 1
}

// at evaluates a dim with the traced one at a size. It fails if others are in it.
func (t *trace) at(d dim.Expr, size int64) (int64, bool) {
	if !d.Visible() {
		return 0, false
	}
	return dim.Parse(d.String(), func(name string) dim.Expr {
		if name == t.name {
			return dim.Const(size)
		}
		return dim.Expr{}
	}).Int()
}

// follow returns the target with which a Reshape's output keeps the traced dim.
func (t *trace) follow(c *call, target shape) shape {
	in, entries := c.in(0), make([]int64, len(target))
	axis := slices.IndexFunc(in.shape, func(d dim.Expr) bool { return d.Visible() && strings.Contains(d.String(), t.name) })
	for i, d := range target {
		var constant bool
		if entries[i], constant = d.Int(); !constant {
			return target
		}
	}
	if axis < 0 || len(c.inputs) < 2 || axis < len(entries) && entries[axis] == 0 && !c.flag("allowzero") {
		return target
	}
	entry, factor := t.entryOf(in.shape, axis, entries)
	assumed := entry >= 0 && axis == 0 && t.hasRival(in.shape, entries[entry:])
	if entry < 0 || assumed && feedsRecurrence(c.node) {
		if !slices.Contains(entries, -1) && !t.fitsNow(in.shape, entries) {
			t.record(c, Pin{Node: c.node})
		}
		return target
	}
	followed := slices.Clone(target)
	followed[entry] = dim.Product(shape{in.shape[axis], dim.Const(factor)})
	t.record(c, Pin{c.node, t.encode(c, followed, entries, entry, axis), assumed})
	return followed
}

// hasRival reports whether a target starts with two entries that were 1, of which the input has only one.
func (t *trace) hasRival(from shape, entries []int64) bool {
	if len(entries) < 2 || entries[0] != 1 || len(from) > 1 && from[1].Is(1) {
		return false
	}
	rest, known := t.at(dim.Product(from), t.was)
	for _, e := range entries {
		rest /= max(e, 1)
	}
	return entries[1] == 1 || entries[1] == -1 && known && rest == 1
}

// feedsRecurrence reports whether n's output is read by an operator whose first axis is time.
func feedsRecurrence(n model.Node) bool {
	out, ok := n.Output(0)
	return ok && slices.ContainsFunc(out.Uses(), func(use model.Use) bool {
		return slices.Contains([]string{"RNN", "GRU", "LSTM"}, use.Node.OpType())
	})
}

// entryOf returns the entry of a target that holds a whole axis of the input, as it
// was, and how many times. Reshaping keeps the order of elements, so that is the
// entry before which there are as many as before the axis.
func (t *trace) entryOf(from shape, axis int, entries []int64) (entry int, factor int64) {
	size, known := t.at(from[axis], t.was)
	before := int64(1)
	for i, d := range from[:axis] {
		if n, ok := d.Int(); i >= len(entries) || entries[i] != 0 {
			before, known = before*n, known && ok
		}
	}
	var exact []int
	entry, start := -1, int64(1)
	for i := 0; known && size > 0 && before > 0 && i < len(entries) && entries[i] >= 0 && start <= before; i++ {
		end := start * max(entries[i], 1)
		if start == before && entries[i] == size {
			exact = append(exact, i)
		} else if size > 1 && before%start == 0 && end%(before*size) == 0 { // merged with its neighbours
			entry, factor = i, entries[i]/size
		}
		start = end
	}
	// Among several 1s, only a leading axis or one that keeps its place can be told.
	switch {
	case len(exact) == 1 || len(exact) > 1 && axis == 0:
		return exact[0], 1
	case slices.Contains(exact, axis):
		return axis, 1
	}
	return entry, factor
}

func (t *trace) fitsNow(from shape, entries []int64) bool {
	size, fixed := t.now.Size()
	have, known := t.at(dim.Product(from), size)
	for _, e := range entries {
		have /= max(e, 1)
	}
	return fixed && known && have == 1
}

// encode writes a target with one symbolic entry as numbers, or returns nil.
func (t *trace) encode(c *call, followed shape, entries []int64, entry, axis int) []int64 {
	rest := slices.Index(entries, -1)
	if size, fixed := t.now.Size(); fixed {
		entries[entry], _ = t.at(followed[entry], size)
		return entries
	}
	if entry == axis && dim.Same(followed[entry], c.in(0).shape[axis]) && !c.flag("allowzero") {
		entries[entry] = 0
		return entries
	}
	if rest >= 0 { // only one entry may be left open
		others := slices.Delete(slices.Clone(followed), rest, rest+1)
		var known bool
		if entries[rest], known = dim.Div(dim.Product(c.in(0).shape), dim.Product(others)).Int(); !known {
			return nil
		}
	}
	entries[entry] = -1
	return entries
}

// record gives up on a node in a function whose calls want different targets.
func (t *trace) record(c *call, pin Pin) {
	switch at := t.seen[c.node]; {
	case c.trial:
	case at == 0:
		t.pins = append(t.pins, pin)
		t.seen[c.node] = len(t.pins)
	case !slices.Equal(t.pins[at-1].Target, pin.Target):
		t.pins[at-1].Target = nil
	}
}
