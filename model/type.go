package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A Kind is a family of types.
type Kind int

// The kinds of type that ONNX-ML has.
const (
	UnknownKind Kind = iota
	TensorKind
	SparseTensorKind
	SequenceKind
	MapKind
	OptionalKind
	OpaqueKind
)

// A Type describes a value. The zero Type is unknown.
type Type struct {
	Kind Kind

	// Elem is the type of a tensor's elements or of a map's keys.
	Elem Elem

	// Shape holds a tensor's dims. It means nothing unless Ranked.
	Shape  []Dim
	Ranked bool

	// Inner is the type of a sequence's items, a map's values or an optional's
	// content, or nil if that is unknown.
	Inner *Type

	// Domain and Name identify an opaque type.
	Domain, Name string
}

// TensorOf returns the type of a tensor with these dimensions. Without dimensions the tensor is a scalar.
func TensorOf(elem Elem, dims ...Dim) Type {
	return Type{Kind: TensorKind, Elem: elem, Shape: dims, Ranked: true}
}

// UnrankedTensorOf returns the type of a tensor of any shape.
func UnrankedTensorOf(elem Elem) Type { return Type{Kind: TensorKind, Elem: elem} }

// String returns the type in a form such as "float32[batch,3]".
func (t Type) String() string { return t.format(Elem.String) }

// Short is like String with compact element names, as in "f32[batch,3]".
func (t Type) Short() string { return t.format(Elem.Short) }

func (t Type) format(elemName func(Elem) string) string {
	inner := "?"
	if t.Inner != nil {
		inner = t.Inner.format(elemName)
	}
	switch t.Kind {
	case TensorKind:
		return elemName(t.Elem) + t.shapeText()
	case SparseTensorKind:
		return "sparse(" + elemName(t.Elem) + t.shapeText() + ")"
	case SequenceKind:
		return "sequence(" + inner + ")"
	case MapKind:
		return "map(" + elemName(t.Elem) + "," + inner + ")"
	case OptionalKind:
		return "optional(" + inner + ")"
	case OpaqueKind:
		return "opaque(" + t.Domain + "," + t.Name + ")"
	default:
		return "?"
	}
}

func (t Type) shapeText() string {
	if !t.Ranked {
		return "[...]"
	}
	return "[" + strings.Join(mapSlice(t.Shape, Dim.String), ",") + "]"
}

// A Dim is one dimension of a shape: fixed, symbolic (named) or unknown. The zero Dim is unknown. Dims can be compared with ==.
type Dim struct {
	size  int64
	name  string
	fixed bool
}

// Fixed returns a dim of a known size.
func Fixed(size int64) Dim { return Dim{size: size, fixed: true} }

// Named returns a symbolic dim. An empty name gives an unknown one.
func Named(name string) Dim { return Dim{name: name} }

// Dims returns fixed dims of these sizes.
func Dims(sizes ...int64) []Dim { return mapSlice(sizes, Fixed) }

// Size returns the size of a fixed dim, which may be negative in an invalid file.
func (d Dim) Size() (size int64, fixed bool) { return d.size, d.fixed }

// Name returns the name of a symbolic dim, or "".
func (d Dim) Name() string { return d.name }

// String returns the size, the name or "?".
func (d Dim) String() string {
	if d.fixed {
		return strconv.FormatInt(d.size, 10)
	}
	return cmp.Or(d.name, "?")
}

// Equal reports whether two types are the same, the names of their dims included.
func (t Type) Equal(other Type) bool {
	sameInner := t.Inner == other.Inner || t.Inner != nil && other.Inner != nil && t.Inner.Equal(*other.Inner)
	sameShape := t.Ranked == other.Ranked && (!t.Ranked || slices.Equal(t.Shape, other.Shape))
	return t.Kind == other.Kind && t.Elem == other.Elem && t.Domain == other.Domain && t.Name == other.Name && sameShape && sameInner
}

// Contradicts reports whether no value could have both types. Unknown types, and unknown, symbolic or negative dimensions,
// match anything.
func (t Type) Contradicts(other Type) bool {
	isTensor := func(t Type) bool { return t.Kind == TensorKind || t.Kind == SparseTensorKind }
	switch {
	case t.Kind == UnknownKind || other.Kind == UnknownKind:
		return false
	case t.Kind != other.Kind && (!isTensor(t) || !isTensor(other)),
		t.Elem != other.Elem && t.Elem != Undefined && other.Elem != Undefined:
		return true
	case t.Inner != nil && other.Inner != nil:
		return t.Inner.Contradicts(*other.Inner)
	}
	return t.Ranked && other.Ranked && !slices.EqualFunc(t.Shape, other.Shape, func(a, b Dim) bool {
		x, aFixed := a.Size()
		y, bFixed := b.Size()
		return !aFixed || !bFixed || x == y || x < 0 || y < 0
	})
}
