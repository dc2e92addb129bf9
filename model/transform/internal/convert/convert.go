// Package convert converts nodes from one opset to another.
//
// A node steps through the versions of its operator, one [Adapter] at a time, and must then match the target schema. An operator that
// the target opset lacks is expanded: it is decomposed into other operators. Adapters and expansions emit new nodes in the form of the
// newest opset, and those nodes are converted in turn. So each rule needs to know only one version change.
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

	// Shapes and elements come only from strictTypes. declaredTypes supplies missing element types, which are safe because runtimes
	// check them.
	strictTypes, declaredTypes func() *infer.Result

	arguments func() map[model.Value][]model.Value // see [callArguments]
	presences map[model.Value]presence

	adapters                  map[adapterKey]Adapter
	expansions, typeFallbacks map[string]rule
	routes                    map[routeKey]*route
}

// New returns a converter for a model. After the context is canceled, conversions may refuse any node.
func New(ctx context.Context, m *model.Model) *Converter {
	inferred := func(o infer.Options) func() *infer.Result {
		return sync.OnceValue(func() *infer.Result {
			types, _ := o.Run(ctx, m) // nil after cancellation, which makes the calling rule fail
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

// Elem returns a value's element type, if strict inference knows it.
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

	// Changed counts the rewritten nodes. Expanded counts the decomposed nodes among them, by operator.
	Changed  int
	Expanded map[string]int

	// Caveats lists the nodes for which each caveat holds.
	Caveats map[Caveat][]model.Node
}

// A Caveat is a warning about a converted node.
type Caveat int

// The caveats.
const (
	UnknownType  Caveat = iota // the target opset allows fewer types, and the node's types are unknown
	NoKernel                   // onnxruntime had a kernel for the node, and has none at the target opset
	EmptyReshape               // the Reshape fails if its target shape has several zeros
	ShorterPool                // the onnx package may now infer a different output shape for the pooling node
	RoundedPower               // the Pow computes an int64 power in float64
)

// To starts a conversion.
func (c *Converter) To(version int64) *Conversion {
	return &Conversion{
		Converter: c, Patch: patch.New(c.model), target: version,
		Expanded: map[string]int{}, Caveats: map[Caveat][]model.Node{},
	}
}

// Convert rewrites a node if the target opset requires it. The error text completes a sentence whose subject is the node.
func (c *Conversion) Convert(n model.Node) error { return c.convertNode(n, false) }

// Keep is like Convert, but only removes attributes and inputs that have no effect, and refuses a node that needs more. It accepts a node
// that is invalid in its current opset, because setting the opset is how the user fixes that.
func (c *Conversion) Keep(n model.Node) error { return c.convertNode(n, true) }

// CanExpand reports whether an operator of the default domain can be written in older ones.
func (c *Converter) CanExpand(opType string) bool { return c.expansions[opType] != nil }

// Expand decomposes a node into simpler operators, even if the target opset has the node's operator.
func (c *Conversion) Expand(original model.Node) error {
	definition := c.definitionOf(original)
	if definition == nil || opset.Of(original) == nil {
		return errors.New("has no definition in simpler operators")
	}
	return c.rewrite(original, func(n *node) {
		if mismatch := n.schemaMismatch(n.schema, c.target); mismatch != "" {
			n.refuse("%s", mismatch)
		}
		definition(n)
	})
}

// errUnchanged ends the rewrite of a node that needs no change.
const errUnchanged = patch.Refusal("needs no change")

func (c *Conversion) convertNode(original model.Node, checkOnly bool) error {
	from, imported := original.Graph().Opsets().Version(original.Domain())
	if !imported || from == c.target {
		return nil
	}
	r := c.route(original.Domain(), original.OpType(), from, c.target)
	if r.source == r.target && !r.losesKernels || r.source == nil || original.Function() != nil {
		return nil
	}
	if r.isTrivial() && len(original.Attributes()) == 0 {
		return nil
	}
	err := c.rewrite(original, func(n *node) {
		if mismatch := n.schemaMismatch(r.source, from); mismatch != "" {
			if !checkOnly && (!r.existsInTarget() || n.schemaMismatch(r.target, c.target) != "") {
				n.refuse("is not valid now: it %s", mismatch)
			}
			panic(errUnchanged)
		}
		if n.checkOnly = checkOnly; checkOnly {
			n.checkUnchanged(r)
		} else {
			n.followRoute(r)
		}
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// checkUnchanged follows a route, and refuses if that changes the node. It reports a schema or type mismatch if there is one, because
// that is the clearest reason.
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
