// Package diff says how two models differ.
//
// Nodes are matched by name and by structure, so a new export that only renumbers its names is reported as renames.
// Weights are streamed and compared element by element.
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

// A Kind says how a part of the model changed.
type Kind string

// The kinds. A part that is renamed and changed has one Change of each kind.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
	Renamed Kind = "renamed"
)

// A Part says which part of the model differs.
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

	// Cosmetic is set if the change cannot affect what the model computes or how it is called: internal names,
	// documentation, metadata, and attributes that are set to their default.
	Cosmetic bool

	// Name is the part's name in the second model, or in the first model if the part was removed.
	Name   string
	Detail string

	// Module is the module that uses a weight whose name is not descriptive, such as "encoder.layer.0.query" for "val_100".
	Module string

	// Largest is the greatest difference between two corresponding elements of a tensor, if any was found.
	Largest float64

	// Graph locates the part in the second model, together with Node or Value if they are set.
	Graph *model.Graph
	Node  model.Node
	Value model.Value
}

// Compare returns the changes from a to b, with cosmetic changes last. It fails only if ctx is done. Data that cannot be
// read is reported as a Change.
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

	matches     map[model.Value]model.Value // value of the first model -> matching value of the second
	isMatched   map[model.Value]bool        // the values of the second model that have a match
	valueHashes map[model.Value]uint64
	types       map[*model.Model]*infer.Result // inferred on first use
}

func (c *comparison) add(change Change, kind Kind, format string, args ...any) {
	change.Kind, change.Detail = kind, fmt.Sprintf(format, args...)
	if change.Part == Weight && change.Module == "" {
		change.Module = module.OfWeight(change.Value)
	}
	isPort := change.Part == Input || change.Part == Output || change.Value.IsWeight() && change.Value.IsInput()
	isInterface := isPort && change.Graph == change.Graph.Model().Graph()
	isDocumentation := change.Part == Metadata || change.Part == Header && change.Name != "ir_version"
	if change.Cosmetic || kind == Renamed && !isInterface || isDocumentation {
		change.Cosmetic = true
		c.cosmetic = append(c.cosmetic, change)
	} else {
		c.changes = append(c.changes, change)
	}
}

// addIfChanged records a part's differences, if it has any.
func (c *comparison) addIfChanged(at Change, details, cosmetic []string) {
	if at.Cosmetic = len(details) == 0; len(details)+len(cosmetic) > 0 {
		c.add(at, Changed, "%s", strings.Join(slices.Concat(details, cosmetic), "; "))
	}
}

func header(m *model.Model) []model.Entry {
	h := m.Header()
	return []model.Entry{
		{Key: "ir_version", Value: fmt.Sprint(h.IRVersion)},
		{Key: "producer_name", Value: h.ProducerName},
		{Key: "producer_version", Value: h.ProducerVersion},
		{Key: "domain", Value: h.Domain},
		{Key: "model_version", Value: fmt.Sprint(h.ModelVersion)},
		{Key: "doc_string", Value: h.DocString},
		{Key: "graph_name", Value: m.Graph().Name()},
	}
}

func imports(opsets model.Opsets) (entries []model.Entry) {
	for _, o := range opsets {
		entries = append(entries, model.Entry{Key: o.Domain, Value: fmt.Sprint(o.Version)})
	}
	return entries
}

func abbreviate(s string) string { return cmp.Or(display.Truncate(s, 200), `""`) }

// pairByKey pairs the items of a and b that have equal keys, and calls visit with their indexes. For an item without a
// partner, the other index is -1.
func pairByKey[T any](a, b []T, key func(T) string, visit func(i, j int)) {
	unpaired, paired := map[string][]int{}, make([]bool, len(a))
	for i, item := range a {
		unpaired[key(item)] = append(unpaired[key(item)], i)
	}
	for j, item := range b {
		if same := unpaired[key(item)]; len(same) > 0 {
			paired[same[0]], unpaired[key(item)] = true, same[1:]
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
	pairByKey(a, b, func(e model.Entry) string { return e.Key }, func(i, j int) {
		switch at := (Change{Part: part}); {
		case i < 0:
			at.Name = b[j].Key
			c.add(at, Added, "%s", abbreviate(b[j].Value))
		case j < 0:
			at.Name = a[i].Key
			c.add(at, Removed, "%s", abbreviate(a[i].Value))
		case a[i] != b[j]:
			at.Name = b[j].Key
			c.add(at, Changed, "%s → %s", abbreviate(a[i].Value), abbreviate(b[j].Value))
		}
	})
}

func functionKey(f *model.Function) string {
	return fmt.Sprintf("%q", []string{f.Domain(), f.Name(), f.Overload()})
}

func (c *comparison) functions(a, b []*model.Function) {
	pairByKey(a, b, functionKey, func(i, j int) {
		if j < 0 {
			c.add(Change{Part: Function, Name: a[i].Name()}, Removed, "")
			return
		}
		at := Change{Part: Function, Name: b[j].Name(), Graph: b[j].Body()}
		if i < 0 {
			c.add(at, Added, "%s", display.Plural(b[j].Body().NumNodes(), "node"))
			return
		}
		details, cosmetic := c.attributes(a[i].AttributeDefaults(), b[j].AttributeDefaults(), &at)
		if !sameItems(a[i].Opsets(), b[j].Opsets()) || !sameItems(a[i].AttributeNames(), b[j].AttributeNames()) {
			details = append(details, "its imports or attributes differ")
		}
		c.addIfChanged(at, details, cosmetic)
		c.graphs(a[i].Body(), b[j].Body())
	})
}

// sameItems reports whether two lists have the same items, in any order.
func sameItems[T any](a, b []T) bool {
	same := true
	pairByKey(a, b, func(item T) string { return fmt.Sprint(item) }, func(i, j int) { same = same && i >= 0 && j >= 0 })
	return same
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
				c.add(at, Changed, "only one of the models has this training graph")
			}
		}
		c.entries(Training, bindings(a[i]), bindings(b[i]))
	}
}

// bindings returns both lists of bindings. Each key starts with the name of its list.
func bindings(info model.TrainingInfo) (entries []model.Entry) {
	for _, b := range info.InitializationBindings() {
		entries = append(entries, model.Entry{Key: "initialization_binding " + b.Key, Value: b.Value})
	}
	for _, b := range info.UpdateBindings() {
		entries = append(entries, model.Entry{Key: "update_binding " + b.Key, Value: b.Value})
	}
	return entries
}
