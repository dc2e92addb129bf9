package reference_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/base/npy"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

// A bulkEdit is a script on an export, and the name of what bulk_edits.py does to get the same outputs.
type bulkEdit struct {
	Original, Edited, Expectation string
	Name, File                    string

	about string
}

func TestEditsOfManyNodesAndOfPortsAgreeWithNumpy(t *testing.T) {
	Python(t)
	var jobs []bulkEdit
	add := func(job bulkEdit, exports string, script ...string) {
		for name := range strings.FieldsSeq(exports) {
			job.Original, job.about = Corpus(t, "exports", name+".onnx"), name+": "+script[0]
			g := Must(codec.Load(job.Original)).Graph()
			ports, args := strings.NewReplacer("IN", g.Inputs()[0].Name, "OUT", g.Output(0).Name), []string{"edit", job.Original}
			for _, text := range script {
				args = append(args, "-e", ports.Replace(text))
			}
			job.Edited = filepath.Join(t.TempDir(), "model.onnx")
			Succeed(t, append(args, "-o", job.Edited)...)
			jobs = append(jobs, job)
		}
	}
	const classifiers = "resnet18_ts resnet18_dynamo resnet18_ts_functions cnn_ts_opset9"
	add(bulkEdit{Expectation: "make_leaky"}, classifiers, "node replace where=op:Relu op=LeakyRelu alpha=0.3")
	add(bulkEdit{Expectation: "drop_relu"}, classifiers, "node bypass where=op:Relu")
	add(bulkEdit{Expectation: "widen_epsilon"}, "bert_ts bert_dynamo gpt2_ts", "node set where=op:LayerNormalization epsilon=0.5")
	add(bulkEdit{Expectation: "same"}, "bert_ts bert_dynamo gpt2_dynamo", "node expand where=op:LayerNormalization,Gelu,Softmax,Gemm")
	add(bulkEdit{Expectation: "same"}, "bert_ort_fused", "node expand where=op:*Gelu,SkipLayerNormalization,LayerNormalization")
	add(bulkEdit{Expectation: "same"}, "llama_dynamo_opset23", "node expand where=op:Attention,RMSNormalization,RotaryEmbedding")
	add(bulkEdit{Expectation: "same"}, "mobilenet_v3_ts", "node expand where=op:Hard*,Relu,Global*,Gemm")
	add(bulkEdit{Expectation: "same"}, "resnet18_ts_functions", "node expand where=op:*Block*")
	add(bulkEdit{Expectation: "renamed"}, classifiers+" llama_kv_ts llama_dynamo_external", "value rename-all '^(.*)$' 'm.$1'")
	add(bulkEdit{Expectation: "same"}, "bert_ts", "node rename-all '/' '.'")
	add(bulkEdit{Expectation: "preprocessed"}, "resnet18_ts resnet18_dynamo resnet18_ts_functions mobilenet_v3_ts",
		"input preprocess IN type=uint8 layout=nhwc channels=bgr scale=1/255 mean="+command.ImageNetMean+" std="+command.ImageNetStd)
	add(bulkEdit{Expectation: "cast", Name: "input_ids"}, "bert_ts gpt2_dynamo llama_kv_ts",
		"input cast input_ids int32", "output cast OUT float64")
	add(bulkEdit{Expectation: "bound", Name: "attention_mask", File: halfMask(t)}, "bert_ts", "input bind attention_mask file="+halfMask(t))
	add(bulkEdit{Expectation: "scaled"}, classifiers+" mlp_ts", "node add Mul after=OUT inputs=0.5", "node add Clip after=OUT min=0 max=6",
		"input add temperature float32 []", "node add Div after=OUT inputs=temperature")

	head := filepath.Join(t.TempDir(), "head.onnx")
	Succeed(t, "new", "mlp", "sizes=10,300,4", "-o", head)
	Succeed(t, "edit", head, "--in-place", "-e", "data external")
	add(bulkEdit{Expectation: "appended", File: head}, classifiers+" mobilenet_v3_ts", "graph append "+head)
	for i, worst := range Ask[float64](t, "bulk_edits.py", jobs) {
		if t.Logf("%.1e %s", worst, jobs[i].about); worst > 1e-5 {
			t.Errorf("%s is off by %.2g of the largest output", jobs[i].about, worst)
		}
	}
}

// halfMask returns a .npy file that hides the second half of 32 tokens.
func halfMask(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mask.npy")
	OK(t, npy.Save(t.Context(), model.NewTensor(slices.Concat(slices.Repeat([]int64{1}, 16), make([]int64, 16)), 1, 32), path, nil))
	return path
}

// Each case is one node, which must compute the same when it is written out.
func TestExpandedNodesAgreeWithOnnxruntime(t *testing.T) {
	Python(t)
	const (
		signed = "input u f32[2,3,4,4]; weight half f32[] 0.5; weight nine f32[] 9; c = Sub u half; x = Mul c nine; "
		vector = "weight v f32[4] 1 -2 3 0.5; "
		per    = "weight p f32[3] 1 2 0.5; "
	)
	var jobs []bulkEdit
	for _, c := range []struct {
		opsets []int
		node   string
	}{
		{[]int{9, 21}, "y = Relu x"}, {[]int{9, 21}, "y = LeakyRelu x alpha=0.2"}, {[]int{9, 21}, vector + "y = PRelu x v"},
		{[]int{9, 21}, "y = Elu x alpha=2.0"}, {[]int{9, 21}, "y = Selu x"},
		{[]int{7, 21}, "y = Softsign x"}, {[]int{7, 21}, "y = Softplus x"},
		{[]int{9, 21}, "y = HardSigmoid x"}, {[]int{9, 21}, "y = Shrink x bias=0.5 lambd=1.5"}, {[]int{9}, "y = Clip x min=-1.0 max=2.0"},
		{[]int{13}, "y = Clip x _ half"}, {[]int{9, 11, 13, 21}, "y = Softmax x axis=1"}, {[]int{11, 21}, "y = LogSoftmax x"},
		{[]int{9, 17}, "y = ReduceL1 x axes=1,3"}, {[]int{11, 13, 18}, "y = ReduceL2 x keepdims=0"},
		{[]int{13}, "y = ReduceLogSum u axes=-1,"},
		{[]int{18}, "weight a i64[1] 2; y = ReduceSumSquare x a keepdims=0"}, {[]int{9, 21}, per + "y = InstanceNormalization x p p"},
		{[]int{9, 21}, per + "y = BatchNormalization x p p p p"},
		{[]int{9, 21}, "y = GlobalAveragePool x"}, {[]int{9, 21}, "y = GlobalMaxPool x"},
		{[]int{9, 21}, vector + "f = Flatten x axis=3; y = Gemm f f v transA=1 alpha=2.0 beta=0.5"},
		{[]int{13, 21}, "y = com.microsoft.Gelu x"}, {[]int{13, 21}, vector + "y = com.microsoft.BiasGelu x v"},
		{[]int{13, 21}, vector + "y = com.microsoft.FastGelu x v"}, {[]int{13}, "y = com.microsoft.QuickGelu x"},
		{[]int{13}, "y = com.microsoft.FusedMatMul x u transB=1 alpha=0.5"},
		{[]int{13, 23}, vector + "y = SimplifiedLayerNormalization x v"},
		{
			[]int{13, 17},
			vector + "weight s i64[3] 6 4 4; r = Reshape x s; o,_,_,t = com.microsoft.SkipLayerNormalization r r v v v; y = Add o t",
		},
		{[]int{13, 23}, vector + "weight s i64[3] 6 4 4; r = Reshape x s; y = com.microsoft.SkipSimplifiedLayerNormalization r r v v"},
	} {
		for _, version := range c.opsets {
			m := Sketch(fmt.Sprintf("opset ai.onnx %d; opset com.microsoft 1; %s%s; output y f32", version, signed, c.node))
			original := edited(t, savedModel(t, m), "output add x", "output delete y", "output add y")
			expanded := edited(t, original, "node expand "+lastBesidesAdd(m))
			jobs = append(jobs, bulkEdit{
				Original: original, Edited: expanded, Expectation: "same", about: fmt.Sprint(c.node, " at ", version),
			})
		}
	}
	for i, worst := range Ask[float64](t, "bulk_edits.py", jobs) {
		if worst > 1e-5 {
			t.Errorf("%s is off by %.2g of the largest output", jobs[i].about, worst)
		}
	}
}

// lastBesidesAdd returns the position of the last node that is no Add.
func lastBesidesAdd(m *model.Model) string {
	i := m.Graph().NumNodes() - 1
	if m.Graph().Node(i).OpType() == "Add" {
		i--
	}
	return m.Graph().Node(i).Path()
}
