package dim

// Has reports whether a name occurs in e.
func (e Expr) Has(name string) bool {
	found := false
	if e.poly != nil {
		e.rewrite(func(a *atom) Expr {
			found = found || a.name == name
			return a.expr()
		})
	}
	return found
}

// SubstituteName returns e with one name replaced by a constant. Other names and anonymous dims stay.
func (e Expr) SubstituteName(name string, size int64) Expr {
	return e.rewrite(func(a *atom) Expr {
		if a.name == name {
			return Const(size)
		}
		return a.expr()
	})
}

// DivExact returns a / b, and whether the remainder is certainly 0.
func DivExact(a, b Expr) (Expr, bool) {
	quotient := Div(a, b)
	return quotient, Same(Mul(quotient, b), a)
}
