// Package demo builds what `onnxtui --demo` shows: a small vision transformer with random weights, and the shapes that it can learn
// to tell apart.
package demo

import (
	"math/rand/v2"
	"strings"

	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/version"
	"onnxtui/model"
)

// The variants, as --demo takes them.
const (
	Shapes = "shapes"
	Broken = "broken"
)

const inputName, outputName = "image", "probabilities"

// Training configures a training run that takes the model from random weights to a held-out accuracy above 90%, with AdamW's defaults.
var Training = trainer.Options{Steps: 300, BatchSize: 32, HeldOutFraction: 0.1}

// FirstSample is the number of the held-out image that is run first: a heart, which the random weights misclassify.
const FirstSample = 4

// Named returns the model of a variant.
func Named(variant string) *model.Model {
	if variant == Broken {
		return brokenModel()
	}
	return Model()
}

// Model returns the same model every time.
func Model() *model.Model {
	return build(network{elem: model.Float32, attentionGain: 1}, "tiny-vit", len(shapes),
		"A small vision transformer on a convolutional stem. Its weights are random until it is trained.")
}

// brokenModel returns the model as a careless export would leave it. It declares an output of the wrong shape, and its last
// attention overflows float16.
func brokenModel() *model.Model {
	return build(network{elem: model.Float16, attentionGain: 110}, "tiny-vit-broken", 1000,
		"A float16 export of the demo's model, with two bugs to find. Its weights are random.")
}

func build(n network, name string, declaredClasses int, doc string) *model.Model {
	var labels []string
	for _, s := range shapes {
		labels = append(labels, s.name)
	}
	n.random, n.used = rand.New(rand.NewPCG(1, 2)), map[string]int{}
	n.Builder = model.NewBuilder(name, 20).Producer("onnxtui", version.Number).DocString(doc).
		Metadata("task", "image classification").
		Metadata("labels", strings.Join(labels, "\n")).
		Metadata("input_range", "0 to 1, RGB")
	batch, side := model.Named("batch"), model.Fixed(imageSize)
	n.Input(inputName, model.TensorOf(model.Float32, batch, model.Fixed(channels), side, side))
	module{network: &n}.classify(inputName, outputName)
	m, err := n.Output(outputName, model.TensorOf(model.Float32, batch, model.Fixed(int64(declaredClasses)))).Build()
	if err != nil {
		panic(err) // nothing here depends on input
	}
	return m
}
