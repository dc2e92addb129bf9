package command_test

import (
	"archive/zip"
	"bytes"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/base/npy"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/train"
)

const withAHead = `input x f32[batch,3]; weight body f32[3]; weight head f32[3,2]; weight bias f32[2]
	a = Mul x body; b = Atan a name=odd; c = MatMul b head; d = Add c bias; e = Relu d name=act; y = Softmax e; output y f32[batch,2]`

func edited(m *model.Model, lines ...string) (*model.Model, error) {
	for _, line := range lines {
		result, err := Must(command.Edits().Parse(line)).Run(m)
		if err != nil {
			return nil, err
		}
		m = result.Model
	}
	return m, nil
}

func trainedWeights(m *model.Model) (names []string) {
	for _, p := range Must(train.Read(m)).Parameters {
		names = append(names, p.Weight)
	}
	return names
}

func TestAHeadTrainsWhereTheBodyHasNoRule(t *testing.T) {
	m := Sketch(withAHead)
	for _, order := range [][]string{{"loss add mse", "optimizer add sgd"}, {"optimizer add sgd", "loss add mse"}} {
		_, err := edited(m, order...)
		Refused(t, err,
			`"body" cannot pass node "odd" (Atan): it has no gradient rule; `+
				"partial=true trains only the 2 weights that can get a gradient: head, bias")
		Equal(t, trainedWeights(Must(edited(m, order[0], order[1]+" partial=true"))), []string{"head", "bias"})
	}
}

func TestTheOrderOfLossAndOptimizerDoesNotMatter(t *testing.T) {
	const loss, optimizer = "loss add cross-entropy", "optimizer add adam params=head,bias"
	m := Sketch(withAHead)
	one, other := Must(edited(m, loss, optimizer)), Must(edited(m, optimizer, loss))
	Equal(t, Must(train.Read(one)).Objective.Prediction, "e")
	Equal(t, Must(one.Proto()).GetGraph().GetNode(), Must(other.Proto()).GetGraph().GetNode())
	Equal(t, Must(codec.Marshal(Must(edited(one, "loss delete")))), Must(codec.Marshal(Must(edited(m, optimizer)))))
	Equal(t, Must(codec.Marshal(Must(edited(m, loss, "loss delete")))), Must(codec.Marshal(m)))
}

func TestGradientsFollowAnEditOrRefuseIt(t *testing.T) {
	training := []string{"loss add mse", "optimizer add sgd params=head,bias"}
	for _, change := range []string{"node bypass act", "dim set x 0 4", "value rename d sum", "node add Tanh after=head outputs=bounded"} {
		before := Must(edited(Sketch(withAHead), slices.Concat([]string{change}, training)...))
		after := Must(edited(Sketch(withAHead), append(training, change)...))
		Equal(t, codec.Text(after.Graph(), 0), codec.Text(before.Graph(), 0))
	}
	_, err := edited(Sketch(withAHead), append(training, "node delete act")...)
	Refused(t, err, "loss delete")
}

func TestCrossEntropyKeepsToTheLogits(t *testing.T) {
	const plain = "input x f32[b,3]; weight w f32[3]; "
	m := Must(edited(Sketch(plain+"y = Mul x w; output y f32[b,3]"), "loss add cross-entropy", "node add Softmax after=y"))
	Equal(t, Must(train.Read(m)).Objective.Prediction, "y_before")
	m = Must(edited(Sketch(plain+"l = Mul x w; p = Softmax l; y = Flatten p; output y f32[b,3]"), "loss add cross-entropy"))
	Equal(t, Must(train.Read(m)).Objective.Prediction, "l")
}

func TestALossKeepsInStepWithItsSoftmax(t *testing.T) {
	const net = "input x f32[b,3,3]; weight w f32[3]; l = Mul x w; other = Neg l; y = Softmax l name=last; output y f32[b,3,3]"
	m := Must(edited(Sketch(net), "loss add cross-entropy", "optimizer add sgd"))
	for _, change := range []string{"node set last axis=1", "node add Softmax inputs=l axis=0"} {
		_, err := edited(m, change)
		Refused(t, err, "needs the classes on the last axis")
	}
	Equal(t, Must(train.Read(Must(edited(m, "node set last axis=2")))).Objective.Prediction, "l")
	Equal(t, Must(train.Read(Must(edited(m, "node connect last 0 other")))).Objective.Prediction, "other")
	Must(edited(Sketch(net), "loss add mse", "optimizer add sgd", "node set last axis=1"))
}

func TestGradientsFollowAnEditInsideAFunction(t *testing.T) {
	const net = `function F {; input p; t = LeakyRelu p alpha=0.5 name=act; r = Sin t; output r; }
		input x f32[b,3]; weight w f32[3]; l = Mul x w; y = local.F l; output y f32[b,3]`
	training := []string{"loss add mse", "optimizer add sgd"}
	const change = "node set act alpha=0.25 function=F"
	before, after := Must(edited(Sketch(net), change, training[0], training[1])), Must(edited(Sketch(net), append(training, change)...))
	Equal(t, codec.Text(after.Graph(), 0), codec.Text(before.Graph(), 0))
	Contains(t, codec.Text(after.Graph(), 0), "0.25")
	Equal(t, Must(codec.Marshal(Must(edited(after, "training strip")))), Must(codec.Marshal(Must(edited(Sketch(net), change)))))
}

func TestWhatCannotBeComputedAgainIsRefused(t *testing.T) {
	const start, noisy = "input x f32[3]; input k bool[]; weight w f32[3]; ", "n = RandomNormalLike w; r = Mul n w; output r; }; "
	const otherwise = "graph E {; e = Neg w; output e; }; y = If k then_branch=@T else_branch=@E"
	for mention, sketch := range map[string]string{
		"`function inline`":           "function F {; input w; " + noisy + "y = local.F w",
		"recursive":                   "function F {; input p; r = local.F p; output r; }; y = local.F w",
		"may give a different result": "graph T {; " + noisy + otherwise,
		`node "odd" (Atan)`:           "graph T {; r = Atan w name=odd; output r; }; " + otherwise,
		"position":                    "input i i64[]; s = SequenceConstruct w x; y = SequenceAt s i",
	} {
		_, err := edited(Sketch(start+sketch+"; output y f32[3]"), "loss add mse", "optimizer add sgd params=w")
		Refused(t, err, mention)
	}
}

func TestAnEditThatWouldBreakTrainingIsRefused(t *testing.T) {
	for change, mention := range map[string]string{
		"node add Neg after=target": "training loop", "node add Neg after=step": "training loop",
		"node connect %bias.next 0 d": "training strip",
	} {
		_, err := edited(Sketch(withAHead), "loss add mse", "optimizer add sgd params=bias", change)
		Refused(t, err, mention)
	}
}

func TestAResizedWeightLosesItsMoments(t *testing.T) {
	m := Must(edited(Sketch("input x f32[1]; weight w f32[2]; y = Mul x w; output y f32[?]"), "loss add mse", "optimizer add adam"))
	moment := Must(train.Read(m)).Parameters[0].Moments[0]
	state := archiveOf(t, map[string]model.Tensor{moment: model.NewTensor([]float32{1, float32(math.NaN())}, 2)})
	loaded := Must(Must(command.Edits().Parse(state)).Run(m))
	Contains(t, strings.Join(loaded.Notes, " "), "diverged")
	v, _ := Must(edited(loaded.Model, "weight set w 1 shape=3")).Graph().Value(moment)
	fresh, _ := v.Initializer()
	Equal(t, fresh.Dims(), []int64{1})
}

func TestALossThatCannotBeIsRefused(t *testing.T) {
	for mention, sketch := range map[string]string{
		"two or more classes":      "input x f32[b,1]; y = Relu x; output y f32[b,1]",
		"no floating-point output": "input x f32[b,3]; y = ArgMax x; output y i64[1,3]",
		"over axis 1":              "input x f32[b,3,4]; y = Softmax x axis=1; output y f32[b,3,4]",
		"in another shape":         "input x f32[b,3,1]; p = Softmax x axis=1; y = Flatten p; output y f32[b,3]",
		"function inline":          "function F {; input p; r = Softmax p; output r; }; input x f32[b,3]; y = local.F x; output y f32[b,3]",
		"opset 9":                  "opset ai.onnx 8; input x f32[b,3]; y = Relu x; output y f32[b,3]",
	} {
		_, err := edited(Sketch(sketch), "loss add cross-entropy")
		Refused(t, err, mention)
	}
}

func archiveOf(t *testing.T, arrays map[string]model.Tensor) string {
	t.Helper()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for name, array := range arrays {
		path := filepath.Join(t.TempDir(), "array.npy")
		OK(t, npy.Save(t.Context(), array, path, nil))
		Must(Must(archive.Create(name + ".npy")).Write(Read(path)))
	}
	OK(t, archive.Close())
	return "training load " + Write(t, "state.npz", content.Bytes())
}

func TestStateLoadsWholeOrNotAtAll(t *testing.T) {
	m, pair := Must(edited(Sketch(withAHead), "optimizer add adam")), model.NewTensor([]float64{1, 2}, 2)
	archive := archiveOf(t, map[string]model.Tensor{"bias.next": pair, "bias.exp_avg": pair, "step": model.Scalar(int64(7))})
	loaded := Must(edited(m, archive, "scheduler add cosine"))
	for name, want := range map[string][]float64{"bias": {1, 2}, "bias.exp_avg": {1, 2}, "step": {7}} {
		v, _ := loaded.Graph().Value(name)
		stored, _ := v.Initializer()
		Equal(t, Must(stored.Floats(9)), want)
	}
	for mention, line := range map[string]string{
		"another model":   archiveOf(t, map[string]model.Tensor{"bias": pair, "head": pair}),
		"names no weight": archiveOf(t, map[string]model.Tensor{"arr_0": pair}),
		"numpy.savez":     "training load " + Path("mlp_ts.onnx"),
	} {
		_, err := edited(m, line)
		Refused(t, err, mention)
	}
}

const inConstants = `input x f32[b,2]; w = Constant value=f32[2,2]:1,2,3,4; bias = Constant value=f32[2]:5,6
	half = Constant value=f32[]:0.5; mask = Constant value=f32[2]:0,-1e9; shift = Constant value=f32[2]:7,8
	a = MatMul x w; c = Add a bias; d = Mul c half; e = Sub d shift; y = Add e mask; output y f32[b,2]`

func TestWeightsInConstantNodesAreTrained(t *testing.T) {
	m := Sketch(inConstants)
	added := Must(Must(command.Edits().Parse("optimizer add sgd params=w")).Run(Must(edited(m, "loss add mse"))))
	Contains(t, strings.Join(added.Notes, " "), "Moved 3 weights from Constant nodes")
	Equal(t, trainedWeights(Must(edited(added.Model, "optimizer set params=*"))), []string{"w", "bias", "shift"})

	state := archiveOf(t, map[string]model.Tensor{"w.next": model.NewTensor([]float32{0, 0, 0, 2}, 2, 2)})
	x := Must(eval.NewTensor(model.NewTensor([]float32{1, 1}, 1, 2)))
	y, _ := Must(eval.Run(t.Context(), Must(edited(added.Model, state, "training strip")), map[string]eval.Value{"x": x}))["y"].Tensor()
	Equal(t, Must(y.Floats(2)), []float64{-4.5, -1e9})
}

func TestBesideInitializersOnlyTheConstantsOfLayersAreTrained(t *testing.T) {
	m := Sketch(inConstants + "; weight own f32[2]; z = Mul y own; output z f32[b,2]")
	Equal(t, Must(train.Select(m)), []string{"own", "w", "bias"})
	m = Must(edited(m, "header set producer_name pytorch"))
	Equal(t, Must(train.Select(m)), []string{"own"})
	Equal(t, trainedWeights(Must(edited(m, "optimizer add sgd params=shift"))), []string{"shift"})
}

func TestAnInitialStateIsTrainedUnlessItIsZero(t *testing.T) {
	m := Sketch(`input x f32[3,1,1]; weight w f32[1,4,1]; weight r f32[1,4,1]; weight h f32[1,1,1] 0.5; weight c f32[1,1,1]
		y = LSTM x w r _ _ h c hidden_size=1; output y f32[3,1,1,1]`)
	Equal(t, Must(train.Select(m)), []string{"w", "r", "h"})
}

func TestThePartsOfAResizesScalesAreNoWeights(t *testing.T) {
	m := Sketch(`input x f32[1,1,2,2]; w = Constant value=f32[2]:1,2; same = Constant value=f32[2]:1,1; twice = Constant value=f32[2]:2,2
		scales = Concat same twice axis=0; a = Mul x w; y = Resize a _ scales; output y f32[1,1,4,4]`)
	Equal(t, Must(train.Select(m)), []string{"w"})
}
