package runner

import (
	"cmp"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// This file carries the causes of NaN into and out of subgraphs and functions.

// A scope is a subgraph or a function that is running.
type scope struct {
	eval.Scope
	graph *model.Graph

	// earlier holds, by output, the first causes in past iterations.
	earlier []causesByKind
}

// syncScopes updates the stack of scopes for a step. It returns the scope that has just finished inside the step's node, or nil.
func (t *tracer) syncScopes(step eval.Step) (finished *scope) {
	for depth, current := range step.Within {
		g := step.Node.Graph()
		if depth+1 < len(step.Within) {
			g = step.Within[depth+1].Node.Graph()
		}
		if depth == len(t.scopes) {
			t.scopes = append(t.scopes, scope{current, g, make([]causesByKind, g.NumOutputs())})
			t.bindArguments(&t.scopes[depth])
		} else if s := &t.scopes[depth]; s.Scope != current {
			s.Scope = current
			t.bindCarried(s)
		}
	}
	if depth := len(step.Within); depth < len(t.scopes) {
		finished, t.scopes = new(t.scopes[depth]), t.scopes[:depth]
	}
	return finished
}

func (t *tracer) bind(g *model.Graph, slot int, found causesByKind) {
	if slot >= 0 && slot < g.NumDeclaredInputs() {
		if v, named := g.Value(g.DeclaredInput(slot).Name); named {
			t.causes[v] = found
		}
	}
}

func (t *tracer) bindArguments(s *scope) {
	skipped := max(s.Node.NumInputs()-s.graph.NumDeclaredInputs(), 0) // the sequence_lens of Scan 8
	for slot := range s.Node.NumInputs() {
		if v, given := s.Node.Input(slot); given {
			t.bind(s.graph, slot-skipped, t.causesOf(v))
		}
	}
}

// bindCarried passes the causes in the loop-carried state from one iteration to the next.
func (t *tracer) bindCarried(s *scope) {
	results := make([]causesByKind, len(s.earlier))
	for slot := range results {
		results[slot] = t.outputOf(s.graph, slot)
		for k := range numKinds {
			s.earlier[slot][k] = cmp.Or(s.earlier[slot][k], results[slot][k])
		}
	}
	for slot, found := range results {
		switch s.Node.OpType() {
		case "Loop":
			t.bind(s.graph, slot+1, found)
		case "Scan":
			if int64(slot) < int64(s.graph.NumDeclaredInputs())-op.Of(s.Node).Int("num_scan_inputs") {
				t.bind(s.graph, slot, found)
			}
		}
	}
}

func (t *tracer) outputOf(g *model.Graph, slot int) causesByKind {
	if v, defined := g.Value(g.Output(slot).Name); defined {
		return t.causesOf(v)
	}
	return causesByKind{}
}

// resultOf returns the causes in an output of a scope's node. The scope may be nil.
func (t *tracer) resultOf(s *scope, slot int) (found causesByKind) {
	if s == nil {
		return found
	}
	isCarried := false
	if s.Node.OpType() == "Loop" {
		slot++ // past the condition
		isCarried = slot+1 < s.graph.NumDeclaredInputs()
	}
	if slot >= len(s.earlier) {
		return found
	}
	found = t.outputOf(s.graph, slot)
	for k := range numKinds {
		if !isCarried {
			found[k] = cmp.Or(s.earlier[slot][k], found[k])
		}
	}
	return found
}

// capturedCauses returns the causes in the outer-scope values that a node's subgraphs read, for an engine that shows no steps inside
// subgraphs. A stored infinity does not count, since the subgraph may use it as a mask.
func (t *tracer) capturedCauses(n model.Node) (found causesByKind) {
	for _, v := range n.Captures() {
		for k, cause := range t.measureCauses(v, n) {
			if cause != nil && (nonFiniteKind(k) == nanKind || !cause.isStored) {
				found[k] = cmp.Or(found[k], cause)
			}
		}
	}
	return found
}

// measureCauses returns the causes in a value that no step has shown. It reads the data of a weight or of a model input.
func (t *tracer) measureCauses(v model.Value, consumer model.Node) causesByKind {
	if given := t.inputs[v.Name()]; v.Graph() == t.graph && !given.IsZero() {
		return presentCauses(t.causesOf(v), Measure(t.ctx, raw.Of(given), t.Threads), consumer)
	}
	if weight, isWeight := v.Initializer(); isWeight {
		if a, err := array.Read(t.ctx, weight); err == nil {
			return presentCauses(t.causesOf(v), Measure(t.ctx, a, t.Threads), consumer)
		}
	}
	if _, _, computed := v.Producer(); computed {
		return t.causes[v]
	}
	return causesByKind{}
}
