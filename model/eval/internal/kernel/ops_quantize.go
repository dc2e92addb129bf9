package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/quant"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

// quantizationKernels serve the default domain and com.microsoft.
func quantizationKernels() family {
	return family{
		"QuantizeLinear": quantizeLinear,
		"DequantizeLinear": func(c *call) {
			c.elem = c.elemAttribute("output_dtype", c.in(1).Elem)
			if c.elem == model.Float8E8M0 {
				c.elem = model.Float32
			}
			c.setResult(0, c.quantizationOf(0).dequantize(c, c.in(0)))
		},
		"DynamicQuantizeLinear": func(c *call) {
			y, scale, zero := quantizeDynamically(c, input[float32](c, 0))
			c.set(0, y.array())
			c.set(1, array.Of([]float32{scale}))
			c.set(2, array.Of([]uint8{zero}))
		},
	}
}

// A quantization gives each element of a tensor a scale and a zero point: one pair for all, for each position of an
// axis, or for each block along it.
type quantization struct {
	scales, zeroPoints []float32
	quant.Granularity
}

// scaleAndZeroPoint reads the scales from a slot, and the optional zero points from the next slot.
func (c *call) scaleAndZeroPoint(scaleSlot int) quantization {
	q := quantization{scales: input[float32](c, scaleSlot).data, Granularity: quant.PerTensor}
	if c.hasInput(scaleSlot + 1) {
		q.zeroPoints = as[float32](c, c.inOfLen(scaleSlot+1, len(q.scales))).data
	} else {
		q.zeroPoints = zeroTensor[float32](c, len(q.scales)).data
	}
	return q
}

// perTensor is like [call.scaleAndZeroPoint] for just one pair.
func (c *call) perTensor(scaleSlot int) quantization {
	c.inOfLen(scaleSlot, 1)
	return c.scaleAndZeroPoint(scaleSlot)
}

// quantizationOf reads the parameters that follow an input, with the attributes axis and block_size.
func (c *call) quantizationOf(slot int) quantization {
	x, scale, q := c.in(slot), c.in(slot+1), c.scaleAndZeroPoint(slot+1)
	if q.Block = int(c.Int("block_size")); scale.Len() == 1 && (q.Block == 0 || scale.Rank() != x.Rank()) {
		q.Block = 0
		return q
	}
	axis := c.axis(c.IntOr("axis", 1), x.Rank())
	_, q.Size, q.Inner = x.Shape.SplitAt(axis)
	want := array.Shape{q.Size}
	if q.Block != 0 {
		want = x.Shape.With(axis, (q.Size+c.positiveInt("block_size")-1)/q.Block)
	}
	c.require(slices.Equal(scale.Shape, want),
		"%s must have the shape %s to quantize axis %d of %s", c.operand(slot+1), want, axis, c.operand(slot))
	return q
}

// runs is [quant.Granularity.Runs] for a whole tensor of n elements, in parallel.
func (q quantization) runs(c *call, n int, visit func(from, to int, scale, zero float32)) {
	c.parallelChunks(n, 2, func(from, to int) { q.Runs(from, to, q.scales, q.zeroPoints, visit) })
}

func (q quantization) dequantize(c *call, x *array.Array) tensor[float32] {
	y := uninitializedTensor[float32](c, x.Shape...)
	all := y.array()
	c.parallelChunks(x.Len(), 1, func(from, to int) { all.Range(from, to).Convert(x.Range(from, to)) })
	q.runs(c, x.Len(), func(from, to int, scale, zero float32) {
		simd.Affine(y.data[from:to], y.data[from:], 1, -zero)
		simd.Affine(y.data[from:to], y.data[from:], scale, 0)
	})
	return y
}

// scaled divides by the scales.
func (q quantization) scaled(c *call, x tensor[float32]) tensor[float32] {
	y := uninitializedTensor[float32](c, x.shape...)
	q.runs(c, len(x.data), func(from, to int, scale, _ float32) { simd.DivideBy(y.data[from:to], x.data[from:], scale) })
	return y
}

// rounded rounds scaled numbers in place, adds the zero points, and casts to elem. NaN becomes the lowest value.
func (q quantization) rounded(c *call, scaled tensor[float32], elem model.Elem) *array.Array {
	lowest, highest := typeLimits[float32](elem)
	q.runs(c, len(scaled.data), func(from, to int, _, zero float32) { roundInto(scaled.data[from:to], zero, lowest, highest) })
	return c.cast(scaled.array(), elem)
}

func roundInto(values []float32, zero, lowest, highest float32) {
	simd.RoundAndClamp(values, values, lowest-zero, highest-zero)
	simd.Affine(values, values, 1, zero)
}

func (q quantization) quantize(c *call, x tensor[float32], elem model.Elem) *array.Array {
	return q.rounded(c, q.scaled(c, x), elem)
}

func quantizeLinear(c *call) {
	q, elem := c.quantizationOf(0), c.elemAttribute("output_dtype", model.Uint8)
	if c.hasInput(2) {
		c.require(!c.Flag("output_dtype") || elem == c.in(2).Elem, "its output_dtype is %s, and its zero point is %s", elem, c.operand(2))
		elem = c.in(2).Elem
	}
	precision := c.elemAttribute("precision", model.Float32)
	c.require(precision.IsFloat() && (elem.IsFloat() || elem.IsInteger()), "it cannot quantize to %s in the precision %s", elem, precision)
	scaled := as[float32](c, c.cast(q.scaled(c, as[float32](c, c.cast(c.in(0), precision))).array(), precision))
	if elem.IsInteger() {
		c.set(0, q.rounded(c, scaled, elem))
		return
	}
	q.runs(c, len(scaled.data), func(from, to int, _, zero float32) {
		for i := from; i < to && zero != 0; i++ {
			scaled.data[i] += zero
		}
	})
	if c.Flag("saturate") {
		c.set(0, c.saturate(scaled.array(), elem, c.Since(24)))
	} else {
		c.set(0, c.cast(scaled.array(), elem))
	}
}

// dynamicScaleAndZeroPoint returns the scale and zero point that fit the numbers, and zero, into a uint8.
func dynamicScaleAndZeroPoint(x []float32) (scale, zero float32) {
	low, high, _ := simd.MinMax(x)
	if _, squares := simd.Moments(x, 0); math.IsNaN(squares) {
		low = float32(squares)
	}
	low, high = min(low, 0), max(high, 0)
	if scale = (high - low) / math.MaxUint8; high == low {
		scale = 1
	}
	offset := []float32{-low / scale}
	roundInto(offset, 0, 0, math.MaxUint8)
	return scale, offset[0]
}

func quantizeDynamically(c *call, x tensor[float32]) (y tensor[uint8], scale float32, zero uint8) {
	scale, offset := dynamicScaleAndZeroPoint(x.data)
	q := quantization{scales: []float32{scale}, zeroPoints: []float32{offset}, Granularity: quant.PerTensor}
	return as[uint8](c, q.quantize(c, x, model.Uint8)), scale, uint8(offset)
}
