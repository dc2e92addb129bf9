package array

import (
	"onnxtui/internal/base/minifloat"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

// IsReal reports whether elements of a type are real numbers or bools, which convert to one another.
func IsReal(elem model.Elem) bool { return elem.IsFloat() || elem.IsInteger() || elem == model.Bool }

// Widens reports whether to is from itself or its storage type, so that a conversion leaves the stored data unchanged.
func Widens(from, to model.Elem) bool { return from == to || StoredAs(from) == to }

// As converts a real array to another real type. It shares the data if [Widens] holds.
func (a *Array) As(elem model.Elem) *Array {
	if Widens(a.Elem, elem) {
		return &Array{elem, a.Shape, a.data}
	}
	converted := New(elem, a.Shape...)
	converted.Convert(a)
	return converted
}

// Convert fills a real array with the numbers of another of the same length, as the Cast
// operator does: floats round to the nearest, a float drops its fraction to become an
// integer, integers wrap around, and whatever is not zero is true.
func (a *Array) Convert(from *Array) {
	switch source := from.data.(type) {
	case slice[float32]:
		convertFrom(a, source)
	case slice[float64]:
		convertFrom(a, source)
	case slice[int8]:
		convertFrom(a, source)
	case slice[int16]:
		convertFrom(a, source)
	case slice[int32]:
		convertFrom(a, source)
	case slice[int64]:
		convertFrom(a, source)
	case slice[uint8]:
		convertFrom(a, source)
	case slice[uint16]:
		convertFrom(a, source)
	case slice[uint32]:
		convertFrom(a, source)
	default:
		convertFrom(a, source.(slice[uint64]))
	}
}

func convertFrom[From Number](a *Array, from []From) {
	switch to := a.data.(type) {
	case slice[float32]:
		if floats, ok := any(from).([]float32); ok && a.Elem == model.Float16 {
			simd.RoundToFloat16(to[:len(from)], floats)
		} else if integers, ok := any(from).([]int32); ok && a.Elem == model.Float32 {
			simd.FromIntegers(to[:len(from)], integers)
		} else if format := minifloat.Of(a.Elem); format != nil {
			for i, v := range from {
				to[i] = float32(format.Round(float64(v)))
			}
		} else {
			convertEach(to, from)
		}
	case slice[float64]:
		convertEach(to, from)
	case slice[int8]:
		convertEach(to, from)
		wrapToBits(to, a.Elem.Bits())
	case slice[int16]:
		convertEach(to, from)
	case slice[int32]:
		convertEach(to, from)
	case slice[int64]:
		convertEach(to, from)
	case slice[uint8]:
		if a.Elem == model.Bool {
			for i, v := range from {
				to[i] = FromBool(v != 0)
			}
		} else {
			convertEach(to, from)
			wrapToBits(to, a.Elem.Bits())
		}
	case slice[uint16]:
		convertEach(to, from)
	case slice[uint32]:
		convertEach(to, from)
	default:
		convertEach(to.(slice[uint64]), from)
	}
}

func convertEach[To, From Number](to []To, from []From) {
	to = to[:len(from)]
	for i, v := range from {
		to[i] = To(v)
	}
}

// wrapToBits truncates each value to its low bits, with sign extension for int8.
func wrapToBits[T int8 | uint8](values []T, bits int) {
	if unused := 8 - bits; unused > 0 {
		for i, v := range values {
			values[i] = v << unused >> unused
		}
	}
}

// FromBool returns a bool as arrays store it.
func FromBool(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// Retyped returns the same data as another element type with the same storage type. Every element must be valid in the new type.
func (a *Array) Retyped(elem model.Elem) *Array {
	if StoredAs(elem) != StoredAs(a.Elem) {
		panic("array: " + a.String() + " is not stored as " + elem.String())
	}
	return &Array{elem, a.Shape, a.data}
}
