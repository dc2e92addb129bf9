package train

import (
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// oldestOpset is the first opset with NumPy broadcasting. Our functions use only operators whose form has not changed since then, so
// the functions stay valid when the model's opset changes.
const oldestOpset = 7

// functionBuilder builds the local function of an optimizer or a scheduler. Scalars are float64 until they are combined with a tensor.
type functionBuilder struct {
	b          *model.Builder
	step, rate model.Wire
	scalars    map[float64]model.Wire
}

func newFunctionBuilder(op string) *functionBuilder {
	return &functionBuilder{b: model.NewBuilder(op, oldestOpset), scalars: map[float64]model.Wire{}}
}

func (f *functionBuilder) declareScalars(constants []string) {
	f.step = f.b.Input("step", model.UnrankedTensorOf(model.Int64))
	f.rate = f.b.Input("learning_rate", model.UnrankedTensorOf(model.Float64))
	for _, name := range constants {
		f.b.Input(name, model.UnrankedTensorOf(model.Float64))
	}
	f.step = f.step.Cast(model.Float64)
}

func (f *functionBuilder) input(name string) model.Wire { return f.b.Ref(name) }

func (f *functionBuilder) op(name string, inputs ...model.Wire) model.Wire {
	return f.b.Op(name, inputs)
}

func (f *functionBuilder) scalar(value float64) model.Wire {
	if _, ok := f.scalars[value]; !ok {
		f.scalars[value] = f.b.Constant(model.Scalar(value))
	}
	return f.scalars[value]
}

// less returns 1 where a is below b, and 0 elsewhere. [functionBuilder.where] takes such a number as its condition.
func (f *functionBuilder) less(a, b model.Wire) model.Wire {
	return f.op("Less", a, b).Cast(model.Float64)
}

func (f *functionBuilder) build(docString string, opset int64, outputs ...string) (*onnxpb.FunctionProto, error) {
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
		Name: new(g.Name()), Domain: new(model.TrainingDomain), DocString: &docString,
		Output: outputs, Node: nodes,
		OpsetImport: []*onnxpb.OperatorSetIdProto{{Domain: new(""), Version: &opset}},
	}
	for _, in := range g.Inputs() {
		p.Input = append(p.Input, in.Name)
	}
	return p, nil
}

func (s Scheduler) function(opset int64) (*onnxpb.FunctionProto, error) {
	f := newFunctionBuilder(s.spec.op)
	f.declareScalars(s.constants())
	s.spec.graph(f).As(scheduledRateName)
	return f.build(s.spec.functionDoc(), opset, scheduledRateName)
}

func (s Scheduler) constants() []string {
	var names []string
	for _, o := range s.spec.options {
		names = append(names, o.Name)
	}
	return names
}

// updateBuilder builds an optimizer's function, which updates one parameter.
type updateBuilder struct {
	*functionBuilder
	optimizer           Optimizer
	elem                model.Elem
	parameter, gradient model.Wire
}

func (o Optimizer) function(elem model.Elem, opset int64) (*onnxpb.FunctionProto, error) {
	sig := o.signature(elem)
	u := &updateBuilder{functionBuilder: newFunctionBuilder(sig.op), optimizer: o, elem: elem}
	u.parameter, u.gradient = u.b.Input("parameter", model.UnrankedTensorOf(elem)), u.b.Input("gradient", model.UnrankedTensorOf(elem))
	u.declareScalars(sig.constants)
	outputs := []string{"parameter" + NextSuffix}
	for _, moment := range sig.moments {
		u.b.Input(moment, model.UnrankedTensorOf(elem))
		outputs = append(outputs, moment+NextSuffix)
	}
	if sig.numClipFactors > 0 {
		u.gradient = u.scale(u.gradient, u.b.Input("gradient_factor", model.UnrankedTensorOf(model.Float64)))
	}
	if o.isOn("maximize") {
		u.gradient = u.scale(u.gradient, u.scalar(-1))
	}
	o.spec.update(u).As(outputs[0])
	return u.build(o.spec.functionDoc(), opset, outputs...)
}

func (u *updateBuilder) scale(tensor, scalar model.Wire) model.Wire {
	return tensor.Mul(scalar.Cast(u.elem))
}

func (u *updateBuilder) plusEps(tensor model.Wire) model.Wire {
	return tensor.Add(u.input("eps").Cast(u.elem))
}

func (u *updateBuilder) decayedGradient() model.Wire {
	return u.gradient.Add(u.scale(u.parameter, u.input("weight_decay")))
}

// setMoment makes next the function output that holds the moment's next value.
func (u *updateBuilder) setMoment(moment string, next model.Wire) model.Wire {
	return next.As(moment + NextSuffix)
}

// movingAverage updates a moment as the exponential moving average of value. decay names the input with the decay rate.
func (u *updateBuilder) movingAverage(moment string, value model.Wire, decay string) model.Wire {
	kept := u.scale(u.input(moment), u.input(decay))
	return u.setMoment(moment, kept.Add(u.scale(value, u.scalar(1).Sub(u.input(decay)))))
}
