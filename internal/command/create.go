package command

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"onnxtui/model"
	"onnxtui/model/create"
	"onnxtui/model/opset"
	"onnxtui/model/train"
)

var headerOptions = []string{"name", "producer", "opset"}

// Creations returns the commands that make a model, which run on none.
func Creations() Table {
	header := []Arg{{Name: "name", Summary: "the graph's"}, {Name: "producer"}, {Name: "opset"}}
	optimizer := trainingCommands()[0]
	return Table{
		{
			Name: "new mlp", run: newMLP, Summary: "Make a multilayer perceptron", Example: "new mlp sizes=784,256,10 activation=relu",
			Options: append([]Arg{
				{Name: "sizes", Summary: "the units of each layer, the input first"}, {Name: "weights", Summary: "a JSON file with a trained network"},
				{Name: "activation", Summary: "relu, tanh, sigmoid or linear"}, {Name: "final", Summary: "the last layer's activation"}, {Name: "seed"},
			}, header...),
		},
		{
			Name: "new optimizer", Args: optimizer.Args, Options: append(header, configOption), MoreOptions: optimizer.MoreOptions, run: newOptimizer,
			Summary: "Make an update step for a vector of any length", Example: "new optimizer adam lr=0.001",
		},
	}
}

// ParseWords is like [Table.Parse] for words that a shell has split.
func (t Table) ParseWords(words []string) (Line, error) {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = Quote(w)
	}
	return t.Parse(strings.Join(quoted, " "))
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

// readJSON reads the file that an option names, unless the line holds its content already.
func (l *Line) readJSON(key string, into any) (err error) {
	path, _ := l.option(key)
	if l.Content == nil {
		if l.Content, err = readRegular(path); err != nil {
			return err
		}
	}
	text, err := io.ReadAll(transform.NewReader(bytes.NewReader(l.Content), unicode.BOMOverride(transform.Nop)))
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "the whole"), wrong.Value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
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
	units, err := parseEach("sizes", items(sizes), strconv.Atoi)
	if n.Activation = "relu"; err == nil {
		n.Layers, err = create.RandomLayers(units, seed)
	}
	return n, err
}

// readNetwork refuses null, which is how JavaScript writes NaN, and which would read as 0.
func (l Line) readNetwork(n *create.Network) error {
	var holes struct {
		Layers []struct {
			Weights [][]*float32
			Biases  []*float32
		}
	}
	if err := cmp.Or(l.readJSON("weights", n), l.readJSON("weights", &holes)); err != nil {
		return err
	}
	for i, layer := range holes.Layers {
		if slices.Contains(slices.Concat(append(layer.Weights, layer.Biases)...), nil) {
			return fmt.Errorf("layer %d has null where a number belongs", i+1)
		}
	}
	return nil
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
	return Result{Model: m, Summary: fmt.Sprintf("Made an MLP of %d layers", len(n.Layers))}, err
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

var configOption = Arg{Name: "config", Summary: "a JSON file that `onnxtui config` wrote; other options override it"}

// config reads an optimizer from a line's TYPE, config= and options, but for those that are named.
func (l *Line) config(others ...string) (c train.Config, err error) {
	_, fromFile := l.option("config")
	if !fromFile && len(l.Args) == 0 {
		return c, fmt.Errorf("TYPE is missing; use `%s`", l.Command.Usage())
	}
	if len(l.Args) > 0 {
		c.Optimizer, err = train.NewOptimizer(l.Args[0])
	}
	if named := c.Optimizer; fromFile && err == nil {
		if err = l.readJSON("config", &c); err == nil && len(l.Args) > 0 && named.Type() != c.Optimizer.Type() {
			err = fmt.Errorf("the configuration is of %s, and not of %s; leave the type out", c.Optimizer.Type(), named.Type())
		}
	}
	if err == nil {
		err = configure(c.Optimizer.Set, *l, append(others, "config")...)
	}
	return c, err
}

// ConfigOf returns a model's optimizer and scheduler as JSON.
func ConfigOf(m *model.Model) ([]byte, error) {
	o, err := currentOptimizer(m)
	if err != nil {
		return nil, err
	}
	setup, _ := train.Read(m) // it has just been read
	text, err := json.MarshalIndent(train.Config{Optimizer: o, Scheduler: setup.Scheduler}, "", "  ")
	return append(text, '\n'), err
}
