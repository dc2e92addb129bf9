package transform_test

import (
	"context"
	"math"
	"strings"

	"onnxtui/checker"
	"onnxtui/internal/app/feed"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
	"onnxtui/model/infer"
)

// operatorsOf lists the operators of all graphs, in order.
func operatorsOf(m *model.Model) string {
	var names []string
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			names = append(names, n.OpType())
		}
	}
	return strings.Join(names, " ")
}

// expectSameOutputs runs both models at three sizes of their dims. The second must have no error that the first lacks.
func expectSameOutputs(t T, before, after *model.Model) {
	t.Helper()
	ctx := context.Background()
	for _, p := range checker.Introduced(checker.Check(before), checker.Check(after)) {
		t.Fatal(p.Message, "\nin", operatorsOf(after))
	}
	for seed := range 3 {
		dims := map[string]int64{}
		for i, name := range infer.DimNames(before) {
			dims[name] = int64(1 + seed*(i+1))
		}
		inputs := Must(feed.Options{Dims: dims, Seed: uint64(seed)}.Build(ctx, before)).Values()
		want, err := eval.Run(ctx, before, inputs)
		OK(t, err)
		got, err := eval.Run(ctx, after, inputs)
		OK(t, err)
		for name := range want {
			Equal(t, got[name].Type(), want[name].Type())
			wanted, given := elementsOf(want[name]), elementsOf(got[name])
			for i, x := range wanted {
				if y := given[i]; x != y && !(math.Abs(x-y) <= 1e-5*(1+math.Abs(x))) && !(math.IsNaN(x) && math.IsNaN(y)) {
					t.Fatal(name, "has", y, "and should have", x, "\nin", operatorsOf(after))
				}
			}
		}
	}
}

func elementsOf(v eval.Value) []float64 {
	tensor, _ := v.Tensor()
	return Must(tensor.Floats(math.MaxInt32))
}
