// Package dim implements integer arithmetic on symbolic dimensions.
//
// An expression is kept as a polynomial over atoms: names, and the divisions, remainders, minimums and maximums that do not simplify.
// Whatever overflows or grows too long becomes unknown, so every operation takes bounded time.
package dim

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// An Expr is a constant or symbolic integer. The zero Expr is unknown, and so is everything computed from it.
type Expr struct {
	known    bool
	constant int64 // if poly is nil
	poly     *polynomial
}

type polynomial struct {
	terms     []term // highest degree first
	text      string // equal polynomials have equal text
	anonymous bool
}

type term struct {
	coefficient int64
	factors     []*atom // sorted by text
}

type operation int

const (
	opName operation = iota
	opDiv
	opMod
	opMin
	opMax
)

type atom struct {
	op        operation
	name      string
	args      []Expr
	text      string
	low, high float64
	anonymous bool
}

const maxTextLength = 240

// Const returns a constant.
func Const(n int64) Expr { return Expr{known: true, constant: n} }

// Name returns a symbolic dim with a lower bound.
func Name(name string, minimum int64) Expr {
	a := &atom{name: name, text: name, low: float64(minimum), high: math.Inf(1)}
	if !identifier.MatchString(name) {
		a.text = "(" + name + ")"
	}
	return a.expr()
}

// Anonymous returns a symbolic dim that has no printable name, but equals itself. It lets an unknown batch size cancel out of a Reshape.
func Anonymous(id int, minimum int64) Expr {
	return (&atom{text: "?" + strconv.Itoa(id), low: float64(minimum), high: math.Inf(1), anonymous: true}).expr()
}

func (a *atom) expr() Expr { return fromTerms([]term{{1, []*atom{a}}}) }

// Known reports whether e is a constant or an expression, even an anonymous one.
func (e Expr) Known() bool { return e.known }

// Printable reports whether e is known and contains no anonymous dim.
func (e Expr) Printable() bool { return e.known && (e.poly == nil || !e.poly.anonymous) }

// Int returns e's value if it is a constant.
func (e Expr) Int() (int64, bool) { return e.constant, e.known && e.poly == nil }

// Ints returns the expressions as integers, if all are constant.
func Ints(list []Expr) ([]int64, bool) {
	numbers := make([]int64, len(list))
	for i, e := range list {
		var isConstant bool
		if numbers[i], isConstant = e.Int(); !isConstant {
			return nil, false
		}
	}
	return numbers, true
}

// Is reports whether e is the constant n.
func (e Expr) Is(n int64) bool { return e == Const(n) }

// Same reports whether a and b are known and have the same normal form.
func Same(a, b Expr) bool {
	return a.known && (a == b || a.poly != nil && b.poly != nil && a.poly.text == b.poly.text)
}

func (e Expr) terms() []term {
	switch {
	case e.poly != nil:
		return e.poly.terms
	case e.constant != 0:
		return []term{{coefficient: e.constant}}
	}
	return nil
}

// atom returns the atom that e consists of, or nil.
func (e Expr) atom() *atom {
	if t := e.terms(); len(t) == 1 && t[0].coefficient == 1 && len(t[0].factors) == 1 {
		return t[0].factors[0]
	}
	return nil
}

func compareAtoms(a, b *atom) int { return strings.Compare(a.text, b.text) }

func compareTerms(a, b term) int {
	return cmp.Or(len(b.factors)-len(a.factors), slices.CompareFunc(a.factors, b.factors, compareAtoms))
}

// fromTerms takes ownership of terms.
func fromTerms(terms []term) Expr {
	slices.SortFunc(terms, compareTerms)
	merged := terms[:0]
	for _, t := range terms {
		last := len(merged) - 1
		if last < 0 || compareTerms(merged[last], t) != 0 {
			merged = append(merged, t)
			continue
		}
		sum, ok := add64(merged[last].coefficient, t.coefficient)
		if !ok {
			return Expr{}
		}
		merged[last].coefficient = sum
	}
	merged = slices.DeleteFunc(merged, func(t term) bool { return t.coefficient == 0 })
	switch {
	case len(merged) == 0:
		return Const(0)
	case len(merged[0].factors) == 0:
		return Const(merged[0].coefficient)
	}
	p := &polynomial{terms: merged, text: format(merged)}
	for _, t := range merged {
		p.anonymous = p.anonymous || slices.ContainsFunc(t.factors, func(a *atom) bool { return a.anonymous })
	}
	if e := (Expr{known: true, poly: p}); len(p.text) <= maxTextLength || e.atom() != nil && e.atom().op == opName {
		return e
	}
	return Expr{}
}

func add64(a, b int64) (int64, bool) {
	sum := a + b
	return sum, sum > a == (b > 0)
}

func mul64(a, b int64) (int64, bool) {
	product := a * b
	return product, a == 0 || product/a == b && (a != -1 || b != math.MinInt64)
}

func checked(n int64, ok bool) Expr {
	if !ok {
		return Expr{}
	}
	return Const(n)
}

// Add returns a + b.
func Add(a, b Expr) Expr {
	switch {
	case !a.known || !b.known:
		return Expr{}
	case a.poly == nil && b.poly == nil:
		return checked(add64(a.constant, b.constant))
	case a.Is(0):
		return b
	case b.Is(0):
		return a
	}
	return fromTerms(slices.Concat(a.terms(), b.terms()))
}

// Plus returns e + n.
func (e Expr) Plus(n int64) Expr { return Add(e, Const(n)) }

// Times returns e * n.
func (e Expr) Times(n int64) Expr { return Mul(e, Const(n)) }

// Sub returns a - b.
func Sub(a, b Expr) Expr { return Add(a, b.Times(-1)) }

// Mul returns a * b.
func Mul(a, b Expr) Expr {
	switch {
	case !a.known || !b.known:
		return Expr{}
	case a.Is(1):
		return b
	case b.Is(1):
		return a
	case a.poly == nil && b.poly == nil:
		return checked(mul64(a.constant, b.constant))
	}
	var terms []term
	for _, x := range a.terms() {
		for _, y := range b.terms() {
			coefficient, ok := mul64(x.coefficient, y.coefficient)
			if !ok {
				return Expr{}
			}
			terms = append(terms, term{coefficient, slices.SortedFunc(slices.Values(slices.Concat(x.factors, y.factors)), compareAtoms)})
		}
	}
	return fromTerms(terms)
}

// Product multiplies all of list.
func Product(list []Expr) Expr {
	product := Const(1)
	for _, e := range list {
		product = Mul(product, e)
	}
	return product
}
