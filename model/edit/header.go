package edit

import (
	"errors"
	"fmt"

	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// SetHeader replaces the fields in which h differs from the model's header.
func SetHeader(m *model.Model, h model.Header) (*model.Model, error) {
	old := m.Header()
	if h == old {
		return m, nil
	}
	if h.IRVersion != old.IRVersion && h.IRVersion < 1 {
		return nil, fmt.Errorf("IR versions start at 1, so %d is none", h.IRVersion)
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) {
		assign(&root.IrVersion, old.IRVersion, h.IRVersion)
		assign(&root.ProducerName, old.ProducerName, h.ProducerName)
		assign(&root.ProducerVersion, old.ProducerVersion, h.ProducerVersion)
		assign(&root.Domain, old.Domain, h.Domain)
		assign(&root.ModelVersion, old.ModelVersion, h.ModelVersion)
		assign(&root.DocString, old.DocString, h.DocString)
	}), nil
}

// assign leaves a field that is absent or zero as it is unless it changes.
func assign[T comparable](field **T, old, now T) {
	if now != old {
		*field = &now
	}
}

// SetGraphName renames the main graph.
func SetGraphName(m *model.Model, name string) (*model.Model, error) {
	switch name {
	case m.Graph().Name():
		return m, nil
	case "":
		return nil, errors.New("ONNX requires a graph to have a name")
	}
	return changeGraph(m.Graph(), func(p *onnxpb.GraphProto) { p.Name = &name }), nil
}
