package eval_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// countingLoop adds 1 to a total as often as "trips" says.
const countingLoop = `weight zero f32[] 0; weight one f32[] 1
	graph body {; input i i64[]; input go bool[]; input total f32[]; next = Add total one name=count; output go; output next; }
	y = Loop trips _ zero body=@body name=loop; output y`

// nestedCall negates "x" in a function in a branch, if "flag" is set.
const nestedCall = `function Negate {; input a; b = Neg a name=negate; output b; }
	graph yes {; t = local.Negate x name=call; output t; }; graph no {; e = Identity x; output e; }
	y = If flag then_branch=@yes else_branch=@no name=choice; output y`

type values = map[string]eval.Value

func tensorOf[T model.Element](elements []T, dims ...int64) eval.Value {
	return Must(eval.NewTensor(model.NewTensor(elements, dims...)))
}

// numbersOf returns a copy of a tensor's elements.
func numbersOf(v eval.Value) []float64 {
	t, _ := v.Tensor()
	return Must(t.Floats(math.MaxInt))
}

func failureOf(t *testing.T, err error) *eval.Failure {
	t.Helper()
	failure, ok := errors.AsType[*eval.Failure](err)
	if !ok {
		t.Fatalf("got the error %v, want the failure of a node", err)
	}
	return failure
}

// placeOf returns a text such as "loop[2] count".
func placeOf(within []eval.Scope, n model.Node) string {
	var words []string
	for _, scope := range within {
		words = append(words, fmt.Sprintf("%s[%d]", scope.Node.Name(), scope.Iteration))
	}
	return strings.Join(append(words, n.Name()), " ")
}

func TestAFailureKeepsWhatCameBefore(t *testing.T) {
	for node, cause := range map[string]string{
		"Gather a i":                          "7",
		"Reshape a i":                         "[7]",
		"Add a missing":                       `"missing", which nothing defines`,
		"Relu a slope=1":                      "no attribute slope",
		"Nonesuch a":                          "cannot run the operator Nonesuch",
		"com.microsoft.Gelu a approximate=no": "cannot run Gelu with the attribute approximate",
	} {
		m := Sketch("input x f32[2]; weight i i64[1] 7; a = Neg x; b = " + node + " name=broken; c = Neg b; output a; output c")
		outputs, err := eval.Run(t.Context(), m, values{"x": tensorOf([]float32{1, 2}, 2)})
		Refused(t, err, cause)
		Equal(t, failureOf(t, err).Node.Name(), "broken")
		Equal(t, errors.Is(err, eval.ErrUnsupported), strings.HasPrefix(cause, "cannot run"))
		Equal(t, slices.Collect(maps.Keys(outputs)), []string{"a"})
		Equal(t, numbersOf(outputs["a"]), []float64{-1, -2})
	}
}

func TestAFailureInALoopNamesItsIteration(t *testing.T) {
	m := Sketch("weight trips i64[] 5; weight table f32[2];" + strings.Replace(countingLoop, "Add total one", "Gather table i", 1))
	_, err := eval.Run(t.Context(), m, nil)
	failure := failureOf(t, err)
	Equal(t, placeOf(failure.Within, failure.Node), "loop[2] count")
}

func TestFormsThatAKernelLacksAreRefused(t *testing.T) {
	const weights = "weight x f32[1,1,6]; weight w f32[6,6]; weight b f32[6]; weight n i32[1]; weight s f32[1] 1; output y; "
	for node, mention := range map[string]string{
		"y = com.microsoft.Attention x w b num_heads=1 do_rotary=1":                                        "with do_rotary",
		"y = com.microsoft.Attention x w b _ _ _ n num_heads=1":                                            "with a past_sequence_length",
		"y = com.microsoft.MultiHeadAttention x x x _ _ _ _ _ n num_heads=1":                               "needs past_key",
		"y = com.microsoft.MultiHeadAttention x x x _ _ _ _ _ _ n num_heads=1":                             "needs a past_sequence_length",
		"y,k,v = com.microsoft.GroupQueryAttention x x x _ _ n n _ _ _ _ _ s s num_heads=1 kv_num_heads=1": "with a quantized cache",
		"y = com.microsoft.FusedGemm w w activation=Nonesuch":                                              "with the activation Nonesuch",
	} {
		_, err := eval.Run(t.Context(), Sketch(weights+node), nil)
		Refused(t, err, mention)
	}
}

func TestInputsMustFitTheirDeclarations(t *testing.T) {
	m, pair := Sketch("input x f32[2]; input w f32[2]; weight w f32[2] 10 20; y = Add x w; output y"), tensorOf([]float32{1, 2}, 2)
	Equal(t, numbersOf(Must(eval.Run(t.Context(), m, values{"x": pair}))["y"]), []float64{11, 22})
	Equal(t, numbersOf(Must(eval.Run(t.Context(), m, values{"x": pair, "w": pair}))["y"]), []float64{2, 4})
	for mention, inputs := range map[string]values{
		`"x" (float32[2]) is not given`:         {"w": pair},
		`no input "y"`:                          {"x": pair, "y": pair},
		"must be float32[2], and is float32[1]": {"x": tensorOf([]float32{1}, 1)},
		"must be float32[2], and is int64[2]":   {"x": tensorOf([]int64{1, 2}, 2)},
	} {
		_, err := eval.Run(t.Context(), m, inputs)
		Refused(t, err, mention)
	}
}

func TestSequencesGoInAndOut(t *testing.T) {
	root := SketchProto("input s; input x f32[1]; y = SequenceInsert s x; output y")
	first, second := tensorOf([]float32{1, 2}, 2), tensorOf([]float32{3}, 1)
	y := Must(eval.Run(t.Context(), model.FromProto(root), values{"s": Must(eval.NewSequence(first)), "x": second}))["y"]
	Equal(t, len(y.Items()), 2)
	Equal(t, slices.Concat(numbersOf(y.Items()[0]), numbersOf(y.Items()[1])), []float64{1, 2, 3})
	_, err := eval.NewSequence(first, tensorOf([]int64{1}))
	Refused(t, err, "one element type")
}

func TestConcatPassesOverAMisfitOnlyIfItAddsNothing(t *testing.T) {
	const joined = "weight x f32[1,2] 1 2; y = Concat misfit x axis=1; output y"
	Equal(t, numbersOf(Must(eval.Run(t.Context(), Sketch("weight misfit f32[3,0];"+joined), nil))["y"]), []float64{1, 2})
	_, err := eval.Run(t.Context(), Sketch("weight misfit f32[0,3];"+joined), nil)
	Refused(t, err, "cannot be joined along axis 1")
}

func TestFloat16OverflowsBetweenNodes(t *testing.T) {
	m := Sketch("weight x f32[] 300; h = Cast x to=10; square = Mul h h; y = Div square h; output y")
	Equal(t, numbersOf(Must(eval.Run(t.Context(), m, nil))["y"]), []float64{math.Inf(1)})
}

// A countdown is a context that is cancelled once it has been asked so many times.
type countdown struct {
	context.Context
	left atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellingStopsInsideANode(t *testing.T) {
	for name, sketch := range map[string]string{
		"Loop":      "weight trips i64[] 1000000;" + countingLoop,
		"MatMul":    "weight x f32[2048,2048]; y = MatMul x x; output y",
		"Conv":      "weight x f32[1,128,128,128]; weight w f32[256,128,3,3]; y = Conv x w; output y",
		"Attention": "opset ai.onnx 23; weight x f32[1,4,2048,64]; y = Attention x x x; output y",
	} {
		for _, threads := range []int{1, 3} {
			ctx, finished := &countdown{Context: t.Context()}, false
			ctx.left.Store(20)
			progress := func(s eval.Step) { finished = finished || s.Node.OpType() == name }
			outputs, err := eval.NewPlan(Sketch(sketch)).Run(ctx, nil, eval.Options{Threads: threads, Progress: progress})
			if !errors.Is(err, context.Canceled) || finished || len(outputs) > 0 {
				t.Errorf("%s on %d threads: got the error %v and %d outputs", name, threads, err, len(outputs))
			}
		}
	}
}

func TestTheMemoryLimitNamesTheNodeAndTheSize(t *testing.T) {
	for sketch, size := range map[string]string{
		"weight s i64[2] 1048576 1048576; y = ConstantOfShape s name=greedy":  "float32[1048576,1048576] needs 4.0 TiB",
		"weight a f32[1024,1]; weight b f32[1,1024]; y = Add a b name=greedy": "float32[1024,1024] needs 4.0 MiB",
		"weight w f32[1024,512]; y = Neg w name=greedy":                       "float32[1024,512] needs 2.0 MiB",
	} {
		_, err := eval.NewPlan(Sketch(sketch+"; output y")).Run(t.Context(), nil, eval.Options{Memory: 1 << 20})
		Equal(t, errors.Is(err, eval.ErrMemory), true)
		Contains(t, failureOf(t, err).Error(), `"greedy"`, size, "memory limit of 1.0 MiB")
	}
}

func TestWeightsAndValuesAreLetGo(t *testing.T) {
	statements := []string{"weight v0 f32[] 1; output v20"}
	for i := range 20 {
		statements = append(statements, fmt.Sprintf("weight w%d f32[262144]; v%d = Add v%[1]d w%[1]d", i, i+1))
	}
	outputs, err := eval.NewPlan(Sketch(strings.Join(statements, ";"))).Run(t.Context(), nil, eval.Options{Memory: 4 << 20})
	OK(t, err)
	Equal(t, numbersOf(outputs["v20"]), slices.Repeat([]float64{1}, 262144))
}

func TestTheObserverSeesInsideSubgraphsAndFunctions(t *testing.T) {
	for sketch, want := range map[string][]string{
		"weight trips i64[] 2;" + countingLoop: {"loop[0] count: [0] to [1]", "loop[1] count: [1] to [2]", "loop: [2] to [2]"},
		"weight x f32[2] 3 4; weight flag bool[] 1;" + nestedCall: {
			"choice[0] call[0] negate: [3 4] to [-3 -4]", "choice[0] call: [3 4] to [-3 -4]", "choice: [1] to [-3 -4]",
		},
	} {
		var seen []string
		Must(eval.NewPlan(Sketch(sketch)).Run(t.Context(), nil, eval.Options{Observer: func(s eval.Step) error {
			seen = append(seen, fmt.Sprintf("%s: %v to %v", placeOf(s.Within, s.Node), numbersOf(s.Inputs[0]), numbersOf(s.Outputs[0])))
			return nil
		}}))
		Equal(t, seen, want)
	}
}

func TestAnObserversErrorEndsTheRun(t *testing.T) {
	enough, steps := errors.New("enough"), 0
	plan := eval.NewPlan(Sketch("weight trips i64[] 9;" + countingLoop))
	_, err := plan.Run(t.Context(), nil, eval.Options{Observer: func(eval.Step) error {
		steps++
		return enough
	}})
	_, blamesANode := errors.AsType[*eval.Failure](err)
	Equal(t, []any{errors.Is(err, enough), blamesANode, steps}, []any{true, false, 1})
}

func TestSparseWeights(t *testing.T) {
	for _, indices := range []*array.Array{array.Of([]int64{1, 5}, 2), array.Of([]int64{0, 1, 1, 2}, 2, 2)} {
		root := SketchProto("y = Neg w; output y")
		root.Graph.SparseInitializer = []*onnxpb.SparseTensorProto{
			{Values: named("w", array.Of([]float32{7, 9}, 2)), Indices: named("", indices), Dims: []int64{2, 3}},
		}
		Equal(t, numbersOf(Must(eval.Run(t.Context(), model.FromProto(root), nil))["y"]), []float64{0, -7, 0, 0, 0, -9})

		root.Graph.SparseInitializer[0].Dims = []int64{2, 2}
		_, err := eval.Run(t.Context(), model.FromProto(root), nil)
		Refused(t, err, `the weight "w" cannot be read`)
	}
}

func TestExternalWeights(t *testing.T) {
	run := func(data []float32) (values, error) {
		path := WithData(t, 8)
		OK(t, os.WriteFile(path+".data", array.Of(data, len(data)).Raw(), 0o644))
		m := Must(codec.Load(path))
		defer func() { OK(t, codec.Close(m)) }()
		return eval.Run(t.Context(), m, values{"x": tensorOf([]float32{1}, 1)})
	}
	Equal(t, numbersOf(Must(run([]float32{10, 20}))["y"]), []float64{11, 21})
	_, err := run([]float32{10})
	Contains(t, failureOf(t, err).Error(), `the weight "w" cannot be read`, "model.onnx.data")
}

// bitsOf returns a copy of everything in some values.
func bitsOf(all values) []byte {
	var bits bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(all)) {
		array.Each(raw.Of(all[name]), func(a *array.Array) {
			if bits.WriteString(a.String()); a.Elem == model.String {
				fmt.Fprint(&bits, array.Data[string](a))
			} else {
				bits.Write(a.Raw())
			}
		})
	}
	return bits.Bytes()
}

// network is large enough for its kernels to share out their work, and has sums whose order shows in the last bits.
const network = `opset ai.onnx 23; weight last i64[1] -1; weight scales f32[4] 1 1 1.5 1.5
	x = RandomNormal shape=2,24,45,67; w = RandomNormal shape=40,24,3,3; d = RandomNormal shape=40,1,3,3
	m = RandomNormal shape=67,301; g = RandomNormal shape=301,; row = RandomNormal shape=1,1500; wide = RandomNormal shape=1500,700
	conv = Conv x w pads=1,1,1,1; depthwise = Conv conv d group=40; pooled = AveragePool depthwise kernel_shape=3,3
	resized = Resize pooled _ scales mode=linear; back = ConvTranspose conv w; product = MatMul x m; thin = MatMul row wide
	normal = LayerNormalization product g; gelu = Gelu normal; soft = Softmax gelu; sums = ReduceSum gelu last; total = ReduceMean gelu
	attended = Attention x x x is_causal=1
	steps = RandomNormal shape=3,70,9; w4 = RandomNormal shape=2,524,9; r4 = RandomNormal shape=2,524,131 scale=0.1
	w3 = RandomNormal shape=1,393,9; r3 = RandomNormal shape=1,393,131 scale=0.1
	lstm = LSTM steps w4 r4 direction=bidirectional; gru = GRU steps w3 r3; output lstm; output gru
	output resized; output back; output thin; output soft; output sums; output total; output attended`

func TestResultsDependOnTheSeedAndNothingElse(t *testing.T) {
	plan := eval.NewPlan(Sketch(network))
	run := func(o eval.Options) []byte { return bitsOf(Must(plan.Run(t.Context(), nil, o))) }
	want := run(eval.Options{Threads: 1})
	var runs sync.WaitGroup
	watch := func(eval.Step) error { return nil }
	for _, o := range []eval.Options{{Threads: 2}, {Threads: 3}, {Threads: 16}, {Observer: watch}, {Seed: 1}} {
		runs.Go(func() {
			if same := bytes.Equal(run(o), want); same != (o.Seed == 0) {
				t.Errorf("with %+v, the outputs are the same: %v", o, same)
			}
		})
	}
	runs.Wait()
}

func TestRunsChangeNeitherInputsNorWeightsNorEarlierOutputs(t *testing.T) {
	cases := []kernelCase{{name: "an element-wise chain", inputs: values{"x": tensorOf([]float32{1, -2, 3, -4}, 4)}, model: Sketch(`
		input x f32[4]; weight w f32[4] 1 2 3 4; weight s i64[2] 2 2; a = Reshape x s; b = Neg a; u = Reshape w s; v = Exp u
		c = Add v b; d = Identity c; e = Relu d; y = Mul e e; output c; output y`)}}
	for family := range families(t) {
		cases = append(cases, recordedCases(t, family)...)
	}
	for _, c := range cases {
		plan, inputs := eval.NewPlan(c.model), bitsOf(c.inputs)
		first := Must(plan.Run(t.Context(), c.inputs, eval.Options{}))
		outputs := bitsOf(first)
		second := Must(plan.Run(t.Context(), c.inputs, eval.Options{}))
		if !bytes.Equal(bitsOf(c.inputs), inputs) || !bytes.Equal(bitsOf(first), outputs) || !bytes.Equal(bitsOf(second), outputs) {
			t.Errorf("%s: a second run finds or gives other values", c.name)
		}
	}
}

func TestAValueSurvivesItsOtherReaders(t *testing.T) {
	m := Sketch(`weight x f32[4] 1 -2 3 -4; weight s i64[2] 2 2; a = Neg x; view = Reshape a s; list = SequenceConstruct a
		b = Relu a; c = Abs view; d = Neg b; e = ConcatFromSequence list axis=0; output b; output c; output d; output e`)
	outputs := Must(eval.Run(t.Context(), m, nil))
	for name, want := range map[string][]float64{"b": {0, 2, 0, 4}, "c": {1, 2, 3, 4}, "d": {0, -2, 0, -4}, "e": {-1, 2, -3, 4}} {
		Equal(t, numbersOf(outputs[name]), want)
	}
}

func TestEngineAndInferenceAgreeOnTheTypeNameInAnEarlyCast(t *testing.T) {
	for _, name := range []string{"INT32", "int32"} {
		m := Sketch("opset ai.onnx 5; weight x f32[] 3; y = Cast x to=" + name + "; output y")
		y, _ := m.Graph().Value("y")
		Equal(t, infer.Run(m).Elem(y), model.Int32)
		Equal(t, Must(eval.Run(t.Context(), m, nil))["y"].Type().Elem, model.Int32)
	}
}

func TestAFloatRangeSubtractsInItsOwnType(t *testing.T) {
	m := Sketch("weight start f32[] 0.1; weight limit f32[] 1.1; weight delta f32[] 0.5; y = Range start limit delta; output y")
	Equal(t, len(numbersOf(Must(eval.NewPlan(m).Run(t.Context(), nil, eval.Options{}))["y"])), 2)
}
