package infer

import (
	"fmt"
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// A Constraint says that a node needs a fixed size for a dim that the model's inputs declare as dynamic.
type Constraint struct {
	Node model.Node

	// Dim is an input's dim name, an expression over such names, or a description of an unnamed axis, such as `axis 0 of "x"`.
	Dim  string
	Size int64

	// Broadcast is set if the node also accepts a size of 1.
	Broadcast bool
}

// Constraints returns the first constraint of each node. It leaves out the branches of an If whose condition is unknown, because the
// condition may test that size.
func (r *Result) Constraints() []Constraint { return slices.Clone(r.constraints) }

// recordConstraint records that a and b must be equal, if one is a constant and the other is dynamic.
func (c *call) recordConstraint(a, b dim.Expr, broadcast bool) {
	if _, fixed := a.Int(); fixed {
		a, b = b, a
	}
	_, bothFixed := a.Int()
	size, fixed := b.Int()
	if bothFixed || !fixed || c.speculative || c.inBranch || c.constrained[c.node] {
		return
	}
	name, unnamed := c.unnamedDims[a]
	if !unnamed && !c.growsWithInputs(a) {
		return
	} else if !unnamed {
		name = a.String()
	}
	c.constrained[c.node] = true
	c.result.constraints = append(c.result.constraints, Constraint{c.node, name, size, broadcast})
}

// growsWithInputs reports whether d keeps growing with the input dims. This is true for 2*n and false for min(n, 512).
func (e *engine) growsWithInputs(d dim.Expr) bool {
	at := func(size int64) dim.Expr {
		return d.Substitute(func(name string) dim.Expr {
			if e.inputDimNames[name] {
				return dim.Const(size)
			}
			return dim.Expr{}
		})
	}
	const large = 1 << 15
	return d.Printable() && dim.LessThan(at(large), at(large+large/2))
}

// labelUnnamedDims records a description, for messages, of each dynamic dim of a model input that has no name.
func (e *engine) labelUnnamedDims(in model.Port, v *value) {
	for axis, d := range in.Type.Shape {
		if _, fixed := d.Size(); !fixed && axis < len(v.shape) && !v.shape[axis].Printable() {
			e.unnamedDims[v.shape[axis]] = fmt.Sprintf("axis %d of %q", axis, in.Name)
		}
	}
}
