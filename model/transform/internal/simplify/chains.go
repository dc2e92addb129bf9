package simplify

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/patch"
)

// chainMerger tracks the start of each chain of nodes, so that one pass merges a chain of any length.
type chainMerger struct {
	*state

	// starts maps the output of a reshaping node or a Transpose to the value at the start of its chain.
	starts map[model.Value]model.Value

	// transposed maps the output of a Transpose to the combined permutation from the start of its chain.
	transposed map[model.Value][]int
}

func mergeChains(s *state) {
	c := &chainMerger{s, map[model.Value]model.Value{}, map[model.Value][]int{}}
	s.walk(func(n op.Node) bool {
		if opsetOf(n) < oldestOpset || output(n) == noValue || !output(n).IsUsed() {
			return false
		}
		switch n.OpType() {
		case "Reshape", "Flatten", "Squeeze", "Unsqueeze":
			return c.mergeReshapes(n)
		case "Transpose":
			return c.mergeTransposes(n)
		case "Cast":
			return s.mergeCasts(n)
		case "Slice":
			return s.mergeSlices(n)
		case "Concat":
			return s.mergeConcats(n)
		}
		return false
	}, nil)
}

func (c *chainMerger) mergeReshapes(n op.Node) bool {
	start, isChained := c.starts[input(n, 0)]
	if !isChained || c.transposed[input(n, 0)] != nil {
		start, isChained = input(n, 0), false
	}
	if first, found := producer(start, "Transpose"); found && c.keepsElementOrder(first) {
		start, isChained = input(first, 0), true
	}
	if c.starts[output(n)] = start; isChained && c.reshapeFrom(n, start) {
		return true
	}
	// The merge failed, so restart the chain at this node's input for later nodes.
	if isChained {
		c.starts[output(n)] = input(n, 0)
	}
	return false
}

// keepsElementOrder reports whether a Transpose moves only axes of size 1, and so acts as a Reshape.
func (s *state) keepsElementOrder(n op.Node) bool {
	shape, ranked := s.shape(input(n, 0))
	return ranked && slices.IsSorted(slices.DeleteFunc(must(n.Permutation(len(shape))), func(axis int) bool { return shape[axis].Is(1) }))
}

// reshapeFrom rewrites a node to compute its output from start, which has the same elements in the same order.
func (s *state) reshapeFrom(n op.Node, start model.Value) bool {
	from, isFromRanked := s.shape(start)
	to, isToRanked := s.shape(output(n))
	if s.haveSameShape(start, output(n)) {
		return s.patch.Bypass(n.Node, start)
	}
	if added, found := insertedUnitAxes(from, to); found && isFromRanked && isToRanked {
		return s.rewrite(n, func(e *patch.Emitter) string { return withAxes(e, "Unsqueeze", start.Name(), added) })
	}
	if removed, found := insertedUnitAxes(to, from); found && isFromRanked && isToRanked {
		return s.rewrite(n, func(e *patch.Emitter) string { return withAxes(e, "Squeeze", start.Name(), removed) })
	}
	if target, found := reshapeTarget(from, to); found && isToRanked {
		return s.rewrite(n, func(e *patch.Emitter) string { return e.Op("Reshape", start.Name(), e.Ints(target...)) })
	}
	if n.OpType() != "Reshape" {
		return false
	}
	target := s.types().Symbolic(input(n, 1)).Integers
	mayCopyDim := len(target) == 0 || slices.ContainsFunc(target, func(size dim.Expr) bool { return !dim.Differ(size, dim.Const(0)) })
	return (n.Flag("allowzero") || !mayCopyDim) && s.replaceInputs(n, []string{start.Name(), n.Inputs()[1]})
}

// insertedUnitAxes returns the axes of size 1 that turn the shorter shape into the longer one.
func insertedUnitAxes(shorter, longer []dim.Expr) (axes []int64, found bool) {
	for axis, size := range longer {
		if len(shorter) > 0 && dim.Same(size, shorter[0]) {
			shorter = shorter[1:]
		} else if axes = append(axes, int64(axis)); !size.Is(1) {
			return nil, false
		}
	}
	return axes, len(shorter) == 0 && len(axes) > 0
}

func (c *chainMerger) mergeTransposes(n op.Node) bool {
	rank := len(n.Ints("perm"))
	if rank == 0 {
		rank = c.rank(input(n, 0))
	}
	perm, earlier := must(n.Permutation(rank)), c.transposed[input(n, 0)]
	if earlier == nil {
		if start, isReshaped := c.starts[input(n, 0)]; isReshaped && c.keepsElementOrder(n) && c.reshapeFrom(n, start) {
			return true
		}
		c.starts[output(n)], c.transposed[output(n)] = input(n, 0), perm
		return false
	}
	start, combined := c.starts[input(n, 0)], make([]int64, rank)
	for axis := range perm {
		perm[axis] = earlier[perm[axis]]
		combined[axis] = int64(perm[axis])
	}
	if c.starts[output(n)], c.transposed[output(n)] = start, perm; slices.IsSorted(perm) {
		return c.patch.Bypass(n.Node, start)
	}
	return c.replaceInputs(n, []string{start.Name()}, model.IntsAttr("perm", combined...))
}

// mergeCasts bypasses the first of two Casts if the first is lossless.
func (s *state) mergeCasts(n op.Node) bool {
	first, found := producer(input(n, 0), "Cast")
	if !found {
		return false
	}
	from, middle, to := s.types().Elem(input(first, 0)), s.types().Elem(input(n, 0)), s.types().Elem(output(n))
	isPlain := func(elem model.Elem) bool {
		return elem == model.Bool || elem.IsInteger() && elem.Bits() >= 8 || elem.IsFloat() && elem.Bits() >= 16
	}
	if !isPlain(from) || !isPlain(middle) || !isPlain(to) || !canRepresent(middle, from) {
		return false
	}
	// If a number is out of the last type's range, runtimes give different results for a float source and an integer source.
	if from.IsFloat() != middle.IsFloat() && !canRepresent(to, from) {
		return false
	}
	return s.replaceInputs(n, first.Inputs())
}

// canRepresent reports whether wide can represent every number of narrow exactly.
func canRepresent(wide, narrow model.Elem) bool {
	mantissas := map[model.Elem]int{model.BFloat16: 8, model.Float16: 11, model.Float32: 24, model.Float64: 53}
	switch {
	case wide == narrow || narrow == model.Bool:
		return true
	case narrow.IsFloat():
		return wide.IsFloat() && wide.Bits() > narrow.Bits()
	case wide.IsFloat():
		return mantissas[wide] >= narrow.Bits()
	}
	return wide.IsInteger() && wide.Bits() > narrow.Bits() && (narrow.IsUnsigned() || !wide.IsUnsigned())
}

// axisSlice is what a Slice does to one axis.
type axisSlice struct{ axis, start, end, step int64 }

func (s *state) axisSlicesOf(n op.Node) (ranges []axisSlice) {
	starts, ends, axes, steps := constantInts(n, "starts"), constantInts(n, "ends"), constantInts(n, "axes"), constantInts(n, "steps")
	for i := range starts {
		r := axisSlice{int64(i), starts[i], ends[i], 1}
		if axes != nil {
			if r.axis = axes[i]; r.axis < 0 {
				r.axis += int64(s.rank(input(n, 0)))
			}
		}
		if steps != nil {
			r.step = steps[i]
		}
		ranges = append(ranges, r)
	}
	return ranges
}

// mergeSlices merges two Slices on different axes, or on the same axis if both have non-negative bounds and step 1.
func (s *state) mergeSlices(n op.Node) bool {
	first, found := s.soleProducer(input(n, 0), "Slice")
	if !found {
		return false
	}
	ranges := s.axisSlicesOf(first)
	for _, next := range s.axisSlicesOf(n) {
		i := slices.IndexFunc(ranges, func(r axisSlice) bool { return r.axis == next.axis })
		if i < 0 {
			ranges = append(ranges, next)
			continue
		}
		r := &ranges[i]
		if min(r.start, r.end, next.start, next.end) < 0 || r.step != 1 || next.step != 1 {
			return false
		}
		after := func(offset int64) int64 { return r.start + min(offset, math.MaxInt64-r.start) }
		r.start, r.end = after(next.start), min(r.end, after(next.end))
	}
	var starts, ends, axes, steps []int64
	for _, r := range ranges {
		starts, ends, axes, steps = append(starts, r.start), append(ends, r.end), append(axes, r.axis), append(steps, r.step)
	}
	if _, takesInputs := n.InputSlot("starts"); !takesInputs {
		return s.replaceInputs(n, first.Inputs(),
			model.IntsAttr("starts", starts...), model.IntsAttr("ends", ends...), model.IntsAttr("axes", axes...))
	}
	return s.replaceInputs(n, []string{
		first.Inputs()[0],
		s.addIntsConstant(n, "starts", starts...), s.addIntsConstant(n, "ends", ends...),
		s.addIntsConstant(n, "axes", axes...), s.addIntsConstant(n, "steps", steps...),
	})
}

// mergeConcats works from the last Concat of a chain, so that the operands are copied once.
func (s *state) mergeConcats(n op.Node) bool {
	isInner := func(inner op.Node, v model.Value) (op.Node, bool) {
		first, found := producer(v, "Concat")
		return first, found && hasOneConsumer(v) && first.Int("axis") == inner.Int("axis") && countOf(inner.Inputs(), v.Name()) == 1
	}
	if consumer, isSole := output(n).SoleReader(); isSole && consumer.OpType() == "Concat" {
		if outer, isStandard := asStandardNode(consumer); isStandard {
			if _, merges := isInner(outer, output(n)); merges {
				return false
			}
		}
	}
	var operands []string
	var collect func(opNode op.Node)
	collect = func(opNode op.Node) {
		for slot := range opNode.NumInputs() {
			if first, merges := isInner(opNode, input(opNode, slot)); merges {
				collect(first)
			} else {
				operands = append(operands, input(opNode, slot).Name())
			}
		}
	}
	collect(n)
	return !slices.Equal(operands, n.Inputs()) && s.replaceInputs(n, operands)
}

func countOf(names []string, name string) (count int) {
	for _, other := range names {
		if other == name {
			count++
		}
	}
	return count
}
