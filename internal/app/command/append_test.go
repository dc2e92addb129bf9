package command_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/edit"
)

func saved(t *testing.T, m *model.Model, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	OK(t, codec.Save(m, path))
	return path
}

func TestAppend(t *testing.T) {
	const (
		twice  = "function F {; input a; weight_ = Add a a; output weight_; }; "
		negate = "function F {; input a; b = Neg a; output b; }; "
		layer  = "input x f32[n,2]; weight w f32[2] 1 2; h = Mul x w name=mul; y = Relu h name=relu; output y f32[n,2]"
		call   = "input x f32[n,2]; y = local.F x; output y f32[n,2]"
		fork   = "input a:0 f32[n,2]; p:0 = Neg a:0; q = Abs a:0; output p:0 f32[n,2]; output q f32[n,2]"
	)
	for _, c := range []struct{ first, second, options, want, mention string }{
		{
			layer, layer, "", "h = Mul x w; y_inner = Relu h; b/h = Mul y_inner b/w; y = Relu b/h; y f32[n,2]",
			`2 intermediate values of the second model that clashed`,
		},
		{fork, "input i:0 f32[batch,2]; input q f32[n,2]; o = Add i:0 q; output o f32[batch,2]", "connect=p:0:i:0 prefix=s.",
			"p:0 = Neg a:0; q = Abs a:0; o = Add p:0 s.q; q f32[n,2]; o f32[n,2]", `a dimension "n", and no connection makes them equal`},
		{fork, "input i f32[b,2]; input j f32[b,2]; o = Sub i j; output o f32[b,2]; output j f32[b,2]", "connect=q:i,q:j",
			"p:0 = Neg a:0; q = Abs a:0; j = Identity q; o = Sub q j; p:0 f32[n,2]; o f32[n,2]; j f32[n,2]", ""},
		{twice + call, twice + call, "", "y_inner = F x; y = F y_inner; weight_ = Add a a; y f32[n,2]", ""},
		{twice + call, negate + call, "", "y_inner = F x; y = F_1 y_inner; weight_ = Add a a; b = Neg a; y f32[n,2]", ""},
		{"ir 3; opset ai.onnx 8; input w f32[2]; " + layer, "input i f32[1,2]; o = HardSwish i; output o f32[1,2]", "",
			"h = Mul x w; y = Relu h; o = HardSwish y; o f32[1,2]", "Converted the first model from ai.onnx 8 to 20"},
		{layer, "opset ai.onnx 11; input i f32[n,2]; o = Squeeze i axes=0,; output o f32[2]", "",
			"h = Mul x w; y = Relu h; o = Squeeze y o/constant; o f32[2]", "Converted the second model"},
		{
			layer, "input i f32[1,2]; o = Neg i; output o f32[1,2]", "",
			"h = Mul x w; y = Relu h; o = Neg y; o f32[1,2]", "only if axis 0 has size 1",
		},
		{layer, "graph t {; h = Neg i; output h; }; graph e {; y = Abs i; output y; }; input i f32[n,2]; input c bool[]; " +
			"o = If c then_branch=@t else_branch=@e; output o f32[n,2]", "connect=y:i",
			"h = Mul x w; y = Relu h; o = If c; b/h = Neg y; b/y = Abs y; o f32[n,2]", ""},

		{layer, "input i f32[n,3]; output i f32[n,3]", "", `!"y" gives float32[n,2], and the second model's "i" takes float32[n,3]`, ""},
		{layer, "input i f16[n,2]; output i f16[n,2]", "", "!`output cast`", ""},
		{fork, layer, "", `!the first model gives "p:0" float32[n,2], "q" float32[n,2], and the second takes "x" float32[n,2]`, ""},
		{fork, layer, "connect=q:y", "!not an OUTPUT:INPUT pair", ""},
		{fork, layer, "connect=q:x,p:0:x", "!connected twice", ""},
		{layer, "input i f32[n,2]; o = Add i h; output o f32[n,2]", "", "!lists what to fix there", ""},
		{
			"opset a.b 1; input x f32[2]; y = a.b.Op x; output y f32[2]",
			"opset a.b 2; input x f32[2]; y = a.b.Op x; output y f32[2]", "", "!not known how Op differs", "",
		},
	} {
		script := strings.TrimSpace(fmt.Sprint("graph append ", command.Quote(saved(t, Sketch(c.second), "b.onnx")), " ", c.options))
		tryEdits(t, []editCase{{c.first, script, c.want, c.mention}})
	}
}

func TestAppendBringsTheDataAndMetadataOfBothModels(t *testing.T) {
	// Both keep a weight of the same name in a data file of the same name.
	scaling := func(factor string, metadata string) string {
		const sketch = "input x f32[1,600]; weight w f32[600]; weight inner f32[600]; h = Mul x w; y = Add h inner; output y f32[1,600]"
		m, _, err := runLines(Sketch(sketch),
			fmt.Sprintf("weight set w %s; meta set license MIT; meta set labels %s", factor, metadata))
		OK(t, err)
		return saved(t, Must(edit.Externalize(m, 1024)), "m.onnx")
	}
	first, second := scaling("2", "cat"), scaling("3", "dog")
	joined, _, err := runLines(Must(codec.Load(first)), "graph append "+command.Quote(second))
	OK(t, err)
	path := saved(t, joined, "m.onnx")
	OK(t, os.RemoveAll(filepath.Dir(first)))
	OK(t, os.RemoveAll(filepath.Dir(second)))

	m := Must(codec.Load(path))
	Equal(t, checker.Count(checker.Check(m), checker.Error), 0)
	Equal(t, fmt.Sprint(m.Metadata()), "[{license MIT} {labels cat} {m/labels dog}]")
	expected, _, _ := runLines(Sketch("input x f32[1,600]; output x f32[1,600]"),
		"node add Mul inputs=x,6 outputs=y; output add y; output delete x")
	Equal(t, outputsOf(t, m, 0), outputsOf(t, expected, 0))
}
