package train

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// oldestOpset is the first with broadcasting. A body keeps to operators that
// are written alike from there on, so it stays valid when the import changes.
const oldestOpset = 7

// A body builds a function. Scalars are doubles until they meet a tensor.
type body struct {
	b          *model.Builder
	step, rate model.Wire
	numbers    map[float64]model.Wire
}

func newBody(op string) *body {
	return &body{b: model.NewBuilder(op, oldestOpset), numbers: map[float64]model.Wire{}}
}

func anyShape(elem model.Elem) model.Type { return model.Type{Kind: model.TensorKind, Elem: elem} }

func (f *body) declareScalars(constants []string) {
	f.step = f.b.Input("step", anyShape(model.Int64))
	f.rate = f.b.Input("learning_rate", anyShape(model.Float64))
	for _, name := range constants {
		f.b.Input(name, anyShape(model.Float64))
	}
	f.step = f.step.Cast(model.Float64)
}

func (f *body) in(name string) model.Wire { return f.b.Ref(name) }

func (f *body) op(name string, inputs ...model.Wire) model.Wire { return f.b.Op(name, inputs) }

func (f *body) number(value float64) model.Wire {
	if _, ok := f.numbers[value]; !ok {
		f.numbers[value] = f.b.Constant(model.Scalar(value))
	}
	return f.numbers[value]
}

// less returns 1 where a is below b, and 0 elsewhere.
func (f *body) less(a, b model.Wire) model.Wire { return f.op("Less", a, b).Cast(model.Float64) }

func (f *body) finish(summary string, opset int64, outputs ...string) (*onnxpb.FunctionProto, error) {
	for _, name := range outputs {
		f.b.Output(name, model.Type{})
	}
	m, err := f.b.Build()
	if err != nil {
		return nil, err
	}
	g, nodes := m.Graph(), raw.Of(m.Graph()).GetNode()
	if step, _ := g.Node(0).Output(0); !step.IsUsed() { // the Cast from declareScalars
		nodes = nodes[1:]
	}
	p := &onnxpb.FunctionProto{
		Name: new(g.Name()), Domain: new(model.TrainingDomain), DocString: &summary,
		Output: outputs, Node: nodes,
		OpsetImport: []*onnxpb.OperatorSetIdProto{{Domain: new(""), Version: &opset}},
	}
	for _, in := range g.Inputs() {
		p.Input = append(p.Input, in.Name)
	}
	return p, nil
}

func (s Scheduler) function(opset int64) (*onnxpb.FunctionProto, error) {
	f := newBody(s.rule.op)
	f.declareScalars(s.constants())
	s.rule.graph(f).As(scheduledRateName)
	return f.finish(s.Summary(), opset, scheduledRateName)
}

func (s Scheduler) constants() []string {
	var names []string
	for _, o := range s.rule.options {
		names = append(names, o.Name)
	}
	return names
}

// An update builds an optimizer's function.
type update struct {
	*body
	optimizer           Optimizer
	elem                model.Elem
	parameter, gradient model.Wire
}

func (o Optimizer) function(elem model.Elem, opset int64) (*onnxpb.FunctionProto, error) {
	sig := o.signature(elem)
	u := &update{body: newBody(sig.op), optimizer: o, elem: elem}
	u.parameter, u.gradient = u.b.Input("parameter", anyShape(elem)), u.b.Input("gradient", anyShape(elem))
	u.declareScalars(sig.constants)
	outputs := []string{"parameter" + nextSuffix}
	for _, moment := range sig.moments {
		u.b.Input(moment, anyShape(elem))
		outputs = append(outputs, moment+nextSuffix)
	}
	if sig.factors > 0 {
		u.gradient = u.scale(u.gradient, u.b.Input("gradient_factor", anyShape(model.Float64)))
	}
	if o.isOn("maximize") {
		u.gradient = u.scale(u.gradient, u.number(-1))
	}
	o.rule.update(u).As(outputs[0])
	return u.finish(o.Summary(), opset, outputs...)
}

func (u *update) scale(tensor, scalar model.Wire) model.Wire { return tensor.Mul(scalar.Cast(u.elem)) }

func (u *update) plusEps(tensor model.Wire) model.Wire { return tensor.Add(u.in("eps").Cast(u.elem)) }

func (u *update) decayedGradient() model.Wire {
	return u.gradient.Add(u.scale(u.parameter, u.in("weight_decay")))
}

func (u *update) advance(moment string, next model.Wire) model.Wire {
	return next.As(moment + nextSuffix)
}

// average advances a moment as the running mean of value.
func (u *update) average(moment string, value model.Wire, decay string) model.Wire {
	kept := u.scale(u.in(moment), u.in(decay))
	return u.advance(moment, kept.Add(u.scale(value, u.number(1).Sub(u.in(decay)))))
}
