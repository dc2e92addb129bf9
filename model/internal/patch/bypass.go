package patch

import (
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// Bypass removes a node whose outputs equal other values, the sources, one for each slot. Pass the zero Value for an unused output. A
// graph output keeps its name, through an Identity if needed. Call Bypass in topological order. It reports false, and changes
// nothing, for an Identity that must stay.
func (p *Patch) Bypass(n model.Node, sources ...model.Value) bool {
	var identities []*onnxpb.NodeProto
	for slot, source := range sources {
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
			OpType: new("Identity"), Input: []string{source.Name()}, Output: []string{out.Name()},
			MetadataProps: raw.Of(n).GetMetadataProps(),
		}
		if len(identities) == 0 {
			identity.Name = raw.Of(n).Name
		}
		identities = append(identities, identity)
	}
	p.Replace(n, identities...)
	return true
}

// Resolve returns the value that the consumers of v will read after the patch.
func (p *Patch) Resolve(v model.Value) model.Value {
	for {
		next, isReplaced := p.replacements[v]
		if !isReplaced {
			return v
		}
		v = next
	}
}

// Merge makes the consumers of an initializer read an equal initializer instead. It reports false if that is not possible.
func (p *Patch) Merge(weight, into model.Value) bool {
	p.graphChanges(weight.Graph()) // marks the graph as changed, so that the dead initializer is removed
	return !weight.IsOutput() && p.replaceUses(weight, into)
}

// replaceUses makes the consumers of v read to instead, and reports whether that is possible.
func (p *Patch) replaceUses(v, to model.Value) bool {
	_, keepsName := p.renames[v]
	_, _, isComputed := to.Producer()
	switch {
	case keepsName || p.isShadowedInSubgraph(v.Graph(), to.Name()):
		return false
	case v.IsOutput():
		_, isRenamed := p.renames[to]
		canRename := isComputed && !isRenamed && !to.IsOutput() && to.Graph() == v.Graph()
		if !canRename || p.isShadowedInSubgraph(v.Graph(), v.Name()) {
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

// isShadowedIn reports whether the name of an outer value refers to a different value in g.
func (p *Patch) isShadowedIn(g *model.Graph, outer model.Value) bool {
	seen, _ := g.Value(outer.Name())
	return seen != outer
}

// subgraphsDefining returns the subgraphs that define a value with the name.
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

// isShadowedInSubgraph reports whether a subgraph of g, at any depth, defines a value with the name.
func (p *Patch) isShadowedInSubgraph(g *model.Graph, name string) bool {
	return slices.ContainsFunc(p.subgraphsDefining(name), func(sub *model.Graph) bool {
		owner, _ := sub.Owner()
		_, isBelow := owner.Within(g)
		return isBelow
	})
}

// nameIn returns the new name, in g, for a name from the old snapshot. A new name is returned unchanged.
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
