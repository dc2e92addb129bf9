package model

import (
	"encoding/binary"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// memoryTree is the tree of tensors that hold all of their own data.
var memoryTree = raw.NewTree(nil, nil, nil)

// Element is the set of Go types that [NewTensor] takes.
type Element interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		bool | complex64 | complex128 | string
}

// NewTensor returns an unnamed tensor that holds a copy of values, in row-major order. Without dims the tensor is a
// scalar. [Builder.Build] reports an error if the number of values does not match dims.
func NewTensor[T Element](values []T, dims ...int64) Tensor {
	if texts, ok := any(values).([]string); ok {
		t := NewRawTensor(String, nil, dims...)
		raw.Of(t).StringData = toBytes(texts)
		return t
	}
	data, _ := binary.Append([]byte{}, binary.LittleEndian, values) // every other Element has a fixed size
	return NewRawTensor(elemOf[T](), data, dims...)
}

// Scalar returns an unnamed tensor of rank 0.
func Scalar[T Element](value T) Tensor { return NewTensor([]T{value}) }

// NewRawTensor is like [NewTensor] for a copy of data in the layout of raw_data. Use it for element types that Go does not have.
func NewRawTensor(elem Elem, data []byte, dims ...int64) Tensor {
	return newTensor(memoryTree, &onnxpb.TensorProto{
		DataType: new(int32(elem)), Dims: slices.Clone(dims), RawData: slices.Clone(data),
	})
}

func elemOf[T Element]() Elem {
	var zero T
	return goElems[any(zero)]
}

var goElems = map[any]Elem{
	float32(0): Float32, float64(0): Float64, complex64(0): Complex64, complex128(0): Complex128, false: Bool,
	int8(0): Int8, int16(0): Int16, int32(0): Int32, int64(0): Int64,
	uint8(0): Uint8, uint16(0): Uint16, uint32(0): Uint32, uint64(0): Uint64,
}
