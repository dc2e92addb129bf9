package edit

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/onnxpb"
)

// A DimReport says what [SetDim] did about the Reshapes that the dim reaches.
// Its nodes are of the model before the edit.
type DimReport struct {
	Rewritten []model.Node
	Assumed   []model.Node // those of the Rewritten in which a leading 1 was taken for the first of several
	Unproven  []model.Node // they pin the old size, and are left as they are
}

// SetDim gives one axis of an input a size or a name, and brings the declared
// shapes that follow from it up to date. A Reshape's constant is rewritten only
// where one of its entries is provably that dim, and is copied first if shared.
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
	edited, report := withDim(m, axis, d, func(name string, _ model.Dim) bool { return name == in.Name() }), DimReport{}
	if was, fixed := t.Shape[axis].Size(); fixed && was > 0 {
		// Inputs that have been given the new dim already go along.
		const probe = "onnxtui_changed_dim"
		traced := withDim(m, axis, model.Named(probe), func(name string, own model.Dim) bool { return name == in.Name() || own == d })
		edited, report = unpin(edited, m, infer.Pins(traced, probe, was, d))
	}
	return redeclare(m, edited, t.Shape[axis], d), report, nil
}

func withDim(m *model.Model, axis int, d model.Dim, chosen func(name string, own model.Dim) bool) *model.Model {
	return changeGraph(m.Graph(), func(p *onnxpb.GraphProto) {
		changeEach(&p.Input, func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
			t := model.TypeFromProto(info.GetType())
			if v, _ := m.Graph().Value(info.GetName()); axis >= len(t.Shape) || v.IsWeight() || !chosen(info.GetName(), t.Shape[axis]) {
				return info
			}
			t.Shape[axis] = d
			return withType(info, t)
		})
	})
}

// unpin gives each Reshape that has a new target a constant of its own, unless it
// has one already. The snapshots differ only in their inputs' dims.
func unpin(m, original *model.Model, pins []infer.Pin) (*model.Model, DimReport) {
	var report DimReport
	targets := map[*model.Graph]map[int][]int64{}
	for _, pin := range pins {
		g, n := pin.Node.Graph().In(m), pin.Node.Graph().In(original).Node(pin.Node.Index())
		if pin.Target == nil {
			report.Unproven = append(report.Unproven, n)
			continue
		}
		if pin.Assumed {
			report.Assumed = append(report.Assumed, n)
		}
		if report.Rewritten = append(report.Rewritten, n); targets[g] == nil {
			targets[g] = map[int][]int64{}
		}
		targets[g][pin.Node.Index()] = pin.Target
	}
	namer, inPlace := m.Namer(), map[*onnxpb.TensorProto][]int64{}
	disputed := map[model.Value]bool{}
	m = changeAll(m, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		if targets[g] == nil {
			return false
		}
		var nodes []*onnxpb.NodeProto
		for i, node := range p.GetNode() {
			if target, pinned := targets[g][i]; pinned {
				v, _ := g.Node(i).Input(1)
				t, stored := Stored(v)
				if stored && !disputed[v] && !v.IsOutput() && !v.IsInput() && (inPlace[raw.Of(t)] != nil || allWant(v, target, targets)) {
					inPlace[raw.Of(t)] = target
				} else {
					disputed[v] = true
					name := namer.Fresh(v.Name() + "_resized")
					nodes = append(nodes, constantList(g, name, target, namer)...)
					node = raw.Shallow(node)
					node.Input = raw.Replace(node.GetInput(), 1, name)
				}
			}
			nodes = append(nodes, node)
		}
		changed := len(nodes) > len(p.GetNode())
		if changed {
			p.Node = nodes
		}
		return changed
	})
	return changeTensors(m, func(t *onnxpb.TensorProto) *onnxpb.TensorProto {
		if target, ok := inPlace[t]; ok {
			t = raw.WithoutData(t)
			t.RawData, _ = binary.Append(nil, binary.LittleEndian, target) // integers always encode
		}
		return t
	}), report
}

// constantList returns the nodes that give a list of integers. Before opset 9, a Constant holds only floats.
func constantList(g *model.Graph, name string, list []int64, namer *model.Namer) []*onnxpb.NodeProto {
	node := func(op, output string, a model.Attribute, inputs ...string) *onnxpb.NodeProto {
		return &onnxpb.NodeProto{OpType: &op, Input: inputs, Output: []string{output}, Attribute: []*onnxpb.AttributeProto{raw.Of(a)}}
	}
	if version, _ := g.Opsets().Version(model.DefaultDomain); version >= 9 {
		return []*onnxpb.NodeProto{node("Constant", name, model.TensorAttr("value", model.NewTensor(list, int64(len(list)))))}
	}
	floats, asFloats := make([]float64, len(list)), namer.Fresh(name+"_floats")
	for i, n := range list {
		floats[i] = float64(n)
	}
	return []*onnxpb.NodeProto{
		node("Constant", asFloats, model.TensorAttr("value", model.NewTensor(floats, int64(len(list))))),
		node("Cast", name, model.IntAttr("to", int64(model.Int64)), asFloats),
	}
}

// allWant reports whether all that reads a constant is a Reshape that wants this target.
func allWant(v model.Value, target []int64, targets map[*model.Graph]map[int][]int64) bool {
	return !slices.ContainsFunc(v.Uses(), func(use model.Use) bool {
		return use.Slot != 1 || !slices.Equal(targets[use.Node.Graph()][use.Node.Index()], target)
	})
}

// redeclare changes each declared dim whose inferred one the edit has changed.
func redeclare(before, after *model.Model, was, now model.Dim) *model.Model {
	fresh := func(m *model.Model) *infer.Result {
		types, _ := infer.Options{Fresh: true}.Run(context.Background(), m) // only a context can fail it
		return types
	}
	old, types := fresh(before), fresh(after)
	isGone := was.Name() != "" && !slices.Contains(infer.DimNames(after), was.Name())
	return changeAll(after, func(g *model.Graph, p *onnxpb.GraphProto) bool {
		earlier := g.In(before)
		update := func(_ int, info *onnxpb.ValueInfoProto) *onnxpb.ValueInfoProto {
			v, defined := g.Value(info.GetName())
			same, existed := earlier.Value(info.GetName())
			if !defined || !existed {
				return info
			}
			t := model.TypeFromProto(info.GetType())
			shape, from, to := t.Shape, old.Type(same).Shape, types.Type(v).Shape
			for axis, declared := range shape {
				switch {
				case len(from) == len(shape) && len(to) == len(shape) && from[axis] != to[axis]:
					shape[axis] = to[axis]
				case len(from) == len(shape) && len(to) == 0 && declared == was:
					shape[axis] = model.Dim{}
				case isGone && declared == was:
					shape[axis] = now
				}
			}
			return withType(info, t)
		}
		return anyOf(changeEach(&p.ValueInfo, update), changeEach(&p.Output, update), g != after.Graph() && changeEach(&p.Input, update))
	})
}
