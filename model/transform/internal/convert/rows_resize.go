package convert

import (
	"math"
	"slices"

	"onnxtui/model"
)

const coordinates = "coordinate_transformation_mode"

// The inputs of Resize from opset 11 on.
const (
	roiSlot = iota + 1
	scalesSlot
	sizesSlot
)

func resizeRows() []Row {
	return []Row{
		{"Upsample", 9, "The scales are an input", func(n *node) {
			n.setInput(1, n.reals(n.setting("scales").Floats()...))
			n.drop("scales")
		}, func(n *node) {
			n.set(model.FloatsAttr("scales", n.constantScales(1)...))
			n.setInputs(n.in(0))
		}},
		{"Upsample", 10, "It is replaced by Resize", func(n *node) { n.onlyGrows = true; n.turnInto("Resize", 10) }, nil},
		{"Resize", 10, "It replaces Upsample, and can shrink", nil, func(n *node) {
			if slices.Min(n.constantScales(1)) < 1 {
				n.refuse("shrinks, which needs opset 10")
			}
			n.turnInto("Upsample", 9)
		}},
		{"Resize", 11, "It has roi, sizes and modes, and by default is no longer asymmetric", stateAsymmetric, onlyAsymmetric},
		{"Resize", 13, "The roi and the scales are optional, and tf_half_pixel_for_nn is gone", omitEmptyScales, func(n *node) {
			for _, slot := range []int{roiSlot, scalesSlot} {
				if !n.has(slot) {
					n.setInput(slot, n.reals())
				}
			}
		}},
		{"Resize", 18, "It has axes, antialias and keep_aspect_ratio_policy", nil, resizeEveryAxis},
		{"Resize", 19, "It has the mode half_pixel_symmetric", nil, withoutSymmetric},
		{"RoiAlign", 16, "By default it shifts the boxes by half a pixel", func(n *node) {
			n.changesMeaning()
			n.set(model.TextAttr(coordinates, "output_half_pixel"))
		}, func(n *node) {
			if n.text(coordinates) != "output_half_pixel" {
				n.refuse("shifts its boxes by half a pixel, so it would compute something else before opset 16")
			}
			n.drop(coordinates)
		}},
		{
			"GridSample", 20, "It takes any rank, and the modes bilinear and bicubic are renamed",
			renameMode("bilinear", "linear", "bicubic", "cubic"), sampleTwoAxes,
		},
	}
}

func (n *node) constantScales(slot int) (scales []float32) {
	values, known := n.floats(n.in(slot))
	if !known {
		n.unknownInput(slot)
	}
	for _, v := range values {
		scales = append(scales, float32(v))
	}
	return scales
}

// stateAsymmetric follows onnxruntime, whose nearest rounds down along an axis that grows and up along one that shrinks.
func stateAsymmetric(n *node) {
	x, scales, asymmetric := n.in(0), n.in(1), model.TextAttr(coordinates, "asymmetric")
	n.changesMeaning()
	n.set(asymmetric)
	if n.text("mode") == "nearest" {
		known, isKnown := n.floats(scales)
		rounding := "floor"
		switch one := 1.0; {
		case n.onlyGrows || isKnown && slices.Min(known) >= one:
		case isKnown && slices.Max(known) <= one:
			rounding = "ceil"
		default:
			shrinking := []string{x, "", n.do("Min", scales, n.like(scales, one))}
			x, scales = n.call("Resize", shrinking, asymmetric, model.TextAttr("nearest_mode", "ceil")), n.do("Max", scales, n.like(scales, one))
		}
		n.set(model.TextAttr("nearest_mode", rounding))
	}
	const optionalRoiSince = 13
	if n.setInputs(x, "", scales); n.target < optionalRoiSince {
		n.setInput(roiSlot, n.reals())
	}
}

// scalesOfSizes returns the scales that give exactly a Resize's sizes, if there are such.
func (n *node) scalesOfSizes() string {
	var scales []float32
	for axis := range n.rank(n.in(0)) {
		from, to := n.dim(n.in(0), axis), n.dim(n.outputs[0], axis)
		if from == to && from != (model.Dim{}) {
			scales = append(scales, 1)
			continue
		}
		size, wanted := n.fixed(n.in(0), axis, "the shape of its input"), n.fixed(n.outputs[0], axis, "its input sizes")
		scale := float32(wanted) / float32(size)
		if float64(scale)*float64(size) != float64(wanted) {
			n.refuse("has sizes that no scale gives exactly, which needs opset 11")
		}
		scales = append(scales, scale)
	}
	return n.reals(scales...)
}

func areWhole(scales []float64) bool {
	return !slices.ContainsFunc(scales, func(s float64) bool { return s != math.Trunc(s) })
}

func onlyAsymmetric(n *node) {
	scales, mode, transform, rounding := n.in(scalesSlot), n.text("mode"), n.text(coordinates), n.text("nearest_mode")
	if n.has(sizesSlot) {
		scales = n.scalesOfSizes()
	}
	known, isKnown := n.floats(scales)
	isSame := mode == "linear" && transform == "asymmetric"
	if mode == "nearest" && isKnown {
		// Both repeat each element, where the scales are whole.
		repeats := areWhole(known) && transform == "half_pixel" && (rounding == "round_prefer_floor" || rounding == "round_prefer_ceil")
		isSame = repeats || transform == "asymmetric" && (rounding == "floor" && slices.Min(known) >= 1 || rounding == "ceil" && slices.Max(known) <= 1)
	} else if mode == "nearest" {
		n.unknownInput(scalesSlot)
	}
	if !isSame {
		n.refuse("samples by %s and %s, so it would compute something else before opset 11", mode, transform)
	}
	n.drop(coordinates, "nearest_mode", "cubic_coeff_a", "exclude_outside", "extrapolation_value")
	n.setInputs(n.in(0), scales)
}

func omitEmptyScales(n *node) {
	if n.text(coordinates) == "tf_half_pixel_for_nn" {
		if n.text("mode") != "nearest" || n.text("nearest_mode") != "floor" {
			n.refuse("has the mode tf_half_pixel_for_nn, which opset 13 lacks")
		}
		n.set(model.TextAttr(coordinates, "half_pixel"))
		n.set(model.TextAttr("nearest_mode", "round_prefer_ceil"))
	}
	if scales, _ := n.floats(n.in(scalesSlot)); n.has(sizesSlot) && n.has(scalesSlot) && len(scales) == 0 {
		if sizes, known := n.ints(n.in(sizesSlot)); !known || len(sizes) > 0 {
			n.inputs[scalesSlot], n.isTidied = "", true
		}
	}
}

func resizeEveryAxis(n *node) {
	if !n.has(sizesSlot) {
		n.drop("keep_aspect_ratio_policy")
	}
	axes := n.list("axes")
	if n.drop("axes"); len(axes) == 0 {
		return
	}
	rank := n.rank(n.in(0))
	if slices.Equal(n.allFromStart(axes, rank), counting(0, rank)) {
		return
	}
	ones := slices.Repeat([]float64{1}, int(rank))
	if n.has(sizesSlot) {
		n.setInput(sizesSlot, n.spread(n.in(sizesSlot), n.shape(n.in(0)), axes, rank, 1))
	} else {
		n.setInput(scalesSlot, n.spread(n.in(scalesSlot), n.numbers(model.Float32, ones, rank), axes, rank, 1))
	}
	if roi := n.in(roiSlot); n.text(coordinates) == "tf_crop_and_resize" {
		n.setInput(roiSlot, n.spread(roi, n.numbers(n.elem(roi), append(make([]float64, rank), ones...), 2*rank), axes, rank, 2))
	} else {
		n.setInput(roiSlot, "")
	}
}

// withoutSymmetric holds where the size of the output is not rounded.
func withoutSymmetric(n *node) {
	if n.text(coordinates) != "half_pixel_symmetric" {
		return
	}
	scales, known := n.floats(n.in(scalesSlot))
	isExact := n.has(sizesSlot) && n.text("keep_aspect_ratio_policy") == "stretch" || known && len(scales) > 0 && areWhole(scales)
	if !isExact {
		n.refuse("has the mode half_pixel_symmetric, which needs opset 19")
	}
	n.set(model.TextAttr(coordinates, "half_pixel"))
}
