package eval_test

import (
	"context"
	"fmt"
	"log"

	"onnxtui/model"
	"onnxtui/model/eval"
)

// This runs a model, and watches the values on the way.
func Example() {
	vector := model.TensorOf(model.Float32, model.Fixed(3))
	b := model.NewBuilder("shift", 20)
	b.Input("x", vector).Add(b.Initializer("bias", model.NewTensor([]float32{1, 1, -5}, 3))).Relu().As("y")
	m, err := b.Output("y", vector).Build()
	if err != nil {
		log.Fatal(err)
	}
	x, err := eval.NewTensor(model.NewTensor([]float32{1, 2, 3}, 3))
	if err != nil {
		log.Fatal(err)
	}

	options := eval.Options{Observer: func(step eval.Step) error {
		result, _ := step.Outputs[0].Tensor()
		numbers, err := result.Floats(3)
		fmt.Println(step.Node.OpType(), numbers)
		return err
	}}
	outputs, err := eval.NewPlan(m).Run(context.Background(), map[string]eval.Value{"x": x}, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outputs["y"].Type())
	// Output:
	// Add [2 3 -2]
	// Relu [2 3 0]
	// float32[3]
}
