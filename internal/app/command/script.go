package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/app/draft"
	"onnxtui/model"
)

// A footprint is everything that a command reads or changes, if that is a small part of the main graph. It says what a [draft.Excerpt] must
// include.
type footprint struct {
	node  string // a node reference, or ""
	depth int    // how many levels of the node's producers are included

	values   []string // included with their consumers
	operands []string // included with their definitions only
	key      string   // a key of the model's metadata

	// keepsTypes promises that no value changes its type.
	keepsTypes bool
}

func nodeFootprint(depth int, keepsTypes bool) func(Line) footprint {
	return func(l Line) footprint {
		return footprint{node: l.Args[0], depth: depth, operands: l.Args[1:], keepsTypes: keepsTypes}
	}
}

func valueFootprint(keepsTypes bool) func(Line) footprint {
	return func(l Line) footprint { return footprint{values: l.Args[:1], keepsTypes: keepsTypes} }
}

func definitionFootprint(keepsTypes bool) func(Line) footprint {
	return func(l Line) footprint { return footprint{operands: l.Args[:1], keepsTypes: keepsTypes} }
}

// isLocal reports whether a line may run on an excerpt of the model.
func (l Line) isLocal() bool {
	return l.Command.footprint != nil && !l.IsBulk() &&
		!slices.ContainsFunc(l.Options, func(o Option) bool { return o.Key == "graph" || o.Key == "function" || o.Key == "domain" })
}

// A LineError is the error of one of several lines.
type LineError struct {
	Index int
	Err   error
}

func (e *LineError) Error() string { return e.Err.Error() }
func (e *LineError) Unwrap() error { return e.Err }

// minDraftLines is the smallest number of consecutive local lines for which a draft is faster than a snapshot per line.
const minDraftLines = 16

// RunAll runs lines in order, and calls started before each. The results have no Model, since not every intermediate snapshot is made, and
// only the first result has Matches. The error is a [*LineError].
func RunAll(ctx context.Context, m *model.Model, lines []Line, started func(index int)) (*model.Model, []Result, error) {
	var d *draft.Draft
	results, nextTry := make([]Result, len(lines)), 0
	for i, l := range lines {
		started(i)
		if ahead := lines[i:min(i+minDraftLines, len(lines))]; d == nil && i >= nextTry && len(ahead) == minDraftLines &&
			!slices.ContainsFunc(ahead, func(l Line) bool { return !l.isLocal() }) {
			d, nextTry = draft.Open(m), i+minDraftLines
		}
		var isDone bool
		if d != nil {
			if results[i], isDone = l.runOnDraft(ctx, d); !isDone {
				m, d = d.Model(), nil
			}
		}
		if !isDone {
			var err error
			if results[i], err = l.RunContext(ctx, m); err != nil {
				return nil, nil, &LineError{i, err}
			}
			m = results[i].Model
		}
		if results[i].Model = nil; i > 0 {
			results[i].Matches = nil // they would keep each snapshot in memory
		}
	}
	if d != nil {
		m = d.Model()
	}
	return m, results, nil
}

// runOnDraft reports false, and leaves the draft unchanged, if the line must run on the whole model. A line that fails also reports false,
// so that the error message comes from the whole model.
func (l Line) runOnDraft(ctx context.Context, d *draft.Draft) (Result, bool) {
	if !l.isLocal() {
		return Result{}, false
	}
	touched, part := l.Command.footprint(l), d.Excerpt()
	for _, name := range touched.values {
		part.IncludeValue(name)
	}
	for _, name := range touched.operands {
		part.IncludeDefinition(name)
	}
	part.IncludeKey(touched.key)
	position, inner, isNested := strings.Cut(touched.node, "/")
	index, isPosition := parseIndex(position)
	if isPosition && !part.IncludeAt(index, touched.depth) {
		return Result{}, false
	} else if !isPosition && touched.node != "" {
		part.IncludeNamed(touched.node, touched.depth)
		if output, isMarked := strings.CutPrefix(touched.node, "%"); isMarked {
			part.IncludeProducer(output, touched.depth)
		}
	}
	excerpt, local := part.Model(), l
	if local.draft = d; isPosition {
		reference := fmt.Sprint("@", part.IndexOf(index))
		if isNested {
			reference += "/" + inner
		}
		local = local.withNode(reference)
	}
	result, err := local.RunContext(ctx, excerpt)
	if err != nil || result.Changed && !part.Merge(result.Model, touched.keepsTypes) {
		return Result{}, false
	}
	for i := range result.Exact { // here Exact only adds the content of a file
		result.Exact[i].Args, result.Exact[i].Options = l.Args, l.Options
	}
	return result, true
}

// withNode returns the line with another reference for its node.
func (l Line) withNode(reference string) Line {
	l.Args, l.Options = slices.Clone(l.Args), slices.Clone(l.Options)
	if l.Command.Args[0].Name == "NODE" {
		l.Args[0] = reference
		return l
	}
	l.Options[slices.IndexFunc(l.Options, func(o Option) bool { return o.Key == "node" })].Value = reference
	return l
}

// freshName returns a value name that is unused in the whole model.
func (l Line) freshName(m *model.Model, want string) string {
	if l.draft != nil {
		return l.draft.Fresh(want)
	}
	return m.Namer().Fresh(want)
}

// typeOf returns a value's type as inferred from the whole model. On an excerpt, the type of a subgraph's value is unknown.
func (l Line) typeOf(v model.Value) model.Type {
	switch {
	case l.draft == nil:
		return l.types().Declarable(v)
	case v.Graph() == v.Graph().Model().Graph():
		return l.draft.Type(v.Name())
	}
	return model.Type{}
}
