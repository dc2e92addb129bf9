package dim

import (
	"math"
	"slices"
)

// Min returns the smaller of a and b.
func Min(a, b Expr) Expr { return minOrMax(opMin, a, b, AtMost) }

// Max returns the larger of a and b.
func Max(a, b Expr) Expr { return minOrMax(opMax, a, b, func(x, y Expr) bool { return AtMost(y, x) }) }

func minOrMax(op operation, a, b Expr, beats func(x, y Expr) bool) Expr {
	switch {
	case !a.known || !b.known:
		return Expr{}
	case beats(a, b):
		return a
	case beats(b, a):
		return b
	}
	var args []Expr
	for _, e := range slices.Concat(a.argsOf(op), b.argsOf(op)) {
		if !slices.ContainsFunc(args, func(other Expr) bool { return beats(other, e) }) {
			args = append(slices.DeleteFunc(args, func(other Expr) bool { return beats(e, other) }), e)
		}
	}
	if len(args) == 1 {
		return args[0]
	}
	slices.SortFunc(args, func(x, y Expr) int { return slices.CompareFunc(x.terms(), y.terms(), compareTerms) })
	return newAtom(op, args...)
}

func (e Expr) argsOf(op operation) []Expr {
	if a := e.atom(); a != nil && a.op == op {
		return a.args
	}
	return []Expr{e}
}

// AtMost reports whether a <= b is certain.
func AtMost(a, b Expr) bool {
	if a.poly == nil && b.poly == nil {
		return a.known && b.known && a.constant <= b.constant
	}
	const maxExpansions = 3
	return Same(a, b) || nonNegative(Sub(b, a), maxExpansions)
}

// LessThan reports whether a < b is certain.
func LessThan(a, b Expr) bool { return AtMost(a.Plus(1), b) || AtMost(a, b.Plus(-1)) }

// Differ reports whether a != b is certain.
func Differ(a, b Expr) bool { return LessThan(a, b) || LessThan(b, a) }

// nonNegative reports whether e >= 0 is certain. It checks the bounds of e, and then tries replacing one atom by a bound of that atom.
func nonNegative(e Expr, expansions int) bool {
	if low, _ := e.bounds(); low >= 0 || expansions == 0 {
		return low >= 0
	}
	for _, t := range e.terms() {
		if len(t.factors) != 1 {
			continue
		}
		a := t.factors[0]
		rest := func() Expr { return Sub(e, a.expr().Times(t.coefficient)) }
		holds := func(arg Expr) bool { return nonNegative(Add(rest(), arg.Times(t.coefficient)), expansions-1) }
		switch {
		case a.op == opMax && t.coefficient > 0, a.op == opMin && t.coefficient < 0:
			return slices.ContainsFunc(a.args, holds)
		case a.op == opMax, a.op == opMin:
			return !slices.ContainsFunc(a.args, func(arg Expr) bool { return !holds(arg) })
		case a.op == opDiv && a.args[1].poly == nil:
			// n * (x//n) is from x-n+1 to x. An integer above -1 is not negative.
			n, x := a.args[1].constant, a.args[0]
			if t.coefficient > 0 {
				x = x.Plus(1 - n)
			}
			return nonNegative(Add(rest().Times(n), x.Times(t.coefficient)).Plus(n-1), expansions-1)
		}
	}
	return false
}

func (e Expr) bounds() (low, high float64) {
	if !e.known {
		return math.Inf(-1), math.Inf(1)
	}
	for _, t := range e.terms() {
		least, most := 1.0, 1.0
		for _, a := range t.factors {
			switch {
			case len(t.factors) == 1:
				least, most = a.low, a.high
			case a.low < 0:
				return math.Inf(-1), math.Inf(1)
			default:
				least, most = least*a.low, most*max(a.high, 1)
			}
		}
		c := float64(t.coefficient)
		low, high = low+min(c*least, c*most), high+max(c*least, c*most)
	}
	return low, high
}

func newAtom(op operation, args ...Expr) Expr {
	anonymous := slices.ContainsFunc(args, func(e Expr) bool { return !e.Printable() })
	a := &atom{op: op, args: args, text: formatAtom(op, args), anonymous: anonymous}
	a.low, a.high = args[0].bounds()
	for _, arg := range args[1:] {
		low, high := arg.bounds()
		switch {
		case op == opMin:
			a.low, a.high = min(a.low, low), min(a.high, high)
		case op == opMax:
			a.low, a.high = max(a.low, low), max(a.high, high)
		case op == opMod && low >= 0:
			a.low, a.high = 0, high-1
		case op == opDiv && low == high:
			a.low, a.high = math.Floor(a.low/low), math.Floor(a.high/low)
		case op == opDiv && low >= 0 && a.low >= 0:
			a.low = 0
		default:
			a.low, a.high = math.Inf(-1), math.Inf(1)
		}
	}
	return a.expr()
}
