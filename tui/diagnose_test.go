package tui

import (
	"math"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func TestARuntimesMessageLeadsToItsNode(t *testing.T) {
	const sketch = "opset ai.onnx 20; opset TRT 1; input x f32[2]; a = Relu x name=first; b = TRT.Plugin a name=second; y = Add b projected name=third; output y f32[2]"
	for message, node := range map[string]string{
		"Fatal error: TRT:Plugin(-1) is not a registered function/op":         "second",
		"Node input 'projected' is not a graph input, initializer, or output": "third",
	} {
		p := sketched(t, sketch).press("f")
		p.send(tea.PasteMsg{Content: message})
		p.press("enter").selects(node)
	}
}

func TestTheOverviewLeadsToTheWorstProblem(t *testing.T) {
	p := sketched(t, "input x f32[2]; hidden = Relu x; y = Neg hiden; output y f32[2]").sees(`"hiden"`).click("See 1 error")
	p.press("x").sees("No problems").press("esc").sees("Operators")
}

func TestOneNaNInALargeWeightIsFoundAndDrawn(t *testing.T) {
	values := make([]float32, 300*300)
	values[123*300+45] = float32(math.NaN())
	b := model.NewBuilder("g", 18)
	x := b.Input("x", model.TensorOf(model.Float32, model.Dims(300, 300)...))
	x.Add(b.Initializer("sound", model.Scalar[float32](1))).Add(b.Initializer("spoilt", model.NewTensor(values, 300, 300))).As("y")
	p := use(t, Options{Model: Must(b.Output("y", model.TensorOf(model.Float32, model.Dims(300, 300)...)).Build()), ASCII: true}, 80, 24)
	p.turnTo("Initializers").press("w").sees("NaN in 1 weight").isOn("spoilt").press("i 2")
	_, picture, _ := strings.Cut(p.View().Content, "Heat map")
	Equal(t, strings.Count(picture, "!"), 1+len("!!")) // and the legend's
	p.press("n").sees("[123, 45] = NaN")
}

func TestAFaultInAPaneCostsNoEdit(t *testing.T) {
	p := sketched(t, fork).run("meta set a b").turnTo("Nodes")
	p.expectsFault = true
	p.send(then(func() { panic("a bug") }))
	p.sees("a fault in onnxtui", "Operators").hasDone("meta set a b\n")
}
