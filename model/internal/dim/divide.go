package dim

import (
	"math"
	"slices"
)

func floorDiv(a, b int64) int64 {
	if a%b != 0 && (a < 0) != (b < 0) {
		return a/b - 1
	}
	return a / b
}

// Div returns a / b, rounded down.
func Div(a, b Expr) Expr {
	switch {
	case !a.known || !b.known || b.Is(0):
		return Expr{}
	case b.Is(1):
		return a
	case b.poly == nil && b.constant < 0:
		return Div(a.Times(-1), b.Times(-1))
	case b.poly == nil && a.poly == nil:
		return Const(floorDiv(a.constant, b.constant))
	case b.poly == nil:
		return divideByConstant(a, b.constant)
	}
	if quotient, ok := exactQuotient(a, b); ok {
		return quotient
	}
	return newAtom(opDiv, a, b)
}

// CeilDiv returns a / b, rounded up, for a positive b.
func CeilDiv(a, b Expr) Expr { return Div(Add(a, b.Plus(-1)), b) }

// divideByConstant moves the multiples of a positive n out of the division.
func divideByConstant(a Expr, n int64) Expr {
	var whole, rest []term
	common := n
	for _, t := range a.terms() {
		if len(t.factors) == 0 || t.coefficient%n == 0 {
			quotient := floorDiv(t.coefficient, n)
			whole, t.coefficient = append(whole, term{quotient, t.factors}), t.coefficient-quotient*n
		} else {
			common = GCD(common, t.coefficient)
		}
		rest = append(rest, t)
	}
	for i := range rest {
		rest[i].coefficient /= common
	}
	return Add(fromTerms(whole), divideRemainder(fromTerms(rest), n/common))
}

func divideRemainder(rest Expr, n int64) Expr {
	if rest.poly == nil {
		return Div(rest, Const(n))
	}
	// (x//m + k)//n is (x + k*m)//(m*n).
	if first := rest.terms()[0]; first.coefficient == 1 && len(first.factors) == 1 && first.factors[0].op == opDiv {
		inner := first.factors[0]
		if m, ok := inner.args[1].Int(); ok {
			return Div(Add(inner.args[0], Sub(rest, inner.expr()).Times(m)), Const(n).Times(m))
		}
	}
	return newAtom(opDiv, rest, Const(n))
}

// GCD returns the greatest common divisor, which is never negative.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

// exactQuotient is long division, which fails at the first remainder.
func exactQuotient(a, b Expr) (Expr, bool) {
	const maxSteps = 16
	quotient, lead := Const(0), b.terms()[0]
	for range maxSteps {
		if !a.known || a.Is(0) {
			break
		}
		step, ok := divideTerm(a.terms()[0], lead)
		if !ok {
			break
		}
		quotient, a = Add(quotient, step), Sub(a, Mul(step, b))
	}
	return quotient, a.Is(0)
}

func divideTerm(a, b term) (Expr, bool) {
	if a.coefficient%b.coefficient != 0 || a.coefficient == math.MinInt64 {
		return Expr{}, false
	}
	factors := slices.Clone(a.factors)
	for _, f := range b.factors {
		i, found := slices.BinarySearchFunc(factors, f, compareAtoms)
		if !found {
			return Expr{}, false
		}
		factors = slices.Delete(factors, i, i+1)
	}
	return fromTerms([]term{{a.coefficient / b.coefficient, factors}}), true
}

// Mod returns the remainder of [Div], which has the sign of b.
func Mod(a, b Expr) Expr {
	rest := Sub(a, Mul(Div(a, b), b))
	if rest.poly == nil {
		return rest
	}
	return newAtom(opMod, a, b)
}
