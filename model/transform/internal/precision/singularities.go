package precision

import (
	"maps"
	"slices"

	"onnxtui/model"
)

// isSingularAtZero reports whether a node's result has no bound as one of its inputs nears zero.
func isSingularAtZero(u *unit, read model.Value) bool {
	return isOp(u.node, "Log", "Reciprocal") || isOp(u.node, "Div", "Mod") && u.reads(read, 1) || isOp(u.node, "Pow") && u.reads(read, 0)
}

// A valueSet holds roots.
type valueSet map[model.Value]bool

func (set valueSet) hasOutputOf(u *unit) bool {
	return slices.ContainsFunc(u.outputs, func(s slot) bool { return set[s.value] })
}

// singularities holds the values that lead to a node which magnifies a small error, such as a Log or a Div. Each set includes those before it.
type singularities struct {
	toLog         valueSet // reach a Log through any arithmetic
	amplified     valueSet // reach a pole or a root, and are only moved, clipped and scaled on the way
	toSingularity valueSet // reach one, or an inverse function that ends at 1, through any arithmetic
}

func (d *Dataflow) findSingularities() singularities {
	scales := func(u *unit) bool {
		return u.onlyMovesData() || isOp(u.node, "Mul", "Div", "Sqrt", "Neg", "Abs", "Min", "Max", "Clip")
	}
	computes := func(u *unit) bool {
		return scales(u) || u.isAddition() || isOp(u.node, "Pow", "ReduceSum", "ReduceMean", "ReduceMin", "ReduceMax")
	}
	amplifies := func(u *unit, read model.Value) bool { return isSingularAtZero(u, read) || isOp(u.node, "Sqrt") }
	found := singularities{
		toLog:     d.valuesReaching(func(u *unit, _ model.Value) bool { return isOp(u.node, "Log") }, computes),
		amplified: d.valuesReaching(amplifies, scales),
		toSingularity: d.valuesReaching(func(u *unit, read model.Value) bool {
			return amplifies(u, read) || isOp(u.node, "Atanh", "Acos", "Asin", "Acosh")
		}, computes),
	}
	maps.Copy(found.amplified, found.toLog)
	return found
}

// valuesReaching returns the values that are read at an end, or that reach one through units that pass a test. The way does not
// lead through a divisor, since a small one gives a large quotient.
func (d *Dataflow) valuesReaching(isEnd func(u *unit, read model.Value) bool, matches func(*unit) bool) valueSet {
	var next []model.Value
	for _, u := range d.units {
		next = append(next, slices.DeleteFunc(castRoots(u.inputs), func(v model.Value) bool { return !isEnd(u, v) })...)
	}
	found := valueSet{}
	for len(next) > 0 {
		v := next[len(next)-1]
		if next = next[:len(next)-1]; found[v] {
			continue
		}
		found[v] = true
		if u := d.producers[v]; u != nil && matches(u) {
			next = append(next, slices.DeleteFunc(castRoots(u.inputs), func(v model.Value) bool { return isOp(u.node, "Div") && !u.reads(v, 0) })...)
		}
	}
	return found
}
