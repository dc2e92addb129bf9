package infer

import (
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

type shape = []dim.Expr

// A value is what inference knows about one value of the model. It never changes after its node is inferred, except that [value.elements]
// reads an initializer on first use.
type value struct {
	kind   model.Kind
	elem   model.Elem
	ranked bool
	shape  shape
	data   *tensorData

	inner  *value   // of a sequence, a map or an optional
	items  []*value // of a sequence; nil if the length is unknown or above maxTrackedElements
	opaque *model.Type

	trace *traceInfo // only a tracer sets it
}

var unknown = &value{}

func tensor(elem model.Elem, dims ...dim.Expr) *value {
	return &value{kind: model.TensorKind, elem: elem, ranked: true, shape: dims}
}

func unranked(elem model.Elem) *value { return &value{kind: model.TensorKind, elem: elem} }

func constDims(sizes ...int64) shape {
	s := make(shape, len(sizes))
	for i, size := range sizes {
		s[i] = dim.Const(size)
	}
	return s
}

func valueOfTensor(t model.Tensor) *value {
	v := tensor(t.Elem(), constDims(t.Dims()...)...)
	for i, d := range v.shape {
		if dim.LessThan(d, zero) {
			v.shape[i] = dim.Expr{}
		}
	}
	if _, _, sparse := t.Sparse(); !sparse && v.isSmall() {
		v.data = &tensorData{source: new(t)}
	}
	return v
}

var zero, one = dim.Const(0), dim.Const(1)

func (v *value) orUnknown() *value {
	if v == nil {
		return unknown
	}
	return v
}

func (v *value) withoutData() *value {
	bare := *v
	bare.data = nil
	return &bare
}

// staticShape returns the shape as numbers, if every dim is a constant.
func (v *value) staticShape() ([]int64, bool) {
	if !v.ranked {
		return nil, false
	}
	return dim.Ints(v.shape)
}

func (v *value) modelType() model.Type {
	if v == nil {
		return model.Type{}
	}
	if v.opaque != nil {
		return *v.opaque
	}
	t := v.shapelessType()
	if t.Inner != nil {
		*t.Inner = v.inner.modelType()
	}
	t.Ranked = v.ranked
	for _, d := range v.shape {
		t.Shape = append(t.Shape, modelDim(d))
	}
	return t
}

// shapelessType returns the type without shapes.
func (v *value) shapelessType() model.Type {
	t := model.Type{Kind: v.kind, Elem: v.elem}
	if v.inner != nil && v.inner.kind != model.UnknownKind {
		t.Inner = new(v.inner.shapelessType())
	}
	return t
}

func modelDim(d dim.Expr) model.Dim {
	if size, ok := d.Int(); ok {
		return model.Fixed(size)
	}
	if d.Printable() {
		return model.Named(d.String())
	}
	return model.Dim{}
}

func (v *value) String() string { return v.modelType().String() }

func shapeText(s shape) string { return tensor(model.Undefined, s...).modelType().Short()[1:] }

// joinTypes returns the most specific type that describes both a and b.
func joinTypes(a, b *value) *value {
	switch {
	case a == b:
		return a
	case a == nil || b == nil || a.kind != b.kind:
		return unknown
	}
	joined := &value{kind: a.kind, opaque: a.opaque}
	if a.elem == b.elem {
		joined.elem = a.elem
	}
	if a.inner != nil || b.inner != nil {
		joined.inner = joinTypes(a.inner, b.inner)
	}
	if joined.ranked = a.ranked && b.ranked && len(a.shape) == len(b.shape); joined.ranked {
		joined.shape = slices.Clone(a.shape)
		for i := range joined.shape {
			if !dim.Same(a.shape[i], b.shape[i]) {
				joined.shape[i] = dim.Expr{}
			}
		}
	}
	return joined
}

// subsumes reports whether every known rank and dim of a also holds for b.
func subsumes(a, b *value) bool {
	if a.inner != nil && !subsumes(a.inner, b.inner.orUnknown()) {
		return false
	}
	return !a.ranked || b.ranked && slices.EqualFunc(a.shape, b.shape, func(x, y dim.Expr) bool { return !x.Known() || dim.Same(x, y) })
}

// compatibleTypes reports whether a and b can be the same type, ignoring shapes.
func compatibleTypes(a, b *value) bool {
	if a == nil || b == nil || a.kind == model.UnknownKind || b.kind == model.UnknownKind {
		return true
	}
	elemsAgree := a.elem == b.elem || a.elem == model.Undefined || b.elem == model.Undefined
	return a.kind == b.kind && elemsAgree && compatibleTypes(a.inner, b.inner)
}
