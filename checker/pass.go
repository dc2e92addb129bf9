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

// A pass is one run of all rules over a model.
type pass struct {
	ctx         context.Context
	options     Options
	model       *model.Model
	graphs      []*model.Graph
	nodes       []node
	tensors     []tensor
	types       func() *infer.Result
	strictTypes func() *infer.Result
	release     release
	unsupported func() map[string][]model.Node
	unused      func() edit.Unused
	state       map[string]bool // the inputs that our training carries between steps

	rule     Rule
	findings []*finding
	byCause  map[cause]*finding
	faulty   map[model.Node]bool

	// severed is set if a name leads nowhere, which makes what is dead uncertain.
	severed bool

	// Sorting cannot end a cycle, and may bring an outer name into the scope of a subgraph that has it too.
	cyclic, namesClash bool

	unconditional map[*model.Graph]bool // see alwaysRuns
	operandPins   []infer.Constraint

	hints, searches int // for a misspelt name, and for a renamed file
}

// A node comes with the schema that is in force for it, or nil.
type node struct {
	model.Node
	schema *opset.Schema

	// Most rules pass over most nodes on these alone. Having them here spares a
	// large graph a cache miss for each node and rule.
	op, domain    string
	hasAttributes bool
}

func newNode(n model.Node, version int64) node {
	return node{n, opset.Lookup(n.Domain(), n.OpType(), version), n.OpType(), n.Domain(), len(raw.Of(n).GetAttribute()) > 0}
}

func (n node) settings() op.Node { return op.Node{Node: n.Node, Schema: n.schema} }

func (n node) OpType() string { return n.op }
func (n node) Domain() string { return n.domain }

type cause struct{ rule, key string }

// A finding is a problem whose message waits for the count of its places.
type finding struct {
	Problem
	subject, predicate, noun string
}

func newPass(ctx context.Context, o Options, m *model.Model) (p *pass, err error) {
	p = &pass{
		ctx: ctx, options: o, model: m, graphs: slices.Collect(m.Graphs()),
		state: map[string]bool{}, byCause: map[cause]*finding{}, faulty: map[model.Node]bool{},
	}
	p.unused = sync.OnceValue(func() edit.Unused { return edit.FindUnused(m) })
	if p.release, err = findRelease(o.Runtime); err != nil {
		return nil, err
	}
	p.types = sync.OnceValue(p.infer)
	p.strictTypes = sync.OnceValue(func() *infer.Result { return p.inferWith(infer.Options{Strict: true}) })
	p.unsupported = sync.OnceValue(func() map[string][]model.Node { return p.types().Unsupported() })
	go func() { // beside the rules that need none of these
		defer func() { _ = recover() }() // they panic again in the rule that asks for them
		p.unsupported()
		p.unused()
	}()
	p.gather()
	return p, nil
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

func (p *pass) gather() {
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
		p.gatherTensors(g)
	}
	for _, f := range p.model.Functions() {
		for _, a := range f.AttributeDefaults() {
			for _, t := range a.Tensors() {
				p.tensors = append(p.tensors, tensor{Tensor: t, graph: f.Body(), isDefault: true})
			}
		}
	}
	setup, _ := train.Read(p.model) // training that cannot be read excuses nothing
	for _, name := range setup.State() {
		p.state[name] = true
	}
	for name := range setup.Auxiliary() {
		p.state[name] = true
	}
}

// sound yields the nodes in which no error has been found so far.
func (p *pass) sound() iter.Seq[node] {
	return func(yield func(node) bool) {
		for _, n := range p.nodes {
			if (len(p.faulty) == 0 || !p.faulty[n.Node]) && !yield(n) {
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

// merge is like report, but adds the place to an earlier finding with the same key.
func (p *pass) merge(key string, at Place, subject, noun, predicate string) *finding {
	f := p.byCause[cause{p.rule.Name, key}]
	if f != nil {
		if last := append([]Place{f.Place}, f.Also[max(len(f.Also)-1, 0):]...); last[len(last)-1] != at {
			f.Also = append(f.Also, at)
		}
		return f
	}
	f = p.report(at, "%s", predicate)
	f.subject, f.noun, p.byCause[cause{p.rule.Name, key}] = subject, noun, f
	return f
}

// node reports a sentence whose subject is a node.
func (p *pass) node(n model.Node, format string, args ...any) *finding {
	if p.rule.Severity == Error {
		p.faulty[n] = true
	}
	predicate := fmt.Sprintf(format, args...)
	return p.merge(n.OpType()+" "+predicate, atNode(n), describe(n), "node", predicate)
}

// value reports a sentence whose subject is a value of some kind, such as "weight".
func (p *pass) value(g *model.Graph, kind, name, format string, args ...any) *finding {
	predicate := fmt.Sprintf(format, args...)
	return p.merge(kind+" "+predicate, Place{Graph: g, Value: name}, kind+" "+quote(name), kind, predicate)
}

func (f *finding) as(severity Severity) *finding {
	f.Severity = severity
	return f
}

func (f *finding) fix(label string, command ...string) { f.Fix = Fix{label, command, true} }

// offer is like fix for one that the person should look at first.
func (f *finding) offer(label string, command ...string) { f.Fix = Fix{label, command, false} }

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

const mostHints = 20 // of each kind

// hint is [spell.Hint] for the first few problems, since each reads every name.
func (p *pass) hint(name string, candidates iter.Seq[string]) string {
	if p.hints++; p.hints > mostHints {
		return ""
	}
	return spell.Hint(name, candidates)
}

func atNode(n model.Node) Place { return Place{Graph: n.Graph(), Node: n} }

func quote(name string) string { return `"` + display.Escape(display.Head(name, 200)) + `"` }

func describe(n model.Node) string {
	op := display.Head(cmp.Or(n.OpType(), "node"), 100)
	if n.Name() == "" {
		return op + " " + n.Path()
	}
	return op + " " + quote(n.Name())
}

// repeated yields the position of each item whose key an earlier one has, with that one's.
func repeated[T any](list []T, key func(T) string) iter.Seq2[int, int] {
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
