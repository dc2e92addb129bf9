package infer

import (
	"maps"
	"slices"
	"strings"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// placeholderNames are the names that exporters give to unrelated dims.
var placeholderNames = []string{"", "?", "None", "-1"}

// inputDimNames returns the symbolic dims of a graph's inputs. It omits a name that is an expression over other names, such as
// "past + sequence".
func inputDimNames(g *model.Graph) map[string]bool {
	names := map[string]bool{}
	for _, in := range g.DeclaredInputs() {
		for t := &in.Type; t != nil; t = t.Inner {
			for _, d := range t.Shape {
				if !slices.Contains(placeholderNames, d.Name()) {
					names[d.Name()] = true
				}
			}
		}
	}
	listed := func(name string) dim.Expr {
		if names[name] {
			return dim.Name(name, 0)
		}
		return dim.Expr{}
	}
	maps.DeleteFunc(names, func(name string, _ bool) bool {
		return strings.ContainsAny(name, "+-*/%(") && dim.Parse(name, listed).Known()
	})
	return names
}

func (e *engine) inputDim(name string) dim.Expr {
	if size, ok := e.options.Dims[name]; ok {
		return dim.Const(size)
	}
	if !e.inputDimNames[name] {
		return dim.Expr{}
	}
	if op.MayBeEmpty(name) {
		return dim.Name(name, 0)
	}
	return dim.Name(name, 1)
}

func (e *engine) declaredDim(d model.Dim) dim.Expr {
	if size, fixed := d.Size(); fixed && size >= 0 {
		return dim.Const(size)
	}
	name := d.Name()
	size, seen := e.declaredDims[name]
	if seen || slices.Contains(placeholderNames, name) {
		return size
	}
	if size = e.inputDim(name); !size.Known() {
		size = dim.Parse(name, e.inputDim)
	}
	if !size.Known() {
		size = dim.Name(name, 0)
	}
	e.declaredDims[name] = size
	return size
}

func (e *engine) declaredValue(t model.Type) *value {
	if t.Kind == model.UnknownKind {
		return unknown
	}
	v := &value{kind: t.Kind, elem: t.Elem, ranked: t.Ranked, shape: make(shape, len(t.Shape))}
	for i, d := range t.Shape {
		v.shape[i] = e.declaredDim(d)
	}
	if t.Inner != nil {
		v.inner = e.declaredValue(*t.Inner)
	}
	if t.Kind == model.OpaqueKind {
		v.opaque = &t
	}
	return v
}

// mergeTypes fills the unknown parts of inferred from declared. If the two types conflict, it returns inferred and false.
func mergeTypes(inferred, declared *value) (*value, bool) {
	switch {
	case declared == nil || declared.kind == model.UnknownKind:
		return inferred, true
	case inferred == nil || inferred.kind == model.UnknownKind:
		return declared, true
	case !compatibleTypes(inferred, declared), inferred.ranked && declared.ranked && len(inferred.shape) != len(declared.shape):
		return inferred, false
	}
	v := *inferred
	v.elem = max(v.elem, declared.elem)
	if !v.ranked {
		v.shape, v.ranked = declared.shape, declared.ranked
	} else if declared.ranked {
		v.shape = slices.Clone(v.shape)
		for i, d := range declared.shape {
			if differentConstants(v.shape[i], d) {
				return inferred, false
			}
			if !v.shape[i].Printable() && d.Printable() {
				v.shape[i] = d
			}
		}
	}
	var agree bool
	if v.inner, agree = mergeTypes(v.inner, declared.inner); !agree {
		return inferred, false
	}
	return &v, true
}

// differentConstants reports whether a and b are both constants, and not equal.
func differentConstants(a, b dim.Expr) bool {
	x, aFixed := a.Int()
	y, bFixed := b.Int()
	return aFixed && bFixed && x != y
}

// assignAnonymousDims replaces each unknown dim with a new anonymous dim, which later nodes can prove equal to itself.
func (e *engine) assignAnonymousDims(v *value, minimum int64) *value {
	if !slices.ContainsFunc(v.shape, func(d dim.Expr) bool { return !d.Known() }) {
		return v
	}
	named := *v
	named.shape = slices.Clone(v.shape)
	for i, d := range named.shape {
		if !d.Known() {
			named.shape[i] = e.newAnonymousDim(minimum)
		}
	}
	return &named
}

func (e *engine) newAnonymousDim(minimum int64) dim.Expr {
	e.anonymousDims++
	return dim.Anonymous(e.anonymousDims, minimum)
}
