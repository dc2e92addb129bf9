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

	size, inner, block int // the size of the quantized axis, the elements per step along it, and the block size or 0
}

// Limits returns the lowest and the highest number of the type.
func (p *Params) Limits() (lowest, highest float64) {
	count := math.Ldexp(1, p.Elem.Bits())
	if format := minifloat.Of(p.Elem); format != nil {
		return -format.Max, format.Max
	} else if p.Elem.IsUnsigned() {
		return 0, count - 1
	}
	return -count / 2, count/2 - 1
}

// Runs calls visit for each range of consecutive elements that share a scale and zero point, in a tensor of n elements.
func (p *Params) Runs(n int, visit func(from, to int, scale, zero float32)) {
	for from := 0; from < n; {
		row, offset := from/p.inner, from%p.inner
		at, count := row%p.size, p.inner-offset
		if p.block != 0 {
			position, blocks := at, (p.size-1)/p.block+1
			at, count = (row/p.size*blocks+position/p.block)*p.inner+offset, 1
			if p.inner == 1 {
				count = min(p.block-position%p.block, p.size-position)
			}
		}
		count = min(count, n-from)
		visit(from, from+count, p.Scales[at], p.Zeros[at])
		from += count
	}
}

// Dequantize returns the real values of quantized numbers, as float32.
func (p *Params) Dequantize(codes *array.Array) *array.Array {
	reals := array.New(model.Float32, codes.Shape...)
	reals.Convert(codes)
	data := array.Data[float32](reals)
	p.Runs(len(data), func(from, to int, scale, zero float32) {
		for i := from; i < to; i++ {
			data[i] = (data[i] - zero) * scale
		}
	})
	return reals
}

// Quantize returns the nearest quantized numbers.
func (p *Params) Quantize(reals *array.Array) *array.Array {
	data, codes := array.Data[float32](reals.As(model.Float32)), make([]float64, reals.Len())
	lowest, highest := p.Limits()
	rounds := p.Elem.IsInteger()
	p.Runs(len(data), func(from, to int, scale, zero float32) {
		for i := from; i < to; i++ {
			code := float64(data[i] / scale)
			if rounds {
				code = math.RoundToEven(code)
			}
			codes[i] = min(max(code+float64(zero), lowest), highest)
		}
	})
	return array.Of(codes, reals.Shape...).As(p.Elem)
}

// setLayout maps the scales onto a tensor's shape, and reports whether their number matches that shape.
func (p *Params) setLayout(shape array.Shape, axis, block int) bool {
	if len(p.Scales) != len(p.Zeros) {
		return false
	}
	if p.size, p.inner = 1, math.MaxInt; len(p.Scales) == 1 {
		return true
	}
	if axis < 0 {
		axis += len(shape)
	}
	if axis < 0 || axis >= len(shape) || block < 0 || shape.Len() == 0 {
		return false
	}
	outer, size, inner := shape.SplitAt(axis)
	if p.size, p.inner, p.block = size, inner, block; block == 0 {
		return len(p.Scales) == size
	}
	return len(p.Scales) == outer*((size-1)/block+1)*inner
}
