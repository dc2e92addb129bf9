package outline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/codec"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/tui/internal/outline"
	"onnxtui/tui/internal/ui"
)

func TestEveryNodeIsInTheItemThatFindsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sketch, count := "input v0 f32[2];", rapid.IntRange(0, 90).Draw(t, "nodes")
		for i := range count {
			op := rapid.SampledFrom([]string{"Relu v%d", "Relu v%d", "Shape v%d", "Constant value_int=%d"}).Draw(t, "op")
			name := rapid.SampledFrom([]string{"n", "/n", "/a/n", "/a/b/n", "/a/b/c/n", "/ab/n", "a//b/n", "//n"}).Draw(t, "name")
			sketch += fmt.Sprintf("v%d = "+op+" name=%s;", i+1, rapid.IntRange(0, count).Draw(t, "from"), name)
		}
		g := Sketch(sketch + fmt.Sprint("output v", rapid.IntRange(0, count).Draw(t, "output"))).Graph()
		f := &outline.ViewState{
			ByModule:       rapid.Bool().Draw(t, "by module"),
			HideShapeNodes: rapid.Bool().Draw(t, "hide shape nodes"),
			ForDrawing:     rapid.Bool().Draw(t, "for drawing"),
		}
		o := outline.New(g, f.ForDrawing)
		if o.View(f); count > 0 {
			f.Collapse(o, o.GroupOf(g.Node(rapid.IntRange(0, count-1).Draw(t, "closed"))), 1)
		}
		view, shown := o.View(f), 0
		for n := range g.Nodes() {
			if i, ok := view.Find(ui.AtNode(n)); ok {
				shown++
				Equal(t, slices.Contains(view.Nodes(i), n) && !view.Item(i).Expanded, true)
			}
		}
		Equal(t, shown, f.NumVisible(o, o.Root))
		for i := range view.Len() {
			if it := view.Item(i); it.Group != nil {
				Equal(t, view.FindGroup(it.Group), i)
			} else if found, _ := view.Find(it.Place); found != i {
				t.Fatalf("item %d is found at %d", i, found)
			}
		}
	})
}

func TestALargeModelOpensAsItsLayers(t *testing.T) {
	var sketch strings.Builder
	for i := range 32 * 6 {
		fmt.Fprintf(&sketch, "weight w%d f32[4,5]; v%d = MatMul v%[1]d w%[1]d name=/model/layers.%[3]d/part%d/MatMul;", i, i+1, i/6, i%3)
	}
	g := Sketch("input v0 f32[4]; output v192;" + sketch.String()).Graph()
	view := outline.New(g, true).View(&outline.ViewState{ByModule: true, ForDrawing: true})
	Equal(t, view.Len(), 34)
	Equal(t, fmt.Sprint(view.Item(32).Group.Path, " ", view.Item(32).Group.Parameters), "model/layers.31 120")
}

func TestDynamoMetadataGivesModulesAndSourceLines(t *testing.T) {
	g := Must(codec.Load(Path("mlp_dynamo.onnx"))).Graph()
	Equal(t, outline.New(g, false).GroupOf(g.Node(0)).Path, "0")
	file, code := outline.PythonSource(g.Node(0))
	Contains(t, file+" "+code, ".py:", "in forward", "linear")
}
