package infer

import (
	"context"
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// runtimeOrReference returns a size on which onnxruntime and the onnx package's inference may disagree.
func (c *call) runtimeOrReference(atRuntime, inReference dim.Expr) dim.Expr {
	if c.options.asReference {
		return inReference
	}
	c.referenceDiffers = c.referenceDiffers || atRuntime.Known() && !dim.Same(atRuntime, inReference)
	return atRuntime
}

// compareWithReference infers the types again with the onnx package's sizes, and accepts the declarations that fit those.
func (r *Result) compareWithReference(ctx context.Context, o Options) (err error) {
	if r.reference, err = (Options{Fresh: o.Fresh, Strict: o.Strict, Dims: o.Dims, asReference: true}).Run(ctx, r.model); err != nil {
		return err
	}
	refused := map[model.Node]bool{}
	for _, c := range r.reference.conflicts {
		refused[c.Node] = true
	}
	r.conflicts = slices.DeleteFunc(r.conflicts, func(c Conflict) bool { return c.Cause == WrongDeclaration && !refused[c.Node] })
	return nil
}

// Declarable returns [Result.Type] without the dims for which the onnx package infers another number
// than onnxruntime gives, as after ceil-mode pooling below opset 22. Both accept it as a declaration.
func (r *Result) Declarable(v model.Value) model.Type {
	if r.reference == nil {
		return r.Type(v)
	}
	return withoutDifferingDims(r.values.get(v), r.reference.values.get(v)).modelType()
}

func withoutDifferingDims(v, reference *value) *value {
	if v == nil || reference == nil {
		return v
	}
	agreed := *v
	agreed.inner, agreed.shape = withoutDifferingDims(v.inner, reference.inner), slices.Clone(v.shape)
	if reference.ranked && len(reference.shape) != len(v.shape) {
		agreed.ranked, agreed.shape = false, nil
	}
	for i := range min(len(agreed.shape), len(reference.shape)) {
		if differentConstants(v.shape[i], reference.shape[i]) {
			agreed.shape[i] = dim.Expr{}
		}
	}
	return &agreed
}
