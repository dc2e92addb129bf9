package simplify

import (
	"context"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/internal/dim"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// A state is what a pass reads and writes.
type state struct {
	ctx     context.Context
	model   *model.Model
	types   func() *infer.Result
	schemas map[*model.Graph][]*opset.Schema

	// A pass counts its changes, which are in the patch unless it sets the next snapshot itself.
	patch                 *patch.Patch
	next                  *model.Model
	changes, skippedFolds int

	// growthLimit is the bytes by which the model may grow, and growthLeft is the unused part.
	growthLimit, growthLeft int64

	// protected holds the nodes upstream of the values named in shapeErrors. The passes do not change them.
	shapeErrors []string
	protected   map[model.Node]bool

	digests digestCache
}

// noValue stands for a value that is omitted, or that a pattern did not find.
var noValue model.Value

// eachNode makes a pass of a rule, which reports whether it has changed a node.
func eachNode(rule func(*state, op.Node) bool) func(*state) {
	return func(s *state) {
		s.walk(func(n op.Node) bool { return rule(s, n) }, nil)
	}
}

// walk calls rule for the standard nodes of all graphs, visiting each subgraph before its node. If scope is set, walk calls it on
// entering a graph, and calls its result on leaving. A rule that panics on a malformed node must not have changed anything.
func (s *state) walk(rule func(op.Node) bool, scope func(*model.Graph) (leave func())) {
	var visit func(g *model.Graph)
	visit = func(g *model.Graph) {
		if scope != nil {
			defer scope(g)()
		}
		schemas := s.standardSchemas(g)
		for n := range g.Nodes() {
			if n.Index()%256 == 0 && s.ctx.Err() != nil {
				return
			}
			for _, sub := range n.Subgraphs() {
				visit(sub)
			}
			if opNode := (op.Node{Node: n, Schema: schemas[n.Index()]}); opNode.Schema != nil && !s.patch.Replaces(n) {
				_ = patch.Attempt(func() { // a refusal leaves the node as it is
					if rule(opNode) {
						s.changes++
					}
				})
			}
		}
	}
	visit(s.model.Graph())
	for _, f := range s.model.Functions() {
		visit(f.Body())
	}
}

// standardSchemas returns the schemas of a graph's nodes by index. The entry is nil for a protected node, and for one that
// [asStandardNode] rejects. All passes on one snapshot share the result.
func (s *state) standardSchemas(g *model.Graph) []*opset.Schema {
	if s.schemas[g] == nil {
		s.schemas[g] = make([]*opset.Schema, g.NumNodes())
		for n := range g.Nodes() {
			if opNode, isStandard := asStandardNode(n); isStandard && !s.protected[n] {
				s.schemas[g][n.Index()] = opNode.Schema
			}
		}
	}
	return s.schemas[g]
}

// oldestOpset is the first opset with NumPy broadcasting. Older models skip the passes shapes, chains, operators and fuse, and their only
// no-op is Identity.
const oldestOpset = 7

// asStandardNode accepts a node of the default domain whose attributes do not refer to a function's attributes.
func asStandardNode(n model.Node) (op.Node, bool) {
	if n.Domain() != model.DefaultDomain || n.NumOutputs() == 0 {
		return op.Node{}, false
	}
	opNode := op.Of(n)
	return opNode, opNode.Schema != nil && !opNode.Schema.RuntimeOnly() && n.Function() == nil && !opNode.HasReferences()
}

func opsetOf(n op.Node) int64 {
	version, _ := n.Graph().Opsets().Version(model.DefaultDomain)
	return version
}

func input(n op.Node, slot int) model.Value {
	if slot >= n.NumInputs() {
		return noValue
	}
	v, _ := n.Input(slot)
	return v
}

func output(n op.Node) model.Value {
	v, _ := n.Output(0)
	return v
}

// usesOnlyFirstOutput reports whether nothing reads a node's outputs after the first.
func usesOnlyFirstOutput(n op.Node) bool {
	for slot := 1; slot < n.NumOutputs(); slot++ {
		if v, named := n.Output(slot); named && v.IsUsed() {
			return false
		}
	}
	return output(n) != noValue
}

// producer returns the standard node whose first output is v, if the node is one of the operators.
func producer(v model.Value, operators ...string) (op.Node, bool) {
	if v == noValue {
		return op.Node{}, false
	}
	n, slot, computed := v.Producer()
	if !computed || slot > 0 || !slices.Contains(operators, n.OpType()) {
		return op.Node{}, false
	}
	return asStandardNode(n)
}

// soleProducer is like producer, but also requires that v has one consumer, in the same graph. Removing that consumer makes the
// producer a dead node.
func (s *state) soleProducer(v model.Value, operators ...string) (op.Node, bool) {
	n, found := producer(v, operators...)
	return n, found && usesOnlyFirstOutput(n) && !s.patch.Replaces(n.Node) && hasOneConsumer(v)
}

// hasOneConsumer reports whether exactly one node reads v, and v is not a graph output. It is false if that node has a subgraph, which may
// run many times.
func hasOneConsumer(v model.Value) bool {
	consumer, isSole := v.SoleReader()
	return isSole && !v.IsOutput() && len(consumer.Subgraphs()) == 0
}

func (s *state) shape(v model.Value) ([]dim.Expr, bool) {
	if v == noValue {
		return nil, false
	}
	known := s.types().Symbolic(v)
	return known.Shape, known.Ranked
}

// rank returns a value's rank, and refuses if the rank is unknown.
func (s *state) rank(v model.Value) int {
	shape, ranked := s.shape(v)
	if !ranked {
		patch.Refuse("the rank is not known")
	}
	return len(shape)
}

func (s *state) haveSameShape(a, b model.Value) bool {
	first, isFirstRanked := s.shape(a)
	second, isSecondRanked := s.shape(b)
	return isFirstRanked && isSecondRanked && slices.EqualFunc(first, second, dim.Same)
}

// rewrite replaces a node by what a rule emits for its first output.
func (s *state) rewrite(n op.Node, rule func(*patch.Emitter) string) bool {
	return s.patch.Rewrite(n.Node, opsetOf(n), func(e *patch.Emitter) []string { return []string{rule(e)} }) == nil
}

// replaceInputs replaces a node by a copy with other inputs, and with some attributes set.
func (s *state) replaceInputs(n op.Node, inputs []string, attributes ...model.Attribute) bool {
	s.patch.Replace(n.Node, copyOf(n, inputs, attributes...))
	return true
}

func copyOf(n op.Node, inputs []string, attributes ...model.Attribute) *onnxpb.NodeProto {
	copied := raw.Shallow(raw.Of(n.Node))
	copied.Input = inputs
	for _, a := range attributes {
		others := raw.Without(copied.GetAttribute(), func(old *onnxpb.AttributeProto) bool { return old.GetName() == a.Name() })
		copied.Attribute = slices.Concat(others, []*onnxpb.AttributeProto{raw.Of(a)})
	}
	return copied
}

// addIntsConstant adds a constant int64 vector, named after the node's output and the role.
func (s *state) addIntsConstant(n op.Node, role string, elements ...int64) string {
	return s.patch.SharedConstant(n.Graph(), output(n).Name()+"_"+role, model.NewTensor(elements, int64(len(elements))))
}

// withAxes emits an operator that takes its axes as an attribute or as an input, by its opset.
func withAxes(e *patch.Emitter, operator, value string, axes []int64) string {
	if _, isInput := (op.Node{Schema: opset.Lookup(model.DefaultDomain, operator, e.Opset)}).InputSlot("axes"); isInput {
		return e.Op(operator, value, e.Ints(axes...))
	}
	return e.Emit(operator, []string{value}, 1, model.IntsAttr("axes", axes...))[0]
}
