package train

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"onnxtui/internal/base/minifloat"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// castTensor converts t from float32 to a 16-bit float type, or back. The data is converted while it is read, to save memory.
func (rw *rewriter) castTensor(t model.Tensor, to model.Elem) *onnxpb.TensorProto {
	p := raw.WithoutData(raw.Of(t))
	p.DataType = new(int32(to))
	rw.tree.Attach(p, raw.Payload{
		Size:     t.Len() * int64(to.Bits()/8),
		External: raw.Of(rw.original).IsExternal(raw.Of(t)),
		Compute: func() (io.Reader, error) {
			r, err := t.Reader()
			return &castReader{source: r, from: t.Elem(), to: to, in: make([]byte, min(t.Size(), 64<<10))}, err
		},
	})
	return p
}

// castReader converts the raw data of a tensor for [rewriter.castTensor].
type castReader struct {
	source           io.Reader
	from, to         model.Elem
	in, out, pending []byte
}

func (c *castReader) Read(p []byte) (int, error) {
	if len(c.pending) == 0 {
		n, err := io.ReadFull(c.source, c.in)
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, err
		}
		c.out = c.out[:0]
		for width, in := c.from.Bits()/8, c.in[:n]; len(in) >= width; in = in[width:] {
			if c.to == model.Float32 {
				number := minifloat.Of(c.from).Values()[binary.LittleEndian.Uint16(in)]
				c.out = binary.LittleEndian.AppendUint32(c.out, math.Float32bits(number))
			} else {
				number := math.Float32frombits(binary.LittleEndian.Uint32(in))
				c.out = binary.LittleEndian.AppendUint16(c.out, minifloat.Of(c.to).Encode(float64(number)))
			}
		}
		c.pending = c.out
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}
