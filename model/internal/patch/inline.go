package patch

import (
	"cmp"
	"slices"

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
	arguments op.Arguments
	names     map[model.Value]string

	// isInPlace is set if the nodes stay in their graphs, and only the names that shadow outer names change.
	isInPlace bool
}

// Inline inlines a graph: it replaces n by the nodes of one of its branches, or of the function that n calls. A branch must have
// no sparse initializer. Nested subgraphs are copied unchanged, so the patch must contain only Lifts, and none inside g.
func (p *Patch) Inline(n model.Node, g *model.Graph) {
	l := &inliner{Patch: p, call: n, names: map[model.Value]string{}}
	if f := n.Function(); f != nil && f.Body() == g {
		l.prefix, l.arguments = cmp.Or(n.Name(), cmp.Or(n.Outputs()...), f.Name())+"/", argumentsOf(n)
		for slot, port := range g.DeclaredInputs() {
			if v, named := g.Value(port.Name); named {
				l.names[v] = append(n.Inputs(), "")[min(slot, n.NumInputs())]
			}
		}
	}
	var identities []*onnxpb.NodeProto
	for _, t := range raw.Of(g).GetInitializer() {
		v, _ := g.Value(t.GetName())
		l.storeTensor(n.Graph(), withName(t, l.nameOf(v)))
	}
	for slot, name := range n.Outputs()[:min(n.NumOutputs(), g.NumOutputs())] {
		result, _ := g.Value(g.Output(slot).Name)
		switch _, isNamed := l.names[result]; {
		case name == "":
		case !isNamed && result.Graph() == g && !p.isShadowedInSubgraph(g, name):
			l.names[result] = name
		default:
			identity := &onnxpb.NodeProto{OpType: new("Identity"), Input: []string{l.nameOf(result)}, Output: []string{name}}
			identities = append(identities, identity)
		}
	}
	p.Replace(n, append(l.copyNodes(g), identities...)...)
}

// argumentsOf returns a call's attributes over the function's defaults. A reference to an attribute of the enclosing function
// stays a reference.
func argumentsOf(call model.Node) op.Arguments {
	arguments := op.Arguments{}
	for _, a := range slices.Concat(call.Function().AttributeDefaults(), call.Attributes()) {
		arguments[a.Name()] = a
	}
	return arguments
}

// nameOf returns the name of v after inlining. A branch's value keeps its name, unless another graph uses that name too.
func (l *inliner) nameOf(v model.Value) string {
	name, isNamed := l.names[v]
	switch {
	case isNamed:
		return name
	case l.prefix != "":
		name = l.Fresh(l.prefix + v.Name())
	case l.isInPlace && shadowsOuterValue(v), !l.isInPlace && l.isInside(v.Graph()) && l.isDefinedElsewhere(v):
		name = l.Fresh(v.Name())
	default:
		name = v.Name()
	}
	l.names[v] = name
	return name
}

func (l *inliner) isInside(g *model.Graph) bool {
	owner, nested := g.Owner()
	if !nested {
		return false
	}
	around, _ := owner.Within(l.call.Graph())
	return around == l.call
}

func (l *inliner) isDefinedElsewhere(v model.Value) bool {
	_, isOuter := l.call.Graph().Value(v.Name())
	return isOuter || slices.ContainsFunc(l.subgraphsDefining(v.Name()), func(g *model.Graph) bool { return g != v.Graph() })
}

func (l *inliner) rename(g *model.Graph, name string) string {
	if v, defined := g.Value(name); defined {
		return l.nameOf(v)
	}
	return name
}

func (l *inliner) copyNodes(g *model.Graph) (nodes []*onnxpb.NodeProto) {
	rename := func(name string) string { return l.rename(g, name) }
	for n := range g.Nodes() {
		own := raw.Shallow(l.withSubgraphs(n))
		own.Input, own.Output = mapNames(own.GetInput(), rename), mapNames(own.GetOutput(), rename)
		if l.prefix != "" {
			own.Name, own.Attribute = new(l.FreshNodeName(l.prefix+cmp.Or(n.Name(), n.OpType()))), l.resolveReferences(own.GetAttribute())
		} else if n.Name() != "" && !l.isInPlace && l.isNodeNameShared(n.Name()) {
			own.Name = new(l.FreshNodeName(n.Name()))
		}
		if len(own.GetMetadataProps()) == 0 && !l.isInPlace {
			own.MetadataProps = raw.Of(l.call).GetMetadataProps()
		}
		nodes = append(nodes, own)
	}
	return nodes
}

func (l *inliner) withSubgraphs(n model.Node) *onnxpb.NodeProto {
	subgraphs := n.Subgraphs()
	return WithSubgraphs(raw.Of(n), func(old *onnxpb.GraphProto) *onnxpb.GraphProto {
		return l.copyGraph(subgraphs[slices.IndexFunc(subgraphs, func(sub *model.Graph) bool { return raw.Of(sub) == old })])
	})
}

// resolveReferences replaces attribute references with the caller's attributes. It drops a reference that the caller omits, so
// that the operator's default applies.
func (l *inliner) resolveReferences(attributes []*onnxpb.AttributeProto) (resolved []*onnxpb.AttributeProto) {
	for _, a := range attributes {
		if given, isGiven := l.arguments[a.GetRefAttrName()]; a.GetRefAttrName() == "" {
			resolved = append(resolved, a)
		} else if isGiven {
			renamed := raw.Shallow(raw.Of(given))
			renamed.Name, resolved = a.Name, append(resolved, renamed)
		}
	}
	return resolved
}

func (l *inliner) copyGraph(g *model.Graph) *onnxpb.GraphProto {
	own := raw.Shallow(raw.Of(g))
	declarations := func(list []*onnxpb.ValueInfoProto) (renamed []*onnxpb.ValueInfoProto) {
		for _, info := range list {
			info = raw.Shallow(info)
			info.Name, renamed = new(l.rename(g, info.GetName())), append(renamed, info)
		}
		return renamed
	}
	own.Input, own.Output, own.ValueInfo = declarations(own.GetInput()), declarations(own.GetOutput()), declarations(own.GetValueInfo())
	own.Node, own.Initializer, own.SparseInitializer = l.copyNodes(g), nil, nil
	for _, t := range raw.Of(g).GetInitializer() {
		own.Initializer = append(own.Initializer, withName(t, l.rename(g, t.GetName())))
	}
	for _, t := range raw.Of(g).GetSparseInitializer() {
		t = raw.Shallow(t)
		t.Values, own.SparseInitializer = withName(t.GetValues(), l.rename(g, t.GetValues().GetName())), append(own.SparseInitializer, t)
	}
	return own
}
