package gradient

import (
	"errors"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// Ignored is the class that counts for nothing.
const Ignored = -100

// oldestOpset is the first with Where, and with constants that are integers.
const oldestOpset = 9

// A Loss writes a function from a prediction and a target to their mean loss and
// its gradient with respect to the prediction.
type Loss func(prediction operand, target expr) (loss, gradient expr)

// Function returns the loss as a function without a name, for predictions of this element type.
func (l Loss) Function(elem model.Elem, version int64) (*onnxpb.FunctionProto, error) {
	if version < oldestOpset {
		return nil, errors.New("a loss needs opset 9 or later")
	}
	e := newEmitter(version, func(name string) string { return name })
	e.elem = working(elem)
	f := &onnxpb.FunctionProto{
		Input: []string{"prediction", "target"}, Output: []string{"loss", "gradient"},
		OpsetImport: []*onnxpb.OperatorSetIdProto{{Domain: new(""), Version: &version}},
	}
	if err := patch.Attempt(func() {
		loss, gradient := l(newOperand(e.named("prediction"), model.Type{Elem: elem}), e.named("target"))
		e.Give(loss.name, "loss")
		e.Give(gradient.name, "gradient")
	}); err != nil {
		return nil, err
	}
	f.Node = e.NeededFor(f.Output...)
	return f, nil
}

// Elem returns the type of a loss and of the gradients, for predictions of this type.
func Elem(prediction model.Elem) model.Elem { return working(prediction) }

// SquaredError is the mean over all elements. It reshapes the target, so that one
// of another size fails and does not broadcast.
func SquaredError(prediction operand, target expr) (loss, gradient expr) {
	difference := prediction.sub(target.cast(target.e.elem).shapedLike(prediction))
	return difference.squared().total().div(prediction.count()), difference.mul(target.e.number(2).div(prediction.count()))
}

// CrossEntropy is the mean over the targets that are not [Ignored], and 0 if there are none.
func CrossEntropy(logits operand, target expr) (loss, gradient expr) {
	e := target.e
	classes := logits.shape().slice(e.list(-1), e.list(1<<31), 0)
	logs := logits.reshape(e.join(target.flat().apply("Shape"), classes)).apply("LogSoftmax", model.IntAttr("axis", 1))
	counts := target.flat().with("Equal", e.list(Ignored)).apply("Not")
	labels := target.flat().mul(counts.cast(model.Int64))
	counts, hot := counts.unsqueeze(1), labels.oneHot(classes)

	picked := logs.only(hot.above(0))
	if e.Opset >= 11 { // which fails on a class that does not exist
		picked = logs.with("GatherElements", labels.unsqueeze(1), model.IntAttr("axis", 1))
	}
	count := counts.cast(e.elem).total().atLeast(e.number(1))
	return picked.only(counts).total().from(0).div(count), logs.apply("Exp").sub(hot).only(counts).div(count).shapedLike(logits)
}
