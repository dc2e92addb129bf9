package model

import (
	"math"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// A Tensor is constant data: an initializer or an attribute's value. Large
// data stays in its file until it is read.
type Tensor struct {
	ref[*onnxpb.TensorProto] // for a sparse tensor, its values
	sparse                   *onnxpb.SparseTensorProto
	tree                     *raw.Tree
}

func newTensor(tree *raw.Tree, p *onnxpb.TensorProto) Tensor {
	return Tensor{ref: raw.NewRef(p), tree: tree}
}

func newSparseTensor(tree *raw.Tree, p *onnxpb.SparseTensorProto) Tensor {
	return Tensor{ref: raw.NewRef(p.GetValues()), sparse: p, tree: tree}
}

// Name returns the tensor's name.
func (t Tensor) Name() string { return raw.Of(t).GetName() }

// Elem returns the type of the elements.
func (t Tensor) Elem() Elem { return Elem(raw.Of(t).GetDataType()) }

// Dims returns the shape; for a sparse tensor, that of its dense form.
func (t Tensor) Dims() []int64 { return slices.Clone(t.dims()) }

func (t Tensor) dims() []int64 {
	if t.sparse != nil {
		return t.sparse.GetDims()
	}
	return raw.Of(t).GetDims()
}

// Type returns the tensor's element type and shape. Consumers see a sparse initializer as dense, so the kind is always
// [TensorKind].
func (t Tensor) Type() Type { return TensorOf(t.Elem(), Dims(t.dims()...)...) }

// Len returns the number of elements in the shape. It is 0 if a dimension is negative, and saturates at the largest int64.
func (t Tensor) Len() int64 {
	n := int64(1)
	for _, d := range t.dims() {
		n = saturatingProduct(n, max(d, 0))
	}
	return n
}

func saturatingProduct(a, b int64) int64 {
	if b != 0 && a > math.MaxInt64/b {
		return math.MaxInt64
	}
	return a * b
}

// Size returns the number of bytes that the type and shape require; an invalid tensor may store more or fewer. For strings
// and sparse tensors, Size is the number of bytes stored.
func (t Tensor) Size() int64 {
	if values, indices, ok := t.Sparse(); ok {
		return min(values.Size(), math.MaxInt64-indices.Size()) + indices.Size()
	}
	if t.Elem() == String {
		return t.stringBytes()
	}
	n, bits := t.Len(), int64(t.Elem().Bits())
	if bits > 0 && bits < 8 {
		perByte := 8 / bits
		return n/perByte + min(n%perByte, 1)
	}
	return saturatingProduct(n, bits/8)
}

func (t Tensor) stringBytes() int64 {
	var size int64
	for _, s := range raw.Of(t).GetStringData() {
		size += int64(len(s))
	}
	if payload := t.payload(); payload != nil {
		for _, span := range payload.Records {
			size += span.Size
		}
	}
	return size
}

// Sparse returns the two parts of a sparse tensor.
func (t Tensor) Sparse() (values, indices Tensor, ok bool) {
	if t.sparse == nil {
		return Tensor{}, Tensor{}, false
	}
	return newTensor(t.tree, t.sparse.GetValues()), newTensor(t.tree, t.sparse.GetIndices()), true
}

// Storage says where a tensor's data is stored.
type Storage int

// The kinds of storage.
const (
	TypedStorage    Storage = iota // in float_data or another list of the model file
	RawStorage                     // in raw_data
	ExternalStorage                // in a file beside the model
)

// Storage returns where the data is stored. For a sparse tensor, it describes the values.
func (t Tensor) Storage() Storage {
	p, payload := raw.Of(t), t.payload()
	switch {
	case p.GetDataLocation() == onnxpb.TensorProto_EXTERNAL:
		return ExternalStorage
	case p.GetRawData() != nil, payload != nil && (payload.Raw != nil || payload.Compute != nil):
		return RawStorage
	}
	return TypedStorage
}

// InMemory reports whether the data can be read without touching a file.
func (t Tensor) InMemory() bool { return t.payload() == nil && t.Storage() != ExternalStorage }

func (t Tensor) payload() *raw.Payload { return t.tree.Payload(raw.Of(t)) }
