package model

// A Wire is a handle to a value in a [Builder]. Each method adds a node that consumes the value, in the form that the
// builder's opset requires, and returns the node's output. The methods need opset 7 or later. The zero Wire is an omitted
// optional input.
type Wire struct {
	b    *Builder
	name *valueName
	elem Elem
	rank int
}

type valueName struct {
	text     string
	assigned bool
}

const (
	unknownRank            = -1
	minHelperOpset         = 7
	negativeAxesSinceOpset = 11
)

func (w Wire) nameOrEmpty() string {
	if w.name == nil {
		return ""
	}
	return w.name.text
}

// As names the result of an operator, which otherwise gets a name at Build.
func (w Wire) As(name string) Wire {
	if w.name.assigned {
		w.b.errorf("%q cannot be renamed to %q; pass it through Identity", w.nameOrEmpty(), name)
		return w
	}
	*w.name = valueName{name, true}
	w.b.values[name] = w
	return w
}

func (w Wire) withType(elem Elem, rank int) Wire {
	w.elem, w.rank = elem, rank
	return w
}

// apply adds an operator whose result has w's element type and rank.
func (w Wire) apply(op string, more []Wire, attributes ...Attribute) Wire {
	if w.b.opset < minHelperOpset {
		w.b.errorf("the %s helper needs opset %d or later; use Node for opset %d", op, minHelperOpset, w.b.opset)
	}
	for len(more) > 0 && more[len(more)-1].name == nil {
		more = more[:len(more)-1]
	}
	return w.b.Op(op, append([]Wire{w}, more...), attributes...).withType(w.elem, w.rank)
}

// axis converts a negative axis to a non-negative one, if the opset does not support negative axes.
func (w Wire) axis(op string, axis int64) int64 {
	if axis >= 0 || w.b.opset >= negativeAxesSinceOpset {
		return axis
	}
	if w.rank == unknownRank {
		w.b.errorf("%s at opset %d needs a non-negative axis, since the rank of its input is unknown", op, w.b.opset)
	}
	return axis + int64(w.rank)
}

// scalar returns a constant of w's element type.
func (w Wire) scalar(op string, value float64) Wire {
	switch w.elem {
	case Float32:
		return w.b.Constant(Scalar(float32(value)))
	case Float64:
		return w.b.Constant(Scalar(value))
	case Undefined:
		w.b.errorf("%s needs the element type of its input, which is unknown; use Cast first", op)
	default:
	}
	return w.b.Constant(Scalar(value)).Cast(w.elem)
}
