package infer

import (
	"cmp"
	"context"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// A chooser decides where a dim whose old size is 1 lies after each Reshape. It keeps every place
// that is possible, and drops those at which a later node would mix samples. It sees the old
// shapes, and only advises: the follower checks what comes of the advice.
type chooser struct {
	*traced
	reshapes []*choice
}

// A choice holds the places that the dim can have in one value.
type choice struct {
	old     shape
	places  []place
	dropped []bool
	links   []*link

	reshape model.Node // that gives the value, if any
	guessed bool       // an output's layout depends on a decision that nothing forced
}

// A link lists the pairs of places, by index, that agree in a node's input and output.
type link struct {
	ends  [2]*choice
	pairs [][2]int
}

// choosePlaces returns the decided choice of each Reshape that the dim reaches.
func choosePlaces(m *model.Model, t *traced) map[model.Node]*choice {
	ch := &chooser{traced: t}
	options := Options{Fresh: true, Dims: map[string]int64{t.Name: 1}, tracer: ch}
	types, _ := options.Run(context.Background(), m) // only a context can fail it
	for _, port := range m.Graph().Outputs() {
		if v, ok := m.Graph().Value(port.Name); ok && types.values.get(v).marked().choice != nil {
			types.values.get(v).mark.choice.decide(true)
		}
	}
	choices := map[model.Node]*choice{}
	for _, c := range ch.reshapes {
		c.decide(false)
		choices[c.reshape] = c
	}
	return choices
}

func (ch *chooser) input(declared model.Type, v *value) *value {
	m := mark{waits: ch.mayChangeLater(declared)}
	if axis := slices.Index(declared.Shape, model.Named(ch.Name)); axis >= 0 {
		m.choice = &choice{old: v.shape, places: []place{{axis, one}}, dropped: make([]bool, 1)}
	}
	return v.withMark(m)
}

func (ch *chooser) visit(c *call) {
	c.evaluate()
	if c.isPassedOver() || len(c.outputs) == 0 {
		return
	}
	waits := slices.ContainsFunc(c.inputs, func(v *value) bool { return v.marked().waits })
	var first *choice
	switch {
	case c.node.OpType() == "If" && c.schema != nil:
		for slot, out := range c.outputs {
			if results := c.branchResults(slot); len(results) > 0 && sameDims(results[0].shape, out.shape) {
				c.outputs[slot] = out.withMark(results[0].marked())
			}
		}
		return
	case !op.ReadsOnlyShape(c.node):
		first = ch.connect(c)
	}
	for slot, out := range c.outputs {
		c.outputs[slot] = out.withMark(mark{choice: first.shifted(c.outputShift(slot), out, slot), waits: waits})
	}
}

// connect returns the choice of a node's first output, or nil if the dim does not come through.
func (ch *chooser) connect(c *call) *choice {
	out := &choice{old: c.out(0).itemShape()}
	var links []*link
	for slot, in := range c.inputs {
		from := in.marked().choice
		if from == nil || len(from.old) != len(in.itemShape()) {
			continue
		}
		l := &link{ends: [2]*choice{from, out}}
		for _, i := range from.open() {
			for _, to := range ch.next(c, slot, from.places[i]) {
				l.pairs = append(l.pairs, [2]int{i, out.add(to)})
			}
		}
		links = append(links, l)
	}
	for _, l := range links {
		out.drop(l.unsupported(1))
	}
	if len(out.open()) == 0 {
		return nil
	}
	out.drop(slices.DeleteFunc(out.open(), func(i int) bool { return ch.othersFit(c, out.places[i].axis) }))
	for _, l := range links {
		if len(l.unsupported(1)) > 0 {
			return nil
		}
	}
	for _, l := range links {
		l.ends[0].links, out.links = append(l.ends[0].links, l), append(out.links, l)
	}
	out.propagate(false)
	if c.isReshape() && !c.trial {
		out.reshape, ch.reshapes = c.node, append(ch.reshapes, out)
	}
	return out
}

func (ch *chooser) next(c *call, slot int, p place) []place {
	old, rank := c.in(slot).itemShape(), len(c.out(0).itemShape())
	if c.isReshape() && slot == 0 {
		places, _ := ch.placesAfterReshape(p, one, old, c.out(0).shape)
		return places
	}
	if to := c.move(ch.routeOf(c), slot, p, old); to.axis >= 0 && to.axis < rank {
		return []place{to}
	}
	if slot == 0 && c.indexesSamples(p) {
		return []place{{0, one}}
	}
	return nil
}

// othersFit reports whether the inputs that lack the dim have size 1 where they meet an axis of the output.
func (ch *chooser) othersFit(c *call, outputAxis int) bool {
	for slot, in := range c.inputs {
		if m := in.marked(); in != nil && m.choice == nil && !m.waits {
			if axis := c.axisThatMeets(ch.routeOf(c), slot, outputAxis); axis >= 0 && !in.shape[axis].Is(1) {
				return false
			}
		}
	}
	return true
}

// shifted returns the choice of another output of the node whose first output has c.
func (c *choice) shifted(shift int, out *value, slot int) *choice {
	if c == nil || slot == 0 {
		return c
	}
	other := &choice{old: out.itemShape()}
	l := &link{ends: [2]*choice{c, other}}
	for _, i := range c.open() {
		p := place{c.places[i].axis + shift, c.places[i].outer}
		if p.axis >= len(other.old) {
			return nil
		}
		l.pairs = append(l.pairs, [2]int{i, other.add(p)})
	}
	c.links, other.links = append(c.links, l), []*link{l}
	return other
}

func (c *choice) add(p place) int {
	if i := slices.IndexFunc(c.places, p.equals); i >= 0 {
		return i
	}
	c.places, c.dropped = append(c.places, p), append(c.dropped, false)
	return len(c.places) - 1
}

func (c *choice) open() (indexes []int) {
	for i, dropped := range c.dropped {
		if !dropped {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// drop rules out open places, unless that would leave none, and reports whether it did.
func (c *choice) drop(indexes []int) bool {
	if len(indexes) == 0 || len(indexes) == len(c.open()) {
		return false
	}
	for _, i := range indexes {
		c.dropped[i] = true
	}
	return true
}

// unsupported returns the open places of one end that agree with none of the other end.
func (l *link) unsupported(end int) []int {
	return slices.DeleteFunc(l.ends[end].open(), func(i int) bool {
		return slices.ContainsFunc(l.pairs, func(pair [2]int) bool { return pair[end] == i && !l.ends[1-end].dropped[pair[1-end]] })
	})
}

// propagate drops from other values the places that no longer agree with c.
func (c *choice) propagate(guess bool) {
	for changed := []*choice{c}; len(changed) > 0; changed = changed[1:] {
		for _, l := range changed[0].links {
			for end, other := range l.ends {
				if other.drop(l.unsupported(end)) {
					other.guessed, changed = other.guessed || guess, append(changed, other)
				}
			}
		}
	}
}

// decide keeps only the likeliest place.
func (c *choice) decide(isOutput bool) {
	open := c.open()
	slices.SortStableFunc(open, func(i, j int) int {
		return cmp.Or(c.places[i].oddness(c.old)-c.places[j].oddness(c.old), c.places[i].axis-c.places[j].axis)
	})
	if c.drop(open[1:]) {
		guess := isOutput && dim.Same(c.old[c.places[open[1]].axis], one)
		c.guessed = c.guessed || guess
		c.propagate(guess)
	}
}
