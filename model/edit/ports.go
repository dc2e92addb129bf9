package edit

import (
	"errors"
	"fmt"

	"onnxtui/internal/base/irversion"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// portDeclaration returns the declaration that makes a value of the main graph an input or an output.
func portDeclaration(types *infer.Result, v model.Value) (*onnxpb.ValueInfoProto, error) {
	return portDeclarationOfType(v, types.Declarable(v))
}

func portDeclarationOfType(v model.Value, t model.Type) (*onnxpb.ValueInfoProto, error) {
	switch {
	case v.Graph() != v.Graph().Model().Graph():
		return nil, fmt.Errorf("%q exists only inside %s; use a value of the main graph", v.Name(), v.Graph().Path())
	case !isDeclarable(&t):
		return nil, fmt.Errorf("the type of %q is not known; run `onnxtui check` to find problems in the nodes before it", v.Name())
	}
	return &onnxpb.ValueInfoProto{Name: new(v.Name()), Type: t.Proto()}, nil
}

// AddOutput makes a value of the main graph its last output, with its inferred type.
func AddOutput(types *infer.Result, v model.Value) (*model.Model, error) {
	return AddOutputOfType(v, types.Declarable(v))
}

// AddOutputOfType is like [AddOutput] for a caller that knows the type.
func AddOutputOfType(v model.Value, t model.Type) (*model.Model, error) {
	info, err := portDeclarationOfType(v, t)
	if err != nil {
		return nil, err
	}
	if v.IsOutput() {
		return v.Graph().Model(), nil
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

// AddInput appends an input to the model. Nodes that already use the undefined name then consume the new input.
func AddInput(m *model.Model, name string, t model.Type) (*model.Model, error) {
	switch {
	case name == "":
		return nil, errors.New("an input needs a name")
	case isDefinedInScope(m.Graph(), name):
		return nil, fmt.Errorf("there is a value %q already; choose another name, or cut the model there with `graph extract from=`", name)
	case !isDeclarable(&t):
		return nil, errors.New("an input needs an element type")
	}
	info := &onnxpb.ValueInfoProto{Name: &name, Type: t.Proto()}
	return changeGraph(m.Graph(), func(p *onnxpb.GraphProto) { p.Input = append(p.Input, info) }), nil
}

func checkInput(v model.Value) error {
	if v.Graph() != v.Graph().Model().Graph() || !v.IsInput() {
		return fmt.Errorf("%q is not an input of the model", v.Name())
	}
	if v.Type().Kind != model.TensorKind {
		return fmt.Errorf("%q is %s, and not a tensor", v.Name(), v.Type())
	}
	return nil
}

// BindInput turns an input into an initializer, replacing any default value. The tensor must be in memory and match the
// input's type.
func BindInput(in model.Value, t model.Tensor) (*model.Model, error) {
	if err := checkInput(in); err != nil {
		return nil, err
	}
	if in.Type().Contradicts(t.Type()) {
		return nil, fmt.Errorf("%q is %s, and the values are %s", in.Name(), in.Type(), t.Type())
	}
	weight, isListed := raw.Shallow(raw.Of(t)), in.Graph().Model().Header().IRVersion < irversion.UnlistedInitializers
	weight.Name = new(in.Name())
	return changeGraph(in.Graph(), func(p *onnxpb.GraphProto) {
		dropInitializers(p, func(name string) bool { return name == in.Name() })
		p.Initializer = append(p.Initializer, weight)
		changeEach(&p.Input, func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
			switch {
			case info.GetName() != in.Name():
				return info
			case isListed:
				return withType(info, t.Type())
			}
			return nil
		})
	}), nil
}
