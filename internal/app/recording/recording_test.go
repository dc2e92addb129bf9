package recording

import (
	"slices"
	"testing"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/array"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

func record(t *testing.T, o Options, m *model.Model, sources ...string) *Recording {
	t.Helper()
	return Must(o.Record(t.Context(), m, Must(feed.Options{Sources: sources}.Build(t.Context(), m)), nil))
}

func named(m *model.Model, name string) (found model.Value) {
	for g := range m.Graphs() {
		if v, defined := g.Value(name); defined {
			found = v
		}
	}
	return found
}

func TestKeptTensorsSurviveTheReuseOfMemory(t *testing.T) {
	m := Sketch("input x f32[3]; a = Neg x; b = Add a a; c = Mul b b; y = Neg c; output y")
	r := record(t, Options{}, m, "x=1,2,3")
	for name, want := range map[string][]float32{"x": {1, 2, 3}, "a": {-1, -2, -3}, "b": {-2, -4, -6}, "c": {4, 16, 36}} {
		Equal(t, array.Data[float32](r.Value(named(m, name)).Tensors[0]), want)
	}
}

func TestTensorsPastTheBudgetAreComputedAgain(t *testing.T) {
	m := Sketch("input x f32[5000000]; a = RandomUniformLike x; b = Add a x; c = RandomUniformLike b; d = Neg c; y = ReduceMax d; output y")
	r := record(t, Options{Seed: 3}, m)
	d := r.Value(named(m, "d"))
	Equal(t, d.Tensors == nil, true)
	elements := array.Data[float32](Must(r.Compute(t.Context(), named(m, "d"), nil))[0])
	Equal(t, [2]float64{float64(slices.Min(elements)), float64(slices.Max(elements))}, [2]float64{d.Min, d.Max})
	Equal(t, r.Value(named(m, "y")).Tensors != nil, true)
}

func TestTheHistogramSamplesEveryColumn(t *testing.T) {
	m := Sketch("weight row f32[2] 0 1; weight shape i64[2] 1024 2; y = Expand row shape; output y")
	counts := record(t, Options{}, m).Value(named(m, "y")).Histogram
	Equal(t, counts[0] > 450 && counts[Bins-1] > 450 && counts[0]+counts[Bins-1] == 1024, true)
}

func TestTheFocusChoosesAmongNestedIterations(t *testing.T) {
	m := Sketch(`weight trips i64[] 3; weight ten i64[] 10
		graph inner {; input j i64[]; input go2 bool[]; both = Add tens j; on2 = Identity go2; output on2; output both; }
		graph outer {; input i i64[]; input go bool[]
			tens = Mul i ten; all = Loop trips _ body=@inner; on = Identity go; output on; output all; }
		y = Loop trips _ body=@outer; output y`)
	outer, both := m.Graph().Node(0), named(m, "both")
	inner := outer.Subgraphs()[0].Node(1)
	Equal(t, record(t, Options{}, m).Value(both).Max, 22)
	r := record(t, Options{Focus: []eval.Scope{{Node: outer, Iteration: 1}, {Node: inner, Iteration: 0}}}, m)
	Equal(t, [3]float64{r.Value(both).Max, r.Value(named(m, "tens")).Max, r.Value(named(m, "j")).Max}, [3]float64{10, 10, 0})
	Equal(t, [2]int{r.Iterations(outer), r.Iterations(inner)}, [2]int{3, 3})
	Equal(t, array.Data[int64](Must(r.Compute(t.Context(), both, nil))[0]), []int64{10})
}

func TestOverflowsLeaveOutMasks(t *testing.T) {
	for body, want := range map[string]int{
		"weight k f32[] 65519; y = Mul x k":                                                                   0,
		"weight k f32[] 65520; y = Mul x k":                                                                   1,
		"weight k f32[] -7e4; a = Mul x k; y = Neg a":                                                         2,
		"weight k f32[] 100; a = Mul x k; b = Mul a a; c = Mul b b; y = Mul c k":                              2,
		"h = Cast x to=10; i = Neg h; j = Neg i; l = Neg j; f = Cast l to=1; weight k f32[] 1e6; y = Mul f k": 0,
		"weight k f32[2] 0 -1e9; y = Add x k":                                                                 0,
		"k = Constant value_float=-3.4e38; a = Mul x k; b = Add a a; y = Exp b":                               0,
		"k = Constant value_float=3.4e38; a = Neg k; y = Add x a":                                             0,
		"weight k f32[] -1e9; weight j f32[] 1e3; a = Mul x j; y = Mul a k":                                   1,
		"weight k f32[2] 0 -1e9; weight j f32[] 1e5; a = Mul x j; y = Add a k":                                2,
	} {
		r := record(t, Options{}, Sketch("input x f32[2];"+body+"; output y"), "x=1,1")
		if len(r.Overflows) != want || len(r.Problems()) != want {
			t.Errorf("%s: %v, want %d overflows", body, r.Problems(), want)
		}
	}
}

func TestAnOverflowThatNoOutputShowsIsAWarning(t *testing.T) {
	m := Sketch("input x f16[2]; square = Mul x x name=square; norm = Sqrt square; y = Div x norm; output y")
	r := record(t, Options{}, m, "x=300,1")
	Equal(t, r.NonFinite == nil, true)
	Contains(t, r.Problems()[0].Message, `Mul "square" gives inf`, "90,000", "No output shows it")

	r = record(t, Options{}, Sketch("input x f32[2]; weight zero f32[] 0; l = Log zero; y = Max x l; output y"))
	Equal(t, len(r.Problems()), 0)
}
