package convert

import (
	"cmp"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/opset"
)

// rule changes a node in place, replaces it, refuses, or does nothing.
type rule func(n *node)

// An Adapter converts operators across one version change, like an adapter of ONNX's version converter. A version that only allows more
// types needs no adapter. Without an up or down rule, the defaults apply: attributes that the new schema lacks are dropped if they have
// their default value, and the node must match the new schema.
type Adapter struct {
	ops     string // separated by spaces
	Version int64
	Change  string // a sentence without a final period

	// up upgrades a node from the previous version to Version, and down does the reverse.
	up, down rule
}

// Ops returns the operators that changed.
func (a Adapter) Ops() []string { return strings.Fields(a.ops) }

// Adapters returns the adapters of all operators in the default domain, oldest first.
func Adapters() []Adapter {
	adapters := slices.Concat(
		earlyAdapters(), axisAdapters(), operandAdapters(), splitAdapters(), reshapingAdapters(),
		layerAdapters(), poolingAdapters(), resizeAdapters(), numericAdapters(), controlFlowAdapters(),
	)
	slices.SortStableFunc(adapters, func(a, b Adapter) int { return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.ops, b.ops)) })
	return adapters
}

type adapterKey struct {
	op      string
	version int64
}

type routeKey struct {
	domain, op string
	from, to   int64
}

// route lists the steps that convert an operator from one opset to another.
type route struct {
	source, target *opset.Schema // nil where the operator does not exist
	steps          []step

	// These are set if the target, or onnxruntime's kernels for it, may refuse types that the source takes.
	losesTypes, losesKernels bool
}

// A step crosses one version.
type step struct {
	to      *opset.Schema
	adapter Adapter
	apply   rule
}

func (c *Converter) route(domain, op string, from, to int64) *route {
	key := routeKey{domain, op, from, to}
	if r := c.routes[key]; r != nil {
		return r
	}
	r := &route{source: opset.Lookup(domain, op, from), target: opset.Lookup(domain, op, to)}
	for _, s := range opset.Versions(domain, op) {
		var adapter Adapter
		if domain == model.DefaultDomain {
			adapter = c.adapters[adapterKey{op, s.Since()}]
		}
		switch {
		case from < s.Since() && s.Since() <= to:
			r.steps = append(r.steps, step{s, adapter, adapter.up})
		case to < s.Since() && s.Since() <= from:
			r.steps = slices.Insert(r.steps, 0, step{opset.Lookup(domain, op, s.Since()-1), adapter, adapter.down})
		}
	}
	if r.source != nil && r.target != nil {
		r.losesKernels = r.source.Runs(from, nil, nil) && !r.target.Runs(to, nil, nil)
		r.compareTypes((*opset.Schema).Input)
		r.compareTypes((*opset.Schema).Output)
	}
	c.routes[key] = r
	return r
}

// isTrivial reports whether the route leaves every valid node without attributes unchanged.
func (r *route) isTrivial() bool {
	return r.existsInTarget() && !r.losesTypes && !r.losesKernels && r.source.Domain() == model.DefaultDomain &&
		!slices.ContainsFunc(r.steps, func(s step) bool { return s.adapter.Version != 0 })
}

// existsInTarget reports whether the target opset has the operator. A schema that only onnxruntime defines counts only if the source
// schema is also onnxruntime's.
func (r *route) existsInTarget() bool {
	return r.target != nil && !r.target.Deprecated() && (!r.target.RuntimeOnly() || r.source.RuntimeOnly())
}

func (r *route) compareTypes(parameter func(*opset.Schema, int) (opset.Parameter, bool)) {
	lacks := func(now, before opset.TypeSet) bool {
		names := now.Names()
		return slices.ContainsFunc(before.Names(), func(name string) bool { return !slices.Contains(names, name) })
	}
	for slot := 0; ; slot++ {
		before, existed := parameter(r.source, slot)
		now, exists := parameter(r.target, slot)
		if !existed || !exists {
			return
		}
		r.losesTypes = r.losesTypes || lacks(now.Types, before.Types)
		r.losesKernels = r.losesKernels || lacks(r.target.KernelTypes(now), r.source.KernelTypes(before))
		if before.Variadic {
			return
		}
	}
}

// followRoute converts a node along a route and emits it.
func (n *node) followRoute(r *route) {
	n.route, n.steps = r, r.steps
	if !r.existsInTarget() && n.CanExpand(n.op) && n.schema.Domain() == model.DefaultDomain {
		n.changeReason = n.missingOpReason()
		n.expand()
	}
	n.finishRoute()
}

// finishRoute runs the remaining steps, and returns the values that replace the node's outputs. A rule calls it to add nodes after
// those outputs.
func (n *node) finishRoute() []string {
	for len(n.steps) > 0 && n.results == nil {
		s, from := n.steps[0], n.schema
		n.steps, n.nextSchema, n.adapter = n.steps[1:], s.to, s.adapter
		if s.apply != nil {
			s.apply(n)
		}
		if n.schema == from && n.results == nil { // unless the rule has made it another operator
			n.dropDefaultAttributes(from, s.to)
			n.schema = cmp.Or(s.to, from)
		}
	}
	if n.results == nil {
		n.results = n.emit()
	}
	return slices.Clone(n.results)
}

// changeOp changes the node's operator. The node must have the form that op has at the given opset.
func (n *node) changeOp(op string, version int64) {
	n.markChanged()
	n.op, n.route = op, n.Converter.route(model.DefaultDomain, op, version, n.target)
	n.schema, n.steps, n.checksTypes = n.route.source, n.route.steps, true
}

func (n *node) expand() {
	n.isExpanded = n.isExpanded || n.isOriginal
	n.expansions[n.op](n)
}
