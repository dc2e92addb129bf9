package train

import (
	"io"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// castTensor converts t from float32 to a 16-bit float type, or back. The data is converted while it is read, to save memory.
func (r *rewriter) castTensor(t model.Tensor, to model.Elem) *onnxpb.TensorProto {
	p := raw.WithoutData(raw.Of(t))
	p.DataType = new(int32(to))
	r.tree.Attach(p, raw.Payload{
		Size:     t.Len() * int64(to.Bits()/8),
		External: raw.Of(r.original).IsExternal(raw.Of(t)),
		Compute:  func() (io.Reader, error) { return array.NewCastReader(t, to, nil) },
	})
	return p
}
