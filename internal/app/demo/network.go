package demo

import (
	"fmt"
	"math"
	"math/rand/v2"

	"onnxtui/internal/base/array"
	"onnxtui/model"
)

const (
	width  = 32
	heads  = 2
	tokens = (imageSize / 4) * (imageSize / 4)
	blocks = 2
)

// A network is a model that is being built.
type network struct {
	*model.Builder
	elem model.Elem

	// attentionGain scales the queries and the keys of the last attention.
	attentionGain float64

	random *rand.Rand
	used   map[string]int
}

// A module names its nodes and weights as PyTorch's exporter does, and like that exporter, leaves nodes for `graph simplify` to remove.
type module struct {
	*network
	path, dotted string
}

func (m module) in(name string) module {
	m.path, m.dotted = m.path+"/"+name, m.dotted+name+"."
	return m
}

func (m module) op(op string, inputs []string, attributes ...model.Attribute) string {
	name := m.path + "/" + op
	if m.used[name]++; m.used[name] > 1 {
		name = fmt.Sprint(name, "_", m.used[name]-1)
	}
	m.Node(model.NodeSpec{Op: op, Name: name, Inputs: inputs, Outputs: []string{name + "_output"}, Attributes: attributes})
	return name + "_output"
}

func (m module) weight(name string, mean, deviation float64, shape ...int) string {
	values := make([]float64, array.Shape(shape).Len())
	for i := range values {
		values[i] = mean + deviation*m.random.NormFloat64()
	}
	m.Initializer(m.dotted+name, array.Of(values, shape...).As(m.elem).Tensor())
	return m.dotted + name
}

func (m module) constant(value model.Tensor) string {
	return m.op("Constant", nil, model.TensorAttr("value", value))
}

func (m module) number(value float64) string {
	return m.constant(array.Of([]float64{value}).As(m.elem).Tensor())
}

func (m module) ints(values ...int64) string {
	return m.constant(model.NewTensor(values, int64(len(values))))
}

// cast adds nothing to a float32 model.
func (m module) cast(x string, to model.Elem) string {
	if m.elem == model.Float32 {
		return x
	}
	return m.op("Cast", []string{x}, model.IntAttr("to", int64(to)))
}

func (m module) classify(image, probabilities string) {
	x := m.in("stem").stem(image)
	for i := range blocks {
		attentionGain := 1.0
		if i == blocks-1 {
			attentionGain = m.attentionGain
		}
		x = m.in("encoder").in(fmt.Sprint("layer.", i)).block(x, attentionGain)
	}
	head := m.in("head")
	x = head.op("ReduceMean", []string{head.in("norm").norm(x), head.ints(1)}, model.IntAttr("keepdims", 0))
	x = head.cast(head.linear(x, width, len(shapes), 0.5), model.Float32)
	m.Node(model.NodeSpec{Op: "Softmax", Name: "/head/Softmax", Inputs: []string{x}, Outputs: []string{probabilities}})
}

func (m module) conv(x string, in, out int, stride int64) string {
	x = m.op("Conv", []string{x, m.weight("weight", 0, math.Sqrt(2/float64(9*in)), out, in, 3, 3)},
		model.IntsAttr("kernel_shape", 3, 3), model.IntsAttr("pads", 1, 1, 1, 1), model.IntsAttr("strides", stride, stride))
	norm := m.in("norm")
	x = m.op("BatchNormalization", []string{
		x, norm.weight("weight", 1, 0.05, out), norm.weight("bias", 0, 0.02, out),
		norm.weight("running_mean", 0, 0.02, out), norm.weight("running_var", 1, 0.05, out),
	})
	return m.op("Relu", []string{x})
}

func (m module) stem(x string) string {
	x = m.op("Div", []string{m.op("Sub", []string{m.cast(x, m.elem), m.number(0.35)}), m.number(0.3)})
	x = m.in("conv1").conv(x, channels, width/2, 1)
	x = m.in("conv2").conv(x, width/2, width, 2)
	x = m.in("conv3").conv(x, width, width, 2)
	x = m.op("Transpose", []string{m.op("Reshape", []string{x, m.ints(0, width, tokens)})}, model.IntsAttr("perm", 0, 2, 1))
	return m.op("Add", []string{x, m.weight("positions", 0, 0.02, tokens, width)})
}

func (m module) norm(x string) string {
	return m.op("LayerNormalization", []string{x, m.weight("weight", 1, 0.05, width), m.weight("bias", 0, 0.02, width)})
}

func (m module) project(x string, in, out int, gain float64) string {
	return m.op("MatMul", []string{x, m.weight("weight", 0, gain/math.Sqrt(float64(in)), in, out)})
}

func (m module) linear(x string, in, out int, gain float64) string {
	return m.op("Add", []string{m.project(x, in, out, gain), m.weight("bias", 0, 0.01, out)})
}

func (m module) attention(x string, attentionGain float64) string {
	batch := m.op("Gather", []string{m.op("Shape", []string{x}), m.ints(0)})
	split := m.op("Concat", []string{batch, m.ints(tokens, heads, width/heads)}, model.IntAttr("axis", 0))
	part := func(name string, gain float64, order ...int64) string {
		p := m.in(name)
		byHead := p.op("Reshape", []string{p.project(x, width, width, gain), split})
		return p.op("Transpose", []string{byHead}, model.IntsAttr("perm", order...))
	}
	query, key, value := part("query", attentionGain, 0, 2, 1, 3), part("key", attentionGain, 0, 2, 3, 1), part("value", 1, 0, 2, 1, 3)
	scores := m.op("Div", []string{m.op("MatMul", []string{query, key}), m.op("Sqrt", []string{m.number(width / heads)})})
	x = m.op("MatMul", []string{m.op("Softmax", []string{scores}), value})
	x = m.op("Reshape", []string{m.op("Transpose", []string{x}, model.IntsAttr("perm", 0, 2, 1, 3)), m.ints(0, tokens, width)})
	return m.op("Dropout", []string{m.in("output").linear(x, width, width, 0.5)})
}

func (m module) block(x string, attentionGain float64) string {
	x = m.op("Add", []string{x, m.in("attention").attention(m.in("norm1").norm(x), attentionGain)})
	mlp := m.in("mlp")
	hidden := mlp.op("Gelu", []string{mlp.in("up").linear(m.in("norm2").norm(x), width, 2*width, 1)})
	return m.op("Add", []string{x, mlp.op("Dropout", []string{mlp.in("down").linear(hidden, 2*width, width, 0.5)})})
}
