package eval_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/raw"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
	"onnxtui/model/opset"
)

// A damager changes a model in ways that keep it readable, and so reach the kernels. Changed bytes seldom do.
type damager struct {
	*rand.Rand
	root    *onnxpb.ModelProto
	nodes   []*onnxpb.NodeProto
	weights []*array.Array // of the main graph, with nil for one that is left alone
}

// damaged returns a model with up to three changes. The seed 0 makes none.
func damaged(ctx context.Context, m *model.Model, seed uint64) *model.Model {
	root, err := m.Proto()
	if err != nil || seed == 0 || len(root.GetGraph().GetNode()) == 0 {
		return m
	}
	d := &damager{Rand: rand.New(rand.NewPCG(seed, 0)), root: root}
	d.addNodes(root.GetGraph().GetNode())
	for _, f := range root.GetFunctions() {
		d.addNodes(f.GetNode())
	}
	for _, written := range root.GetGraph().GetInitializer() {
		d.weights = append(d.weights, smallWeight(ctx, m, written.GetName()))
	}
	for range 1 + d.IntN(3) {
		common := oneOf(d, d.changeWeight, d.changeSize, d.changeAttribute)
		oneOf(d, common, common, common, oneOf(d, d.changeSlots, d.changeOperator))()
	}
	for i, a := range d.weights {
		if a != nil {
			root.Graph.Initializer[i] = named(root.GetGraph().GetInitializer()[i].GetName(), a)
		}
	}
	return model.FromProto(root)
}

const largestDamagedWeight = 1 << 18

func smallWeight(ctx context.Context, m *model.Model, name string) *array.Array {
	if v, defined := m.Graph().Value(name); defined {
		if t, isWeight := v.Initializer(); isWeight && t.Len() <= largestDamagedWeight {
			if a, err := array.Read(ctx, t); err == nil {
				return a
			}
		}
	}
	return nil
}

func named(name string, a *array.Array) *onnxpb.TensorProto {
	t := raw.Of(a.Tensor())
	t.Name = &name
	return t
}

func oneOf[T any](d *damager, options ...T) T { return options[d.IntN(len(options))] }

func (d *damager) addNodes(nodes []*onnxpb.NodeProto) {
	for _, n := range nodes {
		d.nodes = append(d.nodes, n)
		for _, a := range n.GetAttribute() {
			d.addNodes(a.GetG().GetNode())
		}
	}
}

func (d *damager) integer() int64 {
	if d.IntN(3) > 0 {
		return oneOf[int64](d, 0, 0, 1, 1, -1, -1, 2, -2, 3, 4, 5, 8, -7)
	}
	return oneOf[int64](d, 1000, 1<<16, 1<<22, 1<<30, math.MaxInt32, math.MinInt32, 1<<32, 1<<62, math.MaxInt64, math.MinInt64)
}

func (d *damager) float() float32 {
	return float32(oneOf(d, float64(d.integer()), 0.5, 1e-6, 1e-38, math.MaxFloat32, math.Inf(1), math.Inf(-1), math.NaN()))
}

// changed returns a list with one item fewer, one more, one replaced, all replaced or none left.
func changed[T any](d *damager, list []T, item T) []T {
	if len(list) == 0 {
		return []T{item}
	}
	switch at := d.IntN(len(list)); d.IntN(8) {
	case 0:
		return slices.Delete(slices.Clone(list), at, at+1)
	case 1:
		return slices.Insert(slices.Clone(list), at+d.IntN(2), item)
	case 2:
		return slices.Repeat([]T{item}, len(list))
	case 3:
		return nil
	default:
		return raw.Replace(list, at, item)
	}
}

// resized repeats or cuts the elements to fill a shape.
func resized(a *array.Array, shape array.Shape) *array.Array {
	if shape.Len() > largestDamagedWeight {
		return a
	}
	filled := array.New(a.Elem, shape...)
	for at := 0; at < filled.Len() && a.Len() > 0; at += a.Len() {
		filled.CopyRun(at, a, 0, min(a.Len(), filled.Len()-at))
	}
	return filled
}

func (d *damager) size() int { return int(max(d.integer(), 0)) }

func (d *damager) changeWeight() {
	if len(d.weights) == 0 {
		return
	}
	i := d.IntN(len(d.weights))
	switch a, choice := d.weights[i], d.IntN(7); {
	case a == nil:
	case choice == 0:
		elem := model.Elem(1 + d.IntN(int(model.Int2)))
		if d.weights[i] = array.New(elem, a.Shape...); array.IsReal(elem) && array.IsReal(a.Elem) {
			d.weights[i].Convert(a)
		}
	case choice <= 3 || !array.IsReal(a.Elem):
		d.weights[i] = resized(a, changed(d, a.Shape, d.size()))
	default:
		number := array.Of([]int64{d.integer()})
		if a.Elem.IsFloat() {
			number = array.Of([]float32{d.float()})
		}
		d.weights[i] = resized(a, a.Shape)
		for range min(oneOf(d, 1, 1, a.Len()), a.Len()) {
			d.weights[i].CopyRun(d.IntN(a.Len()), number.As(a.Elem), 0, 1)
		}
	}
}

// changeSize replaces two sizes in all weights, which then still fit each other. A huge size needs an empty axis beside it.
func (d *damager) changeSize() {
	inUse := []int{1}
	for _, a := range d.weights {
		if a != nil {
			inUse = append(inUse, a.Shape...)
		}
	}
	sizes := map[int]int{oneOf(d, inUse...): oneOf(d, 0, 0, 1), oneOf(d, inUse...): oneOf(d, d.size(), 1<<d.IntN(33))}
	for i, a := range d.weights {
		if a == nil {
			continue
		}
		shape := slices.Clone(a.Shape)
		for axis, old := range shape {
			if size, changes := sizes[old]; changes {
				shape[axis] = size
			}
		}
		d.weights[i] = resized(a, shape)
	}
}

// changeAttribute changes one that a node has, or one that its operator has in some version.
func (d *damager) changeAttribute() {
	n := oneOf(d, d.nodes...)
	candidates := slices.Clone(n.GetAttribute())
	if versions := opset.Versions(domainOf(n), n.GetOpType()); len(versions) > 0 {
		for formal := range oneOf(d, versions...).Attributes() {
			if !slices.ContainsFunc(candidates, func(a *onnxpb.AttributeProto) bool { return a.GetName() == formal.Name }) {
				candidates = append(candidates, &onnxpb.AttributeProto{Name: &formal.Name, Type: &formal.Kind})
			}
		}
	}
	if len(candidates) == 0 {
		return
	}
	a := oneOf(d, candidates...)
	switch a.GetType() {
	case onnxpb.AttributeProto_INT:
		a.I = new(d.integer())
	case onnxpb.AttributeProto_INTS:
		a.Ints = changed(d, a.GetInts(), d.integer())
	case onnxpb.AttributeProto_FLOAT:
		a.F = new(d.float())
	case onnxpb.AttributeProto_FLOATS:
		a.Floats = changed(d, a.GetFloats(), d.float())
	case onnxpb.AttributeProto_STRING:
		a.S = changed(d, a.GetS(), oneOf[byte](d, 'i', 'j', '.', ',', 0xff))
	case onnxpb.AttributeProto_STRINGS:
		a.Strings = changed(d, a.GetStrings(), oneOf(d, slices.Concat(a.GetStrings(), [][]byte{nil})...))
	case onnxpb.AttributeProto_GRAPH:
		d.changePorts(a.GetG())
	case onnxpb.AttributeProto_TENSOR:
		a.T = named("", array.New(oneOf(d, model.Float32, model.Int64, model.String), d.IntN(3)))
	}
	if n.Attribute = raw.Without(n.GetAttribute(), func(other *onnxpb.AttributeProto) bool { return other == a }); d.IntN(6) > 0 {
		n.Attribute = append(n.Attribute, a)
	}
}

func domainOf(n *onnxpb.NodeProto) string {
	if n.GetDomain() == "" {
		return model.DefaultDomain
	}
	return n.GetDomain()
}

func (d *damager) changePorts(g *onnxpb.GraphProto) {
	if ports := slices.Concat(g.GetInput(), g.GetOutput()); len(ports) > 0 {
		list := oneOf(d, &g.Input, &g.Output)
		*list = changed(d, *list, oneOf(d, ports...))
	}
}

func (d *damager) changeSlots() {
	n, other := oneOf(d, d.nodes...), oneOf(d, d.nodes...)
	if d.IntN(3) > 0 {
		n.Input = changed(d, n.GetInput(), oneOf(d, slices.Concat([]string{""}, other.GetInput(), other.GetOutput())...))
	} else {
		n.Output = changed(d, n.GetOutput(), oneOf(d, "", "extra"))
	}
}

// changeOperator changes an opset's version, or gives a node another operator of its domain.
func (d *damager) changeOperator() {
	n := oneOf(d, d.nodes...)
	if names := slices.Sorted(opset.Names(domainOf(n))); len(names) > 0 && d.IntN(2) == 0 {
		n.OpType, n.Attribute = new(oneOf(d, names...)), oneOf(d, nil, n.GetAttribute())
	} else if len(d.root.GetOpsetImport()) > 0 {
		oneOf(d, d.root.GetOpsetImport()...).Version = new(d.Int64N(opset.Newest(model.DefaultDomain) + 2))
	}
}
