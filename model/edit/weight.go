package edit

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"onnxtui/internal/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// Stored returns the tensor that holds a value: its initializer, or that of the
// Constant node that gives it.
func Stored(v model.Value) (model.Tensor, bool) {
	if t, ok := v.Initializer(); ok {
		return t, true
	}
	if n, _, ok := v.Producer(); ok && n.OpType() == "Constant" {
		if a, _ := n.Attribute("value"); len(a.Tensors()) == 1 {
			return a.Tensors()[0], true
		}
	}
	return model.Tensor{}, false
}

// SetWeight replaces the dims and data of the tensor that is [Stored] for v. The
// data is in the layout of raw_data, and must not change afterwards. A tensor
// that was external is saved to a new data file.
func SetWeight(v model.Value, dims []int64, data []byte) (*model.Model, error) {
	old, ok := Stored(v)
	if _, _, sparse := old.Sparse(); !ok || sparse || old.Elem().Bits() == 0 {
		return nil, fmt.Errorf("%q is no dense weight or constant of numbers", v.Name())
	}
	now := model.NewRawTensor(old.Elem(), nil, dims...)
	if now.Size() != int64(len(data)) {
		return nil, fmt.Errorf("%d bytes do not fit %s", len(data), now.Type())
	}
	p := raw.WithoutData(raw.Of(old))
	p.Dims = slices.Clone(dims)
	edited := changeTensors(v.Graph().Model(), func(t *onnxpb.TensorProto) *onnxpb.TensorProto {
		if t == raw.Of(old) {
			return p
		}
		return t
	})
	// Nothing else has seen the new tensor yet.
	const largestInline = 1 << 10
	if old.Storage() == model.External && len(data) > largestInline {
		raw.Of(edited).Attach(p, raw.Payload{Compute: func() (io.Reader, error) { return bytes.NewReader(data), nil }, Size: now.Size(), External: true})
	} else {
		p.RawData = slices.Clip(data)
	}
	return edited, nil
}
