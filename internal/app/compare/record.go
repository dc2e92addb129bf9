package compare

import (
	"slices"

	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// A valueRecord is one value of a run: an input, a node's output, or a weight that has a counterpart.
type valueRecord struct {
	value model.Value
	node  model.Node // the producer, if any

	fingerprint
	parts []storedArray // nil for a weight

	// elem is a tensor's element type. quantParams holds the scales and zero points of a quantized tensor.
	elem        model.Elem
	quantParams *quant.Params

	// sample holds some of the real numbers. It is nil unless the value is a tensor of floats, or is quantized.
	sample []float32

	// precision is the lowest precision of anything that the value depends on.
	precision precision

	// isInputIndependent is set if the value does not depend on the inputs.
	isInputIndependent bool
}

func (r *valueRecord) isComputed() bool { return r.node != model.Node{} }

func (r *valueRecord) isConstant() bool { return r.isComputed() && r.node.IsConstant() }

// isProducedBy reports whether one of the operators computed the value.
func (r *valueRecord) isProducedBy(opTypes ...string) bool {
	return r.isComputed() && slices.Contains(opTypes, r.node.OpType())
}

func (j *job) load(r *valueRecord) flatValue {
	if r.parts == nil && r.value.IsWeight() {
		return j.loadWeight(r)
	}
	c := flatValue{shapeKey: r.shapeKey}
	for _, at := range r.parts {
		c.parts = append(c.parts, j.store.get(j.ctx, at))
	}
	return c
}

// loadWeight gives an unreadable weight a shapeKey that matches nothing.
func (j *job) loadWeight(r *valueRecord) flatValue {
	if a := quant.Constant(j.ctx, r.value); a != nil {
		return flatten(a)
	}
	return flatValue{shapeKey: "unreadable"}
}
