package precision

import (
	"context"
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
	"onnxtui/model/onnxpb"
)

func (p *Plan) rewrite(ctx context.Context) (*rewriter, *model.Model, error) {
	r := &rewriter{
		Plan: p, patch: patch.New(p.model), inputElems: map[location]model.Elem{},
		storedElems: map[model.Value]model.Elem{}, names: map[model.Value]string{},
		castNames: map[typedValue]string{}, casts: map[model.Value][]*onnxpb.NodeProto{},
		reused: map[model.Value]string{}, outputElems: map[model.Value]model.Elem{}, replaced: map[model.Value]*onnxpb.NodeProto{},
	}
	if r.chooseTypes(); len(r.inputElems)+len(r.storedElems)+len(r.clamped) == 0 {
		return r, p.model, nil
	}
	outputs, inputs := map[*model.Graph][]string{}, map[model.Node][]string{}
	for g := range p.model.Graphs() {
		outputs[g] = r.outputNames(g)
	}
	for g := range p.model.Graphs() {
		for n := range g.Nodes() {
			if names := r.inputNames(n); ctx.Err() != nil {
				return nil, nil, ctx.Err()
			} else if !slices.Equal(names, raw.Of(n).GetInput()) {
				inputs[n] = names
			}
		}
	}
	for g := range p.model.Graphs() {
		if err := r.writeGraph(ctx, g, inputs); err != nil {
			return nil, nil, err
		}
		r.updateDeclarations(g, outputs[g])
	}
	r.patch.EditModel(r.importForCasts)
	if p.To == model.BFloat16 {
		r.patch.EditModel(patch.UnlistWeights) // IR version 3, which lists weights as inputs, has no bfloat16
	}
	return r, r.patch.Apply(), nil
}

func (r *rewriter) inputElemAt(at location, v model.Value) model.Elem {
	if elem, changes := r.inputElems[at]; changes {
		return elem
	}
	return r.elem(v)
}

func (r *rewriter) inputNames(n model.Node) []string {
	names := n.Inputs()
	if result, _ := n.Output(0); r.castRoot(result) != result {
		if !result.IsUsed() {
			r.reuseCast(result)
		}
		return names
	}
	for i := range names {
		v, given := n.Input(i)
		if !given || !isFloat(r.elem(v)) {
			continue
		}
		elem, root := r.inputElemAt(location{node: n, index: i}, v), r.castRoot(v)
		if ignoresPrecision(n) && (r.storedElem(root) != r.elem(root) || r.storedElem(root) == r.To) {
			elem = r.storedElem(root)
		} else if isOp(n, "Cast") && v == root && r.storedElem(root) != r.elem(root) && r.producers[root] != nil {
			elem = r.storedElem(root) // to cast it back first would gain nothing
		}
		names[i] = r.nameInType(v, elem)
	}
	return names
}

func (r *rewriter) writeGraph(ctx context.Context, g *model.Graph, inputs map[model.Node][]string) error {
	for v := range g.Values() {
		if _, _, isComputed := v.Producer(); isComputed {
			continue
		}
		if len(r.casts[v]) > 0 {
			r.patch.Prepend(g, r.casts[v]...)
		}
		if t, err := r.newTensor(ctx, v); err != nil {
			return err
		} else if t != nil {
			r.patch.SetWeight(v, t)
		}
	}
	for n := range g.Nodes() {
		if result, _ := n.Output(0); r.castRoot(result) != result {
			r.writeCast(n, result)
		} else if err := r.writeNode(ctx, n, inputs[n]); err != nil {
			return err
		}
	}
	return nil
}

// newTensor returns the data of a constant, or nil if that does not change.
func (r *rewriter) newTensor(ctx context.Context, v model.Value) (*onnxpb.TensorProto, error) {
	c := r.constants[v]
	if ctx.Err() != nil || c == nil || r.storedElem(v) == r.elem(v) && r.clamped[v] == (clampRange{}) {
		return nil, ctx.Err()
	}
	t, err := castTensor(r.patch, c.tensor, r.storedElem(v), r.clamped[v])
	if err != nil {
		return nil, fmt.Errorf("the weight %q cannot be read: %w", v.Name(), err)
	}
	return t, nil
}

func (r *rewriter) writeCast(n model.Node, result model.Value) {
	switch source := r.reused[result]; {
	case r.replaced[result] != nil:
		r.patch.Replace(n, r.replaced[result])
	case source == "":
		r.patch.Replace(n)
	case source != r.floatCastSources[result].Name():
		r.patch.Replace(n, patch.WithNames(raw.Of(n), []string{source}, n.Outputs()))
	}
}

func (r *rewriter) writeNode(ctx context.Context, n model.Node, inputs []string) error {
	outputs, changes := n.Outputs(), inputs != nil
	if !changes {
		inputs = raw.Of(n).GetInput()
	}
	var casts []*onnxpb.NodeProto
	for i := range n.NumOutputs() {
		v, _ := n.Output(i)
		if name, isRenamed := r.names[v]; isRenamed {
			outputs[i], changes = name, true
		}
		casts = append(casts, r.casts[v]...)
	}
	updated := patch.WithNames(raw.Of(n), inputs, outputs)
	result, _ := n.Output(0)
	t, err := r.newTensor(ctx, result)
	if t != nil {
		t.Name = raw.Of(r.constants[result].tensor).Name
		updated.Attribute, changes = []*onnxpb.AttributeProto{{Name: new("value"), Type: onnxpb.AttributeProto_TENSOR.Enum(), T: t}}, true
	} else if elem, isRetyped := r.storedElems[result]; isRetyped {
		changes = setTypeAttribute(n, updated, elem) || changes
	}
	if changes {
		r.patch.Replace(n, append([]*onnxpb.NodeProto{updated}, casts...)...)
	} else if len(casts) > 0 {
		r.patch.Replace(n, append([]*onnxpb.NodeProto{raw.Of(n)}, casts...)...)
	}
	return err
}
