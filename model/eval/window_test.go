package eval_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	. "onnxtui/internal/dev/fixture"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A windowAxis is one axis of a random window.
type windowAxis struct{ in, kernel, stride, dilation, before, after int }

func randomAxis(random *rand.Rand, longest int) windowAxis {
	a := windowAxis{kernel: 1 + random.IntN(4), stride: 1 + random.IntN(4), dilation: 1 + random.IntN(2)*random.IntN(6)}
	a.in, a.before, a.after = (a.kernel-1)*a.dilation+1+random.IntN(longest), random.IntN(a.kernel), random.IntN(a.kernel)
	return a
}

func (a windowAxis) source(position, tap int) (index int, isInside bool) {
	index = position*a.stride + tap*a.dilation - a.before
	return index, index >= 0 && index < a.in
}

func wholeNumbers(random *rand.Rand, specials []float64, shape ...int) *array.Array {
	a := array.New(model.Float32, shape...)
	for i := range a.Len() {
		if array.Data[float32](a)[i] = float32(random.IntN(19) - 9); len(specials) > 0 && random.IntN(2000) == 0 {
			array.Data[float32](a)[i] = float32(specials[random.IntN(len(specials))])
		}
	}
	return a
}

// The recorded cases are small. These fill several vectors, panels and tasks, and hold NaN and infinities.
func TestWideWindowsFollowTheirDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	for range 150 {
		rows, columns := randomAxis(random, 14), randomAxis(random, 150)
		groups, channels, filters := 1+random.IntN(5), []int{1, 1, 3, 20}[random.IntN(4)], []int{1, 2, 7}[random.IntN(3)]
		x := wholeNumbers(random, []float64{math.NaN(), math.Inf(1), math.Inf(-1)}, 2, groups*channels, rows.in, columns.in)
		w := wholeNumbers(random, nil, groups*filters, channels, rows.kernel, columns.kernel)
		window := fmt.Sprintf("kernel_shape=%d,%d strides=%d,%d dilations=%d,%d pads=%d,%d,%d,%d", rows.kernel, columns.kernel,
			rows.stride, columns.stride, rows.dilation, columns.dilation, rows.before, columns.before, rows.after, columns.after)
		m := Sketch(fmt.Sprintf("input x; input w; y = Conv x w group=%d %s; z = MaxPool x %[2]s; output y; output z", groups, window))
		outputs := Must(eval.Run(t.Context(), m, map[string]eval.Value{"x": eval.ValueOf(x), "w": eval.ValueOf(w)}))

		// visit gives the elements of a channel that lie under the window at an output position.
		visit := func(channel, row, column int, f func(tap int, v float32)) {
			for tap := range rows.kernel * columns.kernel {
				i, rowIsInside := rows.source(row, tap/columns.kernel)
				if j, isInside := columns.source(column, tap%columns.kernel); isInside && rowIsInside {
					f(tap, array.Data[float32](x)[(channel*rows.in+i)*columns.in+j])
				}
			}
		}
		checkImage(t, "Conv "+window, outputs["y"], func(filter, row, column int) (sum float32) {
			for channel := range channels {
				weights := array.Data[float32](w)[(filter%(groups*filters)*channels+channel)*rows.kernel*columns.kernel:]
				visit(filter/filters*channels+channel, row, column, func(tap int, v float32) { sum += v * weights[tap] })
			}
			return sum
		})
		checkImage(t, "MaxPool "+window, outputs["z"], func(channel, row, column int) float32 {
			peak := float32(math.Inf(-1))
			visit(channel, row, column, func(_ int, v float32) { peak = max(peak, v) })
			return peak
		})
	}
}

func checkImage(t *testing.T, what string, v eval.Value, expect func(channel, row, column int) float32) {
	a := raw.Of(v).(*array.Array)
	for i, got := range array.Data[float32](a) {
		want := expect(i/a.Shape[2:].Len(), i/a.Shape[3]%a.Shape[2], i%a.Shape[3])
		if got != want && !(math.IsNaN(float64(got)) && math.IsNaN(float64(want))) {
			t.Fatalf("%s: element %d of %s is %g, want %g", what, i, a, got, want)
		}
	}
}
