package transform_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/transform"
)

const nestedFunctions = `opset ai.onnx 20; opset local 1; input x f32[n,2]; input flag bool[]; weight top f32[] 0.5
	function Inner {; input v; input limit; t = Softmax v axis=$along; w = Clip t _ limit; output w; output v; }
	function Outer {; input v; t,same = local.Inner v along=$across; w = Add t same; output w; }
	graph yes {; t = local.Outer a; output t; }; graph no {; t,u = local.Inner a top along=0; output t; }
	a = local.Outer x across=0 name=first; y = If flag then_branch=@yes else_branch=@no; output y`

func TestInliningResolvesAttributesAndOmittedInputs(t *testing.T) {
	m := Sketch(nestedFunctions)
	result := Must(transform.Inline(t.Context(), m, ""))
	expectSameOutputs(t, m, result.Model)
	Equal(t, result.Summary, "Inlined 5 calls of 2 functions")
	Equal(t, [2]int{len(result.Model.Functions()), len(result.Model.Opsets())}, [2]int{0, 1})
	Equal(t, result.Model.Graph().Node(0).Name(), "first/Inner/Softmax")
}

func TestOneFunctionCanBeInlinedIntoAnother(t *testing.T) {
	m := Sketch(nestedFunctions)
	for name, left := range map[string]string{"Inner": "Outer", "Outer": "Inner"} {
		inlined := Must(transform.Inline(t.Context(), m, name)).Model
		expectSameOutputs(t, m, inlined)
		Equal(t, len(inlined.Functions()) == 1 && inlined.Functions()[0].Name() == left, true)
	}
	_, err := transform.Inline(t.Context(), m, "Iner")
	Refused(t, err, "Inner")
}

func TestEndlessOrHugeInliningIsRefused(t *testing.T) {
	const head = "opset ai.onnx 20; opset local 1; input x f32[1]; function F0 {; input v; w = %s v; output w; };"
	_, err := transform.Inline(t.Context(), Sketch(fmt.Sprintf(head, "local.F0")+"y = local.F0 x; output y"), "")
	Refused(t, err, "calls itself")

	p := SketchProto(fmt.Sprintf(head, "local.F0") + "y = Relu x; output y")
	p.TrainingInfo = []*onnxpb.TrainingInfoProto{{Algorithm: SketchProto("input a f32[1]; b = local.F0 a; output b").GetGraph()}}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	_, err = transform.Inline(ctx, model.FromProto(p), "")
	Refused(t, err, "calls itself")

	var sketch strings.Builder
	fmt.Fprintf(&sketch, head, "Relu")
	for i := range 40 {
		fmt.Fprintf(&sketch, "function F%d {; input v; t = local.F%d v; w = local.F%d t; output w; };", i+1, i, i)
	}
	_, err = transform.Inline(t.Context(), Sketch(sketch.String()+"y = local.F40 x; output y"), "")
	Refused(t, err, "more than 2,000,000 nodes")
}
