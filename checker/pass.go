package checker

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/edit"
	"onnxtui/model/infer"
	"onnxtui/model/opset"
	"onnxtui/model/train"
)

// A pass applies all rules to one model.
type pass struct {
	ctx           context.Context
	options       Options
	model         *model.Model
	graphs        []*model.Graph
	nodes         []node
	tensors       []tensor
	types         func() *infer.Result
	strictTypes   func() *infer.Result
	release       release
	unsupported   func() map[string][]model.Node
	unused        func() edit.Unused
	trainingState map[string]bool // the inputs that hold training state between steps

	rule     Rule
	findings []*finding
	byKey    map[findingKey]*finding
	hasError map[model.Node]bool

	// hasBrokenEdges is set if a name is undefined or ambiguous, or the model has no outputs. What is unused cannot be found reliably then.
	hasBrokenEdges bool

	// These flags restrict the fix that sorts nodes. Sorting cannot remove a cycle, and may move an outer value into the
	// scope of a subgraph that defines the same name.
	cyclic, namesClash bool

	alwaysRun          map[*model.Graph]bool // see alwaysRuns
	operandConstraints []infer.Constraint

	hints, searches int // how many searches were made for a misspelled name, and for a renamed file
}

// A node is a model.Node with the schema that applies to it. The schema is nil for an unknown operator.
type node struct {
	model.Node
	schema *opset.Schema

	// Most rules skip most nodes based on these fields alone. Caching them here avoids a cache miss for each node and rule.
	op, domain    string
	hasAttributes bool
}

func newNode(n model.Node, version int64) node {
	return node{n, opset.Lookup(n.Domain(), n.OpType(), version), n.OpType(), n.Domain(), len(raw.Of(n).GetAttribute()) > 0}
}

func (n node) attrs() op.Node { return op.Node{Node: n.Node, Schema: n.schema} }

func (n node) OpType() string { return n.op }
func (n node) Domain() string { return n.domain }

type findingKey struct{ rule, key string }

// A finding is a problem under construction. Its message is built at the end, when the number of places is known.
type finding struct {
	Problem
	subject   string // starts the message, as in `Conv "c1"`; may be empty
	predicate string // the rest of the message
	noun      string // the kind of place, as in "like 3 other nodes"
}

func newPass(ctx context.Context, o Options, m *model.Model) (p *pass, err error) {
	p = &pass{
		ctx: ctx, options: o, model: m, graphs: slices.Collect(m.Graphs()),
		trainingState: map[string]bool{}, byKey: map[findingKey]*finding{}, hasError: map[model.Node]bool{},
	}
	p.unused = sync.OnceValue(func() edit.Unused { return edit.FindUnused(m) })
	if p.release, err = findRelease(o.Runtime); err != nil {
		return nil, err
	}
	p.types = sync.OnceValue(p.infer)
	p.strictTypes = sync.OnceValue(func() *infer.Result { return p.inferWith(infer.Options{Strict: true}) })
	p.unsupported = sync.OnceValue(func() map[string][]model.Node { return p.types().Unsupported() })
	prefetch(p.unsupported)
	prefetch(p.unused)
	p.collect()
	return p, nil
}

// prefetch computes a [sync.OnceValue] concurrently with the rules that do not need it. If it panics, the panic is repeated in the rule
// that needs the value.
func prefetch[T any](once func() T) {
	go func() {
		defer func() { _ = recover() }()
		once()
	}()
}

func (p *pass) infer() *infer.Result {
	if p.options.Types != nil {
		return p.options.Types
	}
	return p.inferWith(infer.Options{})
}

func (p *pass) inferWith(o infer.Options) *infer.Result {
	types, err := o.Run(p.ctx, p.model)
	if err != nil { // the pass ends after this rule, and its findings are dropped
		return infer.Run(model.FromProto(nil))
	}
	return types
}

func (p *pass) collect() {
	nodes, weights := 0, 0
	for _, g := range p.graphs {
		nodes, weights = nodes+g.NumNodes(), weights+len(raw.Of(g).GetInitializer())
	}
	p.nodes, p.tensors = make([]node, 0, nodes), make([]tensor, 0, weights)
	for _, g := range p.graphs {
		for n := range g.Nodes() {
			version, _ := g.OpsetVersion(n.Domain())
			p.nodes = append(p.nodes, newNode(n, version))
		}
		p.collectTensors(g)
	}
	for _, f := range p.model.Functions() {
		for _, a := range f.AttributeDefaults() {
			for _, t := range a.Tensors() {
				p.tensors = append(p.tensors, tensor{Tensor: t, graph: f.Body(), isDefault: true})
			}
		}
	}
	setup, _ := train.Read(p.model) // an unreadable training setup has no state
	for _, name := range setup.State() {
		p.trainingState[name] = true
	}
	for name := range setup.Auxiliary() {
		p.trainingState[name] = true
	}
}

// validNodes yields the nodes that no earlier finding has hidden; see reportNode.
func (p *pass) validNodes() iter.Seq[node] {
	return func(yield func(node) bool) {
		for _, n := range p.nodes {
			if (len(p.hasError) == 0 || !p.hasError[n.Node]) && !yield(n) {
				return
			}
		}
	}
}

// report records a problem at the rule's severity.
func (p *pass) report(at Place, format string, args ...any) *finding {
	f := &finding{Problem: Problem{Severity: p.rule.Severity, Rule: p.rule.Name, Place: at}, predicate: fmt.Sprintf(format, args...)}
	p.findings = append(p.findings, f)
	return f
}

// reportMerged is like report, but if the rule has a finding with the same key, it only adds the place to that finding.
func (p *pass) reportMerged(key string, at Place, subject, noun, predicate string) *finding {
	f := p.byKey[findingKey{p.rule.Name, key}]
	if f != nil {
		last := f.Place
		if len(f.Also) > 0 {
			last = f.Also[len(f.Also)-1]
		}
		if last != at {
			f.Also = append(f.Also, at)
		}
		return f
	}
	f = p.report(at, "%s", predicate)
	f.subject, f.noun, p.byKey[findingKey{p.rule.Name, key}] = subject, noun, f
	return f
}

// reportNode reports a problem whose message starts with the node, as in `Conv "c1" has ...`. In a rule of severity Error, it also hides
// the node from later rules.
func (p *pass) reportNode(n model.Node, format string, args ...any) *finding {
	if p.rule.Severity == Error {
		p.hasError[n] = true
	}
	predicate := fmt.Sprintf(format, args...)
	return p.reportNodeMerged(n.OpType()+" "+predicate, n, predicate)
}

// warnNode is like reportNode for a warning in a rule of severity Error. It does not hide the node, and the warning is never merged with
// an error that has the same text.
func (p *pass) warnNode(n model.Node, format string, args ...any) *finding {
	predicate := fmt.Sprintf(format, args...)
	return p.reportNodeMerged("warning "+n.OpType()+" "+predicate, n, predicate).withSeverity(Warning)
}

// reportNodeMerged is reportMerged for a node. Unlike reportNode, it does not hide the node from later rules.
func (p *pass) reportNodeMerged(key string, n model.Node, predicate string) *finding {
	return p.reportMerged(key, atNode(n), describe(n), "node", predicate)
}

// reportValue reports a problem whose message starts with the value. kind is a noun such as "weight".
func (p *pass) reportValue(g *model.Graph, kind, name, format string, args ...any) *finding {
	predicate := fmt.Sprintf(format, args...)
	return p.reportMerged(kind+" "+predicate, Place{Graph: g, Value: name}, kind+" "+quote(name), kind, predicate)
}

func (f *finding) withSeverity(severity Severity) *finding {
	f.Severity = severity
	return f
}

// safeFix attaches a fix that can be applied without review.
func (f *finding) safeFix(label string, command ...string) { f.Fix = Fix{label, command, true} }

// suggestFix attaches a fix that the user should review first.
func (f *finding) suggestFix(label string, command ...string) { f.Fix = Fix{label, command, false} }

func (p *pass) finish() []Problem {
	problems := make([]Problem, len(p.findings))
	for i, f := range p.findings {
		if f.Message = f.predicate; f.subject != "" && len(f.Also) > 0 {
			f.Message = fmt.Sprintf("%s (like %s) %s", f.subject, display.Plural(len(f.Also), "other "+f.noun), f.predicate)
		} else if f.subject != "" {
			f.Message = f.subject + " " + f.predicate
		}
		problems[i] = f.Problem
	}
	return problems
}

const maxHints = 20 // limits pass.hints and pass.searches, each on its own

// hint calls [spell.Hint] for the first few problems only, because each call scans all names.
func (p *pass) hint(name string, candidates iter.Seq[string]) string {
	if p.hints++; p.hints > maxHints {
		return ""
	}
	return spell.Hint(name, candidates)
}

func atNode(n model.Node) Place { return Place{Graph: n.Graph(), Node: n} }

func quote(name string) string { return `"` + display.Escape(display.Truncate(name, 200)) + `"` }

func describe(n model.Node) string {
	op := display.Truncate(cmp.Or(n.OpType(), "node"), 100)
	if n.Name() == "" {
		return op + " " + n.Path()
	}
	return op + " " + quote(n.Name())
}

// duplicates yields the index of each item with a repeated key, and the index of the first item with that key.
func duplicates[T any](list []T, key func(T) string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		if len(list) < 2 {
			return
		}
		first := make(map[string]int, len(list))
		for i, item := range list {
			if earlier, seen := first[key(item)]; !seen {
				first[key(item)] = i
			} else if !yield(i, earlier) {
				return
			}
		}
	}
}

func isNested(g *model.Graph) bool {
	_, nested := g.Owner()
	return nested
}
