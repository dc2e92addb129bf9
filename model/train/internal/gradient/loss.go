package gradient

import (
	"errors"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

// IgnoreIndex is the target class that the loss ignores, like PyTorch's ignore_index.
const IgnoreIndex = -100

// oldestOpset is the first opset with Where and with integer Constant nodes.
const oldestOpset = 9

// A Loss emits the nodes that compute the mean loss of a prediction and a target, and the gradient with respect to the prediction.
type Loss func(prediction operand, target expr) (loss, gradient expr)

// Function returns the loss as a function without a name, for predictions of this element type.
func (l Loss) Function(elem model.Elem, version int64) (*onnxpb.FunctionProto, error) {
	if version < oldestOpset {
		return nil, errors.New("a loss needs opset 9 or later")
	}
	e := newEmitter(version, func(name string) string { return name })
	e.elem = Elem(elem)
	f := &onnxpb.FunctionProto{
		Input: []string{"prediction", "target"}, Output: []string{"loss", "gradient"},
		OpsetImport: []*onnxpb.OperatorSetIdProto{{Domain: new(""), Version: &version}},
	}
	if err := patch.Attempt(func() {
		loss, gradient := l(newOperand(e.named("prediction"), model.Type{Elem: elem}), e.named("target"))
		e.Alias(loss.name, "loss")
		e.Alias(gradient.name, "gradient")
	}); err != nil {
		return nil, err
	}
	f.Node = e.NeededFor(f.Output...)
	return f, nil
}

// SquaredError is the mean over all elements. It reshapes the target, so that a target of another size fails instead of broadcasting.
func SquaredError(prediction operand, target expr) (loss, gradient expr) {
	difference := prediction.sub(target.cast(target.e.elem).reshapeLike(prediction))
	return difference.squared().sumAll().div(prediction.numElements()), difference.mul(target.e.scalar(2).div(prediction.numElements()))
}

// CrossEntropy is the mean over the targets that are not [IgnoreIndex], and 0 if there are none.
func CrossEntropy(logits operand, target expr) (loss, gradient expr) {
	e := target.e
	numClasses := logits.shape().slice(e.ints(-1), e.ints(1<<31), 0)
	rows := logits.reshape(e.concatInts(target.flatten().unary("Shape"), numClasses))
	logProbabilities := rows.unary("LogSoftmax", model.IntAttr("axis", 1))
	isCounted := target.flatten().binary("Equal", e.ints(IgnoreIndex)).unary("Not")
	targetClasses := target.flatten().mul(isCounted.cast(model.Int64))
	isCounted, oneHot := isCounted.unsqueeze(1), targetClasses.oneHot(numClasses)

	picked := logProbabilities.zeroUnless(oneHot.greater(0))
	if e.Opset >= 11 { // GatherElements fails on a class index that is out of range
		picked = logProbabilities.binary("GatherElements", targetClasses.unsqueeze(1), model.IntAttr("axis", 1))
	}
	count := isCounted.cast(e.elem).sumAll().maximum(e.scalar(1))
	loss = picked.zeroUnless(isCounted).sumAll().subFrom(0).div(count)
	return loss, logProbabilities.unary("Exp").sub(oneHot).zeroUnless(isCounted).div(count).reshapeLike(logits)
}
