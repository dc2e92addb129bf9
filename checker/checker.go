// Package checker says everything that is wrong with a model at once: where,
// why, and how to fix it where there is a way.
//
// Each root cause gives one problem. Follow-on errors are not reported, and nodes with the same fault share one problem.
package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"onnxtui/model"
	"onnxtui/model/infer"
)

// A Severity says how much a problem matters.
type Severity int

// The severities.
const (
	Note    Severity = iota // merely unusual
	Warning                 // valid, but likely to cause trouble
	Error                   // against the specification, or no runtime could run it
)

func (s Severity) String() string { return [...]string{"note", "warning", "error"}[s] }

// A Problem is one thing that is wrong.
type Problem struct {
	Severity Severity
	Rule     string
	Message  string
	Place

	// Also holds the other places that have the same fault.
	Also []Place

	// Fix is zero if there is none.
	Fix Fix
}

// A Place is a node or a value in a graph, or the graph. The zero Place is the model.
type Place struct {
	Graph *model.Graph
	Node  model.Node
	Value string
}

// HasNode reports whether the place is a node.
func (p Place) HasNode() bool { return p.Node != model.Node{} }

// Where describes the place, with the paths that commands take.
func (p Place) Where() string {
	var where string
	switch {
	case p.Graph == nil:
		return "model"
	case p.HasNode():
		where = "node " + p.Node.Path()
	case p.Value == "":
		where = "graph " + p.Graph.Path()
	case p.Graph == p.Graph.Model().Graph():
		where = "value " + p.Value
	default:
		where = fmt.Sprintf("value %s in graph %s", p.Value, p.Graph.Path())
	}
	if f := p.Graph.Function(); f != nil {
		where += " of function " + f.Name()
	}
	return where
}

// A Fix is an edit in the language of `onnxtui edit`. Package edit has a function for each command.
type Fix struct {
	Label   string   // starts with a verb
	Command []string // the command's arguments, starting with its name

	// Safe is set if the fix loses no information and does not guess the author's intent.
	Safe bool
}

// Options configures a check. The zero value works.
type Options struct {
	// Weights also reads the elements of every tensor.
	Weights bool

	// Runtime is the onnxruntime release whose limits apply, such as "1.17". The default is opset.Runtime, whose kernels
	// are known. For a release newer than all [Runtimes], the newest known limits apply and a note is reported.
	Runtime string

	// Types, if set, avoids running type inference again. It must come from the same snapshot, inferred with default options.
	Types *infer.Result
}

// Validate reports an option that is wrong.
func (o Options) Validate() error {
	_, err := findRelease(o.Runtime)
	return err
}

// Check returns a model's problems, the worst first.
func Check(m *model.Model) []Problem {
	problems, _ := Options{}.Check(context.Background(), m) // only a context or an option can fail it
	return problems
}

// Check is like the function [Check]. It fails if ctx is done or an option is wrong.
func (o Options) Check(ctx context.Context, m *model.Model) ([]Problem, error) {
	p, err := newPass(ctx, o, m)
	if err != nil {
		return nil, err
	}
	for _, p.rule = range Rules() {
		if p.rule.check(p); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	problems := p.finish()
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(b.Severity, a.Severity) })
	return problems, nil
}

// A Rule is one kind of problem.
type Rule struct {
	Name     string
	Severity Severity // the worst that it reports
	Summary  string

	check func(*pass)
}

// Rules returns the rules in the order in which they run. Most rules skip the nodes in which an earlier rule found an error.
func Rules() []Rule {
	return slices.Concat(connectivityRules(), nameRules(), functionRules(), operatorRules(), tensorRules(), externalRules(),
		headerRules(), typeRules(), annotationRules(), runtimeRules(), unusedRules())
}

// Count returns how many of the problems have a severity.
func Count(problems []Problem, severity Severity) (count int) {
	for _, p := range problems {
		if p.Severity == severity {
			count++
		}
	}
	return count
}
