package create

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/train"
)

// Optimizer returns a model that performs a single optimizer step. Its inputs are the vectors "parameter" and
// "parameter.grad", of any length, and its output is "parameter.next". The default opset is 17.
func Optimizer(o train.Optimizer, h Header) (*model.Model, error) {
	const name = "parameter"
	vector, b := model.TensorOf(model.Float32, model.Named("length")), h.builder(o.Type(), 17)
	b.Input(name, vector)
	b.Initializer(name, model.NewTensor([]float32{0}, 1))
	m, err := b.Output(name, vector).Build()
	if err != nil {
		return nil, err
	}
	// Build requires an output, but the only outputs should be those that AddOptimizer adds.
	g := raw.Shallow(raw.Of(m.Graph()))
	g.Output = nil
	result, err := train.AddOptimizer(m.Graph().Rewrite(raw.NewRef(g)), o, name)
	return result.Model, err
}
