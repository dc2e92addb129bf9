package quant

import (
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/minifloat"
	"onnxtui/model"
)

// A Params holds the quantization parameters of a tensor: scales and zero points per tensor, per axis or per block.
type Params struct {
	Elem               model.Elem
	Scales, ZeroPoints []float32

	granularity Granularity
}

// A Granularity says which elements of a tensor share a scale and a zero point.
type Granularity struct {
	Size, Inner int // the size of the quantized axis, and the product of the sizes after it
	Block       int // 0 unless the quantization is per block
}

// PerTensor is the granularity of a single scale.
var PerTensor = Granularity{Size: 1, Inner: math.MaxInt}

// Runs splits a range of flat indexes into runs of consecutive elements that share a scale and a zero point, and visits each run.
func (g Granularity) Runs(from, to int, scales, zeroPoints []float32, visit func(from, to int, scale, zero float32)) {
	for from < to {
		row, offset := from/g.Inner, from%g.Inner
		at, count := row%g.Size, g.Inner-offset
		if g.Block != 0 {
			position, blocks := at, (g.Size-1)/g.Block+1
			at, count = (row/g.Size*blocks+position/g.Block)*g.Inner+offset, 1
			if g.Inner == 1 {
				count = min(g.Block-position%g.Block, g.Size-position)
			}
		}
		count = min(count, to-from)
		visit(from, from+count, scales[at], zeroPoints[at])
		from += count
	}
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

// Runs is [Granularity.Runs] for a whole tensor of n elements.
func (p *Params) Runs(n int, visit func(from, to int, scale, zero float32)) {
	p.granularity.Runs(0, n, p.Scales, p.ZeroPoints, visit)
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

// setGranularity maps the scales onto a tensor's shape, and reports whether their number matches that shape.
func (p *Params) setGranularity(shape array.Shape, axis, block int) bool {
	if len(p.Scales) != len(p.ZeroPoints) {
		return false
	}
	if p.granularity = PerTensor; len(p.Scales) == 1 {
		return true
	}
	if axis < 0 {
		axis += len(shape)
	}
	if axis < 0 || axis >= len(shape) || block < 0 || shape.Len() == 0 {
		return false
	}
	outer, size, inner := shape.SplitAt(axis)
	if p.granularity = (Granularity{size, inner, block}); block == 0 {
		return len(p.Scales) == size
	}
	return len(p.Scales) == outer*((size-1)/block+1)*inner
}
