package command_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

// listing writes out the nodes of every graph, and the model's outputs.
func listing(m *model.Model) string {
	var parts []string
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			words := append([]string{strings.Join(n.Outputs(), ","), "=", n.OpType()}, n.Inputs()...)
			for _, a := range n.Attributes() {
				if t := a.Tensors(); len(t) == 1 {
					words = append(words, fmt.Sprint(a.Name(), "=", t[0].Type(), " ", Must(t[0].Floats(8))))
				} else if len(n.Subgraphs()) == 0 {
					words = append(words, a.Name()+"="+a.String())
				}
			}
			parts = append(parts, strings.Join(words, " "))
		}
	}
	for _, out := range m.Graph().Outputs() {
		parts = append(parts, out.Name+" "+out.Type.Short())
	}
	return strings.Join(parts, "; ")
}

const (
	chain = "input x f32[1,4]; weight w f32[4]; a = Add w x name=add; b = Relu a name=relu; y = Neg b name=neg; " +
		"output y f32[1,4]; declare b f32[1,4];"

	branching = `graph yes {; weight w f32[2]; t = Add h w; output t; }; graph no {; u = Neg h; output u; }
		input x f32[2]; input c bool[]; h = Relu x; y = If c then_branch=@yes else_branch=@no; output y f32[2];`

	shadowed = `graph body {; input i; input go; input x; t = Add x h name=inner; output go; output t; }
		input x f32[2]; input n i64[]; h = Relu x name=relu; y = Loop n _ x body=@body; output y f32[2];`
)

func TestSurgery(t *testing.T) {
	for _, c := range [][3]string{
		{chain, "value rename b hidden", "a = Add w x; hidden = Relu a; y = Neg hidden; y f32[1,4]"},
		{shadowed, "value rename x in; value rename h seen", "seen = Relu in; y = Loop n  in; t = Add x seen; y f32[2]"},
		{chain, "node bypass add", "b = Relu x; y = Neg b; y f32[1,4]"},
		{chain, "node bypass neg", "a = Add w x; y = Relu a; y f32[1,4]"},
		{chain, "node bypass add; node bypass relu; node bypass neg", "y = Identity x; y f32[1,4]"},
		{
			chain, "node add LeakyRelu after=a outputs=l ALPHA=0.5",
			"a = Add w x; l = LeakyRelu a alpha=0.5; b = Relu l; y = Neg b; y f32[1,4]",
		},
		{chain, "node add Softmax after=y", "a = Add w x; b = Relu a; y_before = Neg b; y = Softmax y_before; y f32[1,4]"},
		{
			chain, "node add Cast inputs=b to=float16 outputs=h; output add h; output delete y; graph prune",
			"a = Add w x; b = Relu a; h = Cast b to=10; h f16[1,4]",
		},
		{
			chain, "node add Abs inputs=w outputs=late; node connect add A late",
			"late = Abs w; a = Add late x; b = Relu a; y = Neg b; y f32[1,4]",
		},
		{chain, "node delete relu; node connect neg 0 a", "a = Add w x; y = Neg a; y f32[1,4]"},
		{
			shadowed, "node add Neg inputs=h outputs=late; node connect inner 1 late; node add Abs after=t",
			"h = Relu x; late = Neg h; y = Loop n  x; t_before = Add x late; t = Abs t_before; y f32[2]",
		},
		{
			"input x f32[2]; weight w f32[2]; c = Identity w; a = Add c x; y = Neg a; output y f32[2]",
			"node bypass %a", "c = Identity w; y = Neg x; y f32[2]",
		},
		{chain + "b = Abs x name=again", "node output again 0 own", "a = Add w x; b = Relu a; y = Neg b; own = Abs x; y f32[1,4]"},
		{chain, "node bypass %a", "b = Relu x; y = Neg b; y f32[1,4]"},
		{branching, "graph extract to=t", "h = Relu x; t = Add h w; t f32[2]"},
		{branching, "graph extract to=t from=h", "t = Add h w; t f32[2]"},
		{shadowed, "value rename x in; graph extract to=t", "h = Relu in; t = Add x h; t f32[2]"},
		{chain, "graph extract from=a to=b", "b = Relu a; b f32[1,4]"},
		{chain, "dim set x 0 batch", "a = Add w x; b = Relu a; y = Neg b; y f32[batch,4]"},
		{chain, "dim set x 0 batch; dim set x -2 8", "a = Add w x; b = Relu a; y = Neg b; y f32[8,4]"},
		{
			"input x f32[2,3]; y = Transpose x perm=0,1 name=t; output y f32[?,?]",
			"node set t 'perm=[1, 0]'", "y = Transpose x perm=[1, 0]; y f32[?,?]",
		},
	} {
		m, err := run(Sketch(c[0]), c[1])
		OK(t, err)
		Equal(t, listing(m), c[2])
		if problems := checker.Check(m); checker.Count(problems, checker.Error) > 0 {
			t.Errorf("%s leaves %s", c[1], problems[0].Message)
		}
	}
}

func TestSurgeryIsRefusedWithTheReason(t *testing.T) {
	for _, c := range [][3]string{
		{chain, "value rename a b", "already"},
		{shadowed, "value rename h t", "would hide"},
		{shadowed, "node bypass relu", "of its own"},
		{chain, "node connect add B y", "cycle"},
		{chain, "node connect add C x", "A, B"},
		{chain, "node rename add relu", "already"},
		{chain, "node add Rleu after=a", `"Relu"`},
		{chain, "node add Concat after=a", `"axis"`},
		{chain, "node add Softmax after=a axis=1.5", "1.5"},
		{chain, "node set relu alpha=1", "no attribute"},
		{shadowed, "output add t", "only inside"},
		{shadowed, "graph extract to=t", "rename one first"},
		{branching, "graph extract to=t,u", "is not in the scope"},
		{branching, "graph extract to=t,y", "is not in the scope"},
		{chain, "node bypass a", "%a"},
		{chain, "node bypass %x", "no node computes"},
		{chain, "value rename x “image”", "typographic"},
		{chain, "meta set colour #fff", "starts a comment"},
		{chain, "meta set key\u00a0value", "U+00A0"},
		{chain, "dim set x 0 '1 2'", "whole number"},
		{"opset ai.onnx 11; input x f32[2]; y = Unsqueeze x axes=-1,; output y f32[2,1]", "opset set ai.onnx 9", "negative axis"},
		{
			"opset ai.onnx 18; input x f32[1,4,3]; weight g f32[2]; y = GroupNormalization x g g num_groups=2; output y f32[1,4,3]",
			"opset set ai.onnx 21", "something else",
		},
		{chain, "output delete y", "needs an output"},
		{chain, "dim set x 2 n", "no axis 2"},
		{chain, "dim set x 0 -1", "?"},
		{chain, "weight set w 1,2", "4 elements"},
		{chain, "weight set w 1e40", "cannot hold"},
		{chain, "graph extract from=b to=a", "leave it out"},
		{chain, "optimizer add sgd; value rename w v", "training strip"},
		{"opset ai.onnx 12; input x f32[1,2]; y = Squeeze x axes=0,; output y f32[2]", "opset set ai.onnx 13", "Squeeze has the attribute"},
		{"opset ai.onnx 12; input x f32[1,2,3]; y = Softmax x; output y f32[1,2,3]", "opset set ai.onnx 13", "something else"},
	} {
		_, err := run(Sketch(c[0]), c[1])
		Refused(t, err, c[2])
	}
}

func TestAnErrorThatAnotherHidIsNotAdded(t *testing.T) {
	m := Sketch("input x f32[2,3]; weight v f32[4,3]; weight w f32[5,3]; weight u f32[3]; " +
		"a = MatMul x v; y = MatMul a w; z = Add x u; output y f32[2,3]; output z f32[2,3]")
	mended := Must(run(m, "weight set v 1 shape=3,3"))
	Equal(t, checker.Count(checker.Check(mended), checker.Error), 1)
	Equal(t, command.AddedErrors(m, mended), nil)
	Equal(t, len(command.AddedErrors(m, Must(run(m, "weight set u 1 shape=2")))), 1)
}

func TestRenamingReachesShardingAndBindings(t *testing.T) {
	for _, name := range []string{
		"sharded.onnx", "training_info.onnx", "sparse_initializer.onnx", "outer_scope.onnx", "function_overloads.onnx",
	} {
		m := Must(codec.Load(Path(name)))
		for g := range m.Graphs() {
			for v := range g.Values() {
				renamed := Must(command.ForValue("value rename", v, "fresh").Run(m)).Model
				Equal(t, command.AddedErrors(m, renamed), nil)
				fresh, _ := g.In(renamed).Value("fresh")
				back := Must(command.ForValue("value rename", fresh, v.Name()).Run(renamed)).Model
				Equal(t, Must(codec.Marshal(back)), Read(Path(name)))
			}
		}
	}
}

func TestEveryRealTypeTakesValues(t *testing.T) {
	m := Must(codec.Load(Path("every_element_type.onnx")))
	for _, old := range m.Graph().Initializers() {
		if old.Elem() == model.String || old.Elem().IsComplex() {
			continue
		}
		values := Must(old.Floats(99))
		set := Must(command.New("weight set", []string{old.Name(), "1"}).Run(m)).Model
		if old.Elem().Bits() < 64 {
			set = Must(command.New("weight set", []string{old.Name(), strings.ReplaceAll(fmt.Sprint(values), " ", ", ")}).Run(set)).Model
		} else {
			values = slices.Repeat([]float64{1}, len(values))
		}
		v, _ := set.Graph().Value(old.Name())
		now, _ := v.Initializer()
		Equal(t, fmt.Sprint(Must(now.Floats(99))), fmt.Sprint(values))
	}
}
