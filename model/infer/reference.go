package infer

import (
	"context"
	"slices"

	"onnxtui/model"
	"onnxtui/model/internal/dim"
)

// runtimeOrReference chooses between the size that onnxruntime computes and the size that the reference (the onnx package)
// infers. It notes when the two differ.
func (c *call) runtimeOrReference(atRuntime, inReference dim.Expr) dim.Expr {
	if c.options.asReference {
		return inReference
	}
	c.referenceDiffers = c.referenceDiffers || atRuntime.Known() && !dim.Same(atRuntime, inReference)
	return atRuntime
}

// compareWithReference runs inference again with the onnx package's sizes, and drops the conflicts about declarations that
// match those sizes.
func (r *Result) compareWithReference(ctx context.Context, o Options) (err error) {
	if r.reference, err = (Options{Fresh: o.Fresh, Strict: o.Strict, Dims: o.Dims, asReference: true}).Run(ctx, r.model); err != nil {
		return err
	}
	inReference := map[model.Node]bool{}
	for _, c := range r.reference.conflicts {
		inReference[c.Node] = true
	}
	r.conflicts = slices.DeleteFunc(r.conflicts, func(c Conflict) bool { return c.Cause == WrongDeclaration && !inReference[c.Node] })
	return nil
}

// Declarable is like [Result.Type], but a dim is unknown where the onnx package and onnxruntime disagree on its size, as after
// ceil-mode pooling below opset 22. Both tools accept the result as a declaration.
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
