package array

import (
	"context"
	"io"
	"math"

	"onnxtui/model"
)

// A LazyTensor is a tensor that has not been read, and of which any part can be read alone.
type LazyTensor struct {
	Tensor model.Tensor
	data   io.ReaderAt
}

// Open returns false for a tensor that is damaged, or that can only be read whole with [Read].
func Open(t model.Tensor) (LazyTensor, bool) {
	if _, _, sparse := t.Sparse(); sparse || t.Elem() == model.String {
		return LazyTensor{}, false
	}
	r, err := t.Reader()
	data, seeks := r.(io.ReaderAt)
	return LazyTensor{t, data}, err == nil && seeks && t.CheckData() == nil
}

// Type implements [Value].
func (s LazyTensor) Type() model.Type { return s.Tensor.Type() }

// ReadAt fills an array with the elements from a flat index on. That element must begin a byte.
func (s LazyTensor) ReadAt(ctx context.Context, a *Array, start int) error {
	return a.ReadRaw(ctx, io.NewSectionReader(s.data, int64(start)*int64(a.Elem.Bits())/8, math.MaxInt64))
}
