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

// Stored returns the constant tensor of a value: its initializer, or the "value" attribute of the Constant node that produces it. Other
// attributes, such as value_ints, are not read.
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

// A tensorPosition locates a stored tensor. The TensorProto alone does not, because several values may share it.
type tensorPosition struct {
	graph  *model.Graph
	node   int // the index of the Constant node, or -1 for an initializer
	tensor *onnxpb.TensorProto
}

// positionOf returns the position of t, which is the [Stored] tensor of v.
func positionOf(v model.Value, t model.Tensor) tensorPosition {
	if n, _, _ := v.Producer(); !v.IsWeight() {
		return tensorPosition{v.Graph(), n.Index(), raw.Of(t)}
	}
	return tensorPosition{v.Graph(), -1, raw.Of(t)}
}

// tensorReplacements holds new tensors for one snapshot. A nil tensor replaces nothing.
type tensorReplacements map[tensorPosition]*onnxpb.TensorProto

func (r tensorReplacements) replace(g *model.Graph, p *onnxpb.GraphProto) bool {
	node := -1
	change := tensorChange(func(t *onnxpb.TensorProto) *onnxpb.TensorProto { return cmp.Or(r[tensorPosition{g, node, t}], t) })
	return anyOf(change.each(&p.Initializer), changeEach(&p.Node, func(i int, n *onnxpb.NodeProto) *onnxpb.NodeProto {
		node = i
		return change.node(i, n)
	}))
}

// A Weight holds a new shape and new data for a value's initializer or Constant node. The
// data is in the layout of raw_data, and must not change afterwards.
type Weight struct {
	Value model.Value
	Dims  []int64
	Data  []byte
}

// SetWeights replaces tensors of m. An external tensor is saved to a new data file if it is larger than 1 KiB, and otherwise in the model
// file.
func SetWeights(m *model.Model, weights ...Weight) (*model.Model, error) {
	replaced, external := tensorReplacements{}, map[*onnxpb.TensorProto][]byte{}
	for _, w := range weights {
		if w.Value.Graph() == nil || w.Value.Graph().Model() != m {
			return nil, errors.New("a weight belongs to another model or snapshot")
		}
		old, ok := Stored(w.Value)
		if _, _, sparse := old.Sparse(); !ok || sparse || old.Elem().Bits() == 0 {
			return nil, fmt.Errorf("%q is not a dense numeric weight or constant", w.Value.Name())
		}
		if now := model.NewRawTensor(old.Elem(), nil, w.Dims...); now.Size() != int64(len(w.Data)) {
			return nil, fmt.Errorf("%d bytes do not fit %s", len(w.Data), now.Type())
		}
		p := raw.WithoutData(raw.Of(old))
		p.Dims, replaced[positionOf(w.Value, old)] = slices.Clone(w.Dims), p
		if raw.Of(m).IsExternal(raw.Of(old)) && len(w.Data) > smallTensorBytes {
			external[p] = w.Data
		} else {
			p.RawData = slices.Clip(w.Data)
		}
	}
	edited := changeAll(m, replaced.replace)
	for p, data := range external { // safe, because the new snapshot is not shared yet
		read := func() (io.Reader, error) { return bytes.NewReader(data), nil }
		raw.Of(edited).Attach(p, raw.Payload{Compute: read, Size: int64(len(data)), External: true})
	}
	return edited, nil
}
