package edit

import (
	"fmt"
	"io"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// denseTensors returns every dense tensor of a model, and the parts of the sparse ones.
func denseTensors(m *model.Model) map[*onnxpb.TensorProto]model.Tensor {
	all := map[*onnxpb.TensorProto]model.Tensor{}
	add := func(tensors []model.Tensor) {
		for _, t := range tensors {
			if values, indices, sparse := t.Sparse(); sparse {
				t, all[raw.Of(indices)] = values, indices
			}
			all[raw.Of(t)] = t
		}
	}
	for g := range m.Graphs() {
		add(g.Initializers())
		for n := range g.Nodes() {
			for _, a := range n.Attributes() {
				add(a.Tensors())
			}
		}
	}
	for _, f := range m.Functions() {
		for _, a := range f.AttributeDefaults() {
			add(a.Tensors())
		}
	}
	delete(all, nil)
	return all
}

// A home is where a tensor's data is to be.
type home int

const (
	asItIs home = iota
	inModel
	inDataFile
)

func rehouse(m *model.Model, choose func(model.Tensor) home) (*model.Model, error) {
	edited, payloads, err := moveTensors(m, func(t model.Tensor) home {
		to := choose(t)
		if t.Elem().Bits() == 0 || to == inModel && !raw.Of(m).IsExternal(raw.Of(t)) {
			return asItIs
		}
		return to
	})
	if err != nil {
		return nil, err
	}
	payloads.attachTo(edited)
	return edited, nil
}

// detachTensors returns a model whose messages may go into another's, once that has the payloads.
func detachTensors(m *model.Model) (*model.Model, payloads, error) {
	return moveTensors(m, func(t model.Tensor) home {
		switch p := raw.Of(t); {
		case raw.Of(m).IsExternal(p):
			return inDataFile
		case raw.Of(m).Payload(p) != nil:
			return inModel
		}
		return asItIs
	})
}

// payloads holds the data of tensors that nothing else has seen yet.
type payloads map[*onnxpb.TensorProto]raw.Payload

func (all payloads) attachTo(m *model.Model) {
	for p, payload := range all {
		raw.Of(m).Attach(p, payload)
	}
}

// moveTensors reads only small tensors and strings. The others are streamed when the model is saved.
func moveTensors(m *model.Model, choose func(model.Tensor) home) (*model.Model, payloads, error) {
	const small = 1 << 10
	all, moved := denseTensors(m), payloads{}
	var failure error
	edited := changeTensors(m, func(p *onnxpb.TensorProto) *onnxpb.TensorProto {
		t, known := all[p]
		if !known {
			return p
		}
		to := choose(t)
		if to == asItIs {
			return p
		}
		err := t.CheckData()
		switch p = raw.WithoutData(p); {
		case err != nil:
		case t.Elem() == model.String:
			p.StringData, err = readStrings(t)
		case to == inModel && t.Size() < small:
			p.RawData, err = readAll(t)
		default:
			moved[p] = raw.Payload{Compute: t.Reader, Size: t.Size(), External: to == inDataFile}
		}
		if err != nil && failure == nil {
			failure = fmt.Errorf("tensor %q cannot be moved: %w", t.Name(), err)
		}
		return p
	})
	return edited, moved, failure
}

func readStrings(t model.Tensor) (data [][]byte, err error) {
	texts, err := t.Texts(int(t.Len()))
	for _, text := range texts {
		data = append(data, []byte(text))
	}
	return data, err
}

func readAll(t model.Tensor) ([]byte, error) {
	r, err := t.Reader()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// isShape reports whether a tensor may be one that shape inference has to read.
func isShape(t model.Tensor) bool {
	return t.Len() <= 64 && (t.Elem() == model.Int64 || t.Elem() == model.Int32 || t.Len() <= 8)
}

// Externalize has the tensors of at least so many bytes saved in one new data file,
// and the others in the model. Shapes, scales and strings always stay in the model.
func Externalize(m *model.Model, threshold int64) (*model.Model, error) {
	return rehouse(m, func(t model.Tensor) home {
		if t.Size() < threshold || isShape(t) {
			return inModel
		}
		return inDataFile
	})
}

// Inline has all external data saved in the model.
func Inline(m *model.Model) (*model.Model, error) {
	return rehouse(m, func(model.Tensor) home { return inModel })
}

// InlineShapes is like [Inline] for the tensors that [Externalize] always keeps in the model.
func InlineShapes(m *model.Model) (*model.Model, error) {
	return rehouse(m, func(t model.Tensor) home {
		if isShape(t) {
			return inModel
		}
		return asItIs
	})
}
