package edit

import (
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// CastInput changes the element type of an input, and inserts a Cast to the old type. The input keeps its name.
// To cast the inputs of one node, see [CastInputs].
func CastInput(in model.Value, to model.Elem) (*model.Model, error) {
	return Preprocessing{Type: to}.Apply(in)
}

// CastOutput changes the element type of an output by inserting a Cast. The output keeps its name, and its consumers still
// receive the old type.
func CastOutput(out model.Value, to model.Elem) (*model.Model, error) {
	g := out.Graph()
	if g != g.Model().Graph() || !out.IsOutput() {
		return nil, fmt.Errorf("%q is not an output of the model", out.Name())
	}
	t := g.Output(out.OutputIndex()).Type
	switch {
	case t.Kind != model.TensorKind:
		return nil, fmt.Errorf("%q is %s, and not a tensor", out.Name(), t)
	case t.Elem == to:
		return g.Model(), nil
	case out.IsInput():
		return nil, fmt.Errorf("%q is an input too, so its name cannot have two types; add an Identity and make that the output",
			out.Name())
	}
	if err := checkCast(g, t.Elem, to); err != nil {
		return nil, err
	}
	w := nodeWriter{graph: g, namer: g.Model().Namer()}
	inner := w.namer.Fresh(out.Name() + "_" + t.Elem.String())
	w.cast(inner, inner, to)
	w.nodes[0].Output[0], t.Elem = out.Name(), to
	renamed, err := RenameValue(out, inner)
	if err != nil {
		return nil, err
	}
	return changeGraph(renamed.Graph(), func(p *onnxpb.GraphProto) {
		p.Node, p.Output = append(p.Node, w.nodes...), withPortType(raw.Of(g).GetOutput(), out.Name(), t)
	}), nil
}

// withPortType returns a copy of ports in which the ports with the given name have type t.
func withPortType(ports []*onnxpb.ValueInfoProto, name string, t model.Type) []*onnxpb.ValueInfoProto {
	changeEach(&ports, func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
		if info.GetName() == name {
			return withType(info, t)
		}
		return info
	})
	return ports
}

// checkCast returns an error if Cast does not support the types at the graph's opset.
func checkCast(g *model.Graph, from, to model.Elem) error {
	const castToIsIntSince = 6
	version, _ := g.OpsetVersion(model.DefaultDomain)
	if version < castToIsIntSince {
		return errors.New("a Cast needs opset 6 or later of the default domain; run `opset convert 7` first")
	}
	casts := func(s *opset.Schema) bool {
		in, _ := s.Input(0)
		out, _ := s.Output(0)
		return in.Types.Admits(model.TensorOf(from)) && out.Types.Admits(model.TensorOf(to))
	}
	versions := opset.Versions(model.DefaultDomain, "Cast")
	switch i := slices.IndexFunc(versions, casts); {
	case i < 0:
		return fmt.Errorf("no Cast turns %s into %s", from, to)
	case versions[i].Since() > version:
		return fmt.Errorf("a Cast from %s to %s needs opset %d; run `opset convert %[3]d` first", from, to, versions[i].Since())
	}
	return nil
}
