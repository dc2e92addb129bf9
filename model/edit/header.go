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
		return nil, fmt.Errorf("%d is not a valid IR version; IR versions start at 1", h.IRVersion)
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) {
		setIfChanged(&root.IrVersion, old.IRVersion, h.IRVersion)
		setIfChanged(&root.ProducerName, old.ProducerName, h.ProducerName)
		setIfChanged(&root.ProducerVersion, old.ProducerVersion, h.ProducerVersion)
		setIfChanged(&root.Domain, old.Domain, h.Domain)
		setIfChanged(&root.ModelVersion, old.ModelVersion, h.ModelVersion)
		setIfChanged(&root.DocString, old.DocString, h.DocString)
	}), nil
}

// setIfChanged sets an optional field only if the value differs, so that an absent field stays absent.
func setIfChanged[T comparable](field **T, old, now T) {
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
