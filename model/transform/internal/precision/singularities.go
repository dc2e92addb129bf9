package precision

import (
	"maps"
	"slices"

	"onnxtui/model"
)

// isSingularAtZero reports whether a node's output may be unbounded or undefined as the value read approaches zero.
func isSingularAtZero(u *unit, read model.Value) bool {
	return isOp(u.node, "Log", "Reciprocal") || isOp(u.node, "Div", "Mod") && u.reads(read, 1) || isOp(u.node, "Pow") && u.reads(read, 0)
}

// valueSet is a set of cast roots.
type valueSet map[model.Value]bool

func (set valueSet) hasOutputOf(u *unit) bool {
	return slices.ContainsFunc(u.outputs, func(s slot) bool { return set[s.value] })
}

// singularities holds the values upstream of a node that amplifies a small error, such as a Log or a Div. Each set includes the sets
// before it.
type singularities struct {
	toLog         valueSet // reach a Log through any arithmetic
	amplified     valueSet // reach a singularity or a Sqrt, and are only moved, clipped and scaled before it
	toSingularity valueSet // reach a singularity, a Sqrt, or a function such as Atanh, through any arithmetic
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

// valuesReaching returns the values that a unit reads where isEnd is true, and the values upstream of those through matching units. It
// does not follow divisors, because a small divisor gives a large quotient.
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
			isDivisor := func(v model.Value) bool { return isOp(u.node, "Div") && !u.reads(v, 0) }
			next = append(next, slices.DeleteFunc(castRoots(u.inputs), isDivisor)...)
		}
	}
	return found
}
