package array

import (
	"context"
	"io"
	"math"

	"onnxtui/model"
)

// A LazyTensor is a tensor that has not been read yet, and that supports reading any part of it.
type LazyTensor struct {
	Tensor model.Tensor
	data   io.ReaderAt
}

// Open returns t as a [LazyTensor]. It reports false if t is damaged, or can only be read whole with [Read].
func Open(t model.Tensor) (LazyTensor, bool) {
	if _, _, sparse := t.Sparse(); sparse || t.Elem() == model.String {
		return LazyTensor{}, false
	}
	r, err := t.Reader()
	data, seeks := r.(io.ReaderAt)
	return LazyTensor{t, data}, err == nil && seeks && t.CheckData() == nil
}

// Type implements [Value].
func (l LazyTensor) Type() model.Type { return l.Tensor.Type() }

// ReadAt fills a with the elements from the flat index start on. That element must be byte-aligned.
func (l LazyTensor) ReadAt(ctx context.Context, a *Array, start int) error {
	return a.ReadRaw(ctx, io.NewSectionReader(l.data, int64(start)*int64(a.Elem.Bits())/8, math.MaxInt64))
}
