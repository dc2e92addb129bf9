// Package convert carries nodes from one opset to another.
//
// A node crosses the versions of its operator one by one, each by its [Row], and must then fit the schema at which it arrives. An
// operator that the opset lacks is written out in others. Rows and expansions write their nodes as the newest opset has them, and
// those are converted in turn, so no rule needs to know more than one change.
package convert

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/internal/patch"
	"onnxtui/model/opset"
)

// A Converter holds what all conversions of one snapshot share. It infers types only if a node asks for them, and only once.
type Converter struct {
	model *model.Model

	// Shapes and elements are taken from certain alone. Declarations add the element types that it lacks, which a runtime checks.
	strictTypes, declaredTypes func() *infer.Result

	arguments func() map[model.Value][]model.Value // see [callArguments]
	presences map[model.Value]presence

	adapters                  map[adapterKey]Adapter
	expansions, typeFallbacks map[string]rule
	routes                    map[routeKey]*route
}

// New returns a converter for a model. Once the context ends, its conversions may refuse any node.
func New(ctx context.Context, m *model.Model) *Converter {
	inferred := func(o infer.Options) func() *infer.Result {
		return sync.OnceValue(func() *infer.Result {
			types, _ := o.Run(ctx, m) // without it, the rule that asked fails
			return types
		})
	}
	c := &Converter{
		model: m, strictTypes: inferred(infer.Options{Strict: true}), declaredTypes: inferred(infer.Options{}),
		arguments: sync.OnceValue(func() map[model.Value][]model.Value { return callArguments(m) }), presences: map[model.Value]presence{},
		adapters: map[adapterKey]Adapter{}, expansions: expansions(), typeFallbacks: typeFallbackRules(), routes: map[routeKey]*route{},
	}
	for _, adapter := range Adapters() {
		for _, name := range adapter.Ops() {
			c.adapters[adapterKey{name, adapter.Version}] = adapter
		}
	}
	return c
}

// Elem returns a value's element type, if that is certain.
func (c *Converter) Elem(v model.Value) model.Elem {
	if types := c.strictTypes(); types != nil {
		return types.Elem(v)
	}
	return model.Undefined
}

// A Conversion collects the changes that take nodes to one opset.
type Conversion struct {
	*Converter
	Patch  *patch.Patch
	target int64

	// Changed counts the nodes that were rewritten, and Expanded those of them that were written out, by operator.
	Changed  int
	Expanded map[string]int

	// Caveats lists the nodes for which each caveat holds.
	Caveats map[Caveat][]model.Node
}

// A Caveat is something to know about a node that was converted.
type Caveat int

// The caveats.
const (
	UnknownType  Caveat = iota // the opset takes fewer types, and the node's are not known
	NoKernel                   // onnxruntime ran the node, and cannot at the opset
	EmptyReshape               // it fails if its target has several zeros
	ShorterPool                // the onnx package may infer another shape for it than before
	RoundedPower               // it computes an int64 power in float64
)

// To starts a conversion.
func (c *Converter) To(version int64) *Conversion {
	return &Conversion{Converter: c, Patch: patch.New(c.model), target: version, Expanded: map[string]int{}, Caveats: map[Caveat][]model.Node{}}
}

// Convert rewrites a node if the opset needs that. The error is a predicate whose subject is the node.
func (c *Conversion) Convert(n model.Node) error { return c.convertNode(n, false) }

// Keep is like Convert, but refuses a node that would need more than the removal of attributes that have no effect.
// It lets a node pass that does not fit its own opset, as setting the opset is the way to mend that.
func (c *Conversion) Keep(n model.Node) error { return c.convertNode(n, true) }

// CanExpand reports whether an operator of the default domain can be written in older ones.
func (c *Converter) CanExpand(opType string) bool { return c.expansions[opType] != nil }

// Expand writes a node out in simpler operators, even if the opset has its own.
func (c *Conversion) Expand(n model.Node) error {
	definition := c.definitionOf(n)
	if definition == nil || opset.Of(n) == nil {
		return errors.New("has no definition in simpler operators")
	}
	return c.rewrite(n, func(d *node) {
		if mismatch := d.schemaMismatch(d.schema, c.target); mismatch != "" {
			d.refuse("%s", mismatch)
		}
		definition(d)
	})
}

// errUnchanged ends the rewriting of a node that stays as it is.
const errUnchanged = patch.Refusal("needs no change")

func (c *Conversion) convertNode(n model.Node, checkOnly bool) error {
	from, imported := n.Graph().Opsets().Version(n.Domain())
	if !imported || from == c.target {
		return nil
	}
	r := c.route(n.Domain(), n.OpType(), from, c.target)
	if r.source == r.target && !r.losesKernels || r.source == nil || n.Function() != nil {
		return nil
	}
	if r.isTrivial() && len(n.Attributes()) == 0 {
		return nil
	}
	err := c.rewrite(n, func(d *node) {
		if mismatch := d.schemaMismatch(r.source, from); mismatch != "" {
			if !checkOnly && (!r.existsInTarget() || d.schemaMismatch(r.target, c.target) != "") {
				d.refuse("is not valid now: it %s", mismatch)
			}
			panic(errUnchanged)
		}
		if d.checkOnly = checkOnly; checkOnly {
			d.checkUnchanged(r)
		} else {
			d.followRoute(r)
		}
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// checkUnchanged follows a route, and refuses if that changes the node. The plainest reason is that the node would not fit as it is.
func (n *node) checkUnchanged(r *route) {
	before := *n
	before.route, before.inputs, before.attributes = r, slices.Clone(n.inputs), slices.Clone(n.attributes)
	err := patch.Attempt(func() { n.followRoute(r) })
	switch {
	case errors.Is(err, errUnchanged):
		panic(errUnchanged)
	case err == nil && n.changeReason == "":
		return
	case !r.existsInTarget():
		n.refuse("%s", before.missingOpReason())
	}
	before.dropDefaultAttributes(r.source, r.target)
	reason := before.schemaMismatch(r.target, n.target)
	if reason == "" {
		reason, _ = before.typeMismatch()
	}
	if reason == "" && n.changeReason == "" {
		panic(err)
	}
	n.refuse("%s", cmp.Or(reason, n.changeReason))
}

func (c *Conversion) rewrite(original model.Node, convert rule) error {
	var n *node
	err := c.Patch.Rewrite(original, c.target, func(e *patch.Emitter) []string {
		b := &builder{Conversion: c, original: original, emitter: e}
		n = &node{
			builder: b, op: original.OpType(), schema: op.Of(original).Schema, isOriginal: true,
			inputs: original.Inputs(), outputs: original.Outputs(), attributes: original.Attributes(),
		}
		n.resolveOmitted()
		convert(n)
		return n.results
	})
	if n != nil && (err == nil || errors.Is(err, errUnchanged)) {
		for _, caveat := range n.caveats {
			c.Caveats[caveat] = append(c.Caveats[caveat], original)
		}
	}
	if err != nil {
		return err
	}
	if c.Changed++; n.isExpanded {
		c.Expanded[original.OpType()]++
	}
	n.storeIfConstant()
	return nil
}
