package precision

import (
	"bytes"
	"context"
	"io"
	"math"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// blockLength is a number of elements that stays within a core's cache.
const blockLength = 32 << 10

// blockReader reads a dense float tensor through one buffer.
type blockReader struct {
	source    io.Reader
	buffer    *array.Array
	remaining int64
}

func newBlockReader(t model.Tensor) (*blockReader, error) {
	source, err := t.Reader()
	return &blockReader{source, array.New(t.Elem(), int(min(t.Len(), blockLength))), t.Len()}, err
}

func (b *blockReader) next(ctx context.Context) (*array.Array, error) {
	block := b.buffer.Range(0, int(min(b.remaining, blockLength)))
	b.remaining -= int64(block.Len())
	return block, block.ReadRaw(ctx, b.source)
}

// clampRange is the range to which the magnitudes of a constant's finite, nonzero elements are clamped. The zero value clamps nothing.
type clampRange struct{ lower, upper float32 }

func (b clampRange) apply(numbers []float32) {
	for i, number := range numbers {
		switch size := float32(math.Abs(float64(number))); {
		case size > 0 && size < b.lower:
			numbers[i] = number / size * b.lower
		case b.upper > 0 && size > b.upper && size <= math.MaxFloat32:
			numbers[i] = number / size * b.upper
		}
	}
}

// castReader yields a tensor's elements as the raw data of another type.
type castReader struct {
	*blockReader
	clampRange
	to      model.Elem
	encoded []byte
	pending bytes.Reader
}

func (c *castReader) Read(p []byte) (int, error) {
	if c.pending.Len() == 0 && c.remaining > 0 {
		block, err := c.next(context.Background()) // the caller can cancel between two reads
		if err != nil {
			return 0, err
		}
		if c.clampRange != (clampRange{}) {
			c.apply(array.Data[float32](block))
		}
		c.encoded = array.AppendFloats(c.encoded[:0], array.Data[float32](block), c.to)
		c.pending.Reset(c.encoded)
	}
	return c.pending.Read(p)
}

// castTensor returns a tensor in another type. A large or external tensor is converted later, when it is read.
func castTensor(p *patch.Patch, t model.Tensor, to model.Elem, b clampRange) (*onnxpb.TensorProto, error) {
	if err := t.CheckData(); err != nil {
		return nil, err
	}
	open := func() (io.Reader, error) {
		source, err := newBlockReader(t)
		return &castReader{blockReader: source, clampRange: b, to: to}, err
	}
	if isExternal := raw.Of(p.Model()).IsExternal(raw.Of(t)); isExternal || t.Len() > maxSmallElements {
		return p.Lazy(to, t.Dims(), isExternal, open), nil
	}
	r, err := open()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	return raw.Of(model.NewRawTensor(to, data, t.Dims()...)), err
}
