package train

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/x448/float16"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// converted returns t in another float type, between float32 and a 16-bit one.
// The data is converted as it is read, so that none is held in memory.
func (d *draft) converted(t model.Tensor, to model.Elem) *onnxpb.TensorProto {
	p := raw.WithoutData(raw.Of(t))
	p.DataType = new(int32(to))
	d.tree.Attach(p, raw.Payload{
		Size:     t.Len() * int64(to.Bits()/8),
		External: raw.Of(d.from).IsExternal(raw.Of(t)),
		Compute: func() (io.Reader, error) {
			r, err := t.Reader()
			return &converter{source: r, from: t.Elem(), to: to, in: make([]byte, min(t.Size(), 64<<10))}, err
		},
	})
	return p
}

type converter struct {
	source           io.Reader
	from, to         model.Elem
	in, out, pending []byte
}

func (c *converter) Read(p []byte) (int, error) {
	if len(c.pending) == 0 {
		n, err := io.ReadFull(c.source, c.in)
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, err
		}
		c.out = c.out[:0]
		for width, in := c.from.Bits()/8, c.in[:n]; len(in) >= width; in = in[width:] {
			if c.to == model.Float32 {
				c.out = binary.LittleEndian.AppendUint32(c.out, widen(c.from, binary.LittleEndian.Uint16(in)))
			} else {
				c.out = binary.LittleEndian.AppendUint16(c.out, narrow(c.to, binary.LittleEndian.Uint32(in)))
			}
		}
		c.pending = c.out
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

func widen(from model.Elem, bits uint16) uint32 {
	if from == model.BFloat16 {
		return uint32(bits) << 16
	}
	return math.Float32bits(float16.Frombits(bits).Float32())
}

// narrow rounds to the nearest value, and a tie to the even one.
func narrow(to model.Elem, bits uint32) uint16 {
	value := math.Float32frombits(bits)
	switch {
	case to == model.Float16:
		return float16.Fromfloat32(value).Bits()
	case math.IsNaN(float64(value)):
		return uint16(bits>>16) | 0x40
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}
