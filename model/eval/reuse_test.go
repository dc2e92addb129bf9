package eval_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"onnxtui/codec"
	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// checkShortcuts compares a run that reuses nothing with the runs that save time. It returns the error of the first.
func checkShortcuts(t *testing.T, m *model.Model, inputs values, memory int64) error {
	t.Helper()
	plan, cache, watch := eval.NewPlan(m), new(eval.Cache), func(eval.Step) error { return nil }
	want, err := plan.Run(t.Context(), inputs, eval.Options{Threads: 1, Observer: watch})
	if err != nil {
		return err
	}
	var all []values
	for i, o := range []eval.Options{{Threads: 3}, {Observer: watch, Transient: true}, {Cache: cache}, {Cache: cache, Threads: 5}} {
		o.Memory = memory
		got, err := plan.Run(t.Context(), inputs, o)
		if all = append(all, got); err != nil {
			t.Errorf("run %d: %v", i, err)
		}
	}
	for i, got := range all {
		if !bytes.Equal(bitsOf(got), bitsOf(want)) {
			t.Errorf("run %d gives other bits", i)
		}
	}
	return nil
}

// These take $a, $b and $c of the shape [4,4], and give $y. Many share memory with an operand.
var aliasingSteps = []string{
	"$y = Add $a $b", "$y = Mul $a $a", "$y = Sum $a $b $a", "$y = Max $a $b $c", "$y = Tanh $a", "$y = Relu $a", "$y = PRelu $a $b",
	"$y = HardSwish $a", "$y = LayerNormalization $a $b $c", "$y = MatMul $a $b", "$y = Gemm $a $b $c transB=1", "$y = Softmax $a",
	"$y = Identity $a", "$y = Flatten $a", "$y = Dropout $a", "$y = Transpose $a",
	"$y_h = Cast $a to=10; $y_s = Sigmoid $y_h; $y = Cast $y_s to=1",
	"$y_0,$y_1 = Split $a; $y_n = Neg $y_0; $y = Concat $y_1 $y_n axis=0",
	"$y_s = SequenceConstruct $a $b; $y_n = Neg $a; $y_i = SequenceAt $y_s one; $y = Sub $y_i $y_n",
	"$y_o = Optional $a; $y_n = Neg $a; $y_i = OptionalGetElement $y_o; $y = Sub $y_i $y_n",
	"$y = local.Twice $a $b",
	"graph $y_t {; $y_n = Neg $a; output $y_n; }; graph $y_e {; $y_i = Identity $b; output $y_i; }; " +
		"$y = If yes then_branch=@$y_t else_branch=@$y_e",
	`graph $y_b {; input $y_i i64[]; input $y_g bool[]; input $y_v f32[4,4]; $y_m = MatMul $y_v $b; $y_t = Tanh $y_m; $y_k = Identity $y_v
		output $y_g; output $y_t; output $y_k; }
		$y_last,$y_all = Loop three yes $a body=@$y_b; $y_sum = ReduceMean $y_all axes=0, keepdims=0; $y = Add $y_last $y_sum`,
}

func ramp(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, " %.2f", float64(i*7%11)/10-0.5)
	}
	return text.String()
}

func TestSteppingRecallsOnlyWhatIsTheSame(t *testing.T) {
	m := Sketch(`input x f32[?]; input state f32[2000]; weight two f32[] 2
		doubled = Mul x two; size = Size doubled; noise = RandomUniformLike x; total = ReduceSum doubled; next = Add state total
		output doubled; output size; output noise; output next`)
	plan, cache, state := eval.NewPlan(m), new(eval.Cache), eval.ValueOf(array.New(model.Float32, 2000))
	for seed, x := range [][]float32{{1}, {1}, {3}, {3, 0}, {1}, {1}} {
		inputs := map[string]eval.Value{"x": eval.ValueOf(array.Of(x, len(x))), "state": state}
		want := Must(plan.Run(t.Context(), inputs, eval.Options{Seed: uint64(seed)}))
		got := Must(plan.Run(t.Context(), inputs, eval.Options{Seed: uint64(seed), Cache: cache, Stepping: true}))
		Equal(t, got, want)
		for _, done := range []eval.Value{state, got["doubled"], got["size"], got["noise"]} {
			cache.Release(done)
		}
		state = got["next"]
	}
}

func TestASeededDropoutHasANewMaskInEachTrainingStep(t *testing.T) {
	plan := eval.NewPlan(Sketch(`input x f32[64]; weight r f32[] 0.5; weight on bool[] 1; y,mask = Dropout x r on seed=1; output mask`))
	inputs := map[string]eval.Value{"x": eval.ValueOf(array.New(model.Float32, 64))}
	mask := func(seed uint64, reseed bool) string {
		outputs := Must(plan.Run(t.Context(), inputs, eval.Options{Seed: seed, Reseed: reseed}))
		tensor, _ := outputs["mask"].Tensor()
		return fmt.Sprint(Must(tensor.Floats(64)))
	}
	Equal(t, mask(1, false), mask(2, false))
	Equal(t, mask(1, true), mask(1, true))
	if mask(1, true) == mask(2, true) {
		t.Error("two training steps drop the same elements")
	}
}

func TestReusingMemoryChangesNoResult(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 400 {
		lines := []string{
			"opset ai.onnx 17; opset local 1; input v0 f32[4,4]; weight v1 f32[4,4]" + ramp(16),
			"weight one i64[] 1; weight three i64[] 3; weight yes bool[] 1",
			"function Twice {; input p; input q; r = Neg p; s = Add r q; output s; }",
		}
		for n := 2; n < 14; n++ {
			pick := func() string { return fmt.Sprint("v", max(n-1-int(2*random.ExpFloat64()), random.IntN(2))) }
			names := strings.NewReplacer("$a", pick(), "$b", pick(), "$c", pick(), "$y", fmt.Sprint("v", n))
			if lines = append(lines, names.Replace(aliasingSteps[random.IntN(len(aliasingSteps))])); n == 13 || random.IntN(6) == 0 {
				lines = append(lines, fmt.Sprint("output v", n))
			}
		}
		x, text := array.New(model.Float32, 4, 4), strings.Join(lines, "\n")
		for i := range x.Len() {
			array.Data[float32](x)[i] = random.Float32() - 0.5
		}
		if err := checkShortcuts(t, Sketch(text), values{"v0": eval.ValueOf(x)}, 0); err != nil || t.Failed() {
			t.Fatalf("%v in\n%s", err, text)
		}
	}
}

func TestShortcutsChangeNoResultInTheCorpus(t *testing.T) {
	for _, path := range append(CorpusModels(t, "exports"), CorpusModels(t, "architectures")...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			m := Must(codec.Load(path))
			defer func() { OK(t, codec.Close(m)) }()
			OK(t, checkShortcuts(t, m, Must(feed.Options{}.Build(t.Context(), m)).Values(), 0))
		})
	}
}

// saved returns a model whose weights are random, and lie in a file.
func saved(t *testing.T, sketch string) (m *model.Model, path string) {
	proto, random := SketchProto(sketch), rand.New(rand.NewPCG(9, 10))
	for _, w := range proto.GetGraph().GetInitializer() {
		if a := array.New(model.Float32, array.ShapeOf(w.GetDims())...); a.Len() > 1000 {
			for i := range a.Len() {
				array.Data[float32](a)[i] = float32(random.IntN(15) - 7)
			}
			w.RawData, w.FloatData, w.Int32Data = a.As(model.Elem(w.GetDataType())).Raw(), nil, nil
		}
	}
	path = Write(t, "model.onnx", Must(codec.Marshal(model.FromProto(proto))))
	m = Must(codec.Load(path))
	t.Cleanup(func() { OK(t, codec.Close(m)) })
	return m, path
}

type countingReader struct {
	raw.Source
	bytes atomic.Int64
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.Source.ReadAt(p, offset)
}

// bytesRead returns how much of a model's file a run reads.
func bytesRead(t *testing.T, m *model.Model) int64 {
	tree := raw.Of(m)
	counter := &countingReader{Source: tree.Source}
	tree.Source = counter
	defer func() { tree.Source = counter.Source }()
	// The pauses let the workers finish what they read ahead.
	Must(eval.NewPlan(m).Run(t.Context(), nil, eval.Options{Threads: 3, Progress: func(eval.Step) { time.Sleep(5 * time.Millisecond) }}))
	return counter.bytes.Load()
}

func TestEachWeightIsReadOnce(t *testing.T) {
	m, _ := saved(t, `weight a f32[1024,1100]; weight b f32[1024,1100]; weight c f32[1024,1100]; weight unused f32[1024,1100]
		x = Add a b; y = Add x c; z = Add y a; output z`)
	Equal(t, bytesRead(t, m), 3*4*1024*1100)
}

func TestGatherReadsOnlyItsRows(t *testing.T) {
	for _, table := range []string{"f32[4000,300]", "f16[4000,600]", "i8[4000,1200]"} {
		m, _ := saved(t, "weight table "+table+"; weight rows i64[2,2] 3999 0 -7 0; y = Gather table rows; output y")
		OK(t, checkShortcuts(t, m, nil, 0))
		Equal(t, bytesRead(t, m), 4*1200)
	}
	m, _ := saved(t, "weight table f32[4000,300]; weight columns i64[2] 299 0; y = Gather table columns axis=1; output y")
	OK(t, checkShortcuts(t, m, nil, 0))
	m, _ = saved(t, "weight table f32[4000,300]; weight rows i64[1] 4000; y = Gather table rows; output y")
	_, err := eval.Run(t.Context(), m, nil)
	Refused(t, err, "has only 4000 elements")
}

// layers has eight weights of 512 KiB, and between them a node that needs 6 MiB.
func layers() string {
	var text strings.Builder
	for i := 0; i < 8; i += 2 {
		fmt.Fprintf(&text, `weight w%[1]d f32[256,512]; weight u%[1]d f16[512,256]
			h%[1]d = MatMul v%[1]d w%[1]d; e%[1]d = Expand h%[1]d shape; r%[1]d = Gather e%[1]d first
			c%[1]d = Cast u%[1]d to=1; m%[1]d = MatMul r%[1]d c%[1]d; v%[2]d = Softsign m%[1]d;`, i, i+2)
	}
	return text.String() + "weight v0 f32[4,256]; weight shape i64[3] 768 4 512; weight first i64[] 0; output v8"
}

func TestKeptWeightsGiveWayToANode(t *testing.T) {
	m, _ := saved(t, layers())
	for _, memory := range []int64{0, 12 << 20, 6<<20 + 100<<10} {
		OK(t, checkShortcuts(t, m, nil, memory))
	}
}

func TestOnlyACacheHoldsWeightsBetweenRuns(t *testing.T) {
	m, path := saved(t, layers())
	plan, cache := eval.NewPlan(m), new(eval.Cache)
	want := Must(plan.Run(t.Context(), nil, eval.Options{Cache: cache}))
	OK(t, os.Truncate(path, 100))
	Equal(t, bitsOf(Must(plan.Run(t.Context(), nil, eval.Options{Cache: cache}))), bitsOf(want))
	for _, o := range []eval.Options{{}, {Cache: cache, Memory: 7 << 20}} {
		_, err := plan.Run(t.Context(), nil, o)
		Refused(t, err, "cannot be read")
	}
}
