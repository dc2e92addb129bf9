package infer

import (
	"cmp"
	"context"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// A positionSolver decides the position of a dim after each Reshape, when the dim's old size is 1 and so fits several
// positions. It is a constraint solver: it starts with all candidates, and drops those at which a later node would mix samples.
// It sees only old shapes, and its result is a hint that the [propagator] verifies.
type positionSolver struct {
	*tracedDim
	reshapes []*candidates
}

// candidates holds the possible positions of the dim in one value.
type candidates struct {
	oldShape  shape
	positions []dimPosition
	dropped   []bool
	arcs      []*arc

	reshape model.Node // the producer, if that is a Reshape
	guessed bool       // an output's layout depends on an arbitrary choice
}

// An arc is a constraint between a node's input and output: it lists the compatible pairs of positions, by index.
type arc struct {
	ends  [2]*candidates
	pairs [][2]int
}

// solvePositions returns the decided position for each Reshape that the dim reaches.
func solvePositions(m *model.Model, t *tracedDim) map[model.Node]*candidates {
	s := &positionSolver{tracedDim: t}
	options := Options{Fresh: true, Dims: map[string]int64{t.Name: 1}, tracer: s}
	types, _ := options.Run(context.Background(), m) // only a context can fail it
	for _, port := range m.Graph().Outputs() {
		if v, ok := m.Graph().Value(port.Name); ok && types.values.get(v).traceInfo().candidates != nil {
			types.values.get(v).trace.candidates.decide(true)
		}
	}
	solved := map[model.Node]*candidates{}
	for _, c := range s.reshapes {
		c.decide(false)
		solved[c.reshape] = c
	}
	return solved
}

func (s *positionSolver) input(declared model.Type, v *value) *value {
	info := traceInfo{pending: s.mayChangeLater(declared)}
	if axis := slices.Index(declared.Shape, model.Named(s.Name)); axis >= 0 {
		info.candidates = &candidates{oldShape: v.shape, positions: []dimPosition{{axis, one}}, dropped: make([]bool, 1)}
	}
	return v.withTraceInfo(info)
}

func (s *positionSolver) visit(c *call) {
	c.evaluate()
	if c.isUntraced() || len(c.outputs) == 0 {
		return
	}
	pending := slices.ContainsFunc(c.inputs, func(v *value) bool { return v.traceInfo().pending })
	var first *candidates
	switch {
	case c.node.OpType() == "If" && c.schema != nil:
		for slot, out := range c.outputs {
			if results := c.branchResults(slot); len(results) > 0 && sameDims(results[0].shape, out.shape) {
				c.outputs[slot] = out.withTraceInfo(results[0].traceInfo())
			}
		}
		return
	case !op.ReadsOnlyShape(c.node):
		first = s.connect(c)
	}
	for slot, out := range c.outputs {
		c.outputs[slot] = out.withTraceInfo(traceInfo{candidates: first.forOutput(c.outputAxisShift(slot), out, slot), pending: pending})
	}
}

// connect returns the candidates for a node's first output, or nil if the dim does not reach that output.
func (s *positionSolver) connect(c *call) *candidates {
	out := &candidates{oldShape: c.out(0).itemShape()}
	var arcs []*arc
	for slot, in := range c.inputs {
		from := in.traceInfo().candidates
		if from == nil || len(from.oldShape) != len(in.itemShape()) {
			continue
		}
		a := &arc{ends: [2]*candidates{from, out}}
		for _, i := range from.remaining() {
			for _, to := range s.nextPositions(c, slot, from.positions[i]) {
				a.pairs = append(a.pairs, [2]int{i, out.add(to)})
			}
		}
		arcs = append(arcs, a)
	}
	for _, a := range arcs {
		out.drop(a.unsupported(1))
	}
	if len(out.remaining()) == 0 {
		return nil
	}
	out.drop(slices.DeleteFunc(out.remaining(), func(i int) bool { return s.othersFit(c, out.positions[i].axis) }))
	for _, a := range arcs {
		if len(a.unsupported(1)) > 0 {
			return nil
		}
	}
	for _, a := range arcs {
		a.ends[0].arcs, out.arcs = append(a.ends[0].arcs, a), append(out.arcs, a)
	}
	out.propagate(false)
	if c.isReshape() && !c.speculative {
		out.reshape, s.reshapes = c.node, append(s.reshapes, out)
	}
	return out
}

func (s *positionSolver) nextPositions(c *call, slot int, p dimPosition) []dimPosition {
	old, rank := c.in(slot).itemShape(), len(c.out(0).itemShape())
	if c.isReshape() && slot == 0 {
		positions, _ := s.positionsAfterReshape(p, one, old, c.out(0).shape)
		return positions
	}
	if to := c.mapPosition(s.axisMapOf(c), slot, p, old); to.axis >= 0 && to.axis < rank {
		return []dimPosition{to}
	}
	if slot == 0 && c.indexesSamples(p) {
		return []dimPosition{{0, one}}
	}
	return nil
}

// othersFit reports whether each input without the dim has size 1 on the axis that maps to outputAxis.
func (s *positionSolver) othersFit(c *call, outputAxis int) bool {
	for slot, in := range c.inputs {
		if info := in.traceInfo(); in != nil && info.candidates == nil && !info.pending {
			if axis := c.inputAxisFor(s.axisMapOf(c), slot, outputAxis); axis >= 0 && !in.shape[axis].Is(1) {
				return false
			}
		}
	}
	return true
}

// forOutput returns the candidates for another output of a node, given the candidates c for its first output.
func (c *candidates) forOutput(shift int, out *value, slot int) *candidates {
	if c == nil || slot == 0 {
		return c
	}
	other := &candidates{oldShape: out.itemShape()}
	a := &arc{ends: [2]*candidates{c, other}}
	for _, i := range c.remaining() {
		p := dimPosition{c.positions[i].axis + shift, c.positions[i].outer}
		if p.axis >= len(other.oldShape) {
			return nil
		}
		a.pairs = append(a.pairs, [2]int{i, other.add(p)})
	}
	c.arcs, other.arcs = append(c.arcs, a), []*arc{a}
	return other
}

func (c *candidates) add(p dimPosition) int {
	if i := slices.IndexFunc(c.positions, p.equals); i >= 0 {
		return i
	}
	c.positions, c.dropped = append(c.positions, p), append(c.dropped, false)
	return len(c.positions) - 1
}

func (c *candidates) remaining() (indexes []int) {
	for i, dropped := range c.dropped {
		if !dropped {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// drop removes positions, unless no position would remain. It reports whether it removed any.
func (c *candidates) drop(indexes []int) bool {
	if len(indexes) == 0 || len(indexes) == len(c.remaining()) {
		return false
	}
	for _, i := range indexes {
		c.dropped[i] = true
	}
	return true
}

// unsupported returns the remaining positions at one end that are compatible with no position at the other end.
func (a *arc) unsupported(end int) []int {
	return slices.DeleteFunc(a.ends[end].remaining(), func(i int) bool {
		return slices.ContainsFunc(a.pairs, func(pair [2]int) bool { return pair[end] == i && !a.ends[1-end].dropped[pair[1-end]] })
	})
}

// propagate removes from connected values the positions that are no longer compatible with c.
func (c *candidates) propagate(guess bool) {
	for changed := []*candidates{c}; len(changed) > 0; changed = changed[1:] {
		for _, a := range changed[0].arcs {
			for end, other := range a.ends {
				if other.drop(a.unsupported(end)) {
					other.guessed, changed = other.guessed || guess, append(changed, other)
				}
			}
		}
	}
}

// decide keeps only the most likely position.
func (c *candidates) decide(isOutput bool) {
	open := c.remaining()
	slices.SortStableFunc(open, func(i, j int) int {
		return cmp.Or(c.positions[i].penalty(c.oldShape)-c.positions[j].penalty(c.oldShape), c.positions[i].axis-c.positions[j].axis)
	})
	if c.drop(open[1:]) {
		guess := isOutput && dim.Same(c.oldShape[c.positions[open[1]].axis], one)
		c.guessed = c.guessed || guess
		c.propagate(guess)
	}
}
