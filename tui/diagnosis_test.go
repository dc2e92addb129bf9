package tui

import (
	"fmt"
	"math"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

func TestARuntimesMessageLeadsToItsNode(t *testing.T) {
	const sketch = `opset ai.onnx 20; opset TRT 1; input x f32[2]
		a = Relu x name=first; b = TRT.Plugin a name=second; y = Add b projected name=third; output y f32[2]`
	for message, node := range map[string]string{
		"Fatal error: TRT:Plugin(-1) is not a registered function/op":         "second",
		"Node input 'projected' is not a graph input, initializer, or output": "third",
	} {
		p := openSketch(t, sketch).press("f")
		p.send(tea.PasteMsg{Content: message})
		p.press("enter").selects(node)
	}
}

func TestTheOverviewLeadsToTheWorstProblem(t *testing.T) {
	p := openSketch(t, "input x f32[2]; hidden = Relu x; y = Neg hiden; output y f32[2]").sees(`"hiden"`).click("See 1 error")
	p.press("x").sees("No problems").press("esc").sees("Operators")
}

func TestOneNaNInALargeWeightIsFoundAndDrawn(t *testing.T) {
	values := make([]float32, 300*300)
	values[123*300+45] = float32(math.NaN())
	b := model.NewBuilder("g", 18)
	x := b.Input("x", model.TensorOf(model.Float32, model.Dims(300, 300)...))
	x.Add(b.Initializer("sound", model.Scalar[float32](1))).Add(b.Initializer("spoilt", model.NewTensor(values, 300, 300))).As("y")
	m := Must(b.Output("y", model.TensorOf(model.Float32, model.Dims(300, 300)...)).Build())
	p := newUser(t, Options{Model: m, ASCII: true}, 80, 24)
	p.goToPane("Initializers").press("w").sees("NaN in 1 weight").cursorIsOn("spoilt").press("i 2")
	_, picture, _ := strings.Cut(p.View().Content, "Heat map")
	Equal(t, strings.Count(picture, "!"), 1+len("!!")) // and the legend's
	p.press("n").sees("[123, 45] = NaN")
}

func TestAPanicInAPaneLosesNoEdit(t *testing.T) {
	p := openSketch(t, fork).run("meta set a b").goToPane("Nodes")
	p.expectsPanic = true
	p.send(taskDoneMsg(func() { panic("a bug") }))
	p.sees("an internal error in onnxtui", "Operators").hasHistory("meta set a b\n")
}

func TestAScanFindsNonFiniteValuesInAConstant(t *testing.T) {
	for mention, value := range map[string]model.Attribute{
		"NaN in 1 node": model.TensorAttr("value", model.Scalar(float32(math.NaN()))),
		"Inf in 1 node": model.FloatsAttr("value_floats", 1, float32(math.Inf(1))),
		"NaN in 1":      model.FloatAttr("value_float", float32(math.NaN())),
	} {
		root := SketchProto("input x f32[2]; weight w f32[99,1]; k = Constant name=culprit; y = Sum x w k; output y f32[99,2]")
		root.Graph.Node[0].Attribute = []*onnxpb.AttributeProto{raw.Of(value)}
		p := newUser(t, Options{Model: model.FromProto(root)}, 140, 40).goToPane("Initializers").
			press("w").sees(mention, `Constant "culprit"`)
		p.goToPane("Problems").sees("non-finite", "culprit")
	}
}

func TestProblemsAreWrappedWhileThereIsRoom(t *testing.T) {
	long := strings.Repeat("very_", 12) + "long"
	for _, size := range [][2]int{{80, 24}, {120, 40}} {
		m := Sketch("input x f32[2]; a = Add x " + long + "1; y = Neg " + long + "2; output y f32[2]; output a f32[2]")
		p := newUser(t, Options{Model: m}, size[0], size[1])
		p.goToPane("Problems").doesNotSee("…").click("Neg @1").checkFrame()
		p.press("y").sees("Copied Neg @1")
	}
	var many strings.Builder
	for i := range 7 {
		fmt.Fprintf(&many, "y%d = Neg %s%[1]d; output y%[1]d f32[2];", i, long)
	}
	newUser(t, Options{Model: Sketch(many.String())}, 80, 24).goToPane("Problems").sees("…", "Neg @6").checkFrame()
}
