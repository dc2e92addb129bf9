package model

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"onnxtui/internal/base/raw"
)

// CheckData returns an error if the stored data cannot be read or does not match the type and shape. It reads the data
// only if that is stored in a typed field, such as float_data.
func (t Tensor) CheckData() error {
	if values, indices, ok := t.Sparse(); ok {
		return cmp.Or(values.CheckData(), indices.CheckData())
	}
	switch {
	case slices.ContainsFunc(t.dims(), func(d int64) bool { return d < 0 }):
		return fmt.Errorf("its shape %s has a negative dimension", t.Type())
	case t.Elem().SinceIR() == 0:
		return fmt.Errorf("its element type, %s, is not one that ONNX defines", t.Elem())
	case t.Elem() == String:
		texts, err := t.Texts(math.MaxInt)
		if err == nil && int64(len(texts)) != t.Len() {
			err = fmt.Errorf("its %d strings do not fit %s, which needs %d", len(texts), t.Type(), t.Len())
		}
		return err
	}
	have, err := t.StoredSize()
	if err == nil && have != t.Size() {
		err = fmt.Errorf("its %d bytes of data do not fit %s, which needs %d", have, t.Type(), t.Size())
	}
	return err
}

// StoredSize returns the number of bytes that [Tensor.Reader] yields. For a valid tensor, this equals [Tensor.Size].
func (t Tensor) StoredSize() (int64, error) {
	switch payload := t.payload(); {
	case t.Storage() != RawStorage:
	case payload == nil:
		return int64(len(raw.Of(t).GetRawData())), nil
	case payload.Raw != nil:
		return payload.Raw.Size, nil
	default:
		return payload.Size, nil
	}
	r, err := t.Reader()
	if err != nil {
		return 0, err
	}
	if section, ok := r.(*io.SectionReader); ok {
		return section.Size(), nil
	}
	return io.Copy(io.Discard, r)
}
