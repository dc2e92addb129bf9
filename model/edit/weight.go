package edit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// Stored returns the tensor that holds a value: its initializer, or that of the
// Constant node that gives it.
func Stored(v model.Value) (model.Tensor, bool) {
	if t, ok := v.Initializer(); ok {
		return t, true
	}
	if n, _, ok := v.Producer(); ok && n.IsConstant() {
		if a, _ := n.Attribute("value"); len(a.Tensors()) == 1 {
			return a.Tensors()[0], true
		}
	}
	return model.Tensor{}, false
}

// A Weight is new dims and data for the tensor that is [Stored] for a value. The
// data is in the layout of raw_data, and must not change afterwards.
type Weight struct {
	Value model.Value
	Dims  []int64
	Data  []byte
}

// SetWeights replaces tensors of m. One that was external is saved to a new data file.
func SetWeights(m *model.Model, weights ...Weight) (*model.Model, error) {
	const largestInline = 1 << 10
	replaced, external := map[*onnxpb.TensorProto]*onnxpb.TensorProto{}, map[*onnxpb.TensorProto][]byte{}
	for _, w := range weights {
		if w.Value.Graph() == nil || w.Value.Graph().Model() != m {
			return nil, errors.New("a weight is of another model or snapshot")
		}
		old, ok := Stored(w.Value)
		if _, _, sparse := old.Sparse(); !ok || sparse || old.Elem().Bits() == 0 {
			return nil, fmt.Errorf("%q is no dense weight or constant of numbers", w.Value.Name())
		}
		if now := model.NewRawTensor(old.Elem(), nil, w.Dims...); now.Size() != int64(len(w.Data)) {
			return nil, fmt.Errorf("%d bytes do not fit %s", len(w.Data), now.Type())
		}
		p := raw.WithoutData(raw.Of(old))
		p.Dims, replaced[raw.Of(old)] = slices.Clone(w.Dims), p
		if raw.Of(m).IsExternal(raw.Of(old)) && len(w.Data) > largestInline {
			external[p] = w.Data
		} else {
			p.RawData = slices.Clip(w.Data)
		}
	}
	edited := changeTensors(m, func(t *onnxpb.TensorProto) *onnxpb.TensorProto { return cmp.Or(replaced[t], t) })
	for p, data := range external { // nothing else has seen the new tensors yet
		raw.Of(edited).Attach(p, raw.Payload{Compute: func() (io.Reader, error) { return bytes.NewReader(data), nil }, Size: int64(len(data)), External: true})
	}
	return edited, nil
}
