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

// An engine evaluates a model over what is known of its values.
type engine struct {
	ctx      context.Context
	options  Options
	result   *Result
	rules    op.Table[rule]
	outlines outlines

	names  map[string]bool     // of the inputs' dims
	dims   map[string]dim.Expr // by declared name
	hidden int

	// budget is how many more nodes may be evaluated in bodies. Calls and loops
	// multiply when they nest, so this is what keeps the time linear.
	budget         int
	called, active map[*model.Function]bool
	reported       map[model.Node]bool

	// Conflicts are dropped in a trial, and marked in what may never run.
	trial, conditional bool

	inBranch    bool
	constrained map[model.Node]bool
	unnamedDims map[dim.Expr]string
	metDispute  bool
}

// A frame holds the values of the main graph, or of one call of a function,
// with those of the subgraphs in it.
type frame struct {
	values     table
	attributes op.Arguments
	omitted    map[model.Value]bool
	macs       float64
	unbound    bool // there is no caller, so inputs and attributes may be anything
}

func newEngine(ctx context.Context, o Options, m *model.Model) *engine {
	nodes := 0
	for g := range m.Graphs() {
		nodes += g.NumNodes()
	}
	e := &engine{
		ctx: ctx, options: o, rules: allRules(), dims: map[string]dim.Expr{}, budget: 200_000 + 16*nodes,
		called: map[*model.Function]bool{}, active: map[*model.Function]bool{}, reported: map[model.Node]bool{},
		constrained: map[model.Node]bool{}, unnamedDims: map[dim.Expr]string{},
		result: &Result{model: m, values: table{}, macs: map[model.Node]float64{}},
		names:  inputDimNames(m.Graph()), outlines: outlines{map[model.Elem]*value{}, map[versioned]*value{}},
	}
	e.result.unsized = slices.DeleteFunc(DimNames(m), func(name string) bool {
		_, given := o.Dims[name]
		return given
	})
	return e
}

// graph evaluates g on arguments, of which missing ones have their declared types.
func (e *engine) graph(f *frame, g *model.Graph, arguments []*value) []*value {
	outputs := make([]*value, g.NumOutputs())
	for i := range outputs {
		outputs[i] = unknown
	}
	if g != g.Model().Graph() {
		if e.budget -= 1 + g.NumNodes() + len(outputs); e.budget < 0 {
			e.result.gaveUp = true
			return outputs
		}
	}
	e.sources(f, g, arguments)
	c := &call{engine: e, frame: f}
	for n := range g.Ordered() {
		if n.Index()%1024 == 0 && e.ctx.Err() != nil {
			return outputs
		}
		if !e.options.typesOnly || !e.outlines.recall(c, n) {
			e.node(c, n)
		}
	}
	for i, out := range raw.Of(g).GetOutput() {
		if v, ok := g.Value(out.GetName()); ok {
			outputs[i] = f.values.get(v)
		}
	}
	return outputs
}

func (e *engine) sources(f *frame, g *model.Graph, arguments []*value) {
	for v := range g.Values() {
		if t, ok := v.Initializer(); ok && e.options.typesOnly {
			f.values.set(v, e.outlines.of(t.Elem()))
		} else if ok {
			f.values.set(v, valueOfTensor(t))
		}
	}
	if e.options.Strict {
		forgetTrained(f, g)
	}
	e.inputs(f, g, arguments)
}

func (e *engine) inputs(f *frame, g *model.Graph, arguments []*value) {
	isMain := g == g.Model().Graph()
	for i, in := range g.DeclaredInputs() {
		v, ok := g.Value(in.Name)
		if !ok {
			continue
		}
		declared := e.declared(v.Type())
		if e.options.Strict && isMain {
			declared = e.declared(in.Type)
		} else if e.options.Strict {
			declared = declared.withoutShapes()
		}
		switch t, hasDefault := v.Initializer(); {
		case i < len(arguments):
			declared, _ = complete(arguments[i], declared)
		case hasDefault && e.options.Strict && isOverridable(g):
			declared, _ = complete(declared, unranked(t.Elem()))
		case hasDefault && (e.options.Strict || !admitsOtherShapes(declared)):
			continue
		}
		if declared = e.identify(declared, 1); isMain && !v.IsWeight() {
			e.labelUnnamed(in, declared)
			if e.options.tracer != nil {
				declared = e.options.tracer.input(in.Type, declared)
			}
		}
		f.values.set(v, declared)
	}
}

func admitsOtherShapes(v *value) bool {
	_, fixed := v.sizes()
	return v.ranked && !fixed
}

func (e *engine) node(c *call, n model.Node) {
	c.start(n)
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
			continue // the name is written twice, and the first counts
		}
		if t := v.Type(); t.Kind != model.UnknownKind && e.trusts(n.Graph()) {
			out = c.reconcile(v.Name(), out, t)
		}
		c.frame.values.set(v, e.identify(out, 0))
	}
}

// evaluate sets the node's outputs, and goes through its subgraphs.
func (c *call) evaluate() {
	if c.schema != nil {
		c.apply(c.rules.Of(c.node))
	} else if f := c.node.Function(); f != nil {
		c.callFunction(f)
	}
	if !c.enteredSubgraphs {
		for _, sub := range c.node.Subgraphs() {
			c.maybe(func() { c.graph(c.frame, sub, nil) })
		}
	}
}

func (c *call) reconcile(name string, inferred *value, declared model.Type) *value {
	merged, agree := complete(inferred, c.declared(declared))
	if !agree {
		c.record(Conflict{Cause: WrongDeclaration, Value: name, Message: fmt.Sprintf("%q is declared as %s, but comes out as %s", name, declared, inferred)})
	}
	return merged
}

func (c *call) record(conflict Conflict) {
	if !c.trial && !c.reported[c.node] {
		conflict.Node, conflict.Conditional = c.node, c.conditional || c.enteredSubgraphs && conflict.Cause == WrongDeclaration
		c.reported[c.node], c.result.conflicts = true, append(c.result.conflicts, conflict)
	}
}

// maybe runs evaluate for nodes that the model might never run.
func (e *engine) maybe(evaluate func()) {
	defer func(was bool) { e.conditional = was }(e.conditional)
	e.conditional = true
	evaluate()
}

// try runs evaluate without recording conflicts.
func (e *engine) try(evaluate func()) {
	defer func(was bool) { e.trial = was }(e.trial)
	e.trial = true
	evaluate()
}

func (c *call) callFunction(f *model.Function) {
	callee := &frame{attributes: c.withCaller().Arguments(f), omitted: map[model.Value]bool{}, unbound: c.frame.unbound}
	for i, in := range f.Body().DeclaredInputs() {
		if v, ok := f.Body().Value(in.Name); ok && !c.has(i) {
			callee.omitted[v] = true
		}
	}
	arguments := make([]*value, len(c.inputs))
	for i := range arguments {
		arguments[i] = c.in(i)
	}
	earlier := len(c.result.conflicts)
	copy(c.outputs, c.function(f, callee, arguments))
	for i := earlier; i < len(c.result.conflicts) && c.node.Graph().Function() == nil; i++ {
		c.result.conflicts[i].Message += fmt.Sprintf(", in the call at %s", c.node.Path())
	}
	c.work(callee.macs)
}

// function evaluates a body. A recursive call gives nothing.
func (e *engine) function(f *model.Function, callee *frame, arguments []*value) []*value {
	if e.active[f] {
		return nil
	}
	e.active[f], callee.values = true, table{}
	outputs := e.graph(callee, f.Body(), arguments)
	delete(e.active, f)
	if !e.trial {
		e.result.values.absorb(callee.values)
		e.called[f] = true
	}
	return outputs
}
