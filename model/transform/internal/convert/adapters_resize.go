package convert

import (
	"math"
	"slices"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

const coordinateMode = "coordinate_transformation_mode"

// The inputs of Resize from opset 11 on.
const (
	roiSlot = iota + 1
	scalesSlot
	sizesSlot
)

func resizeAdapters() []Adapter {
	return []Adapter{
		{"Upsample", 9, "The scales are an input", func(n *node) {
			n.setInput(1, n.floatVector(n.attribute("scales").Floats()...))
			n.dropAttributes("scales")
		}, func(n *node) {
			n.setAttribute(model.FloatsAttr("scales", n.requireScales(1)...))
			n.setInputs(n.in(0))
		}},
		{"Upsample", 10, "It is replaced by Resize", func(n *node) { n.wasUpsample = true; n.changeOp("Resize", 10) }, nil},
		{"Resize", 10, "It replaces Upsample, and can shrink", nil, func(n *node) {
			if slices.Min(n.requireScales(1)) < 1 {
				n.refuse("shrinks, which needs opset 10")
			}
			n.changeOp("Upsample", 9)
		}},
		{"Resize", 11, "It has roi, sizes and modes, and by default is no longer asymmetric", upgradeResizeTo11, downgradeResizeTo10},
		{"Resize", 13, "The roi and the scales are optional, and tf_half_pixel_for_nn is gone", omitEmptyScales, func(n *node) {
			for _, slot := range []int{roiSlot, scalesSlot} {
				if !n.hasInput(slot) {
					n.setInput(slot, n.floatVector())
				}
			}
		}},
		{"Resize", 18, "It has axes, antialias and keep_aspect_ratio_policy", nil, removeResizeAxes},
		{"Resize", 19, "It has the mode half_pixel_symmetric", nil, removeSymmetricMode},
		{"RoiAlign", 16, "By default it shifts the boxes by half a pixel", func(n *node) {
			n.changesMeaning()
			n.setAttribute(model.TextAttr(coordinateMode, "output_half_pixel"))
		}, func(n *node) {
			if n.text(coordinateMode) != "output_half_pixel" {
				n.refuse("shifts its boxes by half a pixel, so it would compute something else before opset 16")
			}
			n.dropAttributes(coordinateMode)
		}},
		{
			"GridSample", 20, "It takes any rank, and the modes bilinear and bicubic are renamed",
			renameMode("bilinear", "linear", "bicubic", "cubic"), downgradeGridSample,
		},
	}
}

func (n *node) requireScales(slot int) (scales []float32) {
	elements, known := n.knownFloats(n.in(slot))
	if !known {
		n.refuseUnknownInput(slot)
	}
	for _, v := range elements {
		scales = append(scales, float32(v))
	}
	return scales
}

// upgradeResizeTo11 makes the old coordinate mode explicit. It follows onnxruntime, whose nearest mode rounds down along an axis that
// grows and up along an axis that shrinks.
func upgradeResizeTo11(n *node) {
	x, scales, asymmetric := n.in(0), n.in(1), model.TextAttr(coordinateMode, "asymmetric")
	n.changesMeaning()
	n.setAttribute(asymmetric)
	if n.text("mode") == "nearest" {
		known, isKnown := n.knownFloats(scales)
		rounding := "floor"
		switch one := 1.0; {
		case n.wasUpsample || isKnown && slices.Min(known) >= one:
		case isKnown && slices.Max(known) <= one:
			rounding = "ceil"
		default:
			shrinking := []string{x, "", n.apply("Min", scales, n.scalarLike(scales, one))}
			x = n.addOp("Resize", shrinking, asymmetric, model.TextAttr("nearest_mode", "ceil"))
			scales = n.apply("Max", scales, n.scalarLike(scales, one))
		}
		n.setAttribute(model.TextAttr("nearest_mode", rounding))
	}
	const optionalRoiSince = 13
	if n.setInputs(x, "", scales); n.target < optionalRoiSince {
		n.setInput(roiSlot, n.floatVector())
	}
}

// scalesOfSizes returns the scales that give exactly a Resize's sizes, and refuses if there are none.
func (n *node) scalesOfSizes() string {
	var scales []float32
	for axis := range n.rank(n.in(0)) {
		from, to := n.dim(n.in(0), axis), n.dim(n.outputs[0], axis)
		if from == to && from != (model.Dim{}) {
			scales = append(scales, 1)
			continue
		}
		size, wanted := n.staticDim(n.in(0), axis, "the shape of its input"), n.staticDim(n.outputs[0], axis, "its input sizes")
		scale := float32(wanted) / float32(size)
		if float64(scale)*float64(size) != float64(wanted) {
			n.refuse("has sizes that no scale gives exactly, which needs opset 11")
		}
		scales = append(scales, scale)
	}
	return n.floatVector(scales...)
}

func areIntegers(scales []float64) bool {
	return !slices.ContainsFunc(scales, func(s float64) bool { return s != math.Trunc(s) })
}

func downgradeResizeTo10(n *node) {
	scales, mode, transform, rounding := n.in(scalesSlot), n.text("mode"), n.text(coordinateMode), n.text("nearest_mode")
	if n.hasInput(sizesSlot) {
		scales = n.scalesOfSizes()
	}
	known, isKnown := n.knownFloats(scales)
	isSame := mode == "linear" && transform == "asymmetric"
	if mode == "nearest" && isKnown {
		// With integer scales, both coordinate modes repeat each element.
		repeats := areIntegers(known) && transform == "half_pixel" && (rounding == "round_prefer_floor" || rounding == "round_prefer_ceil")
		isSame = repeats ||
			transform == "asymmetric" && (rounding == "floor" && slices.Min(known) >= 1 || rounding == "ceil" && slices.Max(known) <= 1)
	} else if mode == "nearest" {
		n.refuseUnknownInput(scalesSlot)
	}
	if !isSame {
		n.refuse("samples by %s and %s, so it would compute something else before opset 11", mode, transform)
	}
	n.dropAttributes(coordinateMode, "nearest_mode", "cubic_coeff_a", "exclude_outside", "extrapolation_value")
	n.setInputs(n.in(0), scales)
}

func omitEmptyScales(n *node) {
	if n.text(coordinateMode) == "tf_half_pixel_for_nn" {
		if n.text("mode") != "nearest" || n.text("nearest_mode") != "floor" {
			n.refuse("has the mode tf_half_pixel_for_nn, which opset 13 lacks")
		}
		n.setAttribute(model.TextAttr(coordinateMode, "half_pixel"))
		n.setAttribute(model.TextAttr("nearest_mode", "round_prefer_ceil"))
	}
	if scales, _ := n.knownFloats(n.in(scalesSlot)); n.hasInput(sizesSlot) && n.hasInput(scalesSlot) && len(scales) == 0 {
		if sizes, known := n.knownInts(n.in(sizesSlot)); !known || len(sizes) > 0 {
			n.inputs[scalesSlot], n.hasCosmeticChange = "", true
		}
	}
}

func removeResizeAxes(n *node) {
	if !n.hasInput(sizesSlot) {
		n.dropAttributes("keep_aspect_ratio_policy")
	}
	axes := n.ints("axes")
	if n.dropAttributes("axes"); len(axes) == 0 {
		return
	}
	rank := n.rank(n.in(0))
	if slices.Equal(n.normalizeAxes(axes, rank), op.Range(0, rank)) {
		return
	}
	ones := slices.Repeat([]float64{1}, int(rank))
	if n.hasInput(sizesSlot) {
		n.setInput(sizesSlot, n.extendToAllAxes(n.in(sizesSlot), n.shape(n.in(0)), axes, rank, 1))
	} else {
		n.setInput(scalesSlot, n.extendToAllAxes(n.in(scalesSlot), n.typedConstant(model.Float32, ones, rank), axes, rank, 1))
	}
	if roi := n.in(roiSlot); n.text(coordinateMode) == "tf_crop_and_resize" {
		wholeImage := n.typedConstant(n.elem(roi), append(make([]float64, rank), ones...), 2*rank)
		n.setInput(roiSlot, n.extendToAllAxes(roi, wholeImage, axes, rank, 2))
	} else {
		n.setInput(roiSlot, "")
	}
}

// removeSymmetricMode replaces half_pixel_symmetric by half_pixel. The two are equal if the output size needs no rounding.
func removeSymmetricMode(n *node) {
	if n.text(coordinateMode) != "half_pixel_symmetric" {
		return
	}
	scales, known := n.knownFloats(n.in(scalesSlot))
	isExact := n.hasInput(sizesSlot) && n.text("keep_aspect_ratio_policy") == "stretch" || known && len(scales) > 0 && areIntegers(scales)
	if !isExact {
		n.refuse("has the mode half_pixel_symmetric, which needs opset 19")
	}
	n.setAttribute(model.TextAttr(coordinateMode, "half_pixel"))
}
