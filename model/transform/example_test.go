package transform_test

import (
	"context"
	"fmt"
	"log"

	"onnxtui/model"
	"onnxtui/model/transform"
)

func ExampleSimplify() {
	b, rows := model.NewBuilder("layer", 18), model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(2))
	weight := b.Initializer("weight", model.NewTensor([]float32{1, 2, 3, 4}, 2, 2))
	bias := b.Initializer("bias", model.NewTensor([]float32{1, 1}, 2))
	b.Input("x", rows).MatMul(weight.Relu()).Add(bias).As("y")
	m, err := b.Output("y", rows).Build()
	if err != nil {
		log.Fatal(err)
	}
	result, err := transform.Simplify(context.Background(), m)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Summary, result.Model.Graph().Node(0).OpType())
	// Output: Simplified from 3 to 1 node Gemm
}
