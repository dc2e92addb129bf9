package edit

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// A metadataField is the metadata_props of one message that describes a value: an initializer or a declaration.
type metadataField struct {
	list entries
	set  func(graph *onnxpb.GraphProto, list entries)
}

// OnValue returns the holder of a value's metadata. A new entry is added to the value's initializer, or else to its
// declaration. A value that has neither gets a value_info, which is removed again when its last entry is deleted.
func OnValue(v model.Value) Holder {
	fields := slices.Concat(initializerMetadata(v), declarationMetadata(v))
	if len(fields) == 0 {
		fields = []metadataField{{set: func(p *onnxpb.GraphProto, list entries) {
			p.ValueInfo = append(p.ValueInfo, &onnxpb.ValueInfoProto{Name: new(v.Name()), MetadataProps: list})
		}}}
	}
	h := Holder{model: v.Graph().Model(), name: fmt.Sprintf("value %q", v.Name())}
	for _, s := range fields {
		h.lists = append(h.lists, s.list)
	}
	h.rewrite = func(lists []entries) *model.Model {
		return changeGraph(v.Graph(), func(p *onnxpb.GraphProto) {
			for i, s := range fields {
				if !slices.Equal(lists[i], s.list) {
					s.set(p, lists[i])
				}
			}
		})
	}
	return h
}

func initializerMetadata(v model.Value) []metadataField {
	t, ok := v.Initializer()
	if !ok {
		return nil
	}
	old := raw.Of(t)
	return []metadataField{{old.GetMetadataProps(), func(p *onnxpb.GraphProto, list entries) {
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

func declarationMetadata(v model.Value) []metadataField {
	type declarations = []*onnxpb.ValueInfoProto
	var fields []metadataField
	add := func(field func(*onnxpb.GraphProto) *declarations, removeIfEmpty bool) {
		old := *field(raw.Of(v.Graph()))
		i := slices.IndexFunc(old, func(d *onnxpb.ValueInfoProto) bool { return d.GetName() == v.Name() })
		if i < 0 {
			return
		}
		fields = append(fields, metadataField{old[i].GetMetadataProps(), func(p *onnxpb.GraphProto, list entries) {
			now := changeItem(old, i, func(d *onnxpb.ValueInfoProto) { d.MetadataProps = list })
			if removeIfEmpty && proto.Equal(now[i], &onnxpb.ValueInfoProto{Name: now[i].Name}) {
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
	return fields
}
