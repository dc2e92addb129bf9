package kernel

import (
	"math"
	"math/rand/v2"
	"sort"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func generatorKernels() family {
	return family{
		"Constant":        constant,
		"ConstantOfShape": constantOfShape,
		"Range":           numericKernel(floatRange[float32], floatRange[float64], integerRange, nil),
		"EyeLike":         eyeLike,

		"RandomNormal RandomNormalLike": func(c *call) {
			mean, scale := c.Float("mean"), c.Float("scale")
			sampleRandom(c, func(r *rand.Rand, _ int) float64 { return mean + scale*r.NormFloat64() })
		},
		"RandomUniform RandomUniformLike": func(c *call) {
			low, high := c.Float("low"), c.Float("high")
			sampleRandom(c, func(r *rand.Rand, _ int) float64 { return low + (high-low)*float64(r.Float32()) })
		},
		"Bernoulli": func(c *call) {
			probabilities := input[float64](c, 0).data
			sampleRandom(c, func(r *rand.Rand, i int) float64 { return float64(array.FromBool(r.Float64() < probabilities[i])) })
		},
		"Multinomial": multinomial,
		"Dropout":     dropout,
	}
}

func constant(c *call) {
	var values []*array.Array
	for formal := range c.Schema.Attributes() {
		a, given := c.Attr(formal.Name)
		if !given {
			continue
		}
		if t, isInline := op.InlineConstant(formal.Name, a); isInline {
			value, err := array.Read(c.host.Context(), t)
			c.check(err)
			values = append(values, value)
		} else {
			values = append(values, c.tensorAttribute(formal.Name))
		}
	}
	c.require(len(values) == 1, "it must have one attribute that gives its value, and has %d", len(values))
	c.set(0, values[0])
}

func vector[T array.Element](values []T) *array.Array { return array.Of(values, len(values)) }

// shapeInput returns an input that lists the sizes of axes.
func (c *call) shapeInput(slot int) array.Shape {
	c.require(c.in(slot).Rank() <= 1 && c.in(slot).Len() <= maxRank,
		"%s must be a vector of at most %d sizes", c.operand(slot), maxRank)
	return array.ShapeOf(c.ints(slot))
}

func constantOfShape(c *call) {
	value := c.tensorAttribute("value")
	if value == nil {
		value = array.Of([]float32{0})
	}
	c.require(value.Len() == 1, "its attribute value is %s, and must have one element", value)
	shape := c.shapeInput(0)
	c.checkShape(shape)
	c.set(0, c.expand(value.Reshaped(), shape))
}

func floatRange[T array.Float](c *call) {
	start, limit, delta := c.scalarFloat(0), c.scalarFloat(1), c.scalarFloat(2)
	count := math.Ceil(float64(T(limit-start)) / delta) // onnxruntime and shape inference subtract in the element type
	c.require(delta != 0 && count < math.MaxInt64, "its delta of %g cannot reach from start %g to limit %g", delta, start, limit)
	y := zeroTensor[T](c, int(max(count, 0)))
	c.parallelFor(len(y.data), 1, func(i int) { y.data[i] = T(start + float64(i)*delta) })
	c.setResult(0, y)
}

func integerRange(c *call) {
	start, limit, delta := c.scalarInt(0), c.scalarInt(1), c.scalarInt(2)
	c.require(delta != 0, "its delta is 0")
	var count uint64
	if delta > 0 && limit > start {
		count = (uint64(limit-start)-1)/uint64(delta) + 1
	} else if delta < 0 && limit < start {
		count = (uint64(start-limit)-1)/uint64(-delta) + 1
	}
	y := zeroTensor[int64](c, int(min(count, math.MaxInt64)))
	c.parallelFor(len(y.data), 1, func(i int) { y.data[i] = start + int64(i)*delta })
	c.setResult(0, y)
}

func eyeLike(c *call) {
	y, diagonal := zeroTensor[uint8](c, c.inOfRank(0, 2).Shape...), int(c.Int("k"))
	c.parallelFor(min(y.shape[0], len(y.data)), 1, func(row int) {
		if column := row + diagonal; column >= 0 && column < y.shape[1] {
			y.data[row*y.shape[1]+column] = 1
		}
	})
	c.set(0, c.cast(y.array(), c.elemAttribute("dtype", c.elem)))
}

// sampleRandom sets the output to random numbers. The shape is that of input 0, or else the attribute "shape".
func sampleRandom(c *call, draw func(r *rand.Rand, i int) float64) {
	shape := array.ShapeOf(c.Ints("shape"))
	if c.hasInput(0) {
		shape = c.in(0).Shape
	}
	c.set(0, c.cast(randomTensor(c, shape, draw).array(), c.elemAttribute("dtype", c.elem)))
}

func randomTensor(c *call, shape array.Shape, draw func(r *rand.Rand, i int) float64) tensor[float64] {
	y, r := zeroTensor[float64](c, shape...), c.host.Random(c.Node)
	c.serialFor(len(y.data), 8, func(i int) { y.data[i] = draw(r, i) })
	return y
}

func multinomial(c *call) {
	logits, samples := as[float64](c, c.inOfRank(0, 2)), c.positiveInt("sample_size")
	classes := logits.shape[1]
	c.require(classes > 0, "%s has no classes", c.operand(0))
	cumulative := mapRows(c, logits, 1, classes, func(out, row []float64) {
		softmaxRow(out, row)
		for i := 1; i < len(out); i++ {
			out[i] += out[i-1]
		}
	})
	c.set(0, c.cast(randomTensor(c, array.Shape{logits.shape[0], samples}, func(r *rand.Rand, i int) float64 {
		row, point := cumulative.row(i/samples, classes), r.Float64()
		if math.IsNaN(row[0]) {
			c.fail("%s is not a valid distribution in row %d", c.operand(0), i/samples)
		}
		return float64(sort.Search(classes-1, func(class int) bool { return row[class] > point*row[classes-1] }))
	}).array(), c.elemAttribute("dtype", model.Int32)))
}

// dropout drops only if its input training_mode says so. Runtimes ignore the is_test of the earliest versions.
func dropout(c *call) {
	x, ratio, maskElem := c.in(0), 0.5, model.Bool
	if !c.Since(10) {
		maskElem = x.Elem
	}
	if c.hasInput(1) {
		ratio = c.scalarFloat(1)
	}
	if !c.hasInput(2) || c.scalarInt(2) == 0 {
		if c.set(0, x); c.hasOutput(1) {
			c.set(1, c.expand(array.Of([]uint8{1}).As(maskElem), x.Shape))
		}
		return
	}
	c.require(ratio >= 0 && ratio < 1, "its ratio is %g, and must be at least 0 and less than 1", ratio)
	kept := randomTensor(c, x.Shape, func(r *rand.Rand, _ int) float64 { return float64(array.FromBool(r.Float64() >= ratio)) })
	c.setResult(0, zipEach(c, as[float64](c, x), kept, func(v, kept float64) float64 { return v * kept / (1 - ratio) }))
	c.set(1, c.cast(kept.array(), maskElem))
}
