package model

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model/onnxpb"
)

// FromProto returns a model of a copy of p. Such a model has no folder, so
// its external tensors keep their references and cannot be read.
func FromProto(p *onnxpb.ModelProto) *Model {
	root := &onnxpb.ModelProto{}
	proto.Merge(root, p)
	return Index(raw.NewTree(root, nil, nil), nil)
}

// Proto returns a complete copy of the model that the caller owns. All weights are read into memory, and external weights become raw_data.
// A model that was not loaded from a file keeps its external references.
func (m *Model) Proto() (*onnxpb.ModelProto, error) {
	root := proto.CloneOf(m.root())
	var err error
	raw.EachTensor(root, func(t *onnxpb.TensorProto) {
		if err == nil {
			err = loadData(raw.Of(m), t)
		}
	})
	if err != nil {
		return nil, err
	}
	return root, nil
}

// loadData reads p's payload or external data into p.
func loadData(tree *raw.Tree, p *onnxpb.TensorProto) error {
	t, payload := newTensor(tree, p), tree.Payload(p)
	var err error
	switch {
	case payload != nil && payload.Compute != nil, t.Storage() == ExternalStorage:
		err = loadRawData(t)
	case payload != nil:
		var records []byte
		if records, err = io.ReadAll(tree.Read(payload.Records...)); err == nil {
			dropStub(p)
			err = proto.UnmarshalOptions{Merge: true}.Unmarshal(records, p)
		}
	}
	if err != nil {
		return fmt.Errorf("reading tensor %q: %w", p.GetName(), err)
	}
	return nil
}

func loadRawData(t Tensor) error {
	r, err := t.Reader()
	if errors.Is(err, raw.ErrNoFolder) {
		return nil
	}
	if err != nil {
		return err
	}
	p := raw.Of(t)
	p.RawData, err = io.ReadAll(r)
	p.ExternalData, p.DataLocation = nil, nil
	dropStub(p)
	return err
}

func dropStub(p *onnxpb.TensorProto) {
	unknown, _ := raw.CutStub(p.ProtoReflect().GetUnknown())
	p.ProtoReflect().SetUnknown(unknown)
}
