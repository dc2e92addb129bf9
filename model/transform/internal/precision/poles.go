package precision

import (
	"maps"
	"slices"

	"onnxtui/model"
)

// hasPole reports whether a node's result has no bound as one of its inputs nears zero.
func hasPole(u *unit, read model.Value) bool {
	return is(u.node, "Log", "Reciprocal") || is(u.node, "Div", "Mod") && u.reads(read, 1) || is(u.node, "Pow") && u.reads(read, 0)
}

// A valueSet holds roots.
type valueSet map[model.Value]bool

func (set valueSet) hasResultOf(u *unit) bool {
	return slices.ContainsFunc(u.outputs, func(s slot) bool { return set[s.value] })
}

// poles holds the values that lead to a node which magnifies a small error, such as a Log or a Div. Each set includes those before it.
type poles struct {
	toLog     valueSet // reach a Log through any arithmetic
	magnified valueSet // reach a pole or a root, and are only moved, clipped and scaled on the way
	toAnyPole valueSet // reach one, or an inverse function that ends at 1, through any arithmetic
}

func (w *Network) findPoles() poles {
	scales := func(u *unit) bool {
		return u.moves() || is(u.node, "Mul", "Div", "Sqrt", "Neg", "Abs", "Min", "Max", "Clip")
	}
	computes := func(u *unit) bool {
		return scales(u) || u.adds() || is(u.node, "Pow", "ReduceSum", "ReduceMean", "ReduceMin", "ReduceMax")
	}
	magnifies := func(u *unit, read model.Value) bool { return hasPole(u, read) || is(u.node, "Sqrt") }
	found := poles{
		toLog:     w.leadingTo(func(u *unit, _ model.Value) bool { return is(u.node, "Log") }, computes),
		magnified: w.leadingTo(magnifies, scales),
		toAnyPole: w.leadingTo(func(u *unit, read model.Value) bool {
			return magnifies(u, read) || is(u.node, "Atanh", "Acos", "Asin", "Acosh")
		}, computes),
	}
	maps.Copy(found.magnified, found.toLog)
	return found
}

// leadingTo returns the values that are read at an end, or that reach one through units that pass a test. The way does not
// lead through a divisor, since a small one gives a large quotient.
func (w *Network) leadingTo(isEnd func(u *unit, read model.Value) bool, passes func(*unit) bool) valueSet {
	var next []model.Value
	for _, u := range w.units {
		next = append(next, slices.DeleteFunc(roots(u.inputs), func(v model.Value) bool { return !isEnd(u, v) })...)
	}
	found := valueSet{}
	for len(next) > 0 {
		v := next[len(next)-1]
		if next = next[:len(next)-1]; found[v] {
			continue
		}
		found[v] = true
		if u := w.makers[v]; u != nil && passes(u) {
			next = append(next, slices.DeleteFunc(roots(u.inputs), func(v model.Value) bool { return is(u.node, "Div") && !u.reads(v, 0) })...)
		}
	}
	return found
}
