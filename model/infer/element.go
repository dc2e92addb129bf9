package infer

import (
	"math"
	"strconv"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// An element is one number of a tensor. The zero element is unknown. A float
// that depends on a dim, such as height * 0.5, is kept as a fraction.
type element struct {
	numerator dim.Expr
	over      int64

	isReal bool
	real   float64
}

// A denominator is a power of two up to largestDenominator, so that fractions are exact in float32.
const largestDenominator = 1 << 10

func whole(e dim.Expr) element { return element{numerator: e, over: 1} }

func truth(holds bool) element {
	if holds {
		return whole(one)
	}
	return whole(zero)
}

func realElement(f float64) element {
	e := element{isReal: true, real: f}
	for over := 1.0; over <= largestDenominator && math.Abs(f) < 1<<40; over *= 2 {
		if scaled := f * over; scaled == math.Trunc(scaled) {
			e.numerator, e.over = dim.Const(int64(scaled)), int64(over)
			break
		}
	}
	return e
}

func fraction(numerator, denominator dim.Expr) element {
	over, fixed := denominator.Int()
	switch quotient := dim.Div(numerator, denominator); {
	case dim.Same(dim.Mul(quotient, denominator), numerator):
		return whole(quotient)
	case fixed && over > 0 && over <= largestDenominator && over&(over-1) == 0:
		return element{numerator: numerator, over: over}
	}
	return element{}
}

// integer returns e if it is a whole number.
func (e element) integer() dim.Expr {
	if e.over != 1 {
		return dim.Expr{}
	}
	return e.numerator
}

func (e element) floor() dim.Expr {
	if e.isReal {
		return realElement(math.Floor(e.real)).integer()
	}
	return dim.Div(e.numerator, dim.Const(e.over))
}

func (e element) ceil() dim.Expr {
	negated := element{e.numerator.Times(-1), e.over, e.isReal, -e.real}
	return negated.floor().Times(-1)
}

func (e element) String() string {
	switch {
	case e.isReal && float64(float32(e.real)) == e.real:
		return strconv.FormatFloat(e.real, 'g', -1, 32)
	case e.isReal:
		return strconv.FormatFloat(e.real, 'g', -1, 64)
	case e.over > 1 && e.numerator.Visible():
		return "(" + e.numerator.String() + ")/" + dim.Const(e.over).String()
	}
	return e.numerator.String()
}

// as converts e as Cast does.
func (e element) as(to model.Elem) element {
	number, fixed := e.integer().Int()
	switch {
	case to == model.Float64 && e.isReal:
		return e
	case to == model.Float32 && e.isReal:
		return realElement(float64(float32(e.real)))
	case (to == model.Float32 || to == model.Float64) && fixed:
		return realElement(float64(number)).as(to)
	case to == model.Float32 || to == model.Float64:
		return e
	case to == model.Bool:
		return equals(e, whole(zero)).not()
	case !to.IsInteger():
		return element{}
	}
	truncated := e.integer()
	if e.isReal {
		truncated = realElement(math.Trunc(e.real)).integer()
	}
	if !truncated.Known() && dim.AtMost(zero, e.numerator) {
		truncated = e.floor()
	}
	if fixed && to == model.Int64 {
		truncated = dim.Const(number)
	}
	return whole(truncated).within(to)
}

// within drops an integer that its type might not hold.
func (e element) within(elem model.Elem) element {
	number, fixed := e.numerator.Int()
	limit := int64(1) << min(elem.Bits()-1, 62)
	if elem == model.Int64 || fixed && number < limit && number >= -limit && (number >= 0 || !elem.IsUnsigned()) || !fixed && elem == model.Int32 {
		return e
	}
	return element{}
}

func (e element) not() element { return whole(dim.Sub(one, e.integer())) }

// aligned returns the numerators of a and b over one denominator.
func aligned(a, b element) (x, y, over dim.Expr) {
	return a.numerator.Times(b.over), b.numerator.Times(a.over), dim.Const(a.over * b.over)
}

func decided(yes, no bool) element {
	if !yes && !no {
		return element{}
	}
	return truth(yes)
}

func equals(a, b element) element {
	x, y, _ := aligned(a, b)
	return decided(dim.Same(x, y), dim.Differ(x, y))
}

func less(a, b element) element {
	x, y, _ := aligned(a, b)
	return decided(dim.Below(x, y), dim.AtMost(y, x))
}

// An arithmetic is one operation on each kind of element.
type arithmetic struct {
	integers  func(a, b dim.Expr) dim.Expr
	reals     func(a, b float64) float64
	fractions func(a, b element) element
}

func (op arithmetic) apply(a, b element, elem model.Elem) element {
	switch {
	case elem.IsInteger() || elem == model.Bool:
		return whole(op.integers(a.integer(), b.integer())).within(elem)
	case a.isReal && b.isReal:
		return realElement(op.reals(a.real, b.real)).as(elem)
	case op.fractions != nil:
		return op.fractions(a, b).as(elem)
	}
	return element{}
}

// linear returns an operation that commutes with scaling both operands.
func linear(integers func(a, b dim.Expr) dim.Expr, reals func(a, b float64) float64) arithmetic {
	return arithmetic{integers, reals, func(a, b element) element {
		x, y, over := aligned(a, b)
		return fraction(integers(x, y), over)
	}}
}

var (
	sum        = linear(dim.Add, func(a, b float64) float64 { return a + b })
	difference = linear(dim.Sub, func(a, b float64) float64 { return a - b })
	smaller    = linear(dim.Min, math.Min)
	larger     = linear(dim.Max, math.Max)
	product    = arithmetic{dim.Mul, func(a, b float64) float64 { return a * b }, func(a, b element) element {
		return fraction(dim.Mul(a.numerator, b.numerator), dim.Const(a.over*b.over))
	}}
	quotient = arithmetic{truncatedDiv, func(a, b float64) float64 { return a / b }, func(a, b element) element {
		x, y, _ := aligned(a, b)
		return fraction(x, y)
	}}
	power = arithmetic{integers: integerPower, reals: math.Pow}
)

// truncatedDiv rounds towards zero, as Div does on integers.
func truncatedDiv(a, b dim.Expr) dim.Expr {
	switch {
	case dim.Below(b, zero):
		return truncatedDiv(a, b.Times(-1)).Times(-1)
	case !dim.AtMost(zero, b):
		return dim.Expr{}
	case dim.AtMost(zero, a), dim.Mod(a, b).Is(0):
		return dim.Div(a, b)
	case dim.AtMost(a, zero):
		return dim.Div(a.Times(-1), b).Times(-1)
	}
	return dim.Sub(dim.Div(dim.Max(a, zero), b), dim.Div(dim.Max(a.Times(-1), zero), b))
}

func integerPower(base, exponent dim.Expr) dim.Expr {
	n, fixed := exponent.Int()
	if !fixed || n < 0 || n > 63 {
		return dim.Expr{}
	}
	result := one
	for range n {
		result = dim.Mul(result, base)
	}
	return result
}
