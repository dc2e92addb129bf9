package checker_test

import (
	"fmt"
	"log"

	"onnxtui/checker"
	"onnxtui/model"
)

// Build a model whose matrices do not fit, and check it.
func ExampleCheck() {
	b := model.NewBuilder("mismatch", 18)
	x := b.Input("x", model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(3)))
	x.MatMul(b.Initializer("w", model.NewTensor([]float32{1, 2}, 2, 1))).As("y")
	m, err := b.Output("y", model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(1))).Build()
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range checker.Check(m) {
		fmt.Println(p.Severity, p.Rule)
		fmt.Println(p.Message)
	}
	// Output:
	// error shape-mismatch
	// MatMul @0 cannot run: "x" is float32[batch,3] and "w" is float32[2,1], which differ in the inner size: 3 and 2
}
