package checker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"onnxtui/checker"
	"onnxtui/codec"
	"onnxtui/internal/app/command"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A fault is a model with exactly one problem.
type fault struct {
	rule, mention, sketch string
	change                func(*onnxpb.ModelProto)
}

const (
	ports  = "input x f32[2,4]; output y f32[2,4];"
	relu   = ports + "y = Relu x;"
	biased = ports + "weight b f32[4]; y = Add x b;"
	choice = ports + "input c bool[]; graph no {; e = Neg x; output e; };"
)

func entries(pairs ...string) (list []*onnxpb.StringStringEntryProto) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, &onnxpb.StringStringEntryProto{Key: &pair[0], Value: &pair[1]})
	}
	return list
}

// storedIn refers to the 16 bytes of the first weight.
func storedIn(location, offset string) func(*onnxpb.ModelProto) {
	return func(p *onnxpb.ModelProto) {
		w := p.GetGraph().GetInitializer()[0]
		w.RawData, w.Int64Data, w.DataLocation = nil, nil, new(onnxpb.TensorProto_EXTERNAL)
		w.ExternalData = entries("location", location, "offset", offset, "length", "16")
	}
}

// sparseAt adds a sparse weight b of 4 elements, with a value at one index.
func sparseAt(index string) func(*onnxpb.ModelProto) {
	return func(p *onnxpb.ModelProto) {
		parts := SketchProto("weight b f32[1] 1; weight i i64[1] " + index).GetGraph().GetInitializer()
		p.Graph.SparseInitializer = []*onnxpb.SparseTensorProto{{Values: parts[0], Indices: parts[1], Dims: []int64{4}}}
	}
}

func nestedIfs(count int) string {
	var sketch strings.Builder
	sketch.WriteString(choice + "graph g1 {; t1 = Abs x; output t1; };")
	for i := 2; i <= count; i++ {
		fmt.Fprintf(&sketch, "graph g%d {; t%[1]d = If c then_branch=@g%d else_branch=@no; output t%[1]d; };", i, i-1)
	}
	return sketch.String() + fmt.Sprintf("y = If c then_branch=@g%d else_branch=@no", count)
}

func faults() []fault {
	return []fault{
		{"ir-version", "no IR version", "ir 0;" + relu, nil},
		{"ir-version", `"b"`, "ir 3; opset ai.onnx 8;" + biased, nil},
		{"graph-name", "main", relu, func(p *onnxpb.ModelProto) { p.Graph.Name = nil }},
		{"port-type", `output "y"`, "input x f32[2]; y = Relu x; output y", nil},
		{"empty-graph", "no outputs", "input x f32[2]; y = Relu x", nil},
		{"undefined-input", `did you mean "hidden"`, ports + "hidden = Relu x; a = Neg hiden; y = Add a hiden", nil},
		{"undefined-input", `did you mean "hidden"`, ports + "hidden = Relu x; y = Neg hiden", nil},
		{"undefined-input", `"z"`, choice + "graph yes {; t = Relu z; output t; }; y = If c then_branch=@yes else_branch=@no", nil},
		{"undefined-output", `"y"`, ports + "z = Relu x", nil},
		{"written-twice", "Relu @0", relu + "y = Neg x", nil},
		{"written-twice", "outer graph", choice + "graph yes {; x = Cast c to=1; output x; }; y = If c then_branch=@yes else_branch=@no",
			nil},
		{"outer-output", "then_branch", choice + "graph yes {; output x; }; y = If c then_branch=@yes else_branch=@no", nil},
		{"cycle", `"a"`, ports + "a = Add x b; b = Relu a; y = Neg b", nil},
		{"node-order", `"b"`, ports + "y = Neg b; b = Relu a; a = Abs x", nil},
		{"node-order", `"late"`,
			choice + "graph yes {; t = Relu late; output t; }; y = If c then_branch=@yes else_branch=@no; late = Abs x", nil},
		{"duplicate-node-name", `"n"`, ports + "a = Relu x name=n; b = Abs a name=n_2; c = Abs b name=n; y = Neg c name=n", nil},
		{"duplicate-value", "equal values", biased + "weight c f32[1]; weight c f32[1]; output c f32[1]", nil},
		{"duplicate-value", "twice", biased + "weight b f32[4]", nil},
		{"duplicate-metadata", `"k"`, relu, func(p *onnxpb.ModelProto) { p.MetadataProps = entries("k", "1", "k", "2") }},
		{"invalid-utf8", `\xe9`, ports + "y = Relu x name=\xe9", nil},
		{"function-definition", "twice", ports + "function F {; input a; b = Neg a; output b; }; y = local.F x",
			func(p *onnxpb.ModelProto) {
				p.Functions = append(p.Functions, p.GetFunctions()[0])
			}},
		{"function-recursion", `"F", "G"`, ports +
			"function F {; input a; b = local.G a; output b; }; function G {; input a; b = local.F a; output b; }; y = local.F x", nil},
		{"function-call", "missing", ports + "function F {; input a; b = Neg a; output b; }; t = local.F x; y = local.Lost t", nil},
		{"empty-op-type", "@0", ports + "y = _ x", nil},
		{"missing-import", "ai.onnx.ml", ports + "a = ai.onnx.ml.Binarizer x; y = ai.onnx.ml.Binarizer a", nil},
		{"missing-import", "ai.onnx", "opset none;" + ports + "y = ReduceMean x axes=0, keepdims=1; " + "declare y f32[?,4]",
			func(p *onnxpb.ModelProto) {
				p.Graph.Output = p.GetGraph().GetValueInfo()
			}},
		{"odd-import", "both 19 and 20", "opset ai.onnx 19; opset ai.onnx 20;" + relu, nil},
		{"unknown-operator", `did you mean "Relu"`, ports + "a = Rleu x; y = Rleu a", nil},
		{"unknown-operator", "was added in opset 14", "opset ai.onnx 13;" + ports + "y = HardSwish x", nil},
		{"arity", "1 input", ports + "y = Add x", nil},
		{"attribute", "it is an input", "input x f32[1,2]; y = Squeeze x axes=0,; output y f32[2]", nil},
		{"attribute", `"axis"`, ports + "y = Concat x", nil},
		{"attribute-value", "reflect", ports + "weight p i64[4]; y = Pad x p mode=mirror", nil},
		{"arity", "every node fits opset 12",
			"opset ai.onnx 13; input x f32[1,2]; a = Squeeze x axes=0,; y = Unsqueeze a axes=0,; output y f32[1,2]", nil},
		{"combination", "num_outputs", ports + "y = Split x", nil},
		{"operand", "index 9", "input x f32[4]; weight i i64[] 9; y = Gather x i; output y f32[]", nil},
		{"operand", "B of the shape [8]", "input x f32[1,2,4]; weight w f32[8,2,1]; weight b f32[6]; y = Conv x w b; output y f32[1,8,4]",
			nil},
		{"operand", "dilations",
			"input x f32[1,2,8]; weight w f32[8,2,3]; y = Conv x w auto_pad=SAME_UPPER dilations=2,; output y f32[1,8,8]", nil},
		{"operand", "[1,32]", "input x f32[5,n,3]; weight w f32[1,16,3]; weight r f32[1,16,4]; weight b f32[1,16]; " +
			"y = LSTM x w r b hidden_size=4; output y f32[5,1,n,4]", nil},
		{"operand", "reflects 4", ports + "weight p i64[4] 0 4 0 -4; y = Pad x p mode=reflect", nil},
		{"operand", "the channels", "input x f32[1,2,4,4]; weight s f32[4] 1 2 2 2; y = Resize x _ s mode=linear; output y f32[1,4,8,8]",
			nil},
		{"runtime-attribute", "hidden_size",
			"input x f32[5,n,3]; weight w f32[1,4,3]; weight r f32[1,4,4]; y = RNN x w r; output y f32[5,1,n,4]", nil},
		{"function-call", `lacks the attribute "along"`, ports + "function F {; input a; b = Concat a axis=0; output b; }; y = local.F x",
			func(p *onnxpb.ModelProto) {
				p.Functions[0].Attribute = []string{"along"}
				axis := p.Functions[0].Node[0].Attribute[0]
				axis.I, axis.RefAttrName = nil, new("along")
			}},
		{"shape-mismatch", "in the call at @1",
			ports + "function F {; input a; input c; b = Add a c; output b; }; weight w f32[3]; t = local.F x x; y = local.F t w", nil},
		{"undefined-input", `nothing reads "x"`, ports + "y = Relu pixels", nil},
		{"missing-import", "its function", ports + "function F {; input a; b = Neg a; output b; }; y = local.F x",
			func(p *onnxpb.ModelProto) { p.Functions[0].OpsetImport = nil }},
		{"stale-shape", "float16", ports + "graph b {; input i; input go; input s f16[2,4]; t = Neg s; output go; output t; }; " +
			"input n i64[]; y = Loop n _ x body=@b", nil},
		{"type-mismatch", "float16",
			ports + "function F {; input a; h = Constant value=f16[]:0; b = Add a h; output b; }; t = local.F x; y = local.F t", nil},
		{"tensor-data", "4 bytes", ports + "weight b f32[4] 1; y = Add x b", nil},
		{"sparse-indices", "outside", ports + "y = Add x b", sparseAt("4")},
		{"non-finite", "NaN in 1 of 4", ports + "weight b f32[4] 1 2 NaN 4; y = Add x b", nil},
		{"external-data", `"data_16" is there`, biased, storedIn("data.16", "0")},
		{"external-data", "too short by 4 B", biased, storedIn("data_16", "4")},
		{"external-data", "inside the model's folder", biased, storedIn("../data_16", "0")},
		{"external-data", "inside the model's folder", biased, storedIn("/exported/on/another/machine/data_16", "0")},
		{"external-reference", `"+0"`, biased, storedIn("data_16", "+0")},
		{"external-reference", `"basepath"`, biased, func(p *onnxpb.ModelProto) {
			storedIn("data_16", "0")(p)
			p.Graph.Initializer[0].ExternalData = append(p.Graph.Initializer[0].ExternalData, entries("basepath", "/tmp")...)
		}},
		{"tensor-data", "raw_data and double_data", biased, func(p *onnxpb.ModelProto) {
			p.Graph.Initializer[0].DoubleData = []float64{1}
		}},
		{"tensor-data", "float_data and int64_data", ports + "weight b f32[1] 1; y = Add x b", func(p *onnxpb.ModelProto) {
			p.Graph.Initializer[0].Int64Data = []int64{1}
		}},
		{"tensor-data", "float_data and raw_data", relu + "; weight b f32[50000]; output b f32[50000]", func(p *onnxpb.ModelProto) {
			p.Graph.Initializer[0].FloatData = make([]float32, 50000)
		}},
		{"tensor-data", "strings in raw_data", "weight b f32[1]; output b;" + relu, func(p *onnxpb.ModelProto) {
			w := p.GetGraph().GetInitializer()[0]
			w.DataType, w.StringData = new(int32(model.String)), [][]byte{[]byte("a")}
			p.Graph.Output[0].Type = model.TensorOf(model.String, model.Fixed(1)).Proto()
		}},
		{"sparse-input", "dense", ports + "y = Add x b", sparseAt("3")},
		{"nesting-depth", "nested 33 deep", nestedIfs(33), nil},
		{"runtime-locale", "en_US.UTF-8", "input x str[2]; y = StringNormalizer x case_change_action=LOWER; output y str[?]", nil},
		{"attribute-value", "version 20", "input x f32[1,1,2,2]; y = GridSample x x mode=bilinear; output y f32[1,1,1,2]", nil},
		{"external-unused", "32 B of the 48 B", biased, storedIn("data_48", "32")},
		{"external-shape", `"s"`, ports + "weight s i64[2]; y = Reshape x s", storedIn("data_16", "0")},
		{"type-mismatch", "float16", ports + "weight b f16[4]; a = Add x b; y = Relu a", nil},
		{"shape-mismatch", "[5]", ports + "weight b f32[5]; a = Add x b; y = Add a x", nil},
		{"stale-shape", "[1,4]", ports + "a = Relu x; b = Neg a; y = Abs b; declare a f32[1,4]; declare b f32[1,4]", nil},
		{"stale-shape", "[3]", "input x f32[2]; y = Relu x; output y f32[3]", nil},
		{"unchecked", "too many nodes", ports + doubling(18) + "y = local.F18 x", nil},
		{"odd-dim", "-1", "input x f32[-1]; y = Relu x; output y f32[?]", nil},
		{"pinned-batch", "pins n", "input x f32[n,2,2]; weight s i64[2] 1 -1; y = Reshape x s; output y f32[?,?]", nil},
		{"sharding", `"pair"`, relu, func(p *onnxpb.ModelProto) {
			p.GetGraph().GetNode()[0].DeviceConfigurations = []*onnxpb.NodeDeviceConfigurationProto{{ConfigurationId: new("pair")}}
		}},
		{"training-binding", `"absent"`, relu, func(p *onnxpb.ModelProto) {
			p.TrainingInfo = []*onnxpb.TrainingInfoProto{{UpdateBinding: entries("absent", "y")}}
		}},
		{"quantization-annotation", `"scale"`, relu, func(p *onnxpb.ModelProto) {
			p.Graph.QuantizationAnnotation = []*onnxpb.TensorAnnotation{
				{TensorName: new("y"), QuantParameterTensorNames: entries("SCALE_TENSOR", "scale")},
			}
		}},
		{"runtime-ir", "at most 13", "ir 14;" + relu, nil},
		{"runtime-opset", "at most 26", "opset ai.onnx 27;" + relu, nil},
		{"runtime-type", "complex64", "input x c64[2]; y = Shape x; output y i64[1]", nil},
		{"runtime-operator", "float64", "input x f64[2]; y = Tan x; output y f64[2]", nil},
		{"runtime-attribute", "pads", "input x f32[1,1,4]; y = MaxPool x kernel_shape=2, pads=2,2; output y f32[?,?,?]", nil},
		{"runtime-only", "only onnxruntime", "opset ai.onnx 14;" + ports + "weight g f32[4]; y = LayerNormalization x g", nil},
		{"dead-node", "like 1 other node", relu + "weight w f32[4]; a = Mul x w; b = Abs a; declare a f32[2,4]", nil},
		{"unused-weight", `"w"`, relu + "weight w f32[4]", nil},
		{"weight-as-input", `"b"`, biased + "input b f32[4]", nil},
		{"unused-input", `"mask"`, relu + "input mask f32[1]", nil},
		{"unused-function", `"F"`,
			relu + "function F {; input a; b = local.G a; output b; }; function G {; input a; b = Neg a; output b; }", nil},
		{"unused-import", "com.microsoft", "opset ai.onnx 20; opset com.microsoft 1;" + relu, nil},
	}
}

// doubling defines functions of which each calls the one before it twice.
func doubling(count int) string {
	functions := []string{"function F0 {; input a; b = Neg a; output b; };"}
	for i := range count {
		functions = append(functions, fmt.Sprintf("function F%d {; input a; t = local.F%d a; b = local.F%[2]d t; output b; };", i+1, i))
	}
	return strings.Join(functions, "")
}

// load puts a faulty model in a folder with two data files.
func (f fault) load(t *testing.T) *model.Model {
	t.Helper()
	p := SketchProto(f.sketch)
	if f.change != nil {
		f.change(p)
	}
	path := Write(t, "model.onnx", Must(codec.Marshal(model.FromProto(p))))
	for _, size := range []int{16, 48} {
		OK(t, os.WriteFile(filepath.Join(filepath.Dir(path), fmt.Sprint("data_", size)), make([]byte, size), 0o644))
	}
	return Must(codec.Load(path))
}

func TestEachFaultGivesOneProblemAndItsFixEndsIt(t *testing.T) {
	untested := map[string]bool{}
	for _, r := range checker.Rules() {
		untested[r.Name] = true
	}
	delete(untested, "external-link")   // needs more than a model
	delete(untested, "runtime-release") // needs an option
	for _, f := range faults() {
		delete(untested, f.rule)
		m := f.load(t)
		problems := Must(checker.Options{Weights: true}.Check(t.Context(), m))
		if len(problems) != 1 || problems[0].Rule != f.rule || !strings.Contains(problems[0].Message, f.mention) {
			t.Errorf("%s\nwants %s with %q, and has:%s", f.sketch, f.rule, f.mention, messages(problems))
			continue
		}
		if fix := problems[0].Fix; fix.Command != nil {
			saved := filepath.Join(t.TempDir(), "fixed.onnx")
			OK(t, codec.Save(Must(command.OfFix(fix).Run(m)).Model, saved))
			if left := checker.Check(Must(codec.Load(saved))); len(left) > 0 && left[0].Severity > checker.Note {
				t.Errorf("%s\nstill has, after %q:%s", f.sketch, fix.Command, messages(left))
			}
		}
	}
	Equal(t, untested, map[string]bool{})
}

func TestAnOlderRuntimeHasOlderLimits(t *testing.T) {
	m := Sketch("ir 10; opset ai.onnx 20;" + ports + "y = Gelu x")
	problems := Must(checker.Options{Runtime: "1.16.3"}.Check(t.Context(), m))
	Contains(t, messages(problems), "onnxruntime 1.16 takes at most 9", "at most 19; Gelu changed")
	Equal(t, problems[1].Fix, checker.Fix{Label: "Convert the model to opset 19", Command: []string{"opset", "convert", "19"}})
	Refused(t, checker.Options{Runtime: "16"}.Validate(), "from 1.6 on")
}

func TestFixMakesOnlySafeFixes(t *testing.T) {
	m := fault{sketch: "ir 14; weight spare f32[1];" + ports + "y = Neg a name=n; a = Abs x name=n; declare a f32[9]",
		change: func(p *onnxpb.ModelProto) {
			p.MetadataProps = entries("k", "1", "k", "2")
		}}.load(t)
	fixed := Must(command.New("fix", nil).Run(m))
	Equal(t, messages(checker.Check(fixed.Model)), "\n  duplicate-metadata: the metadata has the key \"k\" more than once")
	Equal(t, len(fixed.Exact), 5)
	Equal(t, Must(command.New("fix", []string{"duplicate-metadata"}).Run(fixed.Model)).Model.Metadata(),
		[]model.Entry{{Key: "k", Value: "2"}})
}

func TestAFixThatGuessesOrDestroysIsNotSafe(t *testing.T) {
	severed := Sketch(ports + "z = Relu x")
	p := Must(severed.Proto())
	p.Graph.Node = append(p.Graph.Node, &onnxpb.NodeProto{OpType: new("Relu")})
	Equal(t, Must(command.New("fix", nil).Run(model.FromProto(p))).Model.Graph().NumNodes(), 2)

	renamed := SketchProto(biased)
	storedIn("base.bin", "0")(renamed)
	path := Write(t, "base.onnx", Must(codec.Marshal(model.FromProto(renamed))))
	OK(t, os.WriteFile(filepath.Join(filepath.Dir(path), "tuned.bin"), make([]byte, 16), 0o644))
	Equal(t, checker.Check(Must(codec.Load(path)))[0].Fix,
		checker.Fix{Label: "Refer to tuned.bin", Command: []string{"data", "relink", "base.bin", "tuned.bin"}})
}

func TestEachCycleIsReportedAndHidesNoOtherDisorder(t *testing.T) {
	const sketch = "a = Add x b; b = Relu a; c = Add x d; d = Relu c; f = Neg e; e = Neg x; y = Sum b d f"
	var rules []string
	for _, p := range checker.Check(Sketch(ports + sketch)) {
		rules = append(rules, p.Rule)
		Equal(t, p.Fix.Command, nil)
	}
	Equal(t, rules, []string{"cycle", "cycle", "node-order"})
}

func TestSortingIsNotSafeWhereABranchHasAnOuterName(t *testing.T) {
	m := Sketch(ports +
		"input c bool[]; graph yes {; a = Neg b; output a; }; y = If c then_branch=@yes else_branch=@yes; a = Relu x; b = Relu a")
	Equal(t, checker.Check(m)[0].Fix, checker.Fix{Label: "Sort the nodes", Command: []string{"graph", "sort"}})
}

func TestOnlyNewErrorsCountAsIntroduced(t *testing.T) {
	before := checker.Check(Sketch(ports + "a = Add x; y = Relu a"))
	for sketch, want := range map[string]int{
		"a = Add x name=renamed; y = Relu a":       0,
		"t = Neg x; a = Add t; y = Relu a":         0,
		"a = Add x; y = Add a":                     1,
		"a = Add x x; y = Relu a a":                1,
		"a = Add x; y = Relu a; weight w f32[2] 1": 1,
	} {
		Equal(t, len(checker.Introduced(before, checker.Check(Sketch(ports+sketch)))), want)
	}
}

func TestThePageOfRulesIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("\n| rule | severity | finds | fix |\n| --- | --- | --- | --- |\n")
	for _, r := range checker.Rules() {
		var fixes []string
		for _, f := range faults() {
			if f.rule != r.Name {
				continue
			}
			if words := Must(checker.Options{Weights: true}.Check(t.Context(), f.load(t)))[0].Fix.Command; words != nil {
				fixes = append(fixes, "`"+strings.Join(words[:2], " ")+"`")
			}
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", r.Name, r.Severity, r.Summary, strings.Join(slices.Compact(fixes), ", "))
	}
	Documented(t, "rules.md", page.String())
}

func TestAWarningInABranchDoesNotHideTheSameErrorOutside(t *testing.T) {
	const rest = "weight i i64[1] 9; graph yes {; t = Gather x i; output t; }; z = If c then_branch=@yes else_branch=@yes;"
	problems := checker.Check(Sketch("input x f32[2]; input c bool[];" + rest + "y = Gather x i; output y f32[1]; output z f32[1]"))
	Equal(t, checker.Count(problems, checker.Error), 1)
	Equal(t, checker.Count(problems, checker.Warning), 1)
}
