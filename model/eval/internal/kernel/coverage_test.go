package kernel_test

import (
	"fmt"
	"strings"
	"testing"

	"onnxtui/internal/base/op"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/eval/internal/kernel"
	"onnxtui/model/opset"
)

// This test is outside the package, which would otherwise be compiled a second time, and is the slowest to compile.
func TestAllButAFewStandardOperatorsHaveAKernel(t *testing.T) {
	var lacking []string
	for _, domain := range opset.Domains() {
		for name := range opset.Names(domain) {
			node := Sketch(fmt.Sprintf("opset %s %d; y = %[1]s.%[3]s x", domain, opset.Newest(domain), name)).Graph().Node(0)
			if strings.HasPrefix(domain, "ai.onnx") && !kernel.Has(op.Of(node)) {
				lacking = append(lacking, name)
			}
		}
	}
	Equal(t, lacking, []string{
		// onnxruntime adds these schemas to the default domain, and has no CPU kernel for them either.
		"DisentangledAttention_TRT", "EfficientNMS_TRT", "GRUUnit", "GivenTensorFill",
		"MultilevelCropAndResize_TRT", "PyramidROIAlign_TRT",
		// It stands for a rewrite of the graph around it.
		"Gradient",
	})
}
