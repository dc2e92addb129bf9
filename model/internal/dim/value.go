package dim

// A Value is what inference knows of one value, in expressions. Its lists must not be changed.
type Value struct {
	Ranked bool // it is a tensor with a Shape
	Shape  []Expr

	// Integers holds the elements of a small tensor of integers or bools, if any is known.
	Integers []Expr
}
