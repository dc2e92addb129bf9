// Package diff says how two models differ.
//
// Nodes are matched by name and by structure, so an export that only numbers its
// names anew reads as renames. Weights are compared value by value, streamed.
package diff

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/model"
	"onnxtui/model/infer"
)

// A Kind is what happened to a part.
type Kind string

// The kinds. A part that is renamed and changed has one Change of each kind.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
	Renamed Kind = "renamed"
)

// A Part is the sort of thing that differs.
type Part string

// The parts.
const (
	Header   Part = "header"
	Metadata Part = "metadata"
	Opset    Part = "opset"
	Input    Part = "input"
	Output   Part = "output"
	Node     Part = "node"
	Weight   Part = "weight"
	Value    Part = "value"
	Function Part = "function"
	Graph    Part = "graph"
	Training Part = "training"
	Devices  Part = "devices"
)

// A Change is one difference.
type Change struct {
	Kind Kind
	Part Part

	// Cosmetic is set if it cannot alter what the model computes or how it is called:
	// inner names, documentation, metadata, and attributes that only spell out a default.
	Cosmetic bool

	// Name is that in the second model, unless the part was removed.
	Name   string
	Detail string

	// Module is the module that reads a weight whose name does not tell, such as "encoder.layer.0.query" for "val_100".
	Module string

	// Largest is the greatest difference between two values of a tensor, if any was found.
	Largest float64

	// Graph, with Node or Value if they are set, is where in the second model the part is, or was.
	Graph *model.Graph
	Node  model.Node
	Value model.Value
}

// Compare returns what makes b of a, the cosmetic changes last. It fails only if ctx
// is done; data that cannot be read is a Change that says so.
func Compare(ctx context.Context, a, b *model.Model) ([]Change, error) {
	c := newComparison(ctx)
	if a == b {
		return nil, nil
	}
	c.entries(Header, header(a), header(b))
	c.entries(Metadata, a.Metadata(), b.Metadata())
	c.entries(Opset, imports(a.Opsets()), imports(b.Opsets()))
	c.graphs(a.Graph(), b.Graph())
	c.functions(a.Functions(), b.Functions())
	c.training(a.TrainingInfo(), b.TrainingInfo())
	if !reflect.DeepEqual(a.DeviceConfigurations(), b.DeviceConfigurations()) {
		c.add(Change{Part: Devices, Name: "configurations"}, Changed, "")
	}
	return slices.Concat(c.changes, c.cosmetic), ctx.Err()
}

type comparison struct {
	ctx               context.Context
	changes, cosmetic []Change

	values map[model.Value]model.Value // of the first model, to their matches
	taken  map[model.Value]bool        // those matches
	prints map[model.Value]uint64
	types  map[*model.Model]*infer.Result // of the models that have needed it
}

func (c *comparison) add(change Change, kind Kind, format string, args ...any) {
	change.Kind, change.Detail = kind, fmt.Sprintf(format, args...)
	if change.Part == Weight && change.Module == "" {
		change.Module = module.OfWeight(change.Value)
	}
	isPort := change.Part == Input || change.Part == Output || change.Value.IsWeight() && change.Value.IsInput()
	isInterface := isPort && change.Graph == change.Graph.Model().Graph()
	if change.Cosmetic || kind == Renamed && !isInterface || change.Part == Metadata || change.Part == Header && change.Name != "ir_version" {
		change.Cosmetic = true
		c.cosmetic = append(c.cosmetic, change)
	} else {
		c.changes = append(c.changes, change)
	}
}

// changed records a part's differences, if it has any.
func (c *comparison) changed(at Change, details, cosmetic []string) {
	if at.Cosmetic = len(details) == 0; len(details)+len(cosmetic) > 0 {
		c.add(at, Changed, "%s", strings.Join(slices.Concat(details, cosmetic), "; "))
	}
}

func header(m *model.Model) []model.Entry {
	h := m.Header()
	return []model.Entry{
		{Key: "ir_version", Value: fmt.Sprint(h.IRVersion)}, {Key: "producer_name", Value: h.ProducerName}, {Key: "producer_version", Value: h.ProducerVersion},
		{Key: "domain", Value: h.Domain}, {Key: "model_version", Value: fmt.Sprint(h.ModelVersion)}, {Key: "doc_string", Value: h.DocString},
		{Key: "graph_name", Value: m.Graph().Name()},
	}
}

func imports(opsets model.Opsets) (entries []model.Entry) {
	for _, o := range opsets {
		entries = append(entries, model.Entry{Key: o.Domain, Value: fmt.Sprint(o.Version)})
	}
	return entries
}

func brief(s string) string { return cmp.Or(display.Head(s, 200), `""`) }

// pair calls visit for the items of two lists, with those of one key together. The
// index of an item that a list lacks is -1.
func pair[T any](a, b []T, key func(T) string, visit func(i, j int)) {
	waiting, paired := map[string][]int{}, make([]bool, len(a))
	for i, item := range a {
		waiting[key(item)] = append(waiting[key(item)], i)
	}
	for j, item := range b {
		if same := waiting[key(item)]; len(same) > 0 {
			paired[same[0]], waiting[key(item)] = true, same[1:]
			visit(same[0], j)
		} else {
			visit(-1, j)
		}
	}
	for i := range a {
		if !paired[i] {
			visit(i, -1)
		}
	}
}

func (c *comparison) entries(part Part, a, b []model.Entry) {
	pair(a, b, func(e model.Entry) string { return e.Key }, func(i, j int) {
		switch at := (Change{Part: part}); {
		case i < 0:
			at.Name = b[j].Key
			c.add(at, Added, "%s", brief(b[j].Value))
		case j < 0:
			at.Name = a[i].Key
			c.add(at, Removed, "%s", brief(a[i].Value))
		case a[i] != b[j]:
			at.Name = b[j].Key
			c.add(at, Changed, "%s → %s", brief(a[i].Value), brief(b[j].Value))
		}
	})
}

func functionKey(f *model.Function) string {
	return fmt.Sprintf("%q", []string{f.Domain(), f.Name(), f.Overload()})
}

func (c *comparison) functions(a, b []*model.Function) {
	pair(a, b, functionKey, func(i, j int) {
		if j < 0 {
			c.add(Change{Part: Function, Name: a[i].Name()}, Removed, "")
			return
		}
		at := Change{Part: Function, Name: b[j].Name(), Graph: b[j].Body()}
		if i < 0 {
			c.add(at, Added, "%s", display.Plural(b[j].Body().NumNodes(), "node"))
			return
		}
		details := c.attributes(a[i].AttributeDefaults(), b[j].AttributeDefaults(), &at)
		if !slices.Equal(a[i].Opsets(), b[j].Opsets()) || !slices.Equal(a[i].AttributeNames(), b[j].AttributeNames()) {
			details = append(details, "its imports or attributes differ")
		}
		c.changed(at, details, nil)
		c.graphs(a[i].Body(), b[j].Body())
	})
}

func (c *comparison) training(a, b []model.TrainingInfo) {
	at := Change{Part: Training, Name: "info"}
	if len(a) != len(b) {
		c.add(at, Changed, "%s → %d", display.Plural(len(a), "entry"), len(b))
		return
	}
	for i := range a {
		for _, graphs := range [][2]*model.Graph{{a[i].Initialization, b[i].Initialization}, {a[i].Algorithm, b[i].Algorithm}} {
			if graphs[0] != nil && graphs[1] != nil {
				c.graphs(graphs[0], graphs[1])
			} else if graphs[0] != graphs[1] {
				c.add(at, Changed, "only one has a graph")
			}
		}
		c.entries(Training, append(a[i].InitializationBindings(), a[i].UpdateBindings()...), append(b[i].InitializationBindings(), b[i].UpdateBindings()...))
	}
}
