package elements

import (
	"context"

	"onnxtui/model"
)

// Dense calls visit with consecutive parts of a numeric tensor, as raw tensors of
// rank 1 that are valid until it returns. It fills in the zeros of a sparse one.
func Dense(ctx context.Context, t model.Tensor, progress Progress, visit func(part model.Tensor) error) error {
	indexes, err := SparseIndexes(t)
	if err != nil {
		return err
	}
	elem, size, next := t.Elem(), int64(max(t.Elem().Bits()/8, 1)), int64(0)
	zeros := make([]byte, blockSize)
	fill := func(end int64) (err error) {
		for err == nil && next < end && ctx.Err() == nil {
			count := min(end-next, blockSize/size)
			next, err = next+count, visit(model.NewRawTensor(elem, zeros[:(count*int64(elem.Bits())+7)/8], count))
		}
		return err
	}
	err = scannerOf(ctx, t, progress).Blocks(StoredValues(t), func(block []byte, count int64) error {
		if indexes == nil {
			return visit(model.NewRawTensor(elem, block, count))
		}
		for i := range count {
			start := i * int64(elem.Bits())
			word := append([]byte{block[start/8] >> (start % 8)}, block[start/8+1:start/8+size]...)
			if err := fill(indexes[0]); err != nil {
				return err
			}
			if err := visit(model.NewRawTensor(elem, word, 1)); err != nil {
				return err
			}
			indexes, next = indexes[1:], next+1
		}
		return nil
	})
	if err == nil && indexes != nil {
		err = fill(t.Len())
	}
	if err == nil {
		err = ctx.Err()
	}
	return err
}
