package quant

import (
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/minifloat"
	"onnxtui/model"
)

// A Params holds the quantization parameters of a tensor: scales and zero points per tensor, per axis or per block.
type Params struct {
	Elem          model.Elem
	Scales, Zeros []float32

	size, inner, block int // block is 0 unless it is blocked
}

// Limits returns the lowest and the highest number of the type.
func (g *Params) Limits() (lowest, highest float64) {
	count := math.Ldexp(1, g.Elem.Bits())
	if format := minifloat.Of(g.Elem); format != nil {
		return -format.Max, format.Max
	} else if g.Elem.IsUnsigned() {
		return 0, count - 1
	}
	return -count / 2, count/2 - 1
}

// Runs calls visit for each range of consecutive elements that share a scale and zero point, in a tensor of n elements.
func (g *Params) Runs(n int, visit func(from, to int, scale, zero float32)) {
	for from := 0; from < n; {
		row, offset := from/g.inner, from%g.inner
		at, count := row%g.size, g.inner-offset
		if g.block != 0 {
			position, blocks := at, (g.size-1)/g.block+1
			at, count = (row/g.size*blocks+position/g.block)*g.inner+offset, 1
			if g.inner == 1 {
				count = min(g.block-position%g.block, g.size-position)
			}
		}
		count = min(count, n-from)
		visit(from, from+count, g.Scales[at], g.Zeros[at])
		from += count
	}
}

// Dequantize returns the real numbers that quantized ones stand for, as float32.
func (g *Params) Dequantize(codes *array.Array) *array.Array {
	reals := array.New(model.Float32, codes.Shape...)
	reals.Convert(codes)
	data := array.Data[float32](reals)
	g.Runs(len(data), func(from, to int, scale, zero float32) {
		for i := from; i < to; i++ {
			data[i] = (data[i] - zero) * scale
		}
	})
	return reals
}

// Quantize returns the nearest quantized numbers.
func (g *Params) Quantize(reals *array.Array) *array.Array {
	data, codes := array.Data[float32](reals.As(model.Float32)), make([]float64, reals.Len())
	lowest, highest := g.Limits()
	rounds := g.Elem.IsInteger()
	g.Runs(len(data), func(from, to int, scale, zero float32) {
		for i := from; i < to; i++ {
			code := float64(data[i] / scale)
			if rounds {
				code = math.RoundToEven(code)
			}
			codes[i] = min(max(code+float64(zero), lowest), highest)
		}
	})
	return array.Of(codes, reals.Shape...).As(g.Elem)
}

// setLayout maps the scales onto a tensor's shape, and reports whether their number matches that shape.
func (g *Params) setLayout(shape array.Shape, axis, block int) bool {
	if len(g.Scales) != len(g.Zeros) {
		return false
	}
	if g.size, g.inner = 1, math.MaxInt; len(g.Scales) == 1 {
		return true
	}
	if axis < 0 {
		axis += len(shape)
	}
	if axis < 0 || axis >= len(shape) || block < 0 || shape.Len() == 0 {
		return false
	}
	outer, size, inner := shape.SplitAt(axis)
	if g.size, g.inner, g.block = size, inner, block; block == 0 {
		return len(g.Scales) == size
	}
	return len(g.Scales) == outer*((size-1)/block+1)*inner
}
