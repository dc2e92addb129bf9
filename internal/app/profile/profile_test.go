package profile

import (
	"testing"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/app/recording"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/infer"
)

func measured(t *testing.T, sketch string, sources ...string) *Profile {
	t.Helper()
	m := Sketch(sketch)
	inputs := Must(feed.Options{Sources: sources}.Build(t.Context(), m))
	return Must(Measured(t.Context(), Must(recording.Options{}.Record(t.Context(), m, inputs, nil))))
}

func live(p *Profile) (bytes []float64) {
	for _, n := range p.Nodes {
		bytes = append(bytes, p.Cost(n).Live)
	}
	return bytes
}

func TestAValueIsLiveUntilItsLastReader(t *testing.T) {
	const sketch = `input x f32[10]; weight w f32[10,100]; skip = Neg x; wide = MatMul x w; other = Relu wide name=peak
		s = ReduceSum other; y = Add skip s; output y`
	for _, p := range []*Profile{Static(infer.Run(Sketch(sketch))), measured(t, sketch)} {
		Equal(t, live(p), []float64{80, 480, 840, 444, 84})
		Equal(t, p.Peak.Node.Name(), "peak")
		Equal(t, [3]float64{p.Peak.Bytes, p.Total.MACs, float64(p.Total.Weights)}, [3]float64{840, 1000, 4000})
	}
}

func TestASharedWeightCountsOnceInASum(t *testing.T) {
	p := Static(infer.Run(Sketch("input x f32[1,8]; weight w f32[8,8]; a = MatMul x w; y = MatMul a w; output y")))
	Equal(t, [3]int64{p.Cost(p.Nodes[0]).Weights, p.Cost(p.Nodes[1]).Weights, p.Total.Weights}, [3]int64{256, 256, 256})
}

func TestARunCountsTheSizesThatItHad(t *testing.T) {
	p := measured(t,
		`input x f32[?]; weight w f32[1,5]; at = NonZero x; f = Cast at to=1; rows = Transpose f; y = MatMul rows w; output y`, "x=1,0,2,3")
	Equal(t, p.Total.MACs, 3*5)
}

func TestALoopCountsEachIterationAndHoldsWhatItCaptures(t *testing.T) {
	p := measured(t, `input x f32[1,4]; weight trips i64[] 3; weight w f32[4,4]; captured = Neg x
		graph body {; input i i64[]; input go bool[]; input h f32[1,4]
			a = MatMul h w; next = Add a captured; on = Identity go; output on; output next; }
		y = Loop trips _ x body=@body; output y`)
	Equal(t, p.Total.MACs, 3*16)
	Equal(t, p.Peak.Bytes, 4*16) // x, captured, y and a
}

func TestAFunctionsWorkCountsOnce(t *testing.T) {
	p := measured(t, `opset ai.onnx 17; opset local 1; function F {; input v; input k; r = MatMul v k; output r; }
		input x f32[1,2]; weight small f32[2,3]; weight large f32[3,10]; a = local.F x small; y = local.F a large; output y`)
	Equal(t, p.Total.MACs, 6+30)
}
