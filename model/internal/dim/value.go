package dim

// A Value is the symbolic shape and elements of one value. Callers must not change its slices.
type Value struct {
	Ranked bool // the value is a tensor of known rank
	Shape  []Expr

	// Integers holds the elements of a small tensor of integers or bools, if any is known.
	Integers []Expr
}
