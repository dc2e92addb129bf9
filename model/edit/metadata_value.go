package edit

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A site is one message in which a value's metadata can stand.
type site struct {
	list entries
	set  func(graph *onnxpb.GraphProto, list entries)
}

// OnValue returns the holder of a value's metadata. A new entry goes to the
// value's initializer, or else to its declaration. A value that has neither
// gets a value_info, which goes again with its last entry.
func OnValue(v model.Value) Holder {
	sites := slices.Concat(initializerSites(v), declarationSites(v))
	if len(sites) == 0 {
		sites = []site{{set: func(p *onnxpb.GraphProto, list entries) {
			p.ValueInfo = append(p.ValueInfo, &onnxpb.ValueInfoProto{Name: new(v.Name()), MetadataProps: list})
		}}}
	}
	h := Holder{model: v.Graph().Model(), name: fmt.Sprintf("value %q", v.Name())}
	for _, s := range sites {
		h.lists = append(h.lists, s.list)
	}
	h.rewrite = func(lists []entries) *model.Model {
		return changeGraph(v.Graph(), func(p *onnxpb.GraphProto) {
			for i, s := range sites {
				if !slices.Equal(lists[i], s.list) {
					s.set(p, lists[i])
				}
			}
		})
	}
	return h
}

func initializerSites(v model.Value) []site {
	t, ok := v.Initializer()
	if !ok {
		return nil
	}
	old := raw.Of(t)
	return []site{{old.GetMetadataProps(), func(p *onnxpb.GraphProto, list entries) {
		changed := raw.Shallow(old)
		changed.MetadataProps = list
		if i := slices.Index(p.GetInitializer(), old); i >= 0 {
			p.Initializer = raw.Replace(p.GetInitializer(), i, changed)
			return
		}
		i := slices.IndexFunc(p.GetSparseInitializer(), func(s *onnxpb.SparseTensorProto) bool { return s.GetValues() == old })
		p.SparseInitializer = changeItem(p.GetSparseInitializer(), i, func(s *onnxpb.SparseTensorProto) { s.Values = changed })
	}}}
}

func declarationSites(v model.Value) []site {
	type declarations = []*onnxpb.ValueInfoProto
	var sites []site
	add := func(field func(*onnxpb.GraphProto) *declarations, mayVanish bool) {
		old := *field(raw.Of(v.Graph()))
		i := slices.IndexFunc(old, func(d *onnxpb.ValueInfoProto) bool { return d.GetName() == v.Name() })
		if i < 0 {
			return
		}
		sites = append(sites, site{old[i].GetMetadataProps(), func(p *onnxpb.GraphProto, list entries) {
			now := changeItem(old, i, func(d *onnxpb.ValueInfoProto) { d.MetadataProps = list })
			if mayVanish && proto.Equal(now[i], &onnxpb.ValueInfoProto{Name: now[i].Name}) {
				now = slices.Delete(now, i, i+1)
			}
			*field(p) = now
		}})
	}
	// A function's inputs and outputs are bare names.
	if f := v.Graph().Function(); f == nil || f.Body() != v.Graph() {
		add(func(p *onnxpb.GraphProto) *declarations { return &p.Input }, false)
		add(func(p *onnxpb.GraphProto) *declarations { return &p.Output }, false)
	}
	add(func(p *onnxpb.GraphProto) *declarations { return &p.ValueInfo }, true)
	return sites
}
