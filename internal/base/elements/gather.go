package elements

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"onnxtui/model"
)

// An Element is one element of a tensor, as a number and as exact text.
type Element struct {
	Value float64 // 0 for a string
	Text  string
}

// SparseIndexes returns the flat index of each value of a sparse tensor, or nil for a dense one.
func SparseIndexes(t model.Tensor) ([]int64, error) {
	values, indices, sparse := t.Sparse()
	if !sparse {
		return nil, nil
	}
	all, err := indices.Ints(math.MaxInt)
	dims, flat, inRange := t.Dims(), []int64{}, true
	if len(indices.Dims()) < 2 || len(dims) == 0 {
		dims = []int64{t.Len()}
	}
	for coordinates := range slices.Chunk(all, len(dims)) {
		var index int64
		for axis, c := range coordinates {
			index, inRange = index*dims[axis]+c, inRange && c >= 0 && c < dims[axis]
		}
		flat = append(flat, index)
	}
	ascending := slices.IsSorted(flat) && len(slices.Compact(slices.Clone(flat))) == len(flat)
	if err == nil && (int64(len(all)) != values.Len()*int64(len(dims)) || !ascending || !inRange) {
		err = errors.New("its sparse indices do not fit its values and shape")
	}
	return flat, err
}

// Gather returns the elements at the given flat indexes. For raw data, external data and packed floats, it reads only
// those elements. Otherwise it reads everything up to the last index.
func Gather(ctx context.Context, t model.Tensor, indexes []int64) ([]Element, error) {
	positions, err := SparseIndexes(t)
	if err != nil {
		return nil, err
	}
	read := elementReader(StoredValues(t), slices.Max(append(slices.Clip(indexes), 0)))
	order := make([]int, len(indexes))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(indexes[a], indexes[b]) })
	elements := make([]Element, len(indexes))
	for _, i := range order {
		index, present := indexes[i], true
		if positions != nil {
			at, found := slices.BinarySearch(positions, index)
			index, present, elements[i].Text = int64(at), found, "0"
		}
		if present {
			elements[i], err = read(index)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// elementReader returns a function that must be given ascending indexes, up to last.
func elementReader(t model.Tensor, last int64) func(index int64) (Element, error) {
	errTooShort := fmt.Errorf("it has less data than %s needs", t.Type())
	if t.Elem() == model.String {
		texts, err := t.Texts(int(min(last, math.MaxInt32-1) + 1))
		return func(index int64) (Element, error) {
			if err != nil || index >= int64(len(texts)) {
				return Element{}, cmp.Or(err, errTooShort)
			}
			return Element{Text: `"` + texts[index] + `"`}, nil
		}
	}
	r, err := t.Reader()
	bits := int64(t.Elem().Bits())
	word, next := make([]byte, (bits+7)/8), int64(0)
	return func(index int64) (Element, error) {
		if err == nil && bits == 0 {
			err = ErrNotNumeric
		}
		if offset := index * bits / 8; err == nil && offset >= next {
			if seeker, ok := r.(io.Seeker); ok {
				_, err = seeker.Seek(offset, io.SeekStart)
			} else {
				_, err = io.CopyN(io.Discard, r, offset-next)
			}
			if next = offset + int64(len(word)); err == nil {
				_, err = io.ReadFull(r, word)
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errTooShort
		}
		if err != nil {
			return Element{}, err
		}
		return decode(t.Elem(), word, index*bits%8/bits)
	}
}

// decode returns one of the elements in a word, which holds several if they are narrower than a byte.
func decode(elem model.Elem, word []byte, i int64) (Element, error) {
	t := model.NewRawTensor(elem, word, i+1)
	values, err := t.Floats(int(i + 1))
	if err != nil {
		return Element{}, err
	}
	width := 32
	if elem == model.Float64 || elem == model.Complex128 {
		width = 64
	}
	switch v := values[i]; {
	case elem.IsComplex():
		return Element{math.Hypot(v, values[1]), strconv.FormatComplex(complex(v, values[1]), 'g', -1, 2*width)}, nil
	case elem == model.Bool:
		return Element{v, strconv.FormatBool(v != 0)}, nil
	case elem.IsFloat():
		return Element{v, strconv.FormatFloat(v, 'g', -1, width)}, nil
	}
	ints, err := t.Ints(int(i + 1))
	if elem == model.Uint64 {
		return Element{values[i], strconv.FormatUint(uint64(ints[i]), 10)}, err
	}
	return Element{values[i], strconv.FormatInt(ints[i], 10)}, err
}
