package eval_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"onnxtui/codec"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/eval/internal/kernel"
)

// structures are what the recorded cases lack: subgraphs, functions, sequences and operators with no fixed result.
var structures = []string{
	countingLoop + "; weight trips i64[] 3",
	nestedCall + "; weight x f32[2] 1 2; weight flag bool[] 1",
	`weight s f32[2]; weight x f32[3,2]; graph body {; input a; input b; c = Add a b; output c; output c; }
	 y,z = Scan s x body=@body num_scan_inputs=1; output y; output z`,
	`opset ai.onnx 8; weight n i64[2] 3 1; weight s f32[2,1]; weight x f32[2,3,1]
	 graph body {; input a; input b; c = Add a b; output c; output c; }; y,z = Scan n s x body=@body num_scan_inputs=1; output z`,
	`weight x f32[3,2]; weight i i64[] 1; s = SplitToSequence x; t = SequenceInsert s x i; u = SequenceErase t i
	 graph body {; input a; b = Neg a; output b; }; v = SequenceMap u body=@body; w = SequenceAt v i
	 y = ConcatFromSequence v axis=0; output y`,
	`weight x f32[2]; o = Optional x; h = OptionalHasElement o; y = OptionalGetElement o
	 e = SequenceEmpty; n = SequenceLength e; output y`,
	`weight x f32[2,3]; weight s i64[2] 2 3; weight r f32[] 0.5; weight on bool[] 1; a = ConstantOfShape s; b = RandomNormal shape=2,3
	 c = RandomUniformLike x; d = Bernoulli c; e = Multinomial x sample_size=2; y,mask = Dropout x r on; output y`,
	`weight x f32[2,3]; weight t i64[2] 0 2; weight w f32[3] 1 1 1
	 y,p = SoftmaxCrossEntropyLoss x t w; z = NegativeLogLikelihoodLoss p t w ignore_index=0; output z`,
	`opset ai.onnx 20; opset ai.onnx.preview.training 1; weight r f32[] 0.1; weight t i64[] 1; weight x f32[2]
	 a,b,c = ai.onnx.preview.training.Adam r t x x x x; d,e = ai.onnx.preview.training.Adagrad r t x x x; output a`,
}

// selfContained returns the case's model with its tensor inputs as weights.
func (c kernelCase) selfContained() *model.Model {
	root := Must(c.model.Proto())
	for _, port := range root.GetGraph().GetInput() {
		if a, isTensor := raw.Of(c.inputs[port.GetName()]).(*array.Array); isTensor {
			root.Graph.Initializer = append(root.Graph.Initializer, named(port.GetName(), a))
		}
	}
	root.Graph.Input = nil
	return model.FromProto(root)
}

// healthyModels returns models that need no inputs: the structures, and the first recorded case of each operator.
func healthyModels(tb testing.TB) (models []*model.Model) {
	for _, sketch := range structures {
		_, err := eval.Run(tb.Context(), Sketch(sketch), nil)
		OK(tb, err)
		models = append(models, Sketch(sketch))
	}
	seen := map[string]bool{}
	for _, family := range slices.Sorted(maps.Keys(families(tb))) {
		for _, c := range recordedCases(tb, family) {
			if n := c.model.Graph().Node(0); !seen[n.Domain()+n.OpType()] {
				seen[n.Domain()+n.OpType()], models = true, append(models, c.selfContained())
			}
		}
	}
	return models
}

// faultOf runs a model, which may fail or be cancelled. It returns an error only for a fault of the engine.
func faultOf(ctx context.Context, m *model.Model) error {
	const memory, patience, hang = 16 << 20, 50 * time.Millisecond, 20 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		_, err := eval.NewPlan(m).Run(ctx, nil, eval.Options{Memory: memory, Threads: 2})
		done <- err
	}()
	select {
	case err := <-done:
		if errors.Is(err, kernel.ErrFault) || err != nil && strings.Contains(err.Error(), "%!") {
			return err
		}
		return nil
	case <-time.After(hang):
		return fmt.Errorf("the run goes on %v after it was cancelled", hang)
	}
}

// FuzzRun damages a file's bytes, and then its nodes and weights as the seed says.
func FuzzRun(f *testing.F) {
	for i, m := range healthyModels(f) {
		f.Add(Must(codec.Marshal(m)), uint64(i))
	}
	f.Fuzz(func(t *testing.T, file []byte, seed uint64) {
		if m, err := codec.Unmarshal(file); err == nil {
			OK(t, faultOf(t.Context(), damaged(t.Context(), m, seed)))
		}
	})
}

func TestAHugeAxisOfAnEmptyTensorCostsLittle(t *testing.T) {
	const firstScan = "opset ai.onnx 8; graph g {; input a; output a f32[]; }; y = Scan _ x body=@g num_scan_inputs=1"
	for sketch, want := range map[string]error{
		"weight x f32[1,1,4000000000,0,1]; weight w f32[1,1,1,1,1]; y = ConvTranspose x w": nil,
		"weight x f32[0,65536]; y = SplitToSequence x axis=1":                              eval.ErrMemory,
		"weight x f32[65536,0];" + firstScan:                                               eval.ErrMemory,
	} {
		m := Sketch(sketch + "; output y")
		OK(t, faultOf(t.Context(), m))
		if _, err := eval.NewPlan(m).Run(t.Context(), nil, eval.Options{Memory: 1 << 20}); !errors.Is(err, want) {
			t.Errorf("%s: got the error %v, want %v", sketch, err, want)
		}
	}
}

func TestDamagedModelsFailCleanly(t *testing.T) {
	const damagesPerModel = 40
	for i, m := range healthyModels(t) {
		for seed := uint64(i * damagesPerModel); seed < uint64(i+1)*damagesPerModel; seed++ {
			if err := faultOf(t.Context(), damaged(t.Context(), m, seed)); err != nil {
				t.Errorf("model %d with the seed %d: %v", i, seed, err)
			}
		}
	}
}
