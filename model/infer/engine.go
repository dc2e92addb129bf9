package infer

import (
	"context"
	"fmt"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/dim"
	"onnxtui/model/opset"
)

// An engine walks a model in topological order, and infers each node's outputs from its inputs.
type engine struct {
	ctx       context.Context
	options   Options
	result    *Result
	rules     op.Table[rule]
	typeCache typeCache

	inputDimNames map[string]bool     // symbolic dims of the model's inputs
	declaredDims  map[string]dim.Expr // by declared name
	anonymousDims int

	// nodeBudget is how many more nodes may be inferred in subgraphs and functions.
	// It keeps the time linear, although nested calls and loops multiply the work.
	nodeBudget          int
	called, onCallStack map[*model.Function]bool
	reported            map[model.Node]bool

	// Conflicts are dropped while speculative is set, and marked as conditional while conditional is set.
	speculative, conditional bool

	inBranch         bool
	constrained      map[model.Node]bool
	unnamedDims      map[dim.Expr]string
	referenceDiffers bool
}

// A frame holds the values of the main graph or of one function call, including the values of nested subgraphs.
type frame struct {
	values     valueTable
	attributes op.CallAttributes
	omitted    map[model.Value]bool
	macs       float64
	noCaller   bool // nothing calls the function, so its inputs and attributes are unknown
}

func newEngine(ctx context.Context, o Options, m *model.Model) *engine {
	nodes := 0
	for g := range m.Graphs() {
		nodes += g.NumNodes()
	}
	e := &engine{
		ctx: ctx, options: o, rules: allRules(), declaredDims: map[string]dim.Expr{}, nodeBudget: 200_000 + 16*nodes,
		called: map[*model.Function]bool{}, onCallStack: map[*model.Function]bool{}, reported: map[model.Node]bool{},
		constrained: map[model.Node]bool{}, unnamedDims: map[dim.Expr]string{},
		result:        &Result{model: m, values: valueTable{}, macs: map[model.Node]float64{}},
		inputDimNames: inputDimNames(m.Graph()), typeCache: typeCache{map[model.Elem]*value{}, map[typeCacheKey]*value{}},
	}
	e.result.unsized = slices.DeleteFunc(DimNames(m), func(name string) bool {
		_, given := o.Dims[name]
		return given
	})
	return e
}

// inferGraph infers the values of g and returns its outputs. An input without an argument has its declared type.
func (e *engine) inferGraph(f *frame, g *model.Graph, arguments []*value) []*value {
	outputs := make([]*value, g.NumOutputs())
	for i := range outputs {
		outputs[i] = unknown
	}
	if g != g.Model().Graph() {
		if e.nodeBudget -= 1 + g.NumNodes() + len(outputs); e.nodeBudget < 0 {
			e.result.budgetExceeded = true
			return outputs
		}
	}
	e.bindInitializersAndInputs(f, g, arguments)
	c := &call{engine: e, frame: f}
	for n := range g.Ordered() {
		if n.Index()%1024 == 0 && e.ctx.Err() != nil {
			return outputs
		}
		if !e.options.typesOnly || !e.typeCache.inferNode(c, n) {
			e.inferNode(c, n)
		}
	}
	for i, out := range raw.Of(g).GetOutput() {
		if v, ok := g.Value(out.GetName()); ok {
			outputs[i] = f.values.get(v)
		}
	}
	return outputs
}

func (e *engine) bindInitializersAndInputs(f *frame, g *model.Graph, arguments []*value) {
	for v := range g.Values() {
		if t, ok := v.Initializer(); ok && e.options.typesOnly {
			f.values.set(v, e.typeCache.tensor(t.Elem()))
		} else if ok {
			f.values.set(v, valueOfTensor(t))
		}
	}
	if e.options.Strict {
		dropTrainedData(f, g)
	}
	e.bindInputs(f, g, arguments)
}

func (e *engine) bindInputs(f *frame, g *model.Graph, arguments []*value) {
	// Only the model's inputs are assumed not to be empty. A loop-carried value often starts empty.
	isMain, minimum := g == g.Model().Graph(), int64(0)
	if isMain {
		minimum = 1
	}
	for i, in := range g.DeclaredInputs() {
		v, ok := g.Value(in.Name)
		if !ok {
			continue
		}
		declared := e.declaredValue(v.Type())
		if e.options.Strict && isMain {
			declared = e.declaredValue(in.Type)
		} else if e.options.Strict {
			declared = declared.withoutShapes()
		}
		switch t, hasDefault := v.Initializer(); {
		case i < len(arguments):
			declared, _ = mergeTypes(arguments[i], declared)
		case hasDefault && e.options.Strict && isOverridable(g):
			declared, _ = mergeTypes(declared, unranked(t.Elem()))
		case hasDefault && (e.options.Strict || !hasDynamicDims(declared)):
			continue
		}
		if declared = e.assignAnonymousDims(declared, minimum); isMain && !v.IsWeight() {
			e.labelUnnamedDims(in, declared)
			if e.options.tracer != nil {
				declared = e.options.tracer.input(in.Type, declared)
			}
		}
		f.values.set(v, declared)
	}
}

func hasDynamicDims(v *value) bool {
	_, fixed := v.staticShape()
	return v.ranked && !fixed
}

func (e *engine) inferNode(c *call, n model.Node) {
	c.reset(n)
	version, _ := c.node.Graph().OpsetVersion(n.Domain())
	if c.schema = opset.Lookup(n.Domain(), n.OpType(), version); e.options.tracer != nil {
		e.options.tracer.visit(c)
	} else {
		c.evaluate()
	}
	for slot, out := range c.outputs {
		v, ok := n.Output(slot)
		if !ok {
			continue
		}
		if producer, _, _ := v.Producer(); producer != n {
			continue // the name has two producers; the first one wins
		}
		if t := v.Type(); t.Kind != model.UnknownKind && e.trustsDeclarations(n.Graph()) {
			out = c.mergeDeclared(v.Name(), out, t)
		}
		c.frame.values.set(v, e.assignAnonymousDims(out, 0))
	}
}

// evaluate infers the node's outputs and the values in its subgraphs.
func (c *call) evaluate() {
	if c.schema != nil {
		c.applyRule(c.rules.Of(c.node))
	} else if f := c.node.Function(); f != nil {
		c.callFunction(f)
	}
	if !c.enteredSubgraphs {
		for _, sub := range c.node.Subgraphs() {
			c.conditionally(func() { c.inferGraph(c.frame, sub, nil) })
		}
	}
}

func (c *call) mergeDeclared(name string, inferred *value, declared model.Type) *value {
	merged, agree := mergeTypes(inferred, c.declaredValue(declared))
	if !agree {
		message := fmt.Sprintf("%q is declared as %s, but is inferred as %s", name, declared, inferred)
		c.recordConflict(Conflict{Cause: WrongDeclaration, Value: name, Message: message})
	}
	return merged
}

func (c *call) recordConflict(conflict Conflict) {
	if !c.speculative && !c.reported[c.node] {
		conflict.Node, conflict.Conditional = c.node, c.conditional || c.enteredSubgraphs && conflict.Cause == WrongDeclaration
		c.reported[c.node], c.result.conflicts = true, append(c.result.conflicts, conflict)
	}
}

// conditionally runs evaluate on nodes that the model might never run, and marks their conflicts as conditional.
func (e *engine) conditionally(evaluate func()) {
	defer func(was bool) { e.conditional = was }(e.conditional)
	e.conditional = true
	evaluate()
}

// speculatively runs evaluate without recording conflicts, constraints or MACs.
func (e *engine) speculatively(evaluate func()) {
	defer func(was bool) { e.speculative = was }(e.speculative)
	e.speculative = true
	evaluate()
}

func (c *call) callFunction(f *model.Function) {
	callee := &frame{attributes: c.opNode().CallAttributes(f), omitted: map[model.Value]bool{}, noCaller: c.frame.noCaller}
	for i, in := range f.Body().DeclaredInputs() {
		if v, ok := f.Body().Value(in.Name); ok && !c.hasInput(i) {
			callee.omitted[v] = true
		}
	}
	arguments := make([]*value, len(c.inputs))
	for i := range arguments {
		arguments[i] = c.in(i)
	}
	earlier := len(c.result.conflicts)
	copy(c.outputs, c.inferFunction(f, callee, arguments))
	for i := earlier; i < len(c.result.conflicts) && c.node.Graph().Function() == nil; i++ {
		c.result.conflicts[i].Message += fmt.Sprintf(", in the call at %s", c.node.Path())
	}
	c.recordMACs(callee.macs)
}

// inferFunction infers a function's body and returns its outputs. A recursive call returns nil.
func (e *engine) inferFunction(f *model.Function, callee *frame, arguments []*value) []*value {
	if e.onCallStack[f] {
		return nil
	}
	e.onCallStack[f], callee.values = true, valueTable{}
	outputs := e.inferGraph(callee, f.Body(), arguments)
	delete(e.onCallStack, f)
	if !e.speculative {
		e.result.values.merge(callee.values)
		e.called[f] = true
	}
	return outputs
}
