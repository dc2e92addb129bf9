package elements

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"

	"onnxtui/model"
)

// A Difference is how the values of two tensors of one shape differ.
type Difference struct {
	Count   int64
	Largest float64 // infinite if a differing value is NaN or infinite; 0 for strings
}

// Compare streams two dense tensors of one shape, whose types may differ. Values
// of one type differ if their bits do, except that all NaNs are equal.
func Compare(ctx context.Context, a, b model.Tensor) (d Difference, err error) {
	if a.Elem() == model.String && b.Elem() == model.String {
		x, errA := a.Texts(math.MaxInt)
		y, errB := b.Texts(math.MaxInt)
		for i := range max(len(x), len(y)) {
			if i >= min(len(x), len(y)) || x[i] != y[i] {
				d.Count++
			}
		}
		return d, cmp.Or(errA, errB)
	}
	const block = 16 << 10 // elements
	readA, readB := chunkReader(a, block), chunkReader(b, block)
	for left := a.Len(); left > 0 && err == nil; left -= block {
		count := min(left, block)
		x, errA := readA(count)
		y, errB := readB(count)
		if err = cmp.Or(errA, errB, ctx.Err()); err == nil && (a.Elem() != b.Elem() || !bytes.Equal(x, y)) {
			err = d.add(model.NewRawTensor(a.Elem(), x, count), model.NewRawTensor(b.Elem(), y, count))
		}
	}
	return d, err
}

// chunkReader returns a function that reads the next count elements, at most maxCount, into a reused buffer.
func chunkReader(t model.Tensor, maxCount int64) func(count int64) ([]byte, error) {
	r, err := t.Reader()
	size := func(count int64) int64 { return (count*int64(t.Elem().Bits()) + 7) / 8 }
	buffer := make([]byte, size(min(maxCount, t.Len())))
	return func(count int64) ([]byte, error) {
		if err == nil {
			if _, err = io.ReadFull(r, buffer[:size(count)]); err != nil {
				err = fmt.Errorf("the data of %s cannot be read: %w", t.Type(), err)
			}
		}
		return buffer[:size(count)], err
	}
}

func (d *Difference) add(a, b model.Tensor) error {
	x, errA := a.Floats(math.MaxInt)
	y, errB := b.Floats(math.MaxInt)
	if err := cmp.Or(errA, errB); err != nil || len(x) != len(y) {
		return cmp.Or(err, fmt.Errorf("%s and %s cannot be compared", a.Elem(), b.Elem()))
	}
	differs := func(i int) bool {
		return cmp.Compare(x[i], y[i]) != 0 || a.Elem() == b.Elem() && x[i] == 0 && math.Signbit(x[i]) != math.Signbit(y[i])
	}
	distance := func(i int) float64 { return math.Abs(x[i] - y[i]) }
	if a.Elem() == b.Elem() && a.Elem().IsInteger() { // a float64 does not hold every int64
		exactA, _ := a.Ints(math.MaxInt)
		exactB, _ := b.Ints(math.MaxInt)
		differs = func(i int) bool { return exactA[i] != exactB[i] }
		distance = func(i int) float64 {
			p, q := exactA[i], exactB[i]
			if a.Elem() == model.Uint64 {
				return float64(max(uint64(p), uint64(q)) - min(uint64(p), uint64(q)))
			}
			return float64(uint64(max(p, q) - min(p, q)))
		}
	}
	parts, counted := len(x)/int(a.Len()), -1 // a complex value has two
	for i := range x {
		if !differs(i) {
			continue
		}
		gap := distance(i)
		if math.IsNaN(gap) {
			gap = math.Inf(1)
		}
		if i/parts > counted {
			d.Count, counted = d.Count+1, i/parts
		}
		d.Largest = max(d.Largest, gap)
	}
	return nil
}
