package model

import "fmt"

// An Elem is the type of a tensor's elements, numbered as in TensorProto.
type Elem int32

// The element types of IR version 13.
const (
	Undefined Elem = iota
	Float32
	Uint8
	Int8
	Uint16
	Int16
	Int32
	Int64
	String
	Bool
	Float16
	Float64
	Uint32
	Uint64
	Complex64
	Complex128
	BFloat16
	Float8E4M3FN
	Float8E4M3FNUZ
	Float8E5M2
	Float8E5M2FNUZ
	Uint4
	Int4
	Float4E2M1
	Float8E8M0
	Uint2
	Int2
)

type elemClass int

const (
	otherClass elemClass = iota
	floatClass
	signedClass
	unsignedClass
	complexClass
)

type elemInfo struct {
	name, short string
	bits        int
	class       elemClass
	sinceIR     int64
}

var elems = [...]elemInfo{
	Undefined:      {"undefined", "?", 0, otherClass, 0},
	Float32:        {"float32", "f32", 32, floatClass, 1},
	Uint8:          {"uint8", "u8", 8, unsignedClass, 1},
	Int8:           {"int8", "i8", 8, signedClass, 1},
	Uint16:         {"uint16", "u16", 16, unsignedClass, 1},
	Int16:          {"int16", "i16", 16, signedClass, 1},
	Int32:          {"int32", "i32", 32, signedClass, 1},
	Int64:          {"int64", "i64", 64, signedClass, 1},
	String:         {"string", "str", 0, otherClass, 1},
	Bool:           {"bool", "bool", 8, otherClass, 1},
	Float16:        {"float16", "f16", 16, floatClass, 1},
	Float64:        {"float64", "f64", 64, floatClass, 1},
	Uint32:         {"uint32", "u32", 32, unsignedClass, 1},
	Uint64:         {"uint64", "u64", 64, unsignedClass, 1},
	Complex64:      {"complex64", "c64", 64, complexClass, 1},
	Complex128:     {"complex128", "c128", 128, complexClass, 1},
	BFloat16:       {"bfloat16", "bf16", 16, floatClass, 4},
	Float8E4M3FN:   {"float8_e4m3fn", "f8e4m3fn", 8, floatClass, 9},
	Float8E4M3FNUZ: {"float8_e4m3fnuz", "f8e4m3fnuz", 8, floatClass, 9},
	Float8E5M2:     {"float8_e5m2", "f8e5m2", 8, floatClass, 9},
	Float8E5M2FNUZ: {"float8_e5m2fnuz", "f8e5m2fnuz", 8, floatClass, 9},
	Uint4:          {"uint4", "u4", 4, unsignedClass, 10},
	Int4:           {"int4", "i4", 4, signedClass, 10},
	Float4E2M1:     {"float4_e2m1fn", "f4e2m1", 4, floatClass, 11},
	Float8E8M0:     {"float8_e8m0fnu", "f8e8m0", 8, floatClass, 12},
	Uint2:          {"uint2", "u2", 2, unsignedClass, 13},
	Int2:           {"int2", "i2", 2, signedClass, 13},
}

func (e Elem) info() *elemInfo {
	if uint(e) < uint(len(elems)) {
		return &elems[e]
	}
	return e.unknownInfo()
}

func (e Elem) unknownInfo() *elemInfo {
	name := fmt.Sprintf("type%d", int32(e))
	return &elemInfo{name: name, short: name}
}

// String returns numpy's name for the type, such as "float32".
func (e Elem) String() string { return e.info().name }

// Short returns a compact name, such as "f32".
func (e Elem) Short() string { return e.info().short }

// Bits returns the size of one element, or 0 for strings and unknown types.
func (e Elem) Bits() int { return e.info().bits }

// IsFloat reports whether e is a real floating-point type.
func (e Elem) IsFloat() bool { return e.info().class == floatClass }

// IsInteger reports whether e is a signed or unsigned integer type.
func (e Elem) IsInteger() bool { return e.info().class == signedClass || e.IsUnsigned() }

// IsUnsigned reports whether e is an unsigned integer type.
func (e Elem) IsUnsigned() bool { return e.info().class == unsignedClass }

// IsComplex reports whether e is a complex type.
func (e Elem) IsComplex() bool { return e.info().class == complexClass }

// SinceIR returns the first IR version that has e, or 0 if none does.
func (e Elem) SinceIR() int64 { return e.info().sinceIR }
