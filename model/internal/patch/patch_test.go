package patch

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// listing writes a graph's nodes and weights in one line.
func listing(g *model.Graph) string {
	var parts []string
	for _, t := range g.Initializers() {
		parts = append(parts, "weight "+t.Name())
	}
	for n := range g.Nodes() {
		parts = append(parts, strings.TrimSpace(strings.Join(n.Outputs(), ",")+" = "+n.OpType()+" "+strings.Join(n.Inputs(), " ")))
		for _, sub := range n.Subgraphs() {
			parts = append(parts, "{"+listing(sub)+"}")
		}
	}
	return strings.Join(parts, "; ")
}

func TestBypassKeepsTheNamesOfOutputs(t *testing.T) {
	const branch = "graph b {; t = Neg i; output t; }; "
	for _, c := range [][2]string{
		{"a = Relu x; i = Identity a; j = Identity i; y = Neg j; output y", "a = Relu x; y = Neg a"},
		{"a = Relu x; b = Neg a; y = Identity a; output y; output b", "y = Relu x; b = Neg y"},
		{"a = Relu x; y = Identity a; z = Identity a; output y; output z", "y = Relu x; z = Identity y"},
		{"y = Identity x; output y", "y = Identity x"},
		{branch + "i = Identity x; y = If c then_branch=@b; output y", "y = If c; {t = Neg x}"},
		{"graph b {; x = Neg i; output x; }; i = Identity x; y = If c then_branch=@b; output y", "i = Identity x; y = If c; {x = Neg i}"},
	} {
		m := Sketch("input x f32[2]; input c bool[];" + c[0])
		p := New(m)
		for n := range m.Graph().Nodes() {
			if in, _ := n.Input(0); n.OpType() == "Identity" {
				p.Bypass(n, in)
			}
		}
		Equal(t, listing(p.Apply().Graph()), c[1])
	}
}

func TestOnlyWhatAChangeLeavesUnreadIsRemoved(t *testing.T) {
	m := Sketch(`input x f32[2]; weight w f32[2]; weight spare f32[2]; weight fed f32[2]; input fed f32[2]; declare a f32[2]
		dead = Neg x; a = Add w fed; b = Mul x a; y = Relu b; output y`)
	p, n := New(m), m.Graph().Node(2)
	OK(t, p.Rewrite(n, 20, func(e *Emitter) []string { return []string{e.Op("Abs", "x")} }))
	after := p.Apply().Graph()
	Equal(t, listing(after), "weight spare; weight fed; dead = Neg x; b = Abs x; y = Relu b")
	Equal(t, len(raw.Of(after).GetValueInfo()), 0)
	Equal(t, raw.Of(after.Node(2)) == raw.Of(m.Graph().Node(3)), true)
}

func TestARefusalChangesNoNode(t *testing.T) {
	m := Sketch("input x f32[2]; y = Relu x; output y")
	p := New(m)
	emitGelu := func(e *Emitter) []string { return []string{e.Op("Gelu", e.Op("Add", "x", e.Ints(1)))} }
	Refused(t, p.Rewrite(m.Graph().Node(0), 13, emitGelu), "Gelu of opset 20")
	Equal(t, listing(p.Apply().Graph()), "y = Relu x")
}

func TestARefusalKeepsTheIRVersion(t *testing.T) {
	m := Sketch("ir 3; input x f32[1]; input w f32[1]; weight w f32[1]; y = Add x w; output y")
	p := New(m)
	emitGelu := func(e *Emitter) []string { return []string{e.Op("Gelu", e.Ints(1))} }
	Refused(t, p.Rewrite(m.Graph().Node(0), 13, emitGelu), "Gelu of opset 20")
	after := p.Apply()
	Equal(t, [2]int64{after.Header().IRVersion, int64(after.Graph().NumDeclaredInputs())}, [2]int64{3, 2})
}

func TestAWeightInAnOldModelRaisesTheIRVersion(t *testing.T) {
	m := Sketch("ir 3; input x f32[1]; input w f32[1]; weight w f32[1]; a = Neg w; b = Add x a; y = Add b w; output y")
	p := New(m)
	readOne := func() (io.Reader, error) { return bytes.NewReader([]byte{0, 0, 128, 63}), nil }
	p.Fold(m.Graph().Node(0), p.Lazy(model.Float32, []int64{1}, false, readOne))
	after := p.Apply()
	a, _ := after.Graph().Value("a")
	stored, _ := a.Initializer()
	Equal(t, Must(stored.Floats(1)), []float64{1})
	Equal(t, [2]int64{after.Header().IRVersion, int64(after.Graph().NumDeclaredInputs())}, [2]int64{4, 1})
}

func TestARefusalSaysWhatTheOperatorLacks(t *testing.T) {
	e := NewEmitter(20, func(want string) string { return want })
	Refused(t, Attempt(func() { e.Op("Absent", "x") }), "Absent, which is not a standard operator")
	Refused(t, Attempt(func() { e.Op("Relu", "x", "y") }), "more inputs or outputs than Relu has")
	Refused(t, Attempt(func() { e.Emit("Relu", []string{"x"}, 1, model.IntAttr("axis", 0)) }), "attributes that Relu does not take")
}

func TestQuantizationAnnotationsFollowARenamedSubgraphValue(t *testing.T) {
	p := SketchProto(`input x f32[2]; input c bool[]; weight s f32[]; graph b {; weight s f32[]; x = Neg s; output x; }
		y = If c then_branch=@b; output y`)
	p.GetGraph().GetNode()[0].GetAttribute()[0].G.QuantizationAnnotation = []*onnxpb.TensorAnnotation{{
		TensorName: new("x"), QuantParameterTensorNames: []*onnxpb.StringStringEntryProto{{Key: new("SCALE_TENSOR"), Value: new("s")}},
	}}
	branch := Unshadow(model.FromProto(p)).Graph().Node(0).Subgraphs()[0]
	neg := branch.Node(0)
	Equal(t, branch.QuantizationAnnotations(), map[string][]model.Entry{neg.Outputs()[0]: {{Key: "SCALE_TENSOR", Value: neg.Inputs()[0]}}})
}
