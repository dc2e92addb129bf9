package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

// featureKernels are the operators of ai.onnx.ml that prepare numbers.
func featureKernels() family {
	return family{
		"Binarizer": floatKernel(binarizer[float32], binarizer[float64]),
		"Scaler":    floatKernel(scaler[float32], scaler[float64]),
		"Imputer": func(c *call) {
			if c.elem.IsFloat() {
				imputer(c, "imputed_value_floats", c.Float("replaced_value_float"))
			} else {
				imputer(c, "imputed_value_int64s", c.Int("replaced_value_int64"))
			}
		},
		"Normalizer": normalizer, "ArrayFeatureExtractor": arrayFeatureExtractor, "FeatureVectorizer": featureVectorizer,
	}
}

func binarizer[T array.Float](c *call) {
	threshold := T(c.Float("threshold"))
	c.setResult(0, mapEach(c, input[T](c, 0), func(v T) uint8 {
		if isNaN(v) {
			c.fail("%s holds NaN, which is neither above nor below a threshold", c.operand(0))
		}
		return array.FromBool(v > threshold)
	}))
}

// perFeature returns a list attribute that has one value for all features, or one for each along the input's last axis.
func perFeature[T array.Number](c *call, name string) tensor[T] {
	values, shape := c.requiredVector(name), c.in(0).Shape
	if values.Len() == 1 {
		return as[T](c, values.Reshaped())
	}
	c.require(len(shape) > 0 && values.Len() == shape[len(shape)-1],
		"its attribute %s has %d values, and needs 1, or one for each feature of %s", name, values.Len(), c.operand(0))
	return as[T](c, values)
}

func scaler[T array.Float](c *call) {
	centered := zipEach(c, input[T](c, 0), perFeature[T](c, "offset"), func(v, offset T) T { return v - offset })
	c.elem = model.Float32
	c.setResult(0, zipRuns(c, centered, perFeature[T](c, "scale"), simd.Multiply[T]))
}

func imputer[T int64 | float64](c *call, name string, missing T) {
	c.setResult(0, zipEach(c, input[T](c, 0), perFeature[T](c, name), func(v, replacement T) T {
		if v == missing || isNaN(v) && isNaN(missing) {
			return replacement
		}
		return v
	}))
}

// normalizer divides by the largest value for MAX, and not by the largest magnitude.
func normalizer(c *call) {
	x, norm := as[float64](c, c.samples()), c.enumAttribute("norm", "MAX", "L1", "L2")
	y := mapRows(c, x, 1, x.shape[1], func(out []float32, row []float64) {
		divisor := 0.0
		switch norm {
		case "MAX":
			divisor = slices.Max(row)
		case "L1":
			divisor = l1Norm(row)
		default:
			divisor = math.Sqrt(sumOfSquares[float64](row))
		}
		if divisor == 0 {
			divisor = 1
		}
		for i, v := range row {
			out[i] = float32(v / divisor)
		}
	})
	c.set(0, y.reshaped(c.in(0).Shape...).array())
}

// arrayFeatureExtractor gives a matrix of one row if the input is a vector.
func arrayFeatureExtractor(c *call) {
	x, indices := c.inOfMinRank(0, 1), c.ints(1)
	axis, positions := x.Rank()-1, scratch[int](c, len(indices))
	c.parallelFor(len(indices), 4, func(i int) {
		if indices[i] < 0 {
			c.fail("%s holds the index %d, and must hold no negative one", c.operand(1), indices[i])
		}
		positions[i] = c.normalizeIndex(indices[i], axis)
	})
	y := c.takeAlong(x, axis, positions)
	if axis == 0 {
		y = y.Reshaped(1, y.Len())
	}
	c.set(0, y)
}

// featureVectorizer truncates or zero-pads each input to its width in inputdimensions.
func featureVectorizer(c *call) {
	parts := make([]*array.Array, len(c.inputs))
	for slot, width := range numbersAttribute[int64](c, "inputdimensions", len(c.inputs)) {
		c.require(width >= 0, "its attribute inputdimensions holds the negative number %d", width)
		x := c.cast(c.inOfMinRank(slot, 1), model.Float32)
		if x.Rank() == 1 {
			x = x.Reshaped(1, x.Len())
		}
		x = x.Reshaped(x.Shape[0], x.Shape[1:].Len())
		parts[slot] = c.pad(x, []int{0, 0}, []int{0, int(width) - x.Shape[1]}, "constant", array.New(x.Elem))
	}
	c.set(0, c.concat(parts, 1))
}
