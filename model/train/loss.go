package train

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"onnxtui/internal/base/spell"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
	"onnxtui/model/train/internal/gradient"
)

// IgnoreIndex is the target class that cross-entropy ignores, as in PyTorch.
const IgnoreIndex = gradient.IgnoreIndex

// A Loss is the function that training minimizes. Make one with [NewLoss].
type Loss struct{ spec *lossSpec }

type lossSpec struct {
	typeSpec
	formula          gradient.Loss
	isClassification bool
}

var lossSpecs = []lossSpec{
	{
		typeSpec{
			name: "cross-entropy", op: "CrossEntropyLoss", aliases: []string{"ce"},
			summary: "For classes on the last axis. Targets equal to -100 are ignored",
		},
		gradient.CrossEntropy, true,
	},
	{
		typeSpec{name: "mse", op: "MSELoss", aliases: []string{"mean-squared-error"}, summary: "For numbers: the mean squared error"},
		gradient.SquaredError, false,
	},
}

// NewLoss returns the loss of this type.
func NewLoss(name string) (Loss, error) {
	spec, err := findSpec("loss", name, lossSpecs)
	return Loss{spec}, err
}

// Losses returns one loss of each type.
func Losses() (list []Loss) {
	for i := range lossSpecs {
		list = append(list, Loss{&lossSpecs[i]})
	}
	return list
}

// Type returns the name that commands use, such as "mse".
func (l Loss) Type() string { return l.spec.name }

// Title returns the name for headings, such as "MSELoss".
func (l Loss) Title() string { return l.spec.op }

// Summary says in a line what the type is for.
func (l Loss) Summary() string { return l.spec.summary }

// An Objective is a loss in a model. It compares the value Prediction with the
// input Target, and gives the output Output.
type Objective struct {
	Loss
	Prediction, Target, Output string

	seed string // the gradient with respect to Prediction
}

// AddLoss adds a loss on an output, or on the first floating-point output if output is "". From then on, the model computes the
// gradients of the optimizer's weights.
func AddLoss(m *model.Model, l Loss, output string) (Result, error) {
	var notes []string
	result, err := editPlan(m, func(p *plan) (err error) {
		switch {
		case l.spec == nil:
			return errors.New("the loss has no type; make it with NewLoss")
		case p.objective != nil:
			return fmt.Errorf("the model already has a loss, %s; remove it first with `loss delete`", p.objective.Type())
		}
		p.objective = &Objective{Loss: l}
		notes, err = p.objective.choosePrediction(m, output)
		return err
	})
	result.Notes = append(notes, result.Notes...)
	return result, err
}

// DeleteLoss removes the loss and the backward pass, so the gradients become inputs again.
func DeleteLoss(m *model.Model) (Result, error) {
	return editPlan(m, func(p *plan) error {
		if p.objective == nil {
			return errors.New("the model has no loss to delete")
		}
		p.objective = nil
		return nil
	})
}

// Predictions returns the outputs that a loss can measure.
func Predictions(m *model.Model) (names []string) {
	for _, out := range m.Graph().Outputs() {
		v, defined := m.Graph().Value(out.Name)
		if !defined || !out.Type.Elem.IsFloat() || out.Type.Kind != model.TensorKind {
			continue
		}
		if n, _, computed := v.Producer(); computed && !Added(n) {
			names = append(names, out.Name)
		}
	}
	return names
}

// choosePrediction sets the value that the loss measures. For cross-entropy after a Softmax, that value is the logits.
func (o *Objective) choosePrediction(m *model.Model, output string) (notes []string, err error) {
	outputs := Predictions(m)
	switch {
	case output == "" && len(outputs) == 0:
		return nil, errors.New("the model has no floating-point output; name a value with output=")
	case output == "" && len(outputs) > 1:
		notes = append(notes, fmt.Sprintf("The loss measures %q; output= selects another output, such as %q.", outputs[0], outputs[1]))
		fallthrough
	case output == "":
		output = outputs[0]
	}
	v, defined := m.Graph().Value(output)
	if !defined {
		return nil, fmt.Errorf("the model has no value %q%s", output, spell.Hint(output, slices.Values(outputs)))
	}
	if n, _, computed := v.Producer(); computed && Added(n) {
		return nil, fmt.Errorf("%q is part of the training loop; name one of the model's own outputs", output)
	}
	if o.Prediction = output; !o.spec.isClassification {
		return notes, nil
	}
	logits, err := logitsOf(v)
	if err != nil || logits == v {
		return notes, err
	}
	o.Prediction = logits.Name()
	return append(notes, fmt.Sprintf("%q is a Softmax, so the loss uses its logits, %q.", output, o.Prediction)), nil
}

// addLoss adds the loss node and its function. It returns the objective with the final value names.
func (r *rewriter) addLoss(o Objective, types *infer.Result, opset int64) (*Objective, error) {
	v, defined := types.Model().Graph().Value(o.Prediction)
	if !defined {
		return nil, fmt.Errorf("the loss measures %q, but the model does not define that value", o.Prediction)
	}
	t := types.Type(v)
	switch {
	case t.Kind != model.TensorKind || !t.Elem.IsFloat() || t.Elem.Bits() < 16:
		return nil, fmt.Errorf("%q is %s, and a loss needs floats; name another value with output=", o.Prediction, t)
	case !t.Ranked:
		return nil, fmt.Errorf("the rank of %q is unknown, so the target cannot be declared; name another value with output=", o.Prediction)
	case o.spec.isClassification && (len(t.Shape) == 0 || t.Shape[len(t.Shape)-1] == model.Fixed(1)):
		return nil, fmt.Errorf("%q is %s, and cross-entropy needs two or more classes on the last axis; use mse", o.Prediction, t)
	}
	f, err := o.spec.formula.Function(t.Elem, opset)
	if err != nil {
		return nil, fmt.Errorf("%w, and the model has %d (run `opset convert` to raise the opset)", err, opset)
	}
	f.Name, f.Domain, f.DocString = new(o.spec.op), new(model.TrainingDomain), new(o.spec.functionDoc())
	o.Target, o.Output = r.uniqueName(cmp.Or(o.Target, "target")), r.uniqueName(cmp.Or(o.Output, "loss"))
	o.seed = r.namer.Fresh(o.Output + ".gradient")
	r.root.Functions = append(r.root.Functions, f)
	r.graph.Input = append(r.graph.Input, valueInfo(o.Target, o.targetType(t, infer.DimNames(types.Model()))))
	r.graph.Output = append(r.graph.Output, valueInfo(o.Output, model.TensorOf(gradient.Elem(t.Elem))))
	r.graph.Node = append(r.graph.Node, &onnxpb.NodeProto{
		Name: new(lossName), OpType: f.Name, Domain: f.Domain, Input: []string{o.Prediction, o.Target}, Output: []string{o.Output, o.seed},
	})
	return &o, nil
}

// targetType returns the type of the target input. A symbolic dimension that is not in dimNames, such as an expression, becomes unknown.
func (o Objective) targetType(prediction model.Type, dimNames []string) model.Type {
	dims := slices.Clone(prediction.Shape)
	for i, dim := range dims {
		if dim.Name() != "" && !slices.Contains(dimNames, dim.Name()) {
			dims[i] = model.Dim{}
		}
	}
	if o.spec.isClassification {
		return model.TensorOf(model.Int64, dims[:len(dims)-1]...)
	}
	return model.TensorOf(prediction.Elem, dims...)
}
