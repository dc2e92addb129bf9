package model

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"
)

// Encode returns real numbers as elements, in the layout of raw_data. It rounds to
// the nearest float, and fails on a number that the type cannot come near.
func (e Elem) Encode(values []float64) ([]byte, error) {
	bits := e.Bits()
	if bits == 0 || e.IsComplex() {
		return nil, fmt.Errorf("values of type %s cannot be given as real numbers", e)
	}
	encode, data := e.encoder(), make([]byte, (len(values)*bits+7)/8+8)
	for i, v := range values {
		word := encode(v) << (64 - bits) >> (64 - bits)
		if back := e.float(word); math.IsNaN(v) != math.IsNaN(back) || math.IsInf(v, 0) != math.IsInf(back, 0) || !e.IsFloat() && back != v || isClamped(v, back) {
			return nil, fmt.Errorf("%s cannot hold %g", e, v)
		}
		at := data[i*bits/8:]
		binary.LittleEndian.PutUint64(at, binary.LittleEndian.Uint64(at)|word<<(i*bits%8))
	}
	return data[:len(data)-8], nil
}

// isClamped catches the narrow floats that have no pattern for what lies beyond them.
func isClamped(v, nearest float64) bool {
	return nearest != 0 && (v*nearest < 0 || math.Abs(v) > 1.5*math.Abs(nearest))
}

func (e Elem) encoder() func(float64) uint64 {
	switch {
	case e == Float64:
		return math.Float64bits
	case e == Float32:
		return func(v float64) uint64 { return uint64(math.Float32bits(float32(v))) }
	case e == Float16:
		return func(v float64) uint64 { return uint64(float16.Fromfloat32(float32(v)).Bits()) }
	case e == BFloat16:
		return func(v float64) uint64 {
			bits := uint64(math.Float32bits(float32(v)))
			return (bits + 0x7fff + bits>>16&1) >> 16
		}
	case e == Bool:
		return func(v float64) uint64 { return uint64(int64(v)) & 1 }
	case e == Uint64:
		return func(v float64) uint64 { return uint64(v) }
	case !e.IsFloat():
		return func(v float64) uint64 { return uint64(int64(v)) }
	}
	return e.nearestPattern()
}

// nearestPattern serves the floats of a byte or less. For a number beyond the
// largest, it gives a pattern that [Elem.Encode] refuses where the type has one.
func (e Elem) nearestPattern() func(float64) uint64 {
	var finite, other []uint64
	for word := range uint64(1) << e.Bits() {
		if v := e.float(word); v-v == 0 {
			finite = append(finite, word)
		} else {
			other = append(other, word)
		}
	}
	slices.SortStableFunc(finite, func(a, b uint64) int { return cmp.Compare(e.float(a), e.float(b)) })
	return func(v float64) uint64 {
		if largest := e.float(finite[len(finite)-1]); !(math.Abs(v) <= largest*1.0625) && len(other) > 0 {
			return other[max(slices.IndexFunc(other, func(word uint64) bool { return cmp.Compare(e.float(word), v) == 0 }), 0)]
		}
		i, _ := slices.BinarySearchFunc(finite, v, func(word uint64, v float64) int { return cmp.Compare(e.float(word), v) })
		below, above := finite[max(i-1, 0)], finite[min(i, len(finite)-1)]
		if down, up := v-e.float(below), e.float(above)-v; down < up || down == up && below%2 == 0 {
			return below
		}
		return above
	}
}
