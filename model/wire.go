package model

// A Wire is a value in a [Builder]. Its methods add an operator that reads it,
// written as the builder's opset requires, and return the result. They need
// opset 7 or later. The zero Wire is an omitted optional input.
type Wire struct {
	b    *Builder
	name *wireName
	elem Elem
	rank int
}

type wireName struct {
	text  string
	given bool
}

const (
	unknownRank      = -1
	oldestWireOpset  = 7
	negativeAxesFrom = 11
)

func (w Wire) text() string {
	if w.name == nil {
		return ""
	}
	return w.name.text
}

// As names the result of an operator, which otherwise gets a name at Build.
func (w Wire) As(name string) Wire {
	if w.name.given {
		w.b.mistake("%q cannot be renamed to %q; pass it through Identity", w.text(), name)
		return w
	}
	*w.name = wireName{name, true}
	w.b.wires[name] = w
	return w
}

func (w Wire) typed(elem Elem, rank int) Wire {
	w.elem, w.rank = elem, rank
	return w
}

// apply adds an operator whose result has w's element type and rank.
func (w Wire) apply(op string, more []Wire, attributes ...Attribute) Wire {
	if w.b.opset < oldestWireOpset {
		w.b.mistake("the %s helper needs opset %d or later; use Node for opset %d", op, oldestWireOpset, w.b.opset)
	}
	for len(more) > 0 && more[len(more)-1].name == nil {
		more = more[:len(more)-1]
	}
	return w.b.Op(op, append([]Wire{w}, more...), attributes...).typed(w.elem, w.rank)
}

// axis counts a negative axis from the front for the opsets that need it.
func (w Wire) axis(op string, axis int64) int64 {
	if axis >= 0 || w.b.opset >= negativeAxesFrom {
		return axis
	}
	if w.rank == unknownRank {
		w.b.mistake("%s at opset %d needs a non-negative axis, since the rank of its input is unknown", op, w.b.opset)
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
		w.b.mistake("%s needs the element type of its input, which is unknown; use Cast first", op)
	default:
	}
	return w.b.Constant(Scalar(value)).Cast(w.elem)
}
