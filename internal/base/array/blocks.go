package array

import (
	"bytes"
	"context"
	"io"

	"onnxtui/model"
)

// blockLength is a number of elements that stays within a core's cache.
const blockLength = 32 << 10

// A BlockReader reads a dense float tensor through one buffer.
type BlockReader struct {
	source    io.Reader
	buffer    *Array
	remaining int64
}

// NewBlockReader starts at a tensor's first element.
func NewBlockReader(t model.Tensor) (*BlockReader, error) {
	source, err := t.Reader()
	return &BlockReader{source, New(t.Elem(), int(min(t.Len(), blockLength))), t.Len()}, err
}

// More reports whether any element is left.
func (b *BlockReader) More() bool { return b.remaining > 0 }

// Next returns the next block, which is valid until the next call.
func (b *BlockReader) Next(ctx context.Context) (*Array, error) {
	block := b.buffer.Range(0, int(min(b.remaining, blockLength)))
	b.remaining -= int64(block.Len())
	return block, block.ReadRaw(ctx, b.source)
}

// NewCastReader returns the raw data of a tensor in another type. Each of the types is float32, float16 or bfloat16.
// If adjust is not nil, it may change the numbers before they are rounded.
func NewCastReader(t model.Tensor, to model.Elem, adjust func([]float32)) (io.Reader, error) {
	blocks, err := NewBlockReader(t)
	return &castReader{blocks: blocks, to: to, adjust: adjust}, err
}

type castReader struct {
	blocks  *BlockReader
	to      model.Elem
	adjust  func([]float32)
	encoded []byte
	pending bytes.Reader
}

func (c *castReader) Read(p []byte) (int, error) {
	if c.pending.Len() == 0 && c.blocks.More() {
		block, err := c.blocks.Next(context.Background()) // the caller can cancel between two reads
		if err != nil {
			return 0, err
		}
		if c.adjust != nil {
			c.adjust(Data[float32](block))
		}
		c.encoded = AppendFloats(c.encoded[:0], Data[float32](block), c.to)
		c.pending.Reset(c.encoded)
	}
	return c.pending.Read(p)
}
