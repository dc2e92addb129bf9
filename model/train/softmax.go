package train

import (
	"fmt"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/infer"
)

// logitsOf returns the input of the Softmax that produces v, or v itself if no Softmax does.
func logitsOf(v model.Value) (model.Value, error) {
	softmax, reshaped, found := findSoftmax(v, maxPassThroughNodes)
	if !found {
		return v, nil
	}
	if g := softmax.Graph(); g.Function() != nil {
		return v, fmt.Errorf("%q holds the probabilities from a Softmax in the function %s, and cross-entropy takes logits; "+
			"run `function inline` first", v.Name(), g.Function().Name())
	} else if g != v.Graph() {
		return v, fmt.Errorf("%q holds the probabilities from %s in a branch, and cross-entropy takes logits; bypass that Softmax first",
			v.Name(), describeNode(softmax))
	}
	logits, _ := softmax.Input(0)
	types := infer.Run(v.Graph().Model())
	if reshaped && !slices.Equal(types.Type(logits).Shape, types.Type(v).Shape) {
		return v, fmt.Errorf("%q holds the probabilities from %s in another shape, and cross-entropy takes logits; "+
			"bypass that Softmax first", v.Name(), describeNode(softmax))
	}
	if !isOverLastAxis(softmax, types) {
		return v, fmt.Errorf("%q is a Softmax over axis %d, but cross-entropy needs the classes on the last axis; "+
			"add a Transpose, and name its output with output=", v.Name(), op.Of(softmax).Int("axis"))
	}
	return logits, nil
}

func isOverLastAxis(softmax model.Node, types *infer.Result) bool {
	logits, _ := softmax.Input(0)
	axis := op.Of(softmax).Int("axis")
	return axis == -1 || axis == int64(len(types.Type(logits).Shape)-1)
}

// maxPassThroughNodes bounds the nodes between a Softmax and the value that holds its probabilities.
const maxPassThroughNodes = 8

// findSoftmax searches upstream of v for a Softmax, through reshaping nodes, Identity, Cast, function calls and If branches.
func findSoftmax(v model.Value, depth int) (softmax model.Node, reshaped, found bool) {
	n, slot, computed := v.Producer()
	if !computed || depth == 0 {
		return n, false, false
	}
	var sources []model.Value
	addResult := func(g *model.Graph) {
		if slot < g.NumOutputs() {
			if result, defined := g.Value(g.Output(slot).Name); defined {
				sources = append(sources, result)
			}
		}
	}
	input, hasInput := n.Input(0)
	reshapes := slices.Contains([]string{"Reshape", "Flatten", "Squeeze", "Unsqueeze"}, n.OpType())
	switch {
	case n.Function() != nil:
		addResult(n.Function().Body())
	case n.Domain() != model.DefaultDomain || !hasInput:
	case n.OpType() == "Softmax":
		return n, false, true
	case n.OpType() == "If":
		for _, branch := range n.Subgraphs() {
			addResult(branch)
		}
	case reshapes || n.OpType() == "Identity" || n.OpType() == "Cast":
		sources = append(sources, input)
	}
	for _, source := range sources {
		if softmax, reshaped, found = findSoftmax(source, depth-1); found {
			return softmax, reshaped || reshapes, true
		}
	}
	return n, false, false
}

// classifierHead is the value that a cross-entropy loss measures, with the Softmax nodes that consume it.
type classifierHead struct {
	prediction model.Value
	softmaxes  []model.Node
}

func classifierHeadOf(m *model.Model) (h classifierHead, exists bool) {
	s, err := Read(m)
	if err != nil || s.Objective == nil || !s.Objective.spec.isClassification {
		return h, false
	}
	if h.prediction, exists = m.Graph().Value(s.Objective.Prediction); !exists {
		return h, false
	}
	for _, use := range h.prediction.Uses() {
		if n := use.Node; n.OpType() == "Softmax" && n.Domain() == model.DefaultDomain && n.NumOutputs() == 1 && !Added(n) {
			h.softmaxes = append(h.softmaxes, n)
		}
	}
	return h, true
}

func (h classifierHead) holdsProbabilities() bool {
	_, _, found := findSoftmax(h.prediction, maxPassThroughNodes)
	return found
}

// softmaxOnOtherAxis returns a Softmax whose axis is not the class axis of the loss.
func (h classifierHead) softmaxOnOtherAxis() (model.Node, bool) {
	var types *infer.Result
	for _, n := range h.softmaxes {
		if op.Of(n).Int("axis") == -1 {
			continue
		}
		if types == nil {
			types = infer.Run(n.Graph().Model())
		}
		if !isOverLastAxis(n, types) {
			return n, true
		}
	}
	return model.Node{}, false
}

// retargetToLogits keeps a cross-entropy loss on the logits when an edit adds or reconnects a Softmax. It returns an error if the edit
// gives the Softmax and the loss different class axes.
func (o *Objective) retargetToLogits(before, after *model.Model) (notes []string, err error) {
	previous, existed := classifierHeadOf(before)
	current, exists := classifierHeadOf(after)
	if !existed || !exists {
		return nil, nil
	}
	if current.holdsProbabilities() && !previous.holdsProbabilities() {
		return o.choosePrediction(after, o.Prediction)
	}
	if len(previous.softmaxes) > 0 && len(current.softmaxes) == 0 && !current.prediction.IsOutput() {
		v, defined := after.Graph().Value(previous.softmaxes[0].Outputs()[0])
		if defined && (classifierHead{prediction: v}).holdsProbabilities() {
			return o.choosePrediction(after, v.Name())
		}
	}
	if n, differs := current.softmaxOnOtherAxis(); differs {
		if _, differed := previous.softmaxOnOtherAxis(); !differed {
			return nil, fmt.Errorf("%s would be over axis %d, but the cross-entropy loss needs the classes on the last axis",
				describeNode(n), op.Of(n).Int("axis"))
		}
	}
	return nil, nil
}
