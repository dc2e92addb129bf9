// Package demo builds the model that `onnxtui --demo` shows: a small vision
// transformer on a convolutional stem, with random weights.
package demo

import (
	"fmt"
	"math"
	"math/rand/v2"

	"onnxtui/internal/base/version"
	"onnxtui/model"
)

const (
	width   = 96
	heads   = 4
	tokens  = 64
	classes = 10
	blocks  = 4
)

// A module names its nodes and weights as PyTorch's exporter would.
type module struct {
	*model.Builder
	random       *rand.Rand
	path, dotted string
	used         map[string]int
}

// Model returns the same model every time.
func Model() *model.Model {
	b := model.NewBuilder("tiny-vit", 20).Producer("onnxtui", version.Number).
		DocString("A small vision transformer on a convolutional stem. Its weights are random.").
		Metadata("task", "image classification").
		Metadata("labels", "plane\ncar\nbird\ncat\ndeer\ndog\nfrog\nhorse\nship\ntruck").
		Metadata("input_range", "0 to 1, RGB")
	root := module{b, rand.New(rand.NewPCG(1, 2)), "", "", map[string]int{}}
	b.Input("image", model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(3), model.Fixed(32), model.Fixed(32)))

	x := root.in("stem").stem("image")
	for i := range blocks {
		x = root.in("encoder").in(fmt.Sprint("layer.", i)).block(x)
	}
	head := root.in("head")
	x = head.op("ReduceMean", []string{head.in("norm").norm(x), head.ints("axes", 1)}, model.IntAttr("keepdims", 0))
	x = head.op("Gemm", []string{x, head.weight("weight", 0, 0.1, width, classes), head.weight("bias", 0, 0.01, classes)})
	b.Node(model.NodeSpec{Op: "Softmax", Name: "/head/Softmax", Inputs: []string{x}, Outputs: []string{"probabilities"}})
	m, err := b.Output("probabilities", model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(classes))).Build()
	if err != nil {
		panic(err) // nothing here depends on input
	}
	return m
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

func (m module) weight(name string, mean, deviation float64, dims ...int64) string {
	count := int64(1)
	for _, d := range dims {
		count *= d
	}
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(mean + deviation*m.random.NormFloat64())
	}
	m.Initializer(m.dotted+name, model.NewTensor(values, dims...))
	return m.dotted + name
}

func (m module) ints(name string, values ...int64) string {
	m.Initializer(m.dotted+name, model.NewTensor(values, int64(len(values))))
	return m.dotted + name
}

func (m module) conv(x string, in, out, stride int64) string {
	x = m.op("Conv", []string{x, m.weight("weight", 0, math.Sqrt(2/float64(9*in)), out, in, 3, 3), m.weight("bias", 0, 0.01, out)},
		model.IntsAttr("kernel_shape", 3, 3), model.IntsAttr("pads", 1, 1, 1, 1), model.IntsAttr("strides", stride, stride))
	return m.op("Relu", []string{x})
}

func (m module) stem(x string) string {
	x = m.in("conv1").conv(x, 3, width/2, 2)
	x = m.op("Add", []string{x, m.in("conv2").conv(x, width/2, width/2, 1)})
	x = m.in("conv3").conv(x, width/2, width, 2)
	x = m.op("Reshape", []string{x, m.ints("shape", 0, width, tokens)})
	x = m.op("Transpose", []string{x}, model.IntsAttr("perm", 0, 2, 1))
	return m.op("Add", []string{x, m.weight("positions", 0, 0.02, tokens, width)})
}

func (m module) norm(x string) string {
	return m.op("LayerNormalization", []string{x, m.weight("weight", 1, 0.05, width), m.weight("bias", 0, 0.02, width)})
}

func (m module) linear(x string, in, out int64) string {
	x = m.op("MatMul", []string{x, m.weight("weight", 0, 1/math.Sqrt(float64(in)), in, out)})
	return m.op("Add", []string{x, m.weight("bias", 0, 0.01, out)})
}

func (m module) attention(x string) string {
	split := m.ints("split", 0, tokens, heads, width/heads)
	project := func(name string, order ...int64) string {
		p := m.in(name)
		return p.op("Transpose", []string{p.op("Reshape", []string{p.linear(x, width, width), split})}, model.IntsAttr("perm", order...))
	}
	query, key, value := project("query", 0, 2, 1, 3), project("key", 0, 2, 3, 1), project("value", 0, 2, 1, 3)
	scale := m.op("Constant", nil, model.TensorAttr("value", model.Scalar(float32(1/math.Sqrt(width/heads)))))
	scores := m.op("Softmax", []string{m.op("Mul", []string{m.op("MatMul", []string{query, key}), scale})})
	x = m.op("Transpose", []string{m.op("MatMul", []string{scores, value})}, model.IntsAttr("perm", 0, 2, 1, 3))
	return m.in("output").linear(m.op("Reshape", []string{x, m.ints("merge", 0, tokens, width)}), width, width)
}

func (m module) block(x string) string {
	x = m.op("Add", []string{x, m.in("attention").attention(m.in("norm1").norm(x))})
	mlp := m.in("mlp")
	hidden := mlp.op("Gelu", []string{mlp.in("up").linear(m.in("norm2").norm(x), width, 4*width)})
	return m.op("Add", []string{x, mlp.in("down").linear(hidden, 4*width, width)})
}
