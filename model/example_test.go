package model_test

import (
	"fmt"

	"onnxtui/model"
	"onnxtui/model/infer"
)

func ExampleBuilder() {
	b := model.NewBuilder("tiny", 17)
	x := b.Input("x", model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(2)))
	w := b.Initializer("w", model.NewTensor([]float32{1, 2, 3, 4, 5, 6}, 2, 3))
	x.MatMul(w).As("hidden").Relu().As("y")
	m, err := b.Output("y", model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(3))).Build()
	if err != nil {
		fmt.Println(err)
		return
	}
	hidden, _ := m.Graph().Value("hidden")
	fmt.Println(infer.Run(m).Type(hidden))
	// Output: float32[batch,3]
}
