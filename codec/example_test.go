package codec_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"onnxtui/codec"
	"onnxtui/model/edit"
)

// Load a model, edit it, save it in another form, and load that.
func Example() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	m, err := codec.Load("../testdata/mlp_ts.onnx")
	if err == nil {
		m, err = edit.OnModel(m).SetMetadata("license", "MIT")
	}
	if err == nil {
		err = codec.Save(m, filepath.Join(folder, "mlp.json"))
	}
	if err == nil {
		m, err = codec.Load(filepath.Join(folder, "mlp.json"))
	}
	fmt.Println(m.Metadata(), err)
	// Output: [{license MIT}] <nil>
}

func ExampleText() {
	m, err := codec.Load("../testdata/outer_scope.onnx")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(codec.Text(m.Graph().Node(1).Subgraphs()[1], 4))
	// Output:
	// then () => (float[1,4] then_out) {
	//   [then_op] then_out = Add (activated, outer_bias)
	// }
}
