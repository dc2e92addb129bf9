package train

import (
	"strings"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// Gradient clipping is a chain of AddSquares nodes, which sum the squares of all gradients, and one ClipGradNorm node. ClipGradNorm
// outputs the global norm, and the factor by which each update multiplies its gradient.
const (
	clipOption = "max_grad_norm"
	squaresOp  = "AddSquares"
	clipOp     = "ClipGradNorm"
)

// addClipping adds the clipping nodes if the optimizer clips gradients. It sets s.GradientNorm, and returns the name of the clip factor as
// a list that is empty without clipping. types holds the type of each parameter.
func (r *rewriter) addClipping(s *Setup, types []model.Type, opset int64) (clipFactors []string, err error) {
	if !s.Optimizer.isOn(clipOption) {
		return nil, nil
	}
	add := func(op string, inputs []string, outputs ...string) {
		r.graph.Node = append(r.graph.Node, &onnxpb.NodeProto{
			Name: new(nodePrefix + "clip/" + outputs[0]), Domain: new(model.TrainingDomain), OpType: &op, Input: inputs, Output: outputs,
		})
	}
	sum, defined := r.namer.Fresh("gradient_squares"), map[model.Elem]bool{}
	r.addInitializer(sum, raw.Of(model.Scalar(0.0)))
	for i, p := range s.Parameters {
		elem, next := types[i].Elem, r.namer.Fresh(p.Gradient+".squares")
		add(opNameForElem(squaresOp, elem), []string{sum, p.Gradient}, next)
		if sum = next; !defined[elem] {
			f, err := squaresFunction(elem, opset)
			if err != nil {
				return nil, err
			}
			defined[elem], r.root.Functions = true, append(r.root.Functions, f)
		}
	}
	limit := r.addConstants("optimizer.", s.Optimizer.settings, []string{clipOption})[0]
	s.GradientNorm, clipFactors = r.uniqueName("gradient_norm"), []string{r.namer.Fresh("gradient_factor")}
	add(clipOp, []string{sum, limit}, s.GradientNorm, clipFactors[0])
	r.graph.Output = append(r.graph.Output, valueInfo(s.GradientNorm, model.TensorOf(model.Float64)))
	f, err := clipFunction(opset)
	r.root.Functions = append(r.root.Functions, f)
	return clipFactors, err
}

func squaresFunction(elem model.Elem, opset int64) (*onnxpb.FunctionProto, error) {
	f := newFunctionBuilder(opNameForElem(squaresOp, elem))
	sum, gradient := f.b.Input("sum", model.UnrankedTensorOf(model.Float64)), f.b.Input("gradient", model.UnrankedTensorOf(elem))
	sum.Add(gradient.Mul(gradient).ReduceSum(false).Cast(model.Float64)).As("sum" + NextSuffix)
	return f.build("Adds the squares of a gradient to a sum", opset, "sum"+NextSuffix)
}

func clipFunction(opset int64) (*onnxpb.FunctionProto, error) {
	const epsilon = 1e-6 // PyTorch adds this to the norm
	f := newFunctionBuilder(clipOp)
	sum, limit := f.b.Input("sum", model.UnrankedTensorOf(model.Float64)), f.b.Input(clipOption, model.UnrankedTensorOf(model.Float64))
	norm := f.op("Sqrt", sum).As("norm")
	f.clampToOne(limit.Div(norm.Add(f.scalar(epsilon)))).As("factor")
	return f.build("Gives the norm of all gradients, and the factor that limits it", opset, "norm", "factor")
}

// readClipping records n if it is one of the nodes that clip the gradients, and reports whether it is.
func (r *setupReader) readClipping(n model.Node) bool {
	inputs := n.Inputs()
	switch {
	case len(inputs) != 2:
		return false
	case n.OpType() == clipOp:
		r.GradientNorm, r.normLimit = n.Outputs()[0], inputs[1]
		return true
	case strings.TrimSuffix(n.OpType(), doubleSuffix) != squaresOp:
		return false
	}
	if _, isStart := r.graph.Initializer(inputs[0]); isStart {
		r.constants = append(r.constants, inputs[0])
	}
	return true
}
