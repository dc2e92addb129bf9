package train

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onnxtui/internal/base/display"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
	"onnxtui/model/train/internal/gradient"
)

// Differentiable returns the operators that gradients pass through, sorted.
func Differentiable() []string { return gradient.Operators() }

// A BlockedError says that the gradient of a weight cannot pass a node.
type BlockedError struct {
	Weight, Node, Reason string

	// Trainable lists the selected weights whose gradients can be computed.
	Trainable []string
}

func (e *BlockedError) Error() string {
	problem := fmt.Sprintf("the gradient of %q cannot pass %s: %s", e.Weight, e.Node, e.Reason)
	if strings.Contains(e.Reason, "opset ") {
		problem += " (run `opset convert` to raise the opset)"
	}
	if len(e.Trainable) == 0 {
		return problem + "; no selected weight comes after that node, so none can be trained"
	}
	return fmt.Sprintf("%s; partial=true trains only the %s that can get a gradient: %s",
		problem, display.Plural(len(e.Trainable), "weight"), display.List(e.Trainable, 12))
}

// differentiate builds the backward pass. It returns the pass and the selected weights that get a gradient.
func (r *rewriter) differentiate(o Objective, types *infer.Result, names []string) (*gradient.Backward, []model.Value, error) {
	g := types.Model().Graph()
	request := gradient.Request{
		Types: types, Seed: o.seed, Prefix: backwardPrefix,
		Fresh: func(want string) string { return r.namer.Fresh(want) },
	}
	request.From, _ = g.Value(o.Prediction)
	for _, name := range names {
		v, _ := g.Value(name)
		request.Weights = append(request.Weights, v)
	}
	backward := gradient.Differentiate(request)
	var blocked *BlockedError
	var reached []model.Value
	var unreached []string
	for _, w := range request.Weights {
		switch reaches, blocker := backward.Reaches(w); {
		case !reaches && r.forbidFreezing && w.IsUsed():
			return nil, nil, fmt.Errorf("%q would no longer affect the loss", w.Name())
		case !reaches:
			unreached = append(unreached, strconv.Quote(w.Name()))
		case blocker == nil:
			reached = append(reached, w)
		case blocked == nil:
			blocked = &BlockedError{Weight: w.Name(), Node: describeNode(originalNode(g, blocker.Node)), Reason: blocker.Reason}
		}
	}
	switch {
	case blocked != nil:
		blocked.Trainable = namesOf(reached)
		return nil, nil, blocked
	case len(reached) == 0:
		return nil, nil, fmt.Errorf("none of the selected weights affects %q; select other weights with params=, or another output",
			o.Prediction)
	case len(unreached) > 0:
		r.note("These weights are frozen, because the loss does not depend on them: %s.", display.List(unreached, 5))
	}
	return backward, reached, nil
}

// originalNode maps an unnamed node of the inlined model to the node of g with the same output, so that messages show the index that
// commands accept. Any other node is returned unchanged.
func originalNode(g *model.Graph, n model.Node) model.Node {
	for _, name := range n.Outputs() {
		if v, defined := g.Value(name); defined && n.Name() == "" {
			original, _, _ := v.Producer()
			return original
		}
	}
	return n
}

func describeNode(n model.Node) string {
	if n.Name() == "" {
		return fmt.Sprintf("node %s (%s)", n.Path(), n.OpType())
	}
	return fmt.Sprintf("node %q (%s)", n.Name(), n.OpType())
}

func namesOf(values []model.Value) (names []string) {
	for _, v := range values {
		names = append(names, v.Name())
	}
	return names
}

// UpdateGradients regenerates the gradient nodes if an edit changed the forward pass of a model with a loss. Otherwise the gradients
// would be wrong after such an edit. It returns an error if the edit breaks the training nodes.
func UpdateGradients(before, after *model.Model) (Result, error) {
	unchanged := Result{Model: after}
	if _, trains := after.Opsets().Version(model.TrainingDomain); !trains {
		return unchanged, nil
	}
	old, err := Read(after)
	if err != nil {
		if _, err := Read(before); err == nil {
			return Result{}, errors.New("this would break the training nodes; run `training strip` first")
		}
		return unchanged, nil // the training nodes were unreadable before the edit too
	}
	if old.Objective == nil || !changesForward(before, after) {
		return unchanged, nil
	}
	p := old.plan()
	p.forbidFreezing = true
	notes, err := p.objective.retargetToLogits(before, after)
	var result Result
	if err == nil {
		result, err = applyPlan(after, old, p)
	}
	if err != nil {
		return Result{}, fmt.Errorf("the gradients cannot be updated for this edit, so run `loss delete` first: %w", err)
	}
	return Result{result.Model, append(notes, result.Notes...)}, nil
}

// changesForward reports whether the inputs, initializers, opsets, user nodes or user functions differ between two snapshots.
func changesForward(before, after *model.Model) bool {
	a, b := raw.Of(before.Graph()), raw.Of(after.Graph())
	userNodes := func(g *onnxpb.GraphProto) []*onnxpb.NodeProto {
		return raw.Without(g.GetNode(), func(n *onnxpb.NodeProto) bool { return strings.HasPrefix(n.GetName(), nodePrefix) })
	}
	functions := func(m *model.Model) []*onnxpb.FunctionProto { return userFunctions(raw.Of(m).Root) }
	return !slices.Equal(a.GetInput(), b.GetInput()) || !slices.Equal(a.GetInitializer(), b.GetInitializer()) ||
		!slices.Equal(before.Opsets(), after.Opsets()) || !slices.Equal(userNodes(a), userNodes(b)) ||
		!slices.Equal(functions(before), functions(after))
}
