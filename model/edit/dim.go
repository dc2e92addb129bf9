package edit

import (
	"context"
	"fmt"
	"slices"

	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/internal/dimtrace"
	"onnxtui/model/onnxpb"
)

// A DimReport lists the nodes that [SetDim] changed, and the nodes whose correctness it could not prove. The nodes belong
// to the model before the edit.
type DimReport struct {
	Rewritten []model.Node // Reshapes with a new target
	Adapted   []model.Node // other nodes, with new sizes or with an input that is now repeated for each sample
	Assumed   []model.Node // Reshapes in which the dimension's position is ambiguous, and Splits that kept their uneven sizes
	Unproven  []model.Node // unchanged Reshapes and Splits that may hard-code the old size or split the dimension

	// The remaining lists are filled only if the dimension may be the batch: its size was 1, or it is on axis 0.
	Mixing      []model.Node // nodes whose result for one sample depends on other samples or on the batch size
	Unchecked   []model.Node // nodes that are not known to keep the samples independent
	Waiting     []model.Node // nodes that also consume a value of the old size, derived from another input
	Interleaved []model.Node // nodes that produce a model output in which the samples are interleaved along one axis
}

// SetDim sets one dimension of an input to a size or a symbolic name, and updates the declared shapes that depend on it.
// If the dimension had a fixed size, SetDim traces it through the model, and updates the Reshape targets and other
// constants that contain that size. A shared constant is copied first.
func SetDim(in model.Value, axis int, d model.Dim) (*model.Model, DimReport, error) {
	m, t := in.Graph().Model(), in.Type()
	switch {
	case in.Graph() != m.Graph() || !in.IsInput() || in.IsWeight():
		return nil, DimReport{}, fmt.Errorf("%q is not an input of the model", in.Name())
	case axis < 0 || axis >= len(t.Shape):
		return nil, DimReport{}, fmt.Errorf("%q is %s, which has no axis %d", in.Name(), t, axis)
	case t.Shape[axis] == d:
		return m, DimReport{}, nil
	}
	changed := inputAxis{in.Name(), axis}
	edited, report := withDim(m, d, changed), DimReport{}
	if was, fixed := t.Shape[axis].Size(); fixed && was > 0 {
		const probe = "onnxtui_changed_dim"
		traced := withDim(m, model.Named(probe), append(alreadyChangedAxes(m, changed, was, d), changed)...)
		found := infer.TraceDim(traced, dimtrace.Request{Name: probe, Was: was, Now: d})
		edited, report = applyFixes(edited, changed, found.Fixes), newDimReport(m, found)
	}
	return updateDeclaredDims(m, edited, t.Shape[axis], d), report, nil
}

type inputAxis struct {
	input string
	axis  int
}

func withDim(m *model.Model, d model.Dim, axes ...inputAxis) *model.Model {
	return changeGraph(m.Graph(), func(p *onnxpb.GraphProto) {
		changeEach(&p.Input, func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
			t := model.TypeFromProto(info.GetType())
			for _, a := range axes {
				if a.input == info.GetName() && a.axis < len(t.Shape) {
					t.Shape[a.axis] = d
				}
			}
			return withType(info, t)
		})
	})
}

// alreadyChangedAxes returns the axes of other inputs that already have the new dimension d, and so are the same
// dimension. A symbolic name matches on any axis. A size or an unknown dimension matches only on the same axis.
func alreadyChangedAxes(m *model.Model, changed inputAxis, was int64, d model.Dim) (axes []inputAxis) {
	for _, in := range m.Graph().Inputs() {
		switch shape := in.Type.Shape; {
		case in.Name == changed.input:
		case changed.axis < len(shape) && shape[changed.axis] == d:
			axes = append(axes, inputAxis{in.Name, changed.axis})
		case d.Name() != "" && slices.Contains(shape, d):
			axes = append(axes, inputAxis{in.Name, slices.Index(shape, d)})
		}
	}
	// If the old size on these axes causes shape conflicts, the axes never had that size.
	if len(axes) > 0 && len(freshTypes(withDim(m, model.Fixed(was), axes...)).Conflicts()) > len(freshTypes(m).Conflicts()) {
		return nil
	}
	return axes
}

func freshTypes(m *model.Model) *infer.Result {
	types, _ := infer.Options{Fresh: true}.Run(context.Background(), m) // only a context can fail it
	return types
}

func newDimReport(m *model.Model, found dimtrace.Report) DimReport {
	own := func(nodes []model.Node) (same []model.Node) {
		for _, n := range nodes {
			same = append(same, n.Graph().In(m).Node(n.Index()))
		}
		return same
	}
	var reshapes, others []model.Node
	for _, fix := range found.Fixes {
		if fix.Node.OpType() == "Reshape" {
			reshapes = append(reshapes, fix.Node)
		} else {
			others = append(others, fix.Node)
		}
	}
	return DimReport{
		Rewritten: own(reshapes), Adapted: own(slices.Compact(others)), Assumed: own(found.Assumed), Unproven: own(found.Unproven),
		Mixing: own(found.Mixing), Unchecked: own(found.Unchecked), Waiting: own(found.Waiting), Interleaved: own(found.Interleaved),
	}
}

// updateDeclaredDims updates each declared dimension whose inferred value differs between before and after.
func updateDeclaredDims(before, after *model.Model, was, now model.Dim) *model.Model {
	old, types := freshTypes(before), freshTypes(after)
	isGone := was.Name() != "" && !slices.Contains(infer.DimNames(after), was.Name())
	update := func(shape, from, to []model.Dim) {
		for axis, declared := range shape {
			switch {
			case len(to) == len(shape) && len(from) == len(shape) && from[axis] != to[axis]:
				shape[axis] = to[axis]
			case len(to) == len(shape) && len(from) == 0 && to[axis] != (model.Dim{}): // the edit has fixed a conflict
				shape[axis] = to[axis]
			case len(from) == len(shape) && len(to) == 0 && declared == was:
				shape[axis] = model.Dim{}
			case isGone && declared == was:
				shape[axis] = now
			}
		}
	}
	return changeAll(after, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		earlier := g.In(before)
		change := func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
			v, defined := g.Value(info.GetName())
			same, existed := earlier.Value(info.GetName())
			if !defined || !existed {
				return info
			}
			t := model.TypeFromProto(info.GetType())
			update(tensorShape(t), tensorShape(old.Type(same)), tensorShape(types.Type(v)))
			return withType(info, t)
		}
		return anyOf(changeEach(&p.ValueInfo, change), changeEach(&p.Output, change), g != after.Graph() && changeEach(&p.Input, change))
	})
}

// tensorShape returns the shape of a tensor, or of the tensors in a sequence or an optional.
func tensorShape(t model.Type) []model.Dim {
	if t.Inner != nil {
		return tensorShape(*t.Inner)
	}
	return t.Shape
}
