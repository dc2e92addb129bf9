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

// A dataLocation says where a tensor's data will be saved.
type dataLocation int

const (
	keepLocation dataLocation = iota
	inModelFile
	inDataFile
)

func relocateData(m *model.Model, choose func(model.Tensor) dataLocation) (*model.Model, error) {
	edited, payloads, err := moveTensors(m, func(t model.Tensor) dataLocation {
		to := choose(t)
		if t.Elem().Bits() == 0 || to == inModelFile && !raw.Of(m).IsExternal(raw.Of(t)) {
			return keepLocation
		}
		return to
	})
	if err != nil {
		return nil, err
	}
	payloads.attachTo(edited)
	return edited, nil
}

// detachTensors returns a model whose protobuf messages can be moved into another model. The caller must attach the payloads to that model.
func detachTensors(m *model.Model) (*model.Model, pendingPayloads, error) {
	return moveTensors(m, func(t model.Tensor) dataLocation {
		switch p := raw.Of(t); {
		case raw.Of(m).IsExternal(p):
			return inDataFile
		case raw.Of(m).Payload(p) != nil:
			return inModelFile
		}
		return keepLocation
	})
}

// pendingPayloads holds the data of new tensors that is not yet attached to a model.
type pendingPayloads map[*onnxpb.TensorProto]raw.Payload

func (all pendingPayloads) attachTo(m *model.Model) {
	for p, payload := range all {
		raw.Of(m).Attach(p, payload)
	}
}

// smallTensorBytes is the size up to which a tensor is worth keeping in memory and in the model file.
const smallTensorBytes = 1 << 10

// moveTensors reads only small tensors and strings. The others are streamed when the model is saved.
func moveTensors(m *model.Model, choose func(model.Tensor) dataLocation) (*model.Model, pendingPayloads, error) {
	all, moved := denseTensors(m), pendingPayloads{}
	var failure error
	edited := changeTensors(m, func(p *onnxpb.TensorProto) *onnxpb.TensorProto {
		t, known := all[p]
		if !known {
			return p
		}
		to := choose(t)
		if to == keepLocation {
			return p
		}
		err := t.CheckData()
		switch p = raw.WithoutData(p); {
		case err != nil:
		case t.Elem() == model.String:
			p.StringData, err = readStrings(t)
		case to == inModelFile && t.Size() < smallTensorBytes:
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

// mayBeShape reports whether a tensor may be one that shape inference has to read.
func mayBeShape(t model.Tensor) bool {
	return t.Len() <= 64 && (t.Elem() == model.Int64 || t.Elem() == model.Int32 || t.Len() <= 8)
}

// Externalize moves the tensors of at least threshold bytes to one new external data file, and the other tensors into the
// model file. The data is written when the model is saved. Strings, and small tensors that shape inference may read, such as a Reshape's
// target, always stay in the model file.
func Externalize(m *model.Model, threshold int64) (*model.Model, error) {
	return relocateData(m, func(t model.Tensor) dataLocation {
		if t.Size() < threshold || mayBeShape(t) {
			return inModelFile
		}
		return inDataFile
	})
}

// Inline moves all external data into the model file. The data is written when the model is saved.
func Inline(m *model.Model) (*model.Model, error) {
	return relocateData(m, func(model.Tensor) dataLocation { return inModelFile })
}

// InlineShapes is like [Inline] for the tensors that [Externalize] always keeps in the model.
func InlineShapes(m *model.Model) (*model.Model, error) {
	return relocateData(m, func(t model.Tensor) dataLocation {
		if mayBeShape(t) {
			return inModelFile
		}
		return keepLocation
	})
}
