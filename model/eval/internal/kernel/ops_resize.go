package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
)

func resizeKernels() family { return family{"Resize Upsample": resize} }

// An axisResize describes the resizing of one axis. Coordinates are float32, as in onnxruntime, so that nearest-neighbour ties
// round the same way.
type axisResize struct {
	axis, in, out    int
	scale            float32
	length           float32 // out, before it is rounded down
	roiStart, roiEnd float32
}

func resize(c *call) {
	x, mode, transform := c.in(0), c.Text("mode"), "asymmetric"
	if c.OpType() == "Resize" && c.Since(11) {
		transform = c.enumAttribute("coordinate_transformation_mode",
			"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
			"asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize")
	}
	if mode != "bilinear" || c.Since(7) {
		c.enumAttribute("mode", "nearest", "linear", "cubic")
	}
	resizes := c.axisResizes(transform == "tf_crop_and_resize")
	// Shrink first, so that no intermediate result is larger than the input or the output.
	slices.SortStableFunc(resizes, func(a, b axisResize) int {
		return int(array.FromBool(a.out > a.in)) - int(array.FromBool(b.out > b.in))
	})
	y, outside := x, map[int][]int{}
	for _, r := range resizes {
		if r.scale == 1 && r.in == r.out && r.roiStart == 0 && r.roiEnd == 1 {
			continue
		}
		c.require(r.in > 0 || r.out == 0, "axis %d of %s is empty, so it cannot grow", r.axis, c.operand(0))
		sources := zeroTensor[float32](c, r.out).data
		c.parallelFor(r.out, 8, func(i int) { sources[i] = r.source(float32(i), transform) })
		for i, source := range sources {
			if transform == "tf_crop_and_resize" && !(source >= 0 && source <= float32(r.in-1)) {
				outside[r.axis], sources[i] = append(outside[r.axis], i), 0
			}
		}
		switch {
		case mode == "nearest":
			y = c.takeAlong(y, r.axis, c.nearestPositions(r, sources))
		case x.Elem.IsFloat() && x.Elem.Bits() <= 32:
			y = interpolate(c, as[float32](c, y), r, sources).array()
		default:
			y = interpolate(c, as[float64](c, y), r, sources).array()
		}
	}
	if y.Elem != x.Elem && x.Elem.IsInteger() {
		lowest, highest := typeLimits[float64](x.Elem)
		y = mapEach(c, as[float64](c, y), func(v float64) float64 { return min(max(math.RoundToEven(v), lowest), highest) }).array()
	}
	c.set(0, c.extrapolate(c.cast(y, x.Elem), outside))
}

// extrapolate fills the positions of each axis that lie outside the input.
func (c *call) extrapolate(y *array.Array, outside map[int][]int) *array.Array {
	if len(outside) > 0 {
		y = c.clone(y)
	}
	for axis, positions := range outside {
		value := c.cast(array.Of([]float64{c.Float("extrapolation_value")}), y.Elem)
		for _, position := range positions {
			plane := y.Shape.Layout().Sliced(axis, position, 1, 1)
			c.copy(y, plane, value, array.Layout{}.BroadcastTo(plane.Shape))
		}
	}
	return y
}

// floatInputOrAttribute is like [call.inputOrAttribute] for floats.
func (c *call) floatInputOrAttribute(name string) []float32 {
	if slot, ok := c.InputSlot(name); ok && c.hasInput(slot) {
		return input[float32](c, slot).data
	}
	return c.Floats(name)
}

func (c *call) axisResizes(crops bool) []axisResize {
	x, scales, roi := c.in(0), c.floatInputOrAttribute("scales"), c.floatInputOrAttribute("roi")
	if c.OpType() == "Upsample" && !c.Since(7) {
		scales = []float32{1, 1, float32(c.Float("height_scale")), float32(c.Float("width_scale"))}
	}
	sizes, _ := c.inputOrAttribute("sizes")
	axes := c.axesOrFirst(x.Rank())
	c.require(len(scales) == 0 || len(sizes) == 0, "it has both scales and sizes, but must have only one of them")
	c.require(len(scales)+len(sizes) == len(axes),
		"it has %d scales or sizes for %d axes of %s", len(scales)+len(sizes), len(axes), c.operand(0))
	c.require(!crops || len(roi) == 2*len(axes), "its roi has %d numbers, and must have %d", len(roi), 2*len(axes))
	resizes := make([]axisResize, len(axes))
	for i, axis := range axes {
		r := axisResize{axis: axis, in: x.Shape[axis], roiEnd: 1}
		if len(sizes) > 0 {
			r.out, r.length, r.scale = int(sizes[i]), float32(sizes[i]), float32(sizes[i])/float32(max(r.in, 1))
		} else {
			r.scale, r.length = scales[i], scales[i]*float32(r.in)
			c.require(r.scale > 0 && r.length < 1<<62, "its scales %v must be positive and finite", scales)
			r.out = int(r.length)
		}
		if crops {
			r.roiStart, r.roiEnd = roi[i], roi[i+len(axes)]
		}
		resizes[i] = r
	}
	if c.Since(18) && len(sizes) > 0 {
		c.keepAspectRatio(resizes)
	}
	return resizes
}

func (c *call) keepAspectRatio(resizes []axisResize) {
	policy, scale := c.enumAttribute("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"), resizes[0].scale
	if policy == "stretch" {
		return
	}
	for _, r := range resizes {
		if (r.scale < scale) == (policy == "not_larger") {
			scale = r.scale
		}
	}
	for i := range resizes {
		r := &resizes[i]
		r.scale, r.length = scale, float32(math.Round(float64(scale*float32(r.in))))
		r.out = int(r.length)
	}
}

// source returns the coordinate in the input of an output position. The conversions keep
// the compiler from fusing a product with a sum, which would round differently on some processors.
func (r axisResize) source(x float32, transform string) float32 {
	last := float32(r.in - 1)
	switch {
	case transform == "asymmetric":
		return x / r.scale
	case transform == "tf_half_pixel_for_nn":
		return (x + 0.5) / r.scale
	case transform == "half_pixel_symmetric":
		return float32(float32(r.in)/2*(1-float32(r.out)/r.length)) + (x+0.5)/r.scale - 0.5
	case transform == "tf_crop_and_resize" && r.out == 1:
		return 0.5 * (r.roiStart + r.roiEnd) * last
	case transform == "tf_crop_and_resize":
		return float32(r.roiStart*last) + x*(r.roiEnd-r.roiStart)*last/float32(r.out-1)
	case transform != "half_pixel" && r.out == 1:
		return 0
	case transform == "align_corners":
		return x * last / (r.length - 1)
	}
	return (x+0.5)/r.scale - 0.5
}

func (c *call) nearestPositions(r axisResize, sources []float32) []int {
	// Before version 11, the specification is silent, and this is what onnxruntime does.
	rounding := map[bool]string{true: "ceil", false: "floor"}[r.scale < 1]
	if c.OpType() == "Resize" && c.Since(11) {
		rounding = c.enumAttribute("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
	}
	round := map[string]func(float64) float64{
		"floor": math.Floor, "round_prefer_floor": func(v float64) float64 { return math.Ceil(v - 0.5) },
		"ceil": math.Ceil, "round_prefer_ceil": func(v float64) float64 { return math.Floor(v + 0.5) },
	}[rounding]
	positions := scratch[int](c, len(sources))
	c.parallelFor(len(sources), 8, func(i int) { positions[i] = min(max(int(round(float64(sources[i]))), 0), r.in-1) })
	return positions
}

// interpolationFilter returns the weight of an element as a function of distance, and the distance at which the weight becomes 0.
func (c *call) interpolationFilter() (weight func(distance float64) float64, radius float64) {
	if c.Text("mode") != "cubic" {
		return func(d float64) float64 { return max(1-d, 0) }, 1
	}
	a := c.Float("cubic_coeff_a")
	return func(d float64) float64 { return keysCubic(d, a) }, 2
}

// interpolate resizes one axis. Antialiasing widens the filter by as much as the axis shrinks.
func interpolate[T array.Float](c *call, x tensor[T], r axisResize, sources []float32) tensor[T] {
	weight, radius := c.interpolationFilter()
	filterScale, excludesOutside := 1.0, c.Flag("exclude_outside")
	if c.Flag("antialias") && r.out > 0 {
		filterScale = min(float64(r.scale), 1)
	}
	halfWidth := int(math.Ceil(radius / filterScale))
	weights, positions := zeroTensor[T](c, r.out, 2*halfWidth), scratch[int](c, r.out, 2*halfWidth)
	c.parallelFor(r.out, 16*halfWidth, func(i int) {
		row, source := weights.row(i, 2*halfWidth), float64(sources[i])
		for k := range row {
			position := int(math.Floor(source)) - halfWidth + 1 + k
			positions[i*len(row)+k] = min(max(position, 0), r.in-1)
			if !excludesOutside || positions[i*len(row)+k] == position {
				row[k] = T(weight(math.Abs(float64(position)-source) * filterScale))
			}
		}
		total := sumOf[T](row)
		for k := range row {
			row[k] /= total
		}
	})
	y := zeroTensor[T](c, x.shape.With(r.axis, r.out)...)
	inner := x.shape[r.axis+1:].Len()
	c.parallelFor(len(y.data)/max(inner, 1), 2*halfWidth*inner, func(i int) {
		sums := y.row(i, inner)
		for k, factor := range weights.row(i%r.out, 2*halfWidth) {
			if factor == 0 {
				continue // an infinity must not leak in as NaN
			}
			for j, v := range x.row(i/r.out*r.in+positions[i%r.out*2*halfWidth+k], inner) {
				sums[j] += factor * v
			}
		}
	})
	return y
}
