package edit

import (
	"errors"
	"fmt"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

type tensorChange func(*onnxpb.TensorProto) *onnxpb.TensorProto

// changeTensors applies change to every tensor of a model, in initializers and attributes.
func changeTensors(m *model.Model, change tensorChange) *model.Model {
	return changeAll(changeFunctionDefaults(m, change), func(_ *model.Graph, p *onnxpb.GraphProto) bool {
		return anyOf(change.each(&p.Initializer), change.eachSparse(&p.SparseInitializer), changeEach(&p.Node, change.node))
	})
}

func changeFunctionDefaults(m *model.Model, change tensorChange) *model.Model {
	functions := raw.Of(m).Root.GetFunctions()
	if !changeEach(&functions, func(_ int, f *onnxpb.FunctionProto) *onnxpb.FunctionProto {
		if defaults := f.GetAttributeProto(); changeEach(&defaults, change.attribute) {
			f = raw.Shallow(f)
			f.AttributeProto = defaults
		}
		return f
	}) {
		return m
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) { root.Functions = functions })
}

func (c tensorChange) each(list *[]*onnxpb.TensorProto) bool {
	return changeEach(list, func(_ int, t *onnxpb.TensorProto) *onnxpb.TensorProto { return c(t) })
}

func (c tensorChange) eachSparse(list *[]*onnxpb.SparseTensorProto) bool {
	return changeEach(list, func(_ int, t *onnxpb.SparseTensorProto) *onnxpb.SparseTensorProto { return c.sparse(t) })
}

func (c tensorChange) sparse(old *onnxpb.SparseTensorProto) *onnxpb.SparseTensorProto {
	values, indices := c(old.GetValues()), c(old.GetIndices())
	if values == old.GetValues() && indices == old.GetIndices() {
		return old
	}
	t := raw.Shallow(old)
	t.Values, t.Indices = values, indices
	return t
}

func (c tensorChange) node(_ int, old *onnxpb.NodeProto) *onnxpb.NodeProto {
	attributes := old.GetAttribute()
	if !changeEach(&attributes, c.attribute) {
		return old
	}
	n := raw.Shallow(old)
	n.Attribute = attributes
	return n
}

func (c tensorChange) attribute(_ int, old *onnxpb.AttributeProto) *onnxpb.AttributeProto {
	t, sparse, tensors, sparseTensors := c(old.GetT()), c.sparse(old.GetSparseTensor()), old.GetTensors(), old.GetSparseTensors()
	if !anyOf(t != old.GetT(), sparse != old.GetSparseTensor(), c.each(&tensors), c.eachSparse(&sparseTensors)) {
		return old
	}
	a := raw.Shallow(old)
	a.T, a.SparseTensor, a.Tensors, a.SparseTensors = t, sparse, tensors, sparseTensors
	return a
}

// Relink changes the external data location of tensors from old to location. The new data file must exist.
func Relink(m *model.Model, old, location string) (*model.Model, error) {
	relinked := changeTensors(m, func(t *onnxpb.TensorProto) *onnxpb.TensorProto {
		for i, e := range t.GetExternalData() {
			if e.GetKey() == "location" && e.GetValue() == old {
				t = raw.Shallow(t)
				t.ExternalData = changeItem(t.GetExternalData(), i, func(e *onnxpb.StringStringEntryProto) { e.Value = &location })
			}
		}
		return t
	})
	source := raw.Of(m).Source
	if relinked == m {
		return nil, fmt.Errorf("no tensor is stored in %q", old)
	}
	if source == nil {
		return nil, errors.New("the model was not loaded from a folder; save it first")
	}
	if _, err := source.DataFile(location); err != nil {
		return nil, err
	}
	return relinked, nil
}

// NormalizeReferences drops the keys of external data that onnxruntime does not know,
// and writes offsets and lengths as plain digits. Each tensor still refers to the same bytes.
func NormalizeReferences(m *model.Model) *model.Model {
	return changeTensors(m, func(t *onnxpb.TensorProto) *onnxpb.TensorProto {
		entries := t.GetExternalData()
		if !changeEach(&entries, func(_ int, e *onnxpb.StringStringEntryProto) *onnxpb.StringStringEntryProto {
			return raw.NormalizeExternalEntry(e)
		}) {
			return t
		}
		t = raw.Shallow(t)
		t.ExternalData = entries
		return t
	})
}
