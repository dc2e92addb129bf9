package gradient

import (
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

// An emitter writes the nodes of a loss or of gradients.
type emitter struct {
	*patch.Emitter
	elem  model.Elem // the element type of new float constants
	fresh func(want string) string
}

func newEmitter(version int64, fresh func(string) string) *emitter {
	return &emitter{Emitter: patch.NewEmitter(version, fresh), fresh: fresh}
}

func (e *emitter) named(name string) expr { return expr{e: e, name: name} }

// emit is [patch.Emitter.Emit] for exprs.
func (e *emitter) emit(op string, inputs []expr, outputs int, attributes ...model.Attribute) (results []expr) {
	var names []string
	for _, in := range inputs {
		names = append(names, in.name)
	}
	for _, name := range e.Emit(op, names, outputs, attributes...) {
		results = append(results, e.named(name))
	}
	return results
}

func (e *emitter) op(op string, inputs ...expr) expr { return e.emit(op, inputs, 1)[0] }

func (e *emitter) constant(t model.Tensor) expr { return e.named(e.Constant(t)) }

func (e *emitter) tensor(values []float64, dims ...int64) model.Tensor {
	data, _ := e.elem.Encode(values) // float32 and float64 take any number
	return model.NewRawTensor(e.elem, data, dims...)
}

func (e *emitter) scalar(value float64) expr { return e.constant(e.tensor([]float64{value})) }

func (e *emitter) intScalar(value int64) expr { return e.constant(model.Scalar(value)) }

func (e *emitter) full(shape expr, value float64) expr {
	return shape.unary("ConstantOfShape", model.TensorAttr("value", e.tensor([]float64{value}, 1)))
}

// ints returns a constant int64 vector whose elements stay available for constant folding.
func (e *emitter) ints(values ...int64) expr {
	v := e.constant(model.NewTensor(values, int64(len(values))))
	v.constInts = append([]int64{}, values...)
	return v
}

func (e *emitter) concat(axis int64, parts ...expr) expr {
	if len(parts) == 1 {
		return parts[0]
	}
	return e.emit("Concat", parts, 1, model.IntAttr("axis", axis))[0]
}

// concatInts concatenates vectors of int64.
func (e *emitter) concatInts(parts ...expr) expr {
	var known []int64
	for _, p := range parts {
		if p.constInts == nil {
			return e.concat(0, parts...)
		}
		known = append(known, p.constInts...)
	}
	return e.ints(known...)
}
