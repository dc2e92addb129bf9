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
	numerator   dim.Expr
	denominator int64

	isFloat bool
	float   float64
}

// maxDenominator bounds a fraction's denominator, which is also a power of two, so that fractions are exact in float32.
const maxDenominator = 1 << 10

func intElement(e dim.Expr) element { return element{numerator: e, denominator: 1} }

func boolElement(holds bool) element {
	if holds {
		return intElement(one)
	}
	return intElement(zero)
}

func floatElement(f float64) element {
	e := element{isFloat: true, float: f}
	for divisor := 1.0; divisor <= maxDenominator && math.Abs(f) < 1<<40; divisor *= 2 {
		if scaled := f * divisor; scaled == math.Trunc(scaled) {
			e.numerator, e.denominator = dim.Const(int64(scaled)), int64(divisor)
			break
		}
	}
	return e
}

func fractionElement(numerator, denominator dim.Expr) element {
	divisor, fixed := denominator.Int()
	switch quotient := dim.Div(numerator, denominator); {
	case dim.Same(dim.Mul(quotient, denominator), numerator):
		return intElement(quotient)
	case fixed && divisor > 0 && divisor <= maxDenominator && divisor&(divisor-1) == 0:
		return element{numerator: numerator, denominator: divisor}
	}
	return element{}
}

// integer returns e as an integer, or unknown if e is not a whole number.
func (e element) integer() dim.Expr {
	if e.denominator != 1 {
		return dim.Expr{}
	}
	return e.numerator
}

func (e element) floor() dim.Expr {
	if e.isFloat {
		return floatElement(math.Floor(e.float)).integer()
	}
	return dim.Div(e.numerator, dim.Const(e.denominator))
}

func (e element) ceil() dim.Expr {
	negated := element{e.numerator.Times(-1), e.denominator, e.isFloat, -e.float}
	return negated.floor().Times(-1)
}

func (e element) String() string {
	switch {
	case e.isFloat && float64(float32(e.float)) == e.float:
		return strconv.FormatFloat(e.float, 'g', -1, 32)
	case e.isFloat:
		return strconv.FormatFloat(e.float, 'g', -1, 64)
	case e.denominator > 1 && e.numerator.Printable():
		return "(" + e.numerator.String() + ")/" + dim.Const(e.denominator).String()
	}
	return e.numerator.String()
}

// cast converts e as Cast does.
func (e element) cast(to model.Elem) element {
	number, fixed := e.integer().Int()
	switch {
	case to == model.Float64 && e.isFloat:
		return e
	case to == model.Float32 && e.isFloat:
		return floatElement(float64(float32(e.float)))
	case (to == model.Float32 || to == model.Float64) && fixed:
		return floatElement(float64(number)).cast(to)
	case to == model.Float32 || to == model.Float64:
		return e
	case to == model.Bool:
		return equals(e, intElement(zero)).not()
	case !to.IsInteger():
		return element{}
	}
	truncated := e.integer()
	if e.isFloat {
		truncated = floatElement(math.Trunc(e.float)).integer()
	}
	if !truncated.Known() && dim.AtMost(zero, e.numerator) {
		truncated = e.floor()
	}
	if fixed && to == model.Int64 {
		truncated = dim.Const(number)
	}
	return intElement(truncated).unknownIfOutOfRange(to)
}

// unknownIfOutOfRange returns the unknown element if the integer e might overflow the element type. A symbolic integer is assumed to fit in
// int32.
func (e element) unknownIfOutOfRange(elem model.Elem) element {
	number, fixed := e.numerator.Int()
	limit := int64(1) << min(elem.Bits()-1, 62)
	inRange := fixed && number < limit && number >= -limit && (number >= 0 || !elem.IsUnsigned())
	if elem == model.Int64 || inRange || !fixed && elem == model.Int32 {
		return e
	}
	return element{}
}

func (e element) not() element { return intElement(dim.Sub(one, e.integer())) }

// commonDenominator returns the numerators of a and b over a common denominator.
func commonDenominator(a, b element) (x, y, divisor dim.Expr) {
	return a.numerator.Times(b.denominator), b.numerator.Times(a.denominator), dim.Const(a.denominator * b.denominator)
}

func boolOrUnknown(yes, no bool) element {
	if !yes && !no {
		return element{}
	}
	return boolElement(yes)
}

func equals(a, b element) element {
	x, y, _ := commonDenominator(a, b)
	return boolOrUnknown(dim.Same(x, y), dim.Differ(x, y))
}

func less(a, b element) element {
	x, y, _ := commonDenominator(a, b)
	return boolOrUnknown(dim.LessThan(x, y), dim.AtMost(y, x))
}

// A binaryOp implements one arithmetic operation for each kind of element. The kernels of package eval cannot be used here, because one
// tensor may mix constant and symbolic elements.
type binaryOp struct {
	integers  func(a, b dim.Expr) dim.Expr
	floats    func(a, b float64) float64
	fractions func(a, b element) element
}

func (op binaryOp) apply(a, b element, elem model.Elem) element {
	switch {
	case elem.IsInteger() || elem == model.Bool:
		return intElement(op.integers(a.integer(), b.integer())).unknownIfOutOfRange(elem)
	case a.isFloat && b.isFloat:
		return floatElement(op.floats(a.float, b.float)).cast(elem)
	case op.fractions != nil:
		return op.fractions(a, b).cast(elem)
	}
	return element{}
}

// scaleInvariantOp builds an operation f for which f(k*a, k*b) = k*f(a, b), so that f can work on the numerators of fractions.
func scaleInvariantOp(integers func(a, b dim.Expr) dim.Expr, floats func(a, b float64) float64) binaryOp {
	return binaryOp{integers, floats, func(a, b element) element {
		x, y, divisor := commonDenominator(a, b)
		return fractionElement(integers(x, y), divisor)
	}}
}

var (
	addOp = scaleInvariantOp(dim.Add, func(a, b float64) float64 { return a + b })
	subOp = scaleInvariantOp(dim.Sub, func(a, b float64) float64 { return a - b })
	minOp = scaleInvariantOp(dim.Min, math.Min)
	maxOp = scaleInvariantOp(dim.Max, math.Max)
	mulOp = binaryOp{dim.Mul, func(a, b float64) float64 { return a * b }, func(a, b element) element {
		return fractionElement(dim.Mul(a.numerator, b.numerator), dim.Const(a.denominator*b.denominator))
	}}
	divOp = binaryOp{truncatedDiv, func(a, b float64) float64 { return a / b }, func(a, b element) element {
		x, y, _ := commonDenominator(a, b)
		return fractionElement(x, y)
	}}
	powOp = binaryOp{integers: integerPower, floats: math.Pow}
)

// truncatedDiv rounds towards zero, as Div does on integers.
func truncatedDiv(a, b dim.Expr) dim.Expr {
	switch {
	case dim.LessThan(b, zero):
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
