package op_test

import (
	"testing"

	"onnxtui/internal/base/op"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

// node returns the first node of a sketch.
func node(sketch string) op.Node { return op.Of(Sketch(sketch).Graph().Node(0)) }

func TestDefaultsAreThoseOfTheImportedVersion(t *testing.T) {
	Equal(t, node("opset ai.onnx 12; y = Softmax x").Int("axis"), 1)
	Equal(t, node("opset ai.onnx 13; y = Softmax x").Int("axis"), -1)
	Equal(t, node("y = Softmax x axis=0").IntOr("axis", 7), 0)
	Equal(t, node("y = Shape x").IntOr("end", 7), 7)
	Equal(t, node("y = com.example.Odd x").FloatOr("alpha", 7), 7)
	Equal(t, node("y = Gemm a b").Float("alpha"), 1)
	Equal(t, node("y = Pad x p").Text("mode"), "constant")
	Equal(t, node("y = ReduceSum x").Flag("keepdims"), true)
	_, given := node("y = ReduceSum x").Attr("keepdims")
	Equal(t, given, false)
}

func TestAReferenceTakesTheCallersAttributeOrElseTheDefault(t *testing.T) {
	m := Sketch("function F {; input a; b = Flatten a axis=$k; output b; }; y = local.F x k=2; z = local.F x")
	f := m.Functions()[0]
	inner := op.Of(f.Body().Node(0))
	Equal(t, inner.HasReferences(), true)
	for call, want := range []int64{2, 1} {
		caller := op.Of(m.Graph().Node(call))
		inner.Caller = caller.CallAttributes(f)
		Equal(t, inner.Int("axis"), want)
		Equal(t, caller.HasReferences(), false)
	}
}

func TestInputSlotFollowsTheVersion(t *testing.T) {
	for sketch, want := range map[string]int{
		"opset ai.onnx 17; y = ReduceMean x": -1, "opset ai.onnx 18; y = ReduceMean x": 1, "y = Slice x": 3, "y = Concat x x": -1,
	} {
		slot, ok := node(sketch).InputSlot("axes")
		if !ok {
			slot = -1
		}
		Equal(t, slot, want)
	}
}

func TestTraitsTellWhatANodeReads(t *testing.T) {
	reads := func(n model.Node, slot int) [3]bool {
		return [3]bool{op.ReadsOnlyShape(n), op.ReadsOnlyType(n, slot), op.IgnoresElements(n, slot)}
	}
	Equal(t, reads(node("y = Size x").Node, 0), [3]bool{true, false, true})
	Equal(t, reads(node("y = EyeLike x").Node, 0), [3]bool{false, false, true})
	Equal(t, reads(node("y = CastLike x t").Node, 1), [3]bool{false, true, true})
	Equal(t, reads(node("y = CastLike x t").Node, 0), [3]bool{})
	Equal(t, reads(node("y = com.example.Shape x").Node, 0), [3]bool{})
}

func TestFilterSlotIsTheSchemasWeight(t *testing.T) {
	for _, name := range []string{"Conv", "ConvInteger", "ConvTranspose", "DeformConv", "QLinearConv", "com.microsoft.FusedConv"} {
		n := node("opset ai.onnx 20; opset com.microsoft 1; y = " + name + " x")
		slot, _ := op.FilterSlot(n.Node)
		if formal, _ := n.Schema.Input(slot); formal.Name != "W" && formal.Name != "w" {
			t.Errorf("%s has %s at slot %d", name, formal.Name, slot)
		}
	}
}
