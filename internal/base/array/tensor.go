package array

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/minifloat"
	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

// readBlockElements is how many elements are read between two checks for cancellation.
const readBlockElements = 1 << 20

// Read returns a tensor's elements, however they are stored. The caller must have checked the size.
func Read(ctx context.Context, t model.Tensor) (*Array, error) {
	if err := t.CheckData(); err != nil {
		return nil, err
	}
	shape := ShapeOf(t.Dims())
	if _, _, sparse := t.Sparse(); sparse {
		return readSparse(ctx, t, shape)
	}
	if t.Elem() == model.String {
		texts, err := t.Texts(math.MaxInt)
		return &Array{model.String, shape, slice[string](texts)}, err
	}
	r, err := t.Reader()
	if err != nil {
		return nil, err
	}
	a := New(t.Elem(), shape...)
	return a, a.ReadRaw(ctx, r)
}

func readSparse(ctx context.Context, t model.Tensor, shape Shape) (*Array, error) {
	indexes, err := elements.SparseIndexes(t)
	if err != nil {
		return nil, err
	}
	values, err := Read(ctx, elements.StoredValues(t))
	if err != nil {
		return nil, err
	}
	a := New(t.Elem(), shape...)
	for i, index := range indexes {
		a.CopyRun(int(index), values, i, 1)
	}
	return a, nil
}

// ReadRaw fills an array of anything but strings from data in the layout of raw_data.
func (a *Array) ReadRaw(ctx context.Context, r io.Reader) error {
	for start := 0; start < a.Len(); start += readBlockElements {
		block := a.Range(start, min(start+readBlockElements, a.Len()))
		data := block.data.bytes()
		// Narrow elements are read into the end of the block. Widening starts at the front, so it never overwrites unread data.
		data = data[len(data)-(block.Len()*a.Elem.Bits()+7)/8:]
		if _, err := io.ReadFull(r, data); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("it has less data than %s needs", a)
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if StoredAs(a.Elem) != a.Elem {
			block.unpack(data)
		}
	}
	return nil
}

func (a *Array) unpack(packed []byte) {
	bits := a.Elem.Bits()
	field := func(i int) uint8 { return packed[i*bits/8] >> (i * bits % 8) & (1<<bits - 1) }
	switch to := a.data.(type) {
	case slice[float32]:
		values := minifloat.Of(a.Elem).Values()
		for i := range to {
			if bits == 16 {
				to[i] = values[binary.LittleEndian.Uint16(packed[2*i:])]
			} else {
				to[i] = values[field(i)]
			}
		}
	case slice[int8]:
		for i := range to {
			to[i] = int8(field(i))
		}
		wrapToBits(to, bits)
	case slice[uint8]:
		for i := range to {
			if to[i] = field(i); a.Elem == model.Bool {
				to[i] = min(to[i], 1)
			}
		}
	}
}

// Raw returns the elements of anything but strings in the layout of raw_data. The caller must not change them.
func (a *Array) Raw() []byte {
	if StoredAs(a.Elem) == a.Elem || a.Elem == model.Bool {
		return a.data.bytes()
	}
	bits, format, stored := a.Elem.Bits(), minifloat.Of(a.Elem), a.data.bytes()
	floats, _ := a.data.(slice[float32])
	if bits == 16 {
		return AppendFloats(nil, floats, a.Elem)
	}
	packed := make([]byte, (a.Len()*bits+7)/8)
	for i := range a.Len() {
		if format != nil {
			packed[i*bits/8] |= byte(format.Encode(float64(floats[i]))) << (i * bits % 8)
		} else {
			packed[i*bits/8] |= stored[i] & (1<<bits - 1) << (i * bits % 8)
		}
	}
	return packed
}

// AppendFloats appends numbers as the raw data of float32, float16 or bfloat16, each rounded to the nearest.
func AppendFloats(data []byte, numbers []float32, elem model.Elem) []byte {
	if elem == model.Float32 {
		return append(data, slice[float32](numbers).bytes()...)
	}
	data = slices.Grow(data, 2*len(numbers))
	added := data[len(data):][:2*len(numbers)]
	if elem == model.Float16 {
		simd.EncodeFloat16(added, numbers)
		return data[:len(data)+len(added)]
	}
	// bfloat16 is the upper half of a float32. Adding just under half of its last place, and its last bit, rounds ties to even.
	for i, number := range numbers {
		bits := math.Float32bits(number)
		if bits<<1 > 0xff<<24 {
			bits = bits&(1<<31) | 0x7fc0<<16 // NaN
		}
		binary.LittleEndian.PutUint16(added[2*i:], uint16((bits+0x7fff+bits>>16&1)>>16))
	}
	return data[:len(data)+len(added)]
}

// Tensor returns the array as an unnamed tensor, which shares its memory where it can.
func (a *Array) Tensor() model.Tensor {
	if a.Elem == model.String {
		return model.NewTensor(Data[string](a), a.Shape.Dims()...)
	}
	t := model.NewRawTensor(a.Elem, []byte{}, a.Shape.Dims()...)
	if a.Len() > 0 {
		raw.Of(t).RawData = a.Raw()
	}
	return t
}
