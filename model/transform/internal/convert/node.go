package convert

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/opset"
)

// node is a node that is being converted to the target opset: either the model's original node, or a new node that a rule emits.
type node struct {
	*builder
	op         string
	inputs     []string // "" is an omitted one
	outputs    []string // for a new node, only the count matters
	attributes []model.Attribute
	isOriginal bool

	schema     *opset.Schema // the schema that the node matches now
	nextSchema *opset.Schema // the schema after the running rule
	route      *route
	steps      []step  // the remaining steps of the route
	adapter    Adapter // the running adapter

	// changeReason says why the node had to change. hasCosmeticChange is set if only inputs or attributes without effect were removed.
	changeReason      string
	hasCosmeticChange bool

	checksTypes bool // check types even if the route loses none
	wasUpsample bool // for a Resize: the scales are known to be at least 1

	// results holds the values that replace the node's outputs, once the node is emitted or replaced.
	results []string
}

// refuse abandons the conversion of the original node. The message completes a sentence whose subject is this node.
func (n *node) refuse(format string, args ...any) {
	if !n.isOriginal {
		format = "would be written with " + n.op + ", which " + format
	}
	patch.Refuse(format, args...)
}

func (n *node) markChanged() {
	if n.changeReason == "" {
		n.changeReason = fmt.Sprintf("has a form that changed at opset %d", n.adapter.Version)
	}
}

// changesMeaning records that the unchanged node would be valid in the next version, but would compute something else.
func (n *node) changesMeaning() { n.changeReason = "would compute something else" }

// replaceWith replaces the node by values, one for each output that is read.
func (n *node) replaceWith(values ...string) {
	n.markChanged()
	n.results = values
}

// in returns the name of an input, or "" if the input is omitted. It refuses an input that only some callers of the function pass.
func (n *node) in(slot int) string {
	if slot >= len(n.inputs) {
		return ""
	}
	if slices.Contains(n.sometimesOmitted, n.inputs[slot]) {
		p, _ := n.schema.Input(slot)
		n.refuse("gets its input %s from only some of the function's callers (run `function inline` first)", p.Name)
	}
	return n.inputs[slot]
}

func (n *node) hasInput(slot int) bool { return n.in(slot) != "" }

func (n *node) setInput(slot int, name string) {
	if n.in(slot) == name {
		return
	}
	n.markChanged()
	for len(n.inputs) <= slot {
		n.inputs = append(n.inputs, "")
	}
	n.inputs[slot] = name
}

// setInputs gives the node these inputs and no others.
func (n *node) setInputs(names ...string) {
	if !slices.Equal(trimOmitted(names), trimOmitted(n.inputs)) {
		n.markChanged()
	}
	n.hasCosmeticChange = n.hasCosmeticChange || len(names) < len(n.inputs)
	n.inputs = names
}

func trimOmitted(names []string) []string {
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	return names
}

// isOutputUsed reports whether anything reads an output.
func (n *node) isOutputUsed(slot int) bool {
	if !n.isOriginal {
		return slot < len(n.outputs)
	}
	v, named := n.original.Output(slot)
	return named && v.IsUsed()
}

// truncateOutputs keeps only the first count outputs. The other outputs must be unused.
func (n *node) truncateOutputs(count int) {
	if len(n.outputs) > count {
		n.markChanged()
		n.outputs = n.outputs[:count]
	}
}

func (n *node) attributeIndex(name string) int {
	return slices.IndexFunc(n.attributes, func(a model.Attribute) bool { return a.Name() == name })
}

// explicitAttribute returns an attribute that is set on the node. It refuses a reference to a function attribute.
func (n *node) explicitAttribute(name string) (model.Attribute, bool) {
	i := n.attributeIndex(name)
	if i < 0 {
		return model.Attribute{}, false
	}
	if n.attributes[i].Reference() != "" {
		n.refuse("takes its attribute %s from the function's caller (run `function inline` first)", name)
	}
	return n.attributes[i], true
}

func (n *node) hasAttribute(name string) bool { return n.attributeIndex(name) >= 0 }

// attribute returns the attribute that is set on the node, or else the schema's default.
func (n *node) attribute(name string) model.Attribute {
	a, isGiven := n.explicitAttribute(name)
	if !isGiven {
		formal, _ := n.schema.Attribute(name)
		a, _ = formal.Default()
	}
	return a
}

func (n *node) int(name string) int64     { return n.attribute(name).Int() }
func (n *node) flag(name string) bool     { return n.int(name) != 0 }
func (n *node) ints(name string) []int64  { return slices.Clone(n.attribute(name).Ints()) }
func (n *node) float(name string) float64 { return float64(n.attribute(name).Float()) }
func (n *node) text(name string) string   { return n.attribute(name).Text() }

func (n *node) setAttribute(a model.Attribute) {
	switch i := n.attributeIndex(a.Name()); {
	case i < 0:
		n.attributes = append(n.attributes, a)
	case sameValue(n.attributes[i], a):
		return
	default:
		n.attributes[i] = a
	}
	n.markChanged()
}

// dropAttributes removes attributes that have no effect on this node.
func (n *node) dropAttributes(names ...string) {
	for _, name := range names {
		if i := n.attributeIndex(name); i >= 0 {
			n.attributes, n.hasCosmeticChange = slices.Delete(n.attributes, i, i+1), true
		}
	}
}

// dropDefaultAttributes removes the attributes that only the first schema has, if they have their default value.
func (n *node) dropDefaultAttributes(from, to *opset.Schema) {
	for i := len(n.attributes) - 1; i >= 0 && to != nil; i-- {
		a := n.attributes[i]
		if _, stays := to.Attribute(a.Name()); !stays {
			formal, _ := from.Attribute(a.Name())
			if defaultValue, exists := formal.Default(); exists && sameValue(a, defaultValue) {
				n.dropAttributes(a.Name())
			}
		}
	}
}

func sameValue(a, b model.Attribute) bool {
	if a.Reference() != "" || b.Reference() != "" || a.Kind() != b.Kind() {
		return false
	}
	return a.Int() == b.Int() && a.Float() == b.Float() && a.Text() == b.Text() && slices.Equal(a.Ints(), b.Ints()) &&
		slices.Equal(a.Floats(), b.Floats()) && slices.Equal(a.Texts(), b.Texts()) && proto.Equal(raw.Of(a).GetT(), raw.Of(b).GetT())
}
