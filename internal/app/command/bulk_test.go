package command_test

import (
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

// runLines applies commands with semicolons between, and returns all that they said.
func runLines(m *model.Model, script string) (_ *model.Model, said string, err error) {
	for text := range strings.SplitSeq(script, "; ") {
		l, err := command.Edits().Parse(text)
		if err != nil {
			return nil, "", err
		}
		if again := Must(command.Edits().Parse(l.String())); again.String() != l.String() {
			panic(text + " is written as " + l.String())
		}
		result, err := l.Run(m)
		if err != nil {
			return nil, "", err
		}
		m, said = result.Model, said+result.Summary+"\n"+strings.Join(result.Notes, "\n")
	}
	return m, said, nil
}

// An editCase is a script on a sketch. It wants the listing of the result, or a refusal if that starts with "!".
type editCase struct{ sketch, script, want, mention string }

func tryEdits(t *testing.T, cases []editCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.script, func(t *testing.T) {
			m, said, err := runLines(Sketch(c.sketch), c.script)
			if refusal, isRefused := strings.CutPrefix(c.want, "!"); isRefused {
				Refused(t, err, refusal)
				return
			}
			OK(t, err)
			Equal(t, listing(m), c.want)
			Contains(t, said, c.mention)
			if !strings.Contains(c.script, "delete") {
				Equal(t, checker.Count(checker.Check(m), checker.Error), 0)
			}
		})
	}
}

const activations = `input x f32[2,4]; a = Relu x name=r1; b = LeakyRelu a alpha=0.2 name=leaky; c = Softmax b axis=0 name=s1
	d = Relu c name=r2; y = Softmax d name=s2; output y f32[2,4]; declare d f32[2,4]`

func TestSelections(t *testing.T) {
	const ends = "input x f32[2]; a = Identity x; b = Identity a; c = Neg b; y = Identity c; z = Identity c; w = Identity x; " +
		"output y f32[2]; output z f32[2]; output w f32[2]"
	tryEdits(t, []editCase{
		{
			activations, "node bypass where=op:Relu",
			"b = LeakyRelu x alpha=0.2; c = Softmax b axis=0; y = Softmax c; y f32[2,4]", "2 Relu nodes",
		},
		{activations, "node bypass where=op:*Relu,Softmax", "y = Identity x; y f32[2,4]", "5 nodes (2 Relu, 2 Softmax, 1 LeakyRelu)"},
		{
			activations, "node bypass 'where=feeds:Softmax reads:Relu'",
			"a = Relu x; c = Softmax a axis=0; d = Relu c; y = Softmax d; y f32[2,4]", "",
		},
		{
			activations, "node bypass where=axis=-1",
			"a = Relu x; b = LeakyRelu a alpha=0.2; c = Softmax b axis=0; y = Relu c; y f32[2,4]", "s2",
		},
		{activations, "node bypass nodes=r1 nodes=%b nodes=@2 nodes=r1", "d = Relu x; y = Softmax d; y f32[2,4]", "3 nodes"},
		{ends, "node bypass where=op:Identity", "y = Neg x; z = Identity y; w = Identity x; y f32[2]; z f32[2]; w f32[2]", "stay"},
		{activations, "node delete where=s?", "a = Relu x; b = LeakyRelu a alpha=0.2; d = Relu c; y f32[2,4]", `no producer: "c", "y"`},
		{activations, "node set axis=1 where=op:Softmax; node unset alpha where=op:*Relu",
			"a = Relu x; b = LeakyRelu a; c = Softmax b axis=1; d = Relu c; y = Softmax d axis=1; y f32[2,4]",
			`Removed alpha from LeakyRelu "leaky"`},
		{
			activations, "node unset where=alpha=0.2 alpha",
			"a = Relu x; b = LeakyRelu a; c = Softmax b axis=0; d = Relu c; y = Softmax d; y f32[2,4]", "",
		},
		{
			branching, "node bypass where=op:Neg,Relu graph=@1/else_branch",
			"h = Relu x; y = If c; t = Add h w; u = Identity h; y f32[2]", "",
		},

		{activations, "node delete where=op:Gelu", "!no node matches", ""},
		{activations, "node delete where=relu", "!write op:Relu", ""},
		{activations, "node bypass where=op:Softmax axis=0", "!in quotes", ""},
		{activations, "node delete where=", "!the query is empty", ""},
		{activations, "node delete r1 where=op:Relu", "!only one of them", ""},
		{activations, "node set where=op:*Relu alpha=1", `!Relu "r1": Relu version 14 has no attribute "alpha"`, ""},
		{activations, "node unset where=op:Relu alpha", "!none of the 2 Relu nodes", ""},
	})
}

// The first release read these words as a node, an attribute and a value.
func TestWordsThatLookLikeSelectionsKeepTheirMeaning(t *testing.T) {
	m := Sketch("opset some.where 1; input x f32[1]; y = some.where.Custom x name=custom; output y f32[1]")
	m, _, err := runLines(m,
		"node set custom where=1; node rename custom where=x; meta set a node=x; meta set b file=x file=; meta set file=x c")
	OK(t, err)
	Equal(t, listing(m), "y = Custom x where=1; y f32[1]")
	Equal(t, m.Metadata(), []model.Entry{{Key: "a", Value: "node=x"}, {Key: "b", Value: "file=x"}, {Key: "file=x", Value: "c"}})
	l := command.ForNode("node delete", m.Graph().Node(0), nil)
	Equal(t, Must(Must(command.Edits().Parse(l.String())).Run(m)).Model.Graph().NumNodes(), 0)
}

func TestReplace(t *testing.T) {
	const (
		clip = "input x f32[2]; weight lo f32[]; weight hi f32[] 6; y = Clip x lo hi; output y f32[2]"
		pool = "input x f32[1,1,4,4]; y,i = MaxPool x kernel_shape=2,2 storage_order=0; output y f32[1,1,3,3]"
		sum  = "input x f32[2]; h = Neg x; y = Add x h name=add; output y f32[2]"
	)
	tryEdits(t, []editCase{
		{activations, "node replace where=op:*Relu op=Elu",
			"a = Elu x; b = Elu a alpha=0.2; c = Softmax b axis=0; d = Elu c; y = Softmax d; y f32[2,4]",
			"Kept these attributes, which Elu has too: alpha"},
		{clip, "node replace %y op=Relu", "y = Relu x; y f32[2]", "does not read these inputs: hi, lo"},
		{clip, "node replace %y op=Clip max=1", "y_input_2 = Constant value=float32[] [1]; y = Clip x lo y_input_2; y f32[2]", ""},
		{clip, "node replace %y op=Mul inputs=2", "y_input_1 = Constant value=float32[] [2]; y = Mul x y_input_1; y f32[2]", ""},
		{clip, "node replace %y op=FastGelu domain=com.microsoft inputs=", "y = FastGelu x; y f32[2]", "Imported com.microsoft 1"},
		{
			pool, "node replace where=op:MaxPool op=AveragePool",
			"y = AveragePool x kernel_shape=[2, 2]; y f32[1,1,3,3]", "lacks: storage_order",
		},
		{sum, "node replace add op=Relu inputs=", "h = Neg x; y = Relu x; y f32[2]", "does not read these inputs: h"},
		{sum, "node replace add op=Sub", "h = Neg x; y = Sub x h; y f32[2]", `Replaced Add "add" by Sub`},

		{sum, "node replace add op=Relu", `!no input for "h"`, ""},
		{sum, "node replace where=op:Neg op=Add inputs=y", `!no value "y" before this node`, ""},
		{sum, "node replace where=op:Neg op=Add", "!Neg %h: the new Add", ""},
		{sum, "node replace add op=Swish", "!`opset convert 24`", ""},
		{sum, "node replace add", "!op=Gelu", ""},
		{pool + "; output i i64[1,1,3,3]", "node replace %y op=AveragePool", `!its output "i" is used`, ""},
	})
}

func TestRenameAll(t *testing.T) {
	tryEdits(t, []editCase{
		{
			chain, `value rename-all '^([ab])$' '$1_new'`,
			"a_new = Add w x; b_new = Relu a_new; y = Neg b_new; y f32[1,4]", "Renamed 2 values",
		},
		{chain, `value rename-all '^(x|y)' 'io.\1'`, "a = Add w io.x; b = Relu a; io.y = Neg b; io.y f32[1,4]", "Callers must use"},
		{
			"input a f32[1]; aa = Neg a; aaa = Abs aa; output aaa f32[1]",
			"value rename-all ^a aa", "aaa = Neg aa; aaaa = Abs aaa; aaaa f32[1]", "",
		},
		{branching, "value rename-all ^ m/", "m/h = Relu m/x; m/y = If m/c; m/t = Add m/h m/w; m/u = Neg m/h; m/y f32[2]", ""},
		{
			chain, "node rename-all '^(relu|neg)$' 'act/${1}'; node bypass act/relu",
			"a = Add w x; y = Neg a; y f32[1,4]", `"relu" to "act/relu"`,
		},

		{chain, "value rename-all '[ab]' h", `!"a" and "b" would both be named "h"`, ""},
		{chain, "value rename-all a y", `!there is a value "y" already`, ""},
		{chain, "value rename-all a ''", `!"a" would have none`, ""},
		{branching, "value rename-all ^h$ t", "!which would hide", ""},
		{branching, "value rename-all ^u$ x", `!there is a value "x" already`, ""},
		{chain, "node rename-all 'relu|neg' act", `!"relu" and "neg" would both be named "act"`, ""},
		{chain, "node rename-all relu add", `!has the name "add" already`, ""},
		{chain, "node rename-all conv c", "!no node has a name that matches", ""},
		{chain, "value rename-all a '$2'", "!no group for $2", ""},
		{chain, "value rename-all '(a' b", "!not a regular expression", ""},
	})
}

func TestLiterals(t *testing.T) {
	const half, old = "input x f16[2,3]; output x f16[2,3]", "opset ai.onnx 8; input x f32[2,3]; y = Neg x; output y f32[2,3]"
	constant := func(slot, value string) string { return "o_input_" + slot + " = Constant value=" + value + "; " }
	tryEdits(t, []editCase{
		{half, "node add Sub inputs=1,x outputs=o", constant("0", "float16[] [1]") + "o = Sub o_input_0 x; x f16[2,3]", ""},
		{half, "node add Clip inputs=x,,6 outputs=o", constant("2", "float16[] [6]") + "o = Clip x  o_input_2; x f16[2,3]", ""},
		{half, "node add Reshape inputs=x,[3,-1] outputs=o", constant("1", "int64[2] [3 -1]") + "o = Reshape x o_input_1; x f16[2,3]", ""},
		{half, "node add Unsqueeze inputs=x axes=0 outputs=o", constant("1", "int64[1] [0]") + "o = Unsqueeze x o_input_1; x f16[2,3]", ""},
		{half, "node add Gather inputs=x,1 outputs=o", constant("1", "int64[] [1]") + "o = Gather x o_input_1; x f16[2,3]", ""},
		{half, "node add Pow inputs=x,int32:2 outputs=o", constant("1", "int32[] [2]") + "o = Pow x o_input_1; x f16[2,3]", ""},
		{
			chain, "node connect add A 2",
			"a_input_0 = Constant value=float32[] [2]; a = Add a_input_0 x; b = Relu a; y = Neg b; y f32[1,4]", "",
		},
		{old, "node add Clip after=y min=0 max=6", "y_before = Neg x; y = Clip y_before min=0 max=6; y f32[2,3]", ""},
		{
			old, "node add Mul after=y inputs=0.5",
			"y_before = Neg x; y_input_1 = Constant value=float32[] [0.5]; y = Mul y_before y_input_1; y f32[2,3]", "",
		},
		{
			"input 6 f32[2]; output 6 f32[2]", "node add Mul inputs=6,+6 outputs=o",
			constant("1", "float32[] [6]") + "o = Mul 6 o_input_1; 6 f32[2]", "write +6",
		},

		{"input x i64[2]; output x i64[2]", "node add Mul inputs=x,0.5", "!0.5", ""},
		{half, "node add Mul inputs=x,1e6", "!float16", ""},
		{half, "node add Clip inputs=x,0 min=1", "!give it once", ""},
		{half, "node add Mul inputs=x,half", `!no value "half"`, ""},
	})
}

func TestMetadataFromAFile(t *testing.T) {
	const utf16 = "\xff\xfec\x00a\x00t\x00\r\x00\n\x00\xe9\x00\r\x00\n\x00"
	for _, content := range []string{"cat\né\n", "\ufeffcat\r\né\r\n", "cat\ré\r", utf16} {
		m, said, err := runLines(Sketch(chain), "meta set labels file="+command.Quote(Write(t, "my labels.txt", []byte(content))))
		OK(t, err)
		Equal(t, m.Metadata(), []model.Entry{{Key: "labels", Value: "cat\né\n"}})
		Contains(t, said, "2 lines")
	}
	for content, mention := range map[string]string{"": "is empty", "caf\xe9": "UTF-8", "c\x00a\x00": "UTF-8"} {
		_, _, err := runLines(Sketch(chain), "meta set labels file="+command.Quote(Write(t, "labels.txt", []byte(content))))
		Refused(t, err, mention)
	}
}
