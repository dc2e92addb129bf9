// Package create makes new models.
package create

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"onnxtui/internal/base/version"
	"onnxtui/model"
)

// A Header names a new model. Its zero value gives the defaults.
type Header struct {
	Name, Producer string
	Opset          int64
}

func (h Header) builder(name string, opset int64) *model.Builder {
	b := model.NewBuilder(cmp.Or(h.Name, name), cmp.Or(h.Opset, opset))
	if h.Producer != "" {
		return b.Producer(h.Producer, "")
	}
	return b.Producer("onnxtui", version.Number)
}

// A Layer computes Weights·x + Biases. Weights is stored [out][in].
type Layer struct {
	Weights [][]float32 `json:"weights"`
	Biases  []float32   `json:"biases"`
}

// A Network is a multilayer perceptron.
type Network struct {
	// Activation is tanh, sigmoid, relu or linear. Final, if set, replaces it in the last layer.
	Activation string  `json:"activation"`
	Final      string  `json:"final,omitzero"`
	Layers     []Layer `json:"layers"`
}

var activations = map[string]func(model.Wire) model.Wire{
	"tanh": model.Wire.Tanh, "sigmoid": model.Wire.Sigmoid, "relu": model.Wire.Relu, "linear": func(w model.Wire) model.Wire { return w },
}

// maxParameters keeps the model within protobuf's limit of 2 GiB.
const maxParameters = 500_000_000

// RandomLayers returns layers with the given sizes, initialized like PyTorch's nn.Linear.
func RandomLayers(sizes []int, seed uint64) ([]Layer, error) {
	if len(sizes) < 2 || slices.Min(sizes) < 1 {
		return nil, errors.New("sizes takes two or more whole numbers from 1, as in sizes=784,256,10")
	}
	total := 0.0
	for i, out := range sizes[1:] {
		total += float64(out) * (float64(sizes[i]) + 1)
	}
	if total > maxParameters {
		return nil, fmt.Errorf("these sizes give %.3g parameters, and a model file holds at most %.3g", total, float64(maxParameters))
	}
	random, layers := rand.New(rand.NewPCG(seed, 0)), make([]Layer, len(sizes)-1)
	for i := range layers {
		in, out := sizes[i], sizes[i+1]
		values := make([]float32, out*(in+1))
		for j := range values {
			values[j] = float32((2*random.Float64() - 1) / math.Sqrt(float64(in)))
		}
		layers[i] = Layer{slices.Collect(slices.Chunk(values[out:], in)), values[:out]}
	}
	return layers, nil
}

// check validates the shapes of the layers. Its messages number layers and rows from 1.
func (n Network) check() error {
	if len(n.Layers) == 0 {
		return errors.New("the network has no layers")
	}
	for i, l := range n.Layers {
		if len(l.Weights) == 0 || len(l.Weights[0]) == 0 {
			return fmt.Errorf("layer %d has no weights", i+1)
		}
		switch ragged := slices.IndexFunc(l.Weights, func(row []float32) bool { return len(row) != len(l.Weights[0]) }); {
		case ragged >= 0:
			return fmt.Errorf("layer %d is ragged: row %d has %d weights, and the first has %d",
				i+1, ragged+1, len(l.Weights[ragged]), len(l.Weights[0]))
		case len(l.Biases) != len(l.Weights):
			return fmt.Errorf("layer %d has %d biases for %d rows of weights; a matrix is stored [out][in]",
				i+1, len(l.Biases), len(l.Weights))
		case i > 0 && len(l.Weights[0]) != len(n.Layers[i-1].Weights):
			return fmt.Errorf("layer %d takes %d inputs, but layer %d gives %d; a matrix is stored [out][in]",
				i+1, len(l.Weights[0]), i, len(n.Layers[i-1].Weights))
		}
	}
	return nil
}

// MLP returns a network as a model from "input" to "output", with a dynamic batch.
// The default opset is 18.
func MLP(n Network, h Header) (*model.Model, error) {
	if err := n.check(); err != nil {
		return nil, err
	}
	batchOf := func(units int) model.Type {
		return model.TensorOf(model.Float32, model.Named("batch"), model.Fixed(int64(units)))
	}
	b := h.builder("mlp", 18)
	x := b.Input("input", batchOf(len(n.Layers[0].Weights[0])))
	for i, l := range n.Layers {
		name := n.Activation
		if i == len(n.Layers)-1 {
			name = cmp.Or(n.Final, name)
		}
		activate := activations[strings.ToLower(name)]
		if activate == nil {
			return nil, fmt.Errorf("there is no activation %q; choose from tanh, sigmoid, relu and linear", name)
		}
		out, in := len(l.Weights), len(l.Weights[0])
		transposed := make([]float32, in*out)
		for j := range transposed {
			transposed[j] = l.Weights[j%out][j/out]
		}
		weight := b.Initializer(fmt.Sprintf("layers.%d.weight", i), model.NewTensor(transposed, int64(in), int64(out)))
		x = activate(x.MatMul(weight).Add(b.Initializer(fmt.Sprintf("layers.%d.bias", i), model.NewTensor(l.Biases, int64(out)))))
	}
	x.As("output")
	return b.Output("output", batchOf(len(n.Layers[len(n.Layers)-1].Weights))).Build()
}
