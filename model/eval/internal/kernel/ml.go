package kernel

import (
	"math"
	"slices"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/model"
	"onnxtui/model/onnxpb"
)

// This file has helpers for the ai.onnx.ml operators. Where the specification is unclear, they follow onnxruntime.

// samples returns the first input with one row of features for each sample. A vector is one sample.
func (c *call) samples() *array.Array {
	x := c.in(0)
	c.require(x.Rank() == 1 || x.Rank() == 2, "%s must have rank 1 or 2", c.operand(0))
	if x.Rank() == 1 {
		return x.Reshaped(1, x.Len())
	}
	return x
}

// vectorAttribute returns the elements of the one named list or tensor attribute that is not empty, or else an empty vector.
func (c *call) vectorAttribute(names ...string) *array.Array {
	found, foundName := vector([]float32{}), ""
	for _, name := range names {
		var values *array.Array
		switch a, given := c.Attr(name); {
		case !given:
			continue
		case a.Kind() == onnxpb.AttributeProto_INTS:
			values = vector(a.Ints())
		case a.Kind() == onnxpb.AttributeProto_FLOATS:
			values = vector(a.Floats())
		case a.Kind() == onnxpb.AttributeProto_STRINGS:
			values = vector(a.Texts())
		default:
			values = c.tensorAttribute(name)
		}
		if values.Len() > 0 {
			c.require(foundName == "", "it has both the attributes %s and %s, and must have only one", foundName, name)
			found, foundName = values.Reshaped(values.Len()), name
		}
	}
	return found
}

// requiredVector is like [call.vectorAttribute], and fails if there are no elements.
func (c *call) requiredVector(names ...string) *array.Array {
	values := c.vectorAttribute(names...)
	c.require(values.Len() > 0, "it needs values in its attribute %s", strings.Join(names, " or "))
	return values
}

// numbersAttribute returns a list attribute, or its "_as_tensor" variant. If lengths are given, the list must have one of them.
func numbersAttribute[T int64 | float64](c *call, name string, lengths ...int) []T {
	values := as[T](c, c.vectorAttribute(name, name+"_as_tensor")).data
	if len(lengths) > 0 && !slices.Contains(lengths, len(values)) {
		c.fail("its attribute %s has %d values, and needs %d to fit its other attributes and %s",
			name, len(values), lengths[0], c.operand(0))
	}
	return values
}

func (c *call) classLabels() *array.Array {
	return c.requiredVector("classlabels_strings", "classlabels_ints", "classlabels_int64s")
}

// setClasses sets the outputs of a classifier: each sample's label, and its scores.
func (c *call) setClasses(labels *array.Array, predicted []int, scores anyTensor) {
	c.set(0, c.take(labels, predicted, 1, len(predicted)))
	c.set(1, c.cast(scores.array(), model.Float32))
}

// A postTransform is what is done last to the scores of a sample.
type postTransform string

const (
	noTransform          postTransform = "NONE"
	softmaxTransform     postTransform = "SOFTMAX"
	logisticTransform    postTransform = "LOGISTIC"
	softmaxZeroTransform postTransform = "SOFTMAX_ZERO"
	probitTransform      postTransform = "PROBIT"
)

func (c *call) postTransform() postTransform {
	return enumByNameOrIndex(c, "post_transform", noTransform, softmaxTransform, logisticTransform, softmaxZeroTransform, probitTransform)
}

// enumByNameOrIndex returns an enum attribute. The older operators store the option's name, and TreeEnsemble stores its index.
func enumByNameOrIndex[T ~string](c *call, name string, options ...T) T {
	if a, _ := c.AttrOrDefault(name); a.Kind() == onnxpb.AttributeProto_INT {
		c.require(a.Int() >= 0 && a.Int() < int64(len(options)),
			"its attribute %s is %d, and must be from 0 to %d", name, a.Int(), len(options)-1)
		return options[a.Int()]
	}
	names := make([]string, len(options))
	for i, option := range options {
		names[i] = string(option)
	}
	return T(c.enumAttribute(name, names...))
}

// transformScores works in place. If there is only one score, every transform except PROBIT leaves it unchanged.
func transformScores[T array.Float](transform postTransform, scores []T) {
	switch {
	case transform == probitTransform:
		inFloat64[T](probit)(scores, scores)
	case len(scores) < 2:
	case transform == logisticTransform:
		inFloat64[T](sigmoid)(scores, scores)
	case transform == softmaxTransform:
		softmaxRow(scores, scores)
	case transform == softmaxZeroTransform:
		for i, v := range scores {
			if math.Abs(float64(v)) <= 1e-7 {
				scores[i] = T(math.Inf(-1))
			}
		}
		softmaxRow(scores, scores)
	}
}

// probit uses Winitzki's approximation of the inverse error function, as runtimes do. It is off by up to 0.2%.
func probit(p float64) float64 {
	const a = 0.147
	log := math.Log(4 * p * (1 - p))
	half := 2/(math.Pi*a) + log/2
	return math.Copysign(math.Sqrt(2*(math.Sqrt(half*half-log/a)-half)), p-0.5)
}

// rejectBinaryProbit fails on PROBIT in a binary classifier with one score, for which onnxruntime never writes the second score.
func (c *call) rejectBinaryProbit() {
	if c.postTransform() == probitTransform {
		c.unsupported("with PROBIT and one score for two classes")
	}
}
