package edit

import (
	"errors"
	"fmt"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// declaration returns a value of the main graph as an input or an output.
func declaration(types *infer.Result, v model.Value) (*onnxpb.ValueInfoProto, error) {
	t := types.Declarable(v)
	switch {
	case v.Graph() != types.Model().Graph():
		return nil, fmt.Errorf("%q exists only inside %s; use a value of the main graph", v.Name(), v.Graph().Path())
	case !isDeclarable(&t):
		return nil, fmt.Errorf("the type of %q is not known; see what `onnxtui check` says of the nodes before it", v.Name())
	}
	return &onnxpb.ValueInfoProto{Name: new(v.Name()), Type: t.Proto()}, nil
}

// AddOutput makes a value of the main graph its last output, with its inferred type.
func AddOutput(types *infer.Result, v model.Value) (*model.Model, error) {
	info, err := declaration(types, v)
	if err != nil {
		return nil, err
	}
	if v.IsOutput() {
		return types.Model(), nil
	}
	return changeGraph(v.Graph(), func(p *onnxpb.GraphProto) { p.Output = append(p.Output, info) }), nil
}

// DeleteOutput removes an output of the main graph, and leaves the nodes that compute it.
func DeleteOutput(m *model.Model, name string) (*model.Model, error) {
	outputs := raw.Of(m.Graph()).GetOutput()
	switch {
	case !drop(&outputs, func(_ int, out *onnxpb.ValueInfoProto) bool { return out.GetName() == name }):
		return nil, fmt.Errorf("the model has no output %q", name)
	case len(outputs) == 0:
		return nil, errors.New("a model needs an output; add another first")
	}
	return changeGraph(m.Graph(), func(p *onnxpb.GraphProto) { p.Output = outputs }), nil
}
