package edit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

type entries = []*onnxpb.StringStringEntryProto

// A Holder is a part of a model that has metadata.
type Holder struct {
	model *model.Model
	name  string

	// A value's entries may be spread over several messages, with one list each. A new entry is added to the first list.
	lists   []entries
	rewrite func(lists []entries) *model.Model
}

// OnModel returns the holder of the model's own metadata.
func OnModel(m *model.Model) Holder {
	return Holder{m, "the model", []entries{raw.Of(m).Root.GetMetadataProps()}, func(lists []entries) *model.Model {
		return changeRoot(m, func(root *onnxpb.ModelProto) { root.MetadataProps = lists[0] })
	}}
}

// OnGraph returns the holder of a graph's metadata, or of a function's if g is its body.
func OnGraph(g *model.Graph) Holder {
	name := fmt.Sprintf("graph %q", g.Name())
	if f := g.Function(); f != nil && f.Body() == g {
		name = fmt.Sprintf("function %q", f.Name())
	}
	return Holder{g.Model(), name, []entries{raw.Of(g).GetMetadataProps()}, func(lists []entries) *model.Model {
		return changeGraph(g, func(p *onnxpb.GraphProto) { p.MetadataProps = lists[0] })
	}}
}

// OnNode returns the holder of a node's metadata.
func OnNode(n model.Node) Holder {
	name := fmt.Sprintf("node %q", n.Name())
	if n.Name() == "" {
		name = fmt.Sprintf("the %s node that gives %q", n.OpType(), cmp.Or(n.Outputs()...))
	}
	return Holder{n.Graph().Model(), name, []entries{raw.Of(n).GetMetadataProps()}, func(lists []entries) *model.Model {
		return changeNode(n, func(p *onnxpb.NodeProto) { p.MetadataProps = lists[0] })
	}}
}

// String describes the holder, as in `node "conv1"`.
func (h Holder) String() string { return h.name }

// Metadata returns the holder's entries, in order.
func (h Holder) Metadata() []model.Entry {
	var all []model.Entry
	for _, e := range slices.Concat(h.lists...) {
		all = append(all, model.Entry{Key: e.GetKey(), Value: e.GetValue()})
	}
	return all
}

// SetMetadata gives key a value. An existing entry keeps its place, and any
// later ones with the same key are dropped.
func (h Holder) SetMetadata(key, value string) (*model.Model, error) {
	if key == "" && !h.has(key) {
		return nil, errors.New("a metadata key cannot be empty")
	}
	lists, found := make([]entries, len(h.lists)), false
	for i, list := range h.lists {
		for _, e := range list {
			if e.GetKey() == key {
				if found {
					continue
				}
				if found = true; e.GetValue() != value {
					e = raw.Shallow(e)
					e.Value = &value
				}
			}
			lists[i] = append(lists[i], e)
		}
	}
	if !found {
		lists[0] = append(lists[0], &onnxpb.StringStringEntryProto{Key: &key, Value: &value})
	}
	if slices.EqualFunc(lists, h.lists, slices.Equal) {
		return h.model, nil
	}
	return h.rewrite(lists), nil
}

// DeleteMetadata removes every entry with this key, and fails if there is none.
func (h Holder) DeleteMetadata(key string) (*model.Model, error) {
	if !h.has(key) {
		return nil, fmt.Errorf("%s has no metadata key %q%s", h, key, spell.Hint(key, slices.Values(h.keys())))
	}
	lists := make([]entries, len(h.lists))
	for i, list := range h.lists {
		lists[i] = raw.Without(list, func(e *onnxpb.StringStringEntryProto) bool { return e.GetKey() == key })
	}
	return h.rewrite(lists), nil
}

// DedupeMetadata removes duplicate keys from the model's metadata, keeping the first position of each key. If the
// duplicates have different values, keepLast keeps the last value; without keepLast, those duplicates all stay.
func DedupeMetadata(m *model.Model, keepLast bool) *model.Model {
	list, last, seen := raw.Of(m).Root.GetMetadataProps(), map[string]*onnxpb.StringStringEntryProto{}, map[string]bool{}
	for _, e := range list {
		last[e.GetKey()] = e
	}
	conflicting := map[string]bool{}
	for _, e := range list {
		conflicting[e.GetKey()] = conflicting[e.GetKey()] || e.GetValue() != last[e.GetKey()].GetValue()
	}
	if !changeEach(&list, func(_ int, e *onnxpb.StringStringEntryProto) *onnxpb.StringStringEntryProto {
		switch key := e.GetKey(); {
		case conflicting[key] && !keepLast:
			return e
		case seen[key]:
			return nil
		default:
			seen[key] = true
			return last[key]
		}
	}) {
		return m
	}
	return changeRoot(m, func(root *onnxpb.ModelProto) { root.MetadataProps = list })
}

func (h Holder) has(key string) bool { return slices.Contains(h.keys(), key) }

func (h Holder) keys() []string {
	var keys []string
	for _, e := range h.Metadata() {
		keys = append(keys, e.Key)
	}
	return keys
}
