package patch

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// An inliner copies the nodes of a branch or a function into the graph of the calling node.
type inliner struct {
	*Patch
	call      model.Node
	prefix    string // for the names of a function's nodes and values
	arguments op.CallAttributes
	names     map[model.Value]string

	// isInPlace is set if the nodes stay in their graphs, and only the names that shadow outer names change.
	isInPlace bool
}

// Inline replaces n by the nodes of g, which is one of its branches, or the body of the function that n calls. A branch must have no
// sparse initializer. The nodes and their subgraphs are copied from the old snapshot, so a replacement of a node inside g does not
// reach the copy.
func (p *Patch) Inline(n model.Node, g *model.Graph) {
	in := &inliner{Patch: p, call: n, names: map[model.Value]string{}}
	if f := n.Function(); f != nil && f.Body() == g {
		in.prefix, in.arguments = cmp.Or(n.Name(), cmp.Or(n.Outputs()...), f.Name())+"/", argumentsOf(n)
		for slot, port := range g.DeclaredInputs() {
			if v, named := g.Value(port.Name); named {
				in.names[v] = append(n.Inputs(), "")[min(slot, n.NumInputs())]
			}
		}
	}
	var identities []*onnxpb.NodeProto
	for _, t := range raw.Of(g).GetInitializer() {
		v, _ := g.Value(t.GetName())
		in.storeTensor(n.Graph(), withName(t, in.nameOf(v)))
	}
	for slot, name := range n.Outputs()[:min(n.NumOutputs(), g.NumOutputs())] {
		result, _ := g.Value(g.Output(slot).Name)
		switch _, isNamed := in.names[result]; {
		case name == "":
		case !isNamed && result.Graph() == g && !p.isShadowedInSubgraph(g, name):
			in.names[result] = name
		default:
			identity := &onnxpb.NodeProto{OpType: new("Identity"), Input: []string{in.nameOf(result)}, Output: []string{name}}
			identities = append(identities, identity)
		}
	}
	p.Replace(n, append(in.copyNodes(g), identities...)...)
}

// argumentsOf returns a call's attributes over the function's defaults. A reference to an attribute of the enclosing function
// stays a reference.
func argumentsOf(call model.Node) op.CallAttributes {
	arguments := op.CallAttributes{}
	for _, a := range slices.Concat(call.Function().AttributeDefaults(), call.Attributes()) {
		arguments[a.Name()] = a
	}
	return arguments
}

// nameOf returns the name of v after inlining. A branch's value keeps its name, unless another graph uses that name too.
func (in *inliner) nameOf(v model.Value) string {
	name, isNamed := in.names[v]
	switch {
	case isNamed:
		return name
	case in.prefix != "":
		name = in.Fresh(in.prefix + v.Name())
	case in.isInPlace && shadowsOuterValue(v), !in.isInPlace && in.isInside(v.Graph()) && in.isDefinedElsewhere(v):
		name = in.Fresh(v.Name())
	default:
		name = v.Name()
	}
	in.names[v] = name
	return name
}

func (in *inliner) isInside(g *model.Graph) bool {
	owner, nested := g.Owner()
	if !nested {
		return false
	}
	enclosing, _ := owner.Within(in.call.Graph())
	return enclosing == in.call
}

func (in *inliner) isDefinedElsewhere(v model.Value) bool {
	_, isOuter := in.call.Graph().Value(v.Name())
	return isOuter || slices.ContainsFunc(in.subgraphsDefining(v.Name()), func(g *model.Graph) bool { return g != v.Graph() })
}

func (in *inliner) rename(g *model.Graph, name string) string {
	if v, defined := g.Value(name); defined {
		return in.nameOf(v)
	}
	return name
}

func (in *inliner) copyNodes(g *model.Graph) (nodes []*onnxpb.NodeProto) {
	rename := func(name string) string { return in.rename(g, name) }
	for n := range g.Nodes() {
		copied := WithNames(in.withSubgraphs(n), mapNames(raw.Of(n).GetInput(), rename), mapNames(raw.Of(n).GetOutput(), rename))
		if in.prefix != "" {
			copied.Name = new(in.FreshNodeName(in.prefix + cmp.Or(n.Name(), n.OpType())))
			copied.Attribute = in.resolveReferences(copied.GetAttribute())
		} else if n.Name() != "" && !in.isInPlace && in.isNodeNameShared(n.Name()) {
			copied.Name = new(in.FreshNodeName(n.Name()))
		}
		if len(copied.GetMetadataProps()) == 0 && !in.isInPlace {
			copied.MetadataProps = raw.Of(in.call).GetMetadataProps()
		}
		nodes = append(nodes, copied)
	}
	return nodes
}

func (in *inliner) withSubgraphs(n model.Node) *onnxpb.NodeProto {
	subgraphs := n.Subgraphs()
	return WithSubgraphs(raw.Of(n), func(old *onnxpb.GraphProto) *onnxpb.GraphProto {
		return in.copyGraph(subgraphs[slices.IndexFunc(subgraphs, func(sub *model.Graph) bool { return raw.Of(sub) == old })])
	})
}

// resolveReferences replaces attribute references with the caller's attributes. It drops a reference that the caller omits, so
// that the operator's default applies.
func (in *inliner) resolveReferences(attributes []*onnxpb.AttributeProto) (resolved []*onnxpb.AttributeProto) {
	for _, a := range attributes {
		if given, isGiven := in.arguments[a.GetRefAttrName()]; a.GetRefAttrName() == "" {
			resolved = append(resolved, a)
		} else if isGiven {
			renamed := raw.Shallow(raw.Of(given))
			renamed.Name, resolved = a.Name, append(resolved, renamed)
		}
	}
	return resolved
}

func (in *inliner) copyGraph(g *model.Graph) *onnxpb.GraphProto {
	copied := raw.Shallow(raw.Of(g))
	declarations := func(list []*onnxpb.ValueInfoProto) (renamed []*onnxpb.ValueInfoProto) {
		for _, info := range list {
			info = raw.Shallow(info)
			info.Name, renamed = new(in.rename(g, info.GetName())), append(renamed, info)
		}
		return renamed
	}
	copied.Input, copied.Output = declarations(copied.GetInput()), declarations(copied.GetOutput())
	copied.ValueInfo = declarations(copied.GetValueInfo())
	copied.Node, copied.Initializer, copied.SparseInitializer, copied.QuantizationAnnotation = in.copyNodes(g), nil, nil, nil
	for _, t := range raw.Of(g).GetInitializer() {
		copied.Initializer = append(copied.Initializer, withName(t, in.rename(g, t.GetName())))
	}
	for _, t := range raw.Of(g).GetSparseInitializer() {
		t = raw.Shallow(t)
		t.Values = withName(t.GetValues(), in.rename(g, t.GetValues().GetName()))
		copied.SparseInitializer = append(copied.SparseInitializer, t)
	}
	for _, annotation := range raw.Of(g).GetQuantizationAnnotation() {
		annotation = proto.CloneOf(annotation)
		annotation.TensorName = new(in.rename(g, annotation.GetTensorName()))
		for _, parameter := range annotation.GetQuantParameterTensorNames() {
			parameter.Value = new(in.rename(g, parameter.GetValue()))
		}
		copied.QuantizationAnnotation = append(copied.QuantizationAnnotation, annotation)
	}
	return copied
}
