package kernel

import (
	"strings"
	"testing"

	"onnxtui/internal/base/op"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/opset"
)

func TestAllButAFewStandardOperatorsHaveAKernel(t *testing.T) {
	var lacking []string
	for _, domain := range opset.Domains() {
		for name := range opset.Names(domain) {
			if strings.HasPrefix(domain, "ai.onnx") && kernels()[op.ID{Domain: domain, OpType: name}] == nil {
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
