package command

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/create"
	"onnxtui/model/opset"
	"onnxtui/model/train"
)

var headerOptions = []string{"name", "producer", "opset"}

// Creations returns the commands that create a model. They run on a nil model.
func Creations() Table {
	header := []Arg{{Name: "name", Summary: "the graph's name"}, {Name: "producer"}, {Name: "opset"}}
	optimizer := trainingCommands()[0]
	return Table{
		{
			Name: "new mlp", run: newMLP, Summary: "Make a multilayer perceptron", Example: "new mlp sizes=784,256,10 activation=relu",
			Options: append([]Arg{
				{Name: "sizes", Summary: "the size of each layer, starting with the input"},
				{Name: "weights", Summary: "a JSON file with a trained network"},
				{Name: "activation", Summary: "relu, tanh, sigmoid or linear"},
				{Name: "final", Summary: "the last layer's activation"},
				{Name: "seed"},
			}, header...),
		},
		{
			Name: "new optimizer", Args: optimizer.Args, Options: append(header, configOption),
			MoreOptions: optimizer.MoreOptions, run: newOptimizer,
			Summary: "Make an update step for a vector of any length", Example: "new optimizer adam lr=0.001",
		},
	}
}

func (l Line) header() (h create.Header, err error) {
	h.Name, _ = l.option("name")
	h.Producer, _ = l.option("producer")
	const oldest = 7
	if text, given := l.option("opset"); given {
		if h.Opset, err = strconv.ParseInt(text, 10, 64); err != nil || h.Opset < oldest || h.Opset > opset.Newest(model.DefaultDomain) {
			return h, fmt.Errorf("opset is from %d to %d, not %q", oldest, opset.Newest(model.DefaultDomain), text)
		}
	}
	return h, nil
}

func (l Line) network() (n create.Network, err error) {
	sizes, hasSizes := l.option("sizes")
	if _, hasWeights := l.option("weights"); hasWeights == hasSizes {
		return n, errors.New("give either sizes=784,256,10 or weights=FILE.json")
	} else if hasWeights {
		return n, l.readNetwork(&n)
	}
	text, _ := l.option("seed")
	seed, err := strconv.ParseUint(cmp.Or(text, "0"), 10, 64)
	if err != nil {
		return n, fmt.Errorf("seed is a whole number from 0, not %q", text)
	}
	units, err := parseEach("sizes", splitList(sizes), strconv.Atoi)
	if n.Activation = "relu"; err == nil {
		n.Layers, err = create.RandomLayers(units, seed)
	}
	return n, err
}

// readNetwork decodes each layer separately first, so that an error can name the layer. It rejects null, which is how JavaScript writes
// NaN, and which would decode as 0.
func (l Line) readNetwork(n *create.Network) error {
	var outline struct{ Layers []json.RawMessage }
	if err := l.readJSON("weights", &outline); err != nil {
		return err
	}
	for i, text := range outline.Layers {
		var layer struct {
			Weights    [][]*float32
			Biases     []*float32
			Activation any
		}
		switch {
		case json.Unmarshal(text, &layer) != nil:
			return fmt.Errorf("layer %d needs weights as a list of rows, and biases as a list, of numbers that a float32 holds", i+1)
		case slices.Contains(slices.Concat(append(layer.Weights, layer.Biases)...), nil):
			return fmt.Errorf("layer %d has null where a number belongs", i+1)
		case layer.Activation != nil:
			return fmt.Errorf("layer %d has an activation of its own; give one for the network, and final= for the last layer", i+1)
		}
	}
	return l.readJSON("weights", n)
}

func newMLP(_ *model.Model, l Line) (Result, error) {
	n, err := l.network()
	if err != nil {
		return Result{}, err
	}
	activation, _ := l.option("activation")
	final, _ := l.option("final")
	if n.Activation, n.Final = cmp.Or(activation, n.Activation), cmp.Or(final, n.Final); n.Activation == "" {
		return Result{}, errors.New("the file names no activation; add activation=tanh, sigmoid, relu or linear")
	}
	h, err := l.header()
	if err != nil {
		return Result{}, err
	}
	m, err := create.MLP(n, h)
	return Result{Model: m, Summary: "Made an MLP of " + display.Plural(len(n.Layers), "layer")}, err
}

func newOptimizer(_ *model.Model, l Line) (Result, error) {
	config, err := l.config(headerOptions...)
	if err != nil {
		return Result{}, err
	}
	h, err := l.header()
	if err != nil {
		return Result{}, err
	}
	m, err := create.Optimizer(config.Optimizer, h)
	if err == nil && config.Scheduler != nil {
		var scheduled train.Result
		scheduled, err = train.AddScheduler(m, *config.Scheduler)
		m = scheduled.Model
	}
	return Result{Model: m, Summary: "Made an update step: " + config.Optimizer.String()}, err
}
