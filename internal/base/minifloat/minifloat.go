// Package minifloat defines the floating-point types of 16 bits and fewer.
package minifloat

import (
	"math"
	"sync"

	"onnxtui/model/onnxpb"
)

// specials says which bit patterns of a format are not finite numbers.
type specials int

const (
	ieee         specials = iota // the largest exponent holds the infinities and NaNs
	allOnesNaN                   // no infinity, and NaN has all bits set
	minusZeroNaN                 // no infinity, and NaN takes the place of -0
	allFinite
	powersOfTwo // no sign, mantissa or zero, and NaN has all bits set
)

// A Format is one such type. Every value of it is exactly a float32.
type Format struct {
	exponentBits, mantissaBits, bias int
	specials                         specials

	// Max is the largest finite value.
	Max float64

	values func() []float32
}

func newFormat(exponentBits, mantissaBits, bias int, s specials, largest float64) *Format {
	f := &Format{exponentBits: exponentBits, mantissaBits: mantissaBits, bias: bias, specials: s, Max: largest}
	f.values = sync.OnceValue(func() []float32 {
		values := make([]float32, f.signBit()<<1)
		for bits := range values {
			values[bits] = float32(f.decode(bits))
		}
		return values
	})
	return f
}

var formats = [...]*Format{
	onnxpb.TensorProto_FLOAT16:        newFormat(5, 10, 15, ieee, 65504),
	onnxpb.TensorProto_BFLOAT16:       newFormat(8, 7, 127, ieee, 0x1.fep127),
	onnxpb.TensorProto_FLOAT8E4M3FN:   newFormat(4, 3, 7, allOnesNaN, 448),
	onnxpb.TensorProto_FLOAT8E4M3FNUZ: newFormat(4, 3, 8, minusZeroNaN, 240),
	onnxpb.TensorProto_FLOAT8E5M2:     newFormat(5, 2, 15, ieee, 57344),
	onnxpb.TensorProto_FLOAT8E5M2FNUZ: newFormat(5, 2, 16, minusZeroNaN, 57344),
	onnxpb.TensorProto_FLOAT4E2M1:     newFormat(2, 1, 1, allFinite, 6),
	onnxpb.TensorProto_FLOAT8E8M0:     newFormat(8, 0, 127, powersOfTwo, 0x1p127),
}

// Of returns the format of an element type, or nil if the type is not a narrow float.
func Of[Elem ~int32](elem Elem) *Format {
	if elem < 0 || int(elem) >= len(formats) {
		return nil
	}
	return formats[elem]
}

func (f *Format) signBit() int { return 1 << (f.exponentBits + f.mantissaBits) }

// Values returns the value of each bit pattern. The caller must not change it.
func (f *Format) Values() []float32 { return f.values() }

func (f *Format) decode(bits int) float64 {
	magnitude := bits & (f.signBit() - 1)
	exponent, mantissa := magnitude>>f.mantissaBits, magnitude&(1<<f.mantissaBits-1)
	var v float64
	switch {
	case f.specials == minusZeroNaN && bits == f.signBit():
		return math.NaN()
	case exponent == 0 && f.specials != powersOfTwo:
		v = math.Ldexp(float64(mantissa), 1-f.bias-f.mantissaBits)
	default:
		v = math.Ldexp(float64(mantissa|1<<f.mantissaBits), exponent-f.bias-f.mantissaBits)
	}
	if v > f.Max {
		if v = math.NaN(); f.specials == ieee && mantissa == 0 {
			v = math.Inf(1)
		}
	}
	if bits&f.signBit() != 0 {
		return -v
	}
	return v
}

// Round returns the nearest value of the format, with ties to even. A number
// beyond the range becomes infinity. In a format without infinity it becomes NaN, and in a format without NaN the largest value.
func (f *Format) Round(v float64) float64 {
	size := math.Abs(v)
	switch {
	case f.specials == allFinite && math.IsNaN(v):
		return math.Copysign(0, -v)
	case f.specials == powersOfTwo:
		size = max(size, math.Ldexp(1, -f.bias))
	}
	if size <= 2*f.Max {
		// Adding and subtracting this power of two rounds the float64 to the format's precision.
		shift := math.Float64frombits(uint64(f.exponentOf(size)+1023+52-f.mantissaBits) << 52)
		size = size + shift - shift
	}
	switch {
	case size > f.Max && f.specials == ieee:
		size = math.Inf(1)
	case size > f.Max && f.specials == allFinite:
		size = f.Max
	case size > f.Max:
		size = math.NaN()
	}
	if f.specials == powersOfTwo || f.specials == minusZeroNaN && size == 0 {
		return size
	}
	return math.Copysign(size, v)
}

// exponentOf returns the exponent with which the format writes a magnitude.
func (f *Format) exponentOf(size float64) int {
	exponent := int(math.Float64bits(size)>>52) - 1023
	if f.specials == powersOfTwo {
		return exponent
	}
	return max(exponent, 1-f.bias)
}

// Encode returns the bit pattern of [Format.Round].
func (f *Format) Encode(v float64) uint16 {
	v = f.Round(v)
	size, infinity := math.Abs(v), f.signBit()-1<<f.mantissaBits
	var bits int
	switch {
	case math.IsNaN(v) && f.specials == minusZeroNaN:
		return uint16(f.signBit())
	case math.IsNaN(v) && f.specials == ieee:
		bits = infinity | 1<<(f.mantissaBits-1)
	case math.IsNaN(v):
		bits = f.signBit() - 1
	case size > f.Max:
		bits = infinity
	default:
		// A normal number's leading 1 carries into the exponent's field.
		exponent := f.exponentOf(size)
		scale := math.Float64frombits(uint64(1023+f.mantissaBits-exponent) << 52)
		bits = (exponent+f.bias-1)<<f.mantissaBits + int(size*scale)
	}
	if math.Signbit(v) && f.specials != powersOfTwo {
		bits |= f.signBit()
	}
	return uint16(bits)
}
