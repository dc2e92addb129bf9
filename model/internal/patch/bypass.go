package patch

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// Bypass removes a node whose outputs equal other values, one for each slot. The zero Value stands for an output that nothing reads.
// An output of the graph keeps its name, through an Identity if it must. Call it in the order of the nodes.
// It reports false, and changes nothing, for an Identity that has to stay.
func (p *Patch) Bypass(n model.Node, equals ...model.Value) bool {
	var identities []*onnxpb.NodeProto
	for slot, source := range equals {
		out, named := n.Output(slot)
		if !named || source == (model.Value{}) || !out.IsUsed() {
			continue
		}
		if source = p.Resolve(source); p.replaceUses(out, source) {
			continue
		}
		if n.OpType() == "Identity" && n.Domain() == model.DefaultDomain {
			return false
		}
		identity := &onnxpb.NodeProto{
			OpType: new("Identity"), Input: []string{source.Name()}, Output: []string{out.Name()}, MetadataProps: raw.Of(n).GetMetadataProps(),
		}
		if len(identities) == 0 {
			identity.Name = raw.Of(n).Name
		}
		identities = append(identities, identity)
	}
	p.Replace(n, identities...)
	return true
}

// Resolve returns the value that the readers of another will read.
func (p *Patch) Resolve(v model.Value) model.Value {
	for {
		next, isForwarded := p.replacements[v]
		if !isForwarded {
			return v
		}
		v = next
	}
}

// Merge has the readers of a weight read an equal one. It reports false if they cannot.
func (p *Patch) Merge(weight, into model.Value) bool {
	p.graphChanges(weight.Graph()) // which loses the weight
	return !weight.IsOutput() && p.replaceUses(weight, into)
}

func (p *Patch) replaceUses(v, to model.Value) bool {
	_, keepsName := p.renames[v]
	_, _, isComputed := to.Producer()
	switch {
	case keepsName || p.isShadowedInSubgraph(v.Graph(), to.Name()):
		return false
	case v.IsOutput():
		if _, isRenamed := p.renames[to]; !isComputed || isRenamed || to.IsOutput() || to.Graph() != v.Graph() || p.isShadowedInSubgraph(v.Graph(), v.Name()) {
			return false
		}
		p.renames[to] = v.Name()
	case to.Graph() != v.Graph() && p.isShadowedIn(v.Graph(), to):
		return false
	case slices.ContainsFunc(v.Uses(), func(use model.Use) bool { return use.Slot < 0 }):
		return false // a subgraph returns it
	}
	p.replacements[v] = to
	return true
}

// isShadowedIn reports whether an outer value's name means another value in a graph.
func (p *Patch) isShadowedIn(g *model.Graph, outer model.Value) bool {
	seen, _ := g.Value(outer.Name())
	return seen != outer
}

// subgraphsDefining returns the subgraphs that have a value of their own with a name.
func (p *Patch) subgraphsDefining(name string) []*model.Graph {
	if p.subgraphsByName == nil {
		p.subgraphsByName = map[string][]*model.Graph{}
		for sub := range p.model.Graphs() {
			if _, nested := sub.Owner(); nested {
				for v := range sub.Values() {
					p.subgraphsByName[v.Name()] = append(p.subgraphsByName[v.Name()], sub)
				}
			}
		}
	}
	return p.subgraphsByName[name]
}

// isShadowedInSubgraph reports whether a subgraph of a graph, at any depth, has a value of its own with a name.
func (p *Patch) isShadowedInSubgraph(g *model.Graph, name string) bool {
	return slices.ContainsFunc(p.subgraphsDefining(name), func(sub *model.Graph) bool {
		owner, _ := sub.Owner()
		_, isBelow := owner.Within(g)
		return isBelow
	})
}

// nameIn returns what a name of the old snapshot, or a fresh one, becomes in a graph.
func (p *Patch) nameIn(g *model.Graph, name string) string {
	v, isOld := g.Value(name)
	if !isOld {
		return name
	}
	v = p.Resolve(v)
	if renamed, isRenamed := p.renames[v]; isRenamed {
		return renamed
	}
	return v.Name()
}
