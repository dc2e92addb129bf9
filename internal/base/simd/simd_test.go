package simd

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var (
	infinity = float32(math.Inf(1))
	nan      = float32(math.NaN())
	specials = []float32{
		0, float32(math.Copysign(0, -1)), 1, -1, nan, -nan, infinity, -infinity, math.MaxFloat32, -math.MaxFloat32, 1e-45, -1e-39,
		88.7, 88.8, -87.4, -103.2, -104.1, 65504, 65519.9, 65520, 0x1p-25, 0x1.8p-24, 1 + 0x1p-11,
	}
)

// forEachSet runs a test on every instruction set that this processor has.
func forEachSet(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	defer func(before instructionSet) { active = before }(active)
	for _, set := range append(supported(), portable) {
		active = set
		t.Run(set.name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// inGo runs a function on the Go loops, with the same sizes of vectors and panels.
func inGo(f func()) {
	defer func(before *routines) { active.routines = before }(active.routines)
	active.routines = portable.routines
	f()
}

// numbers returns numbers of many magnitudes, of which a share are special.
func numbers(random *rand.Rand, n int, special float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		if values[i] = float32(random.NormFloat64() * math.Pow(10, 3*random.Float64()-2)); random.Float64() < special {
			values[i] = specials[random.IntN(len(specials))]
		}
	}
	return values
}

// wholeNumbers returns numbers whose sums and products are exact, so that a fused multiply-add changes nothing.
func wholeNumbers(random *rand.Rand, n int, special float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		if values[i] = float32(random.IntN(201) - 100); random.Float64() < special {
			values[i] = []float32{nan, infinity, -infinity}[random.IntN(3)]
		}
	}
	return values
}

// unitsApart counts the float32s between two numbers. A NaN is near only to a NaN, and nothing is near the other sign.
func unitsApart(a, b float32) float64 {
	switch {
	case a != a && b != b:
		return 0
	case a != a || b != b || math.IsInf(float64(a), 0) != math.IsInf(float64(b), 0):
		return math.Inf(1)
	}
	return math.Abs(float64(math.Float32bits(a)) - float64(math.Float32bits(b)))
}

func requireNear(t *testing.T, what string, got, want []float32, units float64) {
	t.Helper()
	for i := range want {
		if unitsApart(got[i], want[i]) > units {
			t.Fatalf("%s: element %d of %d is %g, want %g", what, i, len(want), got[i], want[i])
		}
	}
}

var runs = map[string]struct {
	run   func(out, a, b []float32)
	units float64
}{
	"Add": {run: Add[float32]}, "Subtract": {run: Subtract[float32]},
	"Multiply": {run: Multiply[float32]}, "Divide": {run: Divide[float32]},
	"Max": {run: Max[float32]}, "Min": {run: Min[float32]}, "LeakyRelu": {run: LeakyRelu[float32]},

	"Affine":         {run: func(out, x, _ []float32) { Affine(out, x, 1.7, -0.3) }},
	"Scale":          {run: func(out, x, _ []float32) { Affine(out, x, -3, 0) }},
	"Clip":           {run: func(out, x, _ []float32) { Clip(out, x, 0, 6) }},
	"CrossedClip":    {run: func(out, x, _ []float32) { Clip(out, x, 1, -1) }},
	"ClipToNaN":      {run: func(out, x, _ []float32) { Clip(out, x, nan, nan) }},
	"DivideBy":       {run: func(out, x, _ []float32) { DivideBy(out, x, 0.37) }},
	"RoundAndClamp":  {run: func(out, x, _ []float32) { RoundAndClamp(out, x, -40000, 255) }},
	"Sqrt":           {run: func(out, x, _ []float32) { Sqrt(out, x) }},
	"RoundToFloat16": {run: func(out, x, _ []float32) { RoundToFloat16(out, x) }},

	"Exp":        {func(out, x, _ []float32) { Exp(out, x, 0) }, 3},
	"ShiftedExp": {func(out, x, _ []float32) { Exp(out, x, -2.5) }, 3},
	"Sigmoid":    {func(out, x, _ []float32) { Sigmoid(out, x) }, 3},
	"Tanh":       {func(out, x, _ []float32) { Tanh(out, x) }, 3},
	"Erf":        {func(out, x, _ []float32) { Erf(out, x) }, 3},
}

func TestRunsAgreeWithGoAtEveryLength(t *testing.T) {
	forEachSet(t, func(t *testing.T, random *rand.Rand) {
		for name, r := range runs {
			for n := range 100 {
				a, b, got := numbers(random, n, 0.5), numbers(random, n, 0.5), numbers(random, n+2, 0)
				want := slices.Clone(got)
				r.run(got[1:n+1], a, b)
				inGo(func() { r.run(want[1:n+1], a, b) })
				requireNear(t, fmt.Sprint(name, a, b), got, want, r.units)
				for i := range n {
					r.run(a[i:i+1], a[i:], b[i:])
				}
				requireNear(t, name+" in place, one at a time", a, got[1:n+1], 0)
			}
		}
	})
}

func TestRunsAgreeWithGoOverAllOfFloat32(t *testing.T) {
	var x []float32
	for bits := uint64(0); bits < 1<<32; bits += 20011 {
		x = append(x, math.Float32frombits(uint32(bits)))
	}
	for tie := range uint32(1 << 16) {
		x = append(x, math.Float32frombits(100<<23+tie<<12))
	}
	forEachSet(t, func(t *testing.T, random *rand.Rand) {
		got, want, b := make([]float32, len(x)), make([]float32, len(x)), numbers(random, len(x), 0.1)
		for name, r := range runs {
			r.run(got, x, b)
			inGo(func() { r.run(want, x, b) })
			requireNear(t, name, got, want, r.units)
		}
	})
}

func TestScalingKeepsTheSignOfZero(t *testing.T) {
	x := []float32{0}
	if Affine(x, x, -1, 0); !math.Signbit(float64(x[0])) {
		t.Error("0 times -1 is not -0")
	}
}

func TestIntegersConvertExactly(t *testing.T) {
	forEachSet(t, func(t *testing.T, random *rand.Rand) {
		for n := range 70 {
			x, sums, floats := make([]int32, n), make([]int32, n), make([]float32, n)
			for i := range x {
				x[i], sums[i] = random.Int32N(1<<25)-1<<24, int32(random.Uint32())
			}
			want := make([]int32, n)
			Add(want, sums, x)
			FromIntegers(floats, x)
			if AddToIntegers(sums, floats); !slices.Equal(sums, want) {
				t.Fatalf("got %v, want %v", sums, want)
			}
		}
	})
}

func TestReductionsAgreeWithGo(t *testing.T) {
	results := func(x []float32) []float32 {
		sum, squares := Moments(x, 3)
		low, high, zeros := MinMax(x)
		if slices.ContainsFunc(x, func(v float32) bool { return v != v }) {
			return []float32{float32(sum), float32(squares)}
		}
		return []float32{float32(sum), float32(squares), low, high, float32(zeros)}
	}
	forEachSet(t, func(t *testing.T, random *rand.Rand) {
		for n := range 600 {
			x := wholeNumbers(random, n/2, 0.005)
			var want []float32
			inGo(func() { want = results(x) })
			requireNear(t, fmt.Sprint(x), results(x), want, 0)
		}
	})
}

func TestMovesAgreeWithGo(t *testing.T) {
	forEachSet(t, func(t *testing.T, random *rand.Rand) {
		for range 300 {
			m := Moves{Skip: random.IntN(3)}
			for range random.IntN(5) {
				m.Add(random.IntN(50), random.IntN(50), random.IntN(40))
			}
			offsets := random.Perm(60)[:1+random.IntN(11)]
			from, weights := wholeNumbers(random, 270, 0.02), wholeNumbers(random, len(offsets), 0.02)
			for name, run := range map[string]func(to []float32){
				"Gather":       func(to []float32) { Gather(to, 37, from[:60+max(m.fromEnd-Lanes(), 0)], offsets, &m) },
				"WeightedTaps": func(to []float32) { WeightedTaps(to, from, &m, offsets, weights, 7) },
				"MaxOfTaps":    func(to []float32) { MaxOfTaps(to, from, &m, offsets) },
			} {
				got := wholeNumbers(random, 600, 0)
				want := slices.Clone(got)
				run(got)
				inGo(func() { run(want) })
				requireNear(t, name, got, want, 0)
			}
		}
	})
}

func TestTilesAgreeWithGo(t *testing.T) {
	forEachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 1500 {
			tile := Tile[float32]{Rows: 1 + trial%TileRows, Columns: 1 + random.IntN(3*PanelWidth()), Depth: 1 + random.IntN(21)}
			if trial%5 < 2 {
				tile.Columns, tile.Depth = random.IntN(5)*Lanes()+1+random.IntN(Lanes()/4), Lanes()*(1+random.IntN(3))
			}
			tile.OutStride, tile.AStride = tile.Columns+random.IntN(3), tile.Depth+random.IntN(3)
			tile.PanelStride = (tile.Depth + 1) * PanelWidth()
			tile.A, tile.B = wholeNumbers(random, tile.Rows*tile.AStride, 0.004), wholeNumbers(random, 3*tile.PanelStride, 0.004)
			if tile.Out = wholeNumbers(random, 7*tile.OutStride, 0.01); random.IntN(2) == 0 {
				tile.Start, tile.Prefetch = wholeNumbers(random, tile.Rows, 0.01), tile.A
			}
			reference := tile
			reference.Out = slices.Clone(tile.Out)
			w := new(Workspace)
			tile.Prepare(w)
			tile.Multiply(w)
			inGo(func() { reference.Multiply(nil) })
			requireNear(t, fmt.Sprint(tile.Rows, "×", tile.Depth, "×", tile.Columns), tile.Out, reference.Out, 0)
		}
	})
}

func TestShortSlicesPanicInsteadOfBeingOverrun(t *testing.T) {
	forEachSet(t, func(t *testing.T, _ *rand.Rand) {
		long, short := make([]float32, 1024), make([]float32, 40)
		var m Moves
		m.Add(0, 0, 64)
		tile := func(out, a, b []float32) {
			(&Tile[float32]{Rows: 6, Columns: 16, Depth: 8, Out: out, A: a, B: b, OutStride: 16, AStride: 8}).Multiply(new(Workspace))
		}
		for i, overrun := range []func(){
			func() { Add(long, long, short) },
			func() { Exp(long, short, 0) },
			func() { Gather(short, 0, long, []int{0}, &m) },
			func() { Gather(long, 1000, long, []int{0, 1}, &m) },
			func() { Gather(long, 0, long, []int{-1}, &m) },
			func() { WeightedTaps(long, long, &m, []int{1000}, long, 0) },
			func() { tile(short, long, long) },
			func() { tile(long, short, long) },
			func() { tile(long, long, short) },
		} {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("call %d did not panic", i)
					}
				}()
				overrun()
			}()
		}
	})
}

func TestEncodeFloat16AgreesWithGo(t *testing.T) {
	var x []float32
	for bits := uint64(0); bits < 1<<32; bits += 20011 {
		x = append(x, math.Float32frombits(uint32(bits)))
	}
	for tie := range uint32(1 << 17) {
		x = append(x, math.Float32frombits(100<<23+tie<<12))
	}
	const signless, infinity = 0x7fff, 0x7c00
	forEachSet(t, func(t *testing.T, _ *rand.Rand) {
		got, want := make([]byte, 2*len(x)), make([]byte, 2*len(x))
		EncodeFloat16(got, x)
		inGo(func() { EncodeFloat16(want, x) })
		for i, number := range x {
			a, b := binary.LittleEndian.Uint16(got[2*i:]), binary.LittleEndian.Uint16(want[2*i:])
			if a != b && (a&signless <= infinity || b&signless <= infinity) {
				t.Fatalf("%g became %#x, want %#x", number, a, b)
			}
		}
	})
}
