package array_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/minifloat"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
)

func numbers(a *array.Array) []float64 { return array.Data[float64](a.As(model.Float64)) }

func vector[T array.Element](values ...T) *array.Array { return array.Of(values, len(values)) }

func TestSizesStopAtTheLargestInteger(t *testing.T) {
	huge := array.Shape{1 << 40, 1 << 40}
	Equal(t, []int{array.Shape{}.Len(), array.Shape{2, 3}.Len(), huge.Len(), append(huge, 0).Len()}, []int{1, 6, math.MaxInt, 0})
	Equal(t, array.BytesFor(model.Float64, huge) > math.MaxInt64-8, true)
	Equal(t, []int64{array.BytesFor(model.Float16, array.Shape{3}), array.BytesFor(model.Int4, array.Shape{3})}, []int64{12, 3})
	Equal(t, vector("ab", "c").Bytes(), 2*16+3)
}

func TestBroadcasting(t *testing.T) {
	for _, c := range [][3]array.Shape{
		{{2, 1, 3}, {4, 1}, {2, 4, 3}}, {{}, {2}, {2}}, {{0}, {3, 1}, {3, 0}}, {{2}, {3}, nil}, {{0}, {2}, nil},
	} {
		for _, pair := range [][2]array.Shape{{c[0], c[1]}, {c[1], c[0]}} {
			both, ok := array.Broadcast(pair[0], pair[1])
			Equal(t, []any{both, ok}, []any{c[2], c[2] != nil})
		}
	}
	Equal(t, []bool{array.Shape{1}.BroadcastsTo(array.Shape{2, 3}), array.Shape{2, 3}.BroadcastsTo(array.Shape{3})}, []bool{true, false})
}

func counting(shape ...int) *array.Array {
	a := array.New(model.Int32, shape...)
	for i := range a.Len() {
		array.Data[int32](a)[i] = int32(i)
	}
	return a
}

func TestViews(t *testing.T) {
	a := counting(2, 3)
	whole := a.Shape.Layout()
	Equal(t, numbers(a.View(whole.Transposed(1, 0))), []float64{0, 3, 1, 4, 2, 5})
	Equal(t, numbers(a.View(whole.Sliced(1, 2, 2, -2))), []float64{2, 0, 5, 3})
	Equal(t, numbers(a.View(whole.Sliced(1, 1, 1, 1).BroadcastTo(array.Shape{1, 2, 2}))), []float64{1, 1, 4, 4})
	Equal(t, []bool{whole.Sliced(0, 1, 1, 1).IsContiguous(), whole.Sliced(1, 0, 2, 1).IsContiguous()}, []bool{true, false})
}

func drawView(t *rapid.T, shape array.Shape) array.Layout {
	view, axes := shape.Layout(), make([]int, len(shape))
	for axis, size := range shape {
		start, step := rapid.IntRange(0, size-1).Draw(t, "start"), rapid.SampledFrom([]int{1, 1, 2, -1}).Draw(t, "step")
		most := start + 1
		if step > 0 {
			most = (size-1-start)/step + 1
		}
		axes[axis], view = axis, view.Sliced(axis, start, most-rapid.IntRange(0, 1).Draw(t, "fewer"), step)
	}
	view = view.Transposed(rapid.Permutation(axes).Draw(t, "perm")...)
	return view.BroadcastTo(slices.Concat(rapid.SliceOfN(rapid.IntRange(1, 2), 0, 1).Draw(t, "repeats"), view.Shape))
}

func TestTransposingInPiecesFindsEachElement(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := array.Shape(rapid.SliceOfN(rapid.SampledFrom([]int{2, 4, 5, 16, 132}), 2, 3).Filter(func(s []int) bool {
			return array.Shape(s).Len() < 20_000
		}).Draw(t, "shape"))
		a := array.New(model.Int32, shape...)
		for i := range a.Len() {
			array.Data[int32](a)[i] = int32(i)
		}
		view := shape.Layout().Transposed(rapid.Permutation([]int{0, 1, 2}[:len(shape)]).Draw(t, "perm")...)
		copied := array.New(model.Int32, view.Shape...)
		copyRange, cut := array.Copier(copied, view.Shape.Layout(), a, view), rapid.IntRange(0, a.Len()).Draw(t, "cut")
		copyRange(cut, a.Len())
		copyRange(0, cut)
		for i, v := range array.Data[int32](copied) {
			if int(v) != view.At(i) {
				t.Fatalf("element %d is %d, and not %d", i, v, view.At(i))
			}
		}
	})
}

func TestCopyingInPiecesFindsEachElementOfAView(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := counting(rapid.SliceOfN(rapid.IntRange(1, 5), 0, 4).Draw(t, "shape")...)
		view := drawView(t, a.Shape)
		copied := array.New(a.Elem, view.Shape...)
		copyRange, cut := array.Copier(copied, view.Shape.Layout(), a, view), rapid.IntRange(0, copied.Len()).Draw(t, "cut")
		copyRange(cut, copied.Len())
		Equal(t, slices.ContainsFunc(numbers(copied)[:cut], func(v float64) bool { return v != 0 }), false)
		copyRange(0, cut)
		for i, source := range array.Data[int32](copied) {
			Equal(t, int(source), view.At(i))
		}
	})
}

func TestTakeSkipsNegativeIndexes(t *testing.T) {
	taken := array.New(model.String, 3, 2)
	taken.Take(vector("a", "b", "c", "d"), []int{1, -1, 0}, 2)
	Equal(t, array.Data[string](taken), []string{"c", "d", "", "", "a", "b"})
}

func TestOnlyReshapedFormsShareAnIdentity(t *testing.T) {
	a := counting(2, 3)
	for other, same := range map[*array.Array]bool{
		a.Reshaped(6): true, a.As(model.Int32): true, a.Range(0, 3): false, counting(2, 3): false,
	} {
		Equal(t, other.Identity() == a.Identity(), same)
	}
}

func TestConversionsFollowCast(t *testing.T) {
	for _, c := range []struct {
		from *array.Array
		to   model.Elem
		want []float64
	}{
		{vector(2049.0, 2051, 65519, 65520, 1e-8), model.Float16, []float64{2048, 2052, 65504, math.Inf(1), 0}},
		{vector[int32](257, 259), model.BFloat16, []float64{256, 260}},
		{vector(1.9, -1.9), model.Int32, []float64{1, -1}},
		{vector[int32](200, -129), model.Int8, []float64{-56, 127}},
		{vector[int32](7, 8, -9), model.Int4, []float64{7, -8, 7}},
		{vector[int32](3, 4, -1), model.Uint2, []float64{3, 0, 3}},
		{vector(0, 0.25, 256, math.NaN()), model.Bool, []float64{0, 1, 1, 1}},
	} {
		Equal(t, numbers(c.from.As(c.to)), c.want)
	}
}

func TestNarrowTypesArePackedFromTheLowBits(t *testing.T) {
	Equal(t, vector[int8](1, -1, 3).As(model.Int4).Raw(), []byte{0xf1, 0x03})
	Equal(t, vector[int8](1, 2, 3, 0, 1).As(model.Uint2).Raw(), []byte{0b00_11_10_01, 0b01})
	Equal(t, vector(1.0, -2).As(model.Float16).Raw(), []byte{0x00, 0x3c, 0x00, 0xc0})
}

func TestEveryNumericTypeReadsAsTheModelReadsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for elem := model.Float32; elem <= model.Int2; elem++ {
			if !elem.IsFloat() && !elem.IsInteger() {
				continue
			}
			n := rapid.IntRange(0, 9).Draw(t, "n")
			size := (n*elem.Bits() + 7) / 8
			tensor := model.NewRawTensor(elem, rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "data"), int64(n))
			a, want := Must(array.Read(t.Context(), tensor)), Must(tensor.Floats(n))
			for _, got := range [][]float64{numbers(a), Must(a.Tensor().Floats(n))} {
				if !slices.EqualFunc(got, want, func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }) {
					t.Fatalf("%s: got %v, want %v", elem, got, want)
				}
			}
		}
	})
}

func TestStringsAndComplexNumbersSurviveATensor(t *testing.T) {
	for _, a := range []*array.Array{array.Of([]string{"", "é\x00"}, 2, 1), vector[complex64](1+2i, -3i)} {
		Equal(t, Must(array.Read(t.Context(), a.Tensor())), a)
	}
}

func TestReadingStopsAtShortDataAndWhenCancelled(t *testing.T) {
	Refused(t, array.New(model.Float16, 3).ReadRaw(t.Context(), bytes.NewReader(make([]byte, 5))), "less data than float16[3] needs")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := array.Read(ctx, counting(2).Tensor())
	Equal(t, errors.Is(err, context.Canceled), true)
}

func TestFaithfulLosesOnlyPrecision(t *testing.T) {
	Equal(t, Must(vector(0.1).CastChecked(model.Float32)), vector[float32](0.1))
	Equal(t, Must(vector[uint64](math.MaxInt64).CastChecked(model.Int64)), vector[int64](math.MaxInt64))
	for a, elem := range map[*array.Array]model.Elem{
		vector(1.5): model.Int64, vector[int64](1 << 31): model.Int32, vector[int8](-1): model.Uint64, vector(1e5): model.Float16,
		vector[uint64](1 << 63): model.Int64, vector("1"): model.Int64, vector(math.NaN()): model.Int8,
	} {
		_, err := a.CastChecked(elem)
		Refused(t, err, elem.String())
	}
}

func TestParse(t *testing.T) {
	Equal(t, Must(array.Parse(model.Int64, []string{"9007199254740993", "-1"})), vector[int64](9007199254740993, -1))
	Equal(t, numbers(Must(array.Parse(model.Bool, []string{"True", "false"}))), []float64{1, 0})
	_, err := array.Parse(model.Float32, []string{"one"})
	Refused(t, err, `"one"`)
}

func TestASequenceHasAShapeOnlyIfItsItemsAgree(t *testing.T) {
	pair := counting(2)
	Equal(t, array.Sequence{Elem: pair.Elem, Items: []array.Value{pair, pair}}.Type().Inner.Equal(pair.Type()), true)
	Equal(t, array.Sequence{Elem: pair.Elem, Items: []array.Value{pair, counting(3)}}.Type().Inner.Ranked, false)
}

func TestAnyByteButZeroIsTrue(t *testing.T) {
	Equal(t, numbers(Must(array.Read(t.Context(), model.NewRawTensor(model.Bool, []byte{0, 1, 2}, 3)))), []float64{0, 1, 1})
}

func TestAppendFloatsRoundsAsTheFormatDoes(t *testing.T) {
	var numbers []float32
	for upper := range uint32(1 << 16) {
		for _, lower := range []uint32{0, 0x1000, 0x7fff, 0x8000, 0x8001, 0xffff} {
			numbers = append(numbers, math.Float32frombits(upper<<16|lower))
		}
	}
	for _, elem := range []model.Elem{model.Float16, model.BFloat16} {
		format, data := minifloat.Of(elem), array.AppendFloats([]byte{7}, numbers, elem)
		for i, number := range numbers {
			got, want := float64(format.Values()[int(data[2*i+1])|int(data[2*i+2])<<8]), format.Round(float64(number))
			if math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
				t.Fatalf("%g became the %s %g, want %g", number, elem, got, want)
			}
		}
	}
}
