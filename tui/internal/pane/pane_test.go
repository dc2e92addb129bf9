package pane

import (
	"context"
	"math"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/document"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
	"onnxtui/tui/internal/ui"
)

// fakeApp runs jobs at once, and keeps the last message.
type fakeApp struct {
	ui.App
	state   ui.State
	message string
}

func newFakeApp(m *model.Model) *fakeApp {
	return &fakeApp{state: ui.State{Document: document.New(m), Analysis: ui.Analysis{Unsupported: infer.Run(m).Unsupported()}}}
}

func (a *fakeApp) State() *ui.State        { return &a.state }
func (a *fakeApp) Analyse()                {}
func (a *fakeApp) ShowInfo(message string) { a.message = message }
func (a *fakeApp) ShowError(err error)     { a.message = err.Error() }

func (a *fakeApp) RunJob(_ string, work func(context.Context, codec.Progress) func()) {
	work(context.Background(), func(_, _ int64) {})()
}

func scanned(app *fakeApp) *initializersPane {
	p := NewInitializers(app).(*initializersPane)
	p.Refresh()
	p.scan()
	return p
}

func TestAnEditEndsTheSortByAStatistic(t *testing.T) {
	const sketch = "weight a f32[2] 1 2; weight b f32[2] 1 9; y = Add a b; output y f32[2]"
	app := newFakeApp(Sketch(sketch))
	p := scanned(app)
	p.order, p.reversed = statistics()[0].order(), true
	p.sort()
	Equal(t, p.list.Title.String(), "Initializers  by min, reversed")
	app.state.Document = document.New(Sketch(sketch))
	p.Refresh()
	Equal(t, p.list.Title.String(), "Initializers")
	Equal(t, p.weights[0].Name, "a")
}

func TestAScanReportsEveryKindOfNonFiniteElement(t *testing.T) {
	root := SketchProto("weight a f32[9]; weight b f32[1] Inf; k = Constant name=culprit; y = Sum a b k; output y f32[9]")
	root.Graph.Node[0].Attribute = []*onnxpb.AttributeProto{raw.Of(model.FloatAttr("value_float", float32(math.NaN())))}
	app := newFakeApp(model.FromProto(root))
	scanned(app)
	Contains(t, app.message, "Inf in 1 weight", "NaN in 1 node", "culprit")
	Equal(t, app.state.Selected, ui.AtName(app.state.Model().Graph(), "b"))

	app = newFakeApp(Sketch("weight a f32[1] 0; weight b f32[1] Inf; weight c f32[1] NaN; y = Sum a b c; output y f32[1]"))
	scanned(app)
	Contains(t, app.message, "NaN or Inf in 2 weights")
	Equal(t, app.state.Selected, ui.AtName(app.state.Model().Graph(), "b"))
}

func TestAnOperatorIsUnsupportedOnlyInItsOwnDomain(t *testing.T) {
	p := NewOpsets(newFakeApp(Sketch("input x f32[1]; h = Relu x; y = com.example.Relu h; output y"))).(*opsetsPane)
	p.Refresh()
	for row, d := range p.domains {
		p.list.Select(row)
		Equal(t, strings.Contains(screenOf(p, 200, 20), "unsupported"), d.Domain == "com.example")
	}
}

func TestTheOverviewAt80ColumnsShowsAProblemAndWeightNamesInFull(t *testing.T) {
	m := Sketch(`input x f32[batch,100]; weight layers.0.weight f32[784,256]; weight layers.10.weight f32[256,10]
		h = MatMul x layers.0.weight name=/model/encoder/layers.0/feed_forward/intermediate_dense/MatMul
		y = MatMul h layers.10.weight; output y f32[batch,10]`)
	app := newFakeApp(m)
	app.state.Summary, app.state.ProblemList = summary.Of(m), ui.NewProblemList(checker.Check(m))
	screen := screenOf(NewOverview(app), 80, 22)
	Contains(t, screen, "784,256", "100 and 784", "layers.0.weight  784 KiB", "layers.10.weight")
	Equal(t, strings.Contains(screen, "…"), false)
}

func screenOf(p ui.Pane, width, height int) string {
	var screen strings.Builder
	for _, l := range p.View(width, height) {
		screen.WriteString(l.String() + "\n")
	}
	return screen.String()
}
