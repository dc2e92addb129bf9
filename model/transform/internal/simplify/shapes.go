package simplify

import (
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/patch"
)

// shapeSimplifier rewrites each shape computation into its cheapest form, using the elements that symbolic inference knows.
type shapeSimplifier struct {
	*state

	// byContent holds the first value with each symbolic content. dimSources holds the first Shape node that outputs each dimension.
	byContent  *scopedMap[model.Value]
	dimSources *scopedMap[dimSource]
}

// dimSource is an element of a Shape node's result.
type dimSource struct {
	shape op.Node
	index int
}

func simplifyShapes(s *state) {
	ss := &shapeSimplifier{s, newScopedMap[model.Value](), newScopedMap[dimSource]()}
	s.walk(ss.simplify, func(g *model.Graph) func() {
		leaveContents, leaveSources := ss.byContent.enter(g), ss.dimSources.enter(g)
		return func() {
			leaveContents()
			leaveSources()
		}
	})
}

func contentKey(elem model.Elem, shape, elements []dim.Expr) string {
	parts := []string{strconv.Itoa(int(elem)), strconv.Itoa(len(shape))}
	for _, e := range slices.Concat(shape, elements) {
		parts = append(parts, e.Key())
	}
	return strings.Join(parts, "\x00")
}

func (s *shapeSimplifier) simplify(n op.Node) bool {
	v := output(n)
	if !usesOnlyFirstOutput(n) || !v.IsUsed() || n.IsConstant() || opsetOf(n) < oldestOpset || len(n.Subgraphs()) > 0 {
		return false
	}
	known := s.types().Symbolic(v)
	if len(known.Integers) == 0 || slices.ContainsFunc(known.Integers, func(e dim.Expr) bool { return !e.Known() }) {
		return s.makeTargetConstant(n)
	}
	if elements, fixed := dim.Ints(known.Integers); fixed {
		return s.foldKnown(n, known.Shape, elements)
	}
	key := contentKey(s.types().Elem(v), known.Shape, known.Integers)
	if kept, isRepeated := s.byContent.entries[key]; isRepeated {
		return s.patch.Bypass(n.Node, kept)
	}
	s.byContent.add(key, v)
	if n.OpType() == "Shape" {
		for i, size := range known.Integers {
			s.dimSources.add(size.Key(), dimSource{n, i})
		}
		return false
	}
	if s.types().Elem(v) != model.Int64 || len(known.Shape) > 1 || isReadFromShape(n) {
		return false
	}
	return s.readFromShape(n, known) || s.rebuildAsConcat(n, known)
}

// foldKnown folds a node whose elements inference knows. A node with only constant inputs is left to [foldConstants], which enforces
// the growth limit.
func (s *shapeSimplifier) foldKnown(n op.Node, shape []dim.Expr, elements []int64) bool {
	isOfConstants := true
	for slot := range n.NumInputs() {
		_, isConstant := constantTensor(input(n, slot))
		isOfConstants = isOfConstants && (isConstant || input(n, slot) == noValue)
	}
	dims, _ := dim.Ints(shape)
	elem := s.types().Elem(output(n))
	if isOfConstants && !op.ReadsOnlyShape(n.Node) || elem != model.Int64 && elem != model.Int32 && elem != model.Bool {
		return false
	}
	s.patch.Fold(n.Node, raw.Of(array.Of(elements, array.ShapeOf(dims)...).As(elem).Tensor()))
	return true
}

// isReadFromShape reports whether a node takes its elements directly from a Shape node, which is already the cheapest form.
func isReadFromShape(n op.Node) bool {
	_, isOfShape := producer(input(n, 0), "Shape")
	return isOfShape && slices.Contains([]string{"Gather", "Slice", "Squeeze"}, n.OpType())
}

// readFromShape replaces a node whose elements are all in the result of one Shape node.
func (s *shapeSimplifier) readFromShape(n op.Node, known dim.Value) bool {
	first := slices.IndexFunc(known.Integers, func(e dim.Expr) bool { _, fixed := e.Int(); return !fixed })
	at, isReadable := s.dimSources.entries[known.Integers[first].Key()]
	if !isReadable {
		return false
	}
	available := s.types().Symbolic(output(at.shape)).Integers
	indexes := make([]int64, len(known.Integers))
	for i, size := range known.Integers {
		if indexes[i] = int64(slices.IndexFunc(available, func(e dim.Expr) bool { return dim.Same(e, size) })); indexes[i] < 0 {
			return false
		}
	}
	dims, _ := dim.Ints(known.Shape)
	return s.rewrite(n, func(e *patch.Emitter) string {
		return e.Op("Gather", output(at.shape).Name(), e.Constant(model.NewTensor(indexes, dims...)))
	})
}

// rebuildAsConcat replaces a vector by a Concat of constants and existing vectors, unless the node is already a Concat with as few
// computed inputs.
func (s *shapeSimplifier) rebuildAsConcat(n op.Node, known dim.Value) bool {
	var pieces [][]dim.Expr
	var sources []model.Value
	computed := 0
	for rest := known.Integers; len(rest) > 0 && len(known.Shape) == 1; {
		length, source := s.longestPiece(rest, output(n))
		if length == 0 {
			return false
		}
		if source != noValue {
			computed++
		}
		pieces, sources, rest = append(pieces, rest[:length]), append(sources, source), rest[length:]
	}
	if len(pieces) < 2 || n.OpType() == "Concat" && computed >= countComputed(n) {
		return false
	}
	return s.rewrite(n, func(e *patch.Emitter) string {
		names := make([]string, len(pieces))
		for i, piece := range pieces {
			if elements, _ := dim.Ints(piece); sources[i] == noValue {
				names[i] = e.Ints(elements...)
			} else {
				names[i] = sources[i].Name()
			}
		}
		return e.Emit("Concat", names, 1, model.IntAttr("axis", 0))[0]
	})
}

// longestPiece returns the length of the longest prefix that is all static, or that equals an earlier vector, the source.
func (s *shapeSimplifier) longestPiece(elements []dim.Expr, whole model.Value) (length int, source model.Value) {
	for length < len(elements) && isStatic(elements[length]) {
		length++
	}
	if length > 0 {
		return length, noValue
	}
	const maxLength = 8
	for length = min(len(elements), maxLength); length > 0; length-- {
		v, exists := s.byContent.entries[contentKey(model.Int64, []dim.Expr{dim.Const(int64(length))}, elements[:length])]
		if exists && v != whole {
			if _, isJoined := producer(v, "Concat"); !isJoined {
				return length, v
			}
		}
	}
	return 0, noValue
}

func isStatic(e dim.Expr) bool {
	_, fixed := e.Int()
	return fixed
}

func countComputed(n op.Node) (count int) {
	for slot := range n.NumInputs() {
		if _, isConstant := constantTensor(input(n, slot)); !isConstant {
			count++
		}
	}
	return count
}

// makeTargetConstant gives a Reshape or an Expand a constant target shape, if one works for all input sizes.
func (s *shapeSimplifier) makeTargetConstant(n op.Node) bool {
	if n.OpType() != "Reshape" && n.OpType() != "Expand" {
		return false
	}
	from, isFromRanked := s.shape(input(n, 0))
	to, isToRanked := s.shape(output(n))
	if _, isConstant := constantTensor(input(n, 1)); isConstant || !isToRanked {
		return false
	}
	if n.OpType() == "Expand" {
		target, found := expandTarget(from, to)
		return found && isFromRanked && s.replaceInputs(n, []string{n.Inputs()[0], s.addIntsConstant(n, "shape", target...)})
	}
	target, found := reshapeTarget(from, to)
	return found && s.rewrite(n, func(e *patch.Emitter) string { return e.Op("Reshape", n.Inputs()[0], e.Ints(target...)) })
}

// reshapeTarget returns a constant Reshape target: static sizes, 0 for a dimension copied from the input, and at most one -1.
func reshapeTarget(from, to []dim.Expr) (target []int64, found bool) {
	target = make([]int64, len(to))
	numInferred, mayBeEmpty := 0, false
	for axis, size := range to {
		switch number, fixed := size.Int(); {
		case fixed && number > 0:
			target[axis] = number
		case axis < len(from) && dim.Same(size, from[axis]):
			mayBeEmpty = mayBeEmpty || !dim.AtMost(dim.Const(1), size)
		case fixed:
			return nil, false // with -1, later nodes would no longer know that the result is empty
		default:
			target[axis], numInferred = -1, numInferred+1
		}
	}
	return target, numInferred == 0 || numInferred == 1 && !mayBeEmpty
}

// expandTarget returns a constant Expand target: static sizes, and 1 for a dimension that the input already has.
func expandTarget(from, to []dim.Expr) (target []int64, found bool) {
	target = make([]int64, len(to))
	for axis, size := range to {
		inputAxis := axis - len(to) + len(from)
		if number, fixed := size.Int(); inputAxis >= 0 && dim.Same(size, from[inputAxis]) {
			target[axis] = 1
		} else if target[axis] = number; !fixed {
			return nil, false
		}
	}
	return target, true
}
