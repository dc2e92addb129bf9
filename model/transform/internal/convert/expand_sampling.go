package convert

import (
	"slices"
	"strings"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func samplingExpansions() map[string]rule {
	return map[string]rule{
		"AffineGrid": unaryInFloat32(affineGrid), "Col2Im": unaryInFloat32(col2ImByConvTranspose),
		"GridSample": unaryInFloat32(gridSampleByGather),
	}
}

// affineGrid multiplies each coordinate by its column of theta, and adds the products to the last column.
func affineGrid(n *node, theta string) string {
	size := n.cast(n.in(1), model.Int64)
	axes, isFixed := n.dim(theta, 1).Size()
	if !isFixed {
		axes = n.staticDim(size, 0, "the number of its axes") - 2
	}
	column := func(i int64) string {
		return n.unsqueeze(n.gather(theta, n.scalar(i), 2), op.Range(1, 1+min(axes, 3))...)
	}
	grid := column(axes)
	for axis := range min(axes, 3) {
		count := n.gather(size, n.scalar(axis+2), 0)
		pixels, length := n.cast(n.apply("Range", n.scalar(0), count, n.scalar(1)), n.elem(theta)), n.cast(count, n.elem(theta))
		coordinates := n.addScalar(n.apply("Div", n.addScalar(n.mulScalar(pixels, 2), 1), length), -1)
		if last := n.addScalar(length, -1); n.flag("align_corners") { // onnxruntime puts a single pixel at 1
			offsets := n.mulScalar(n.apply("Sub", pixels, last), 2)
			divisor := n.apply("Max", last, n.scalarLike(last, 1))
			coordinates = n.addScalar(n.apply("Div", offsets, divisor), 1)
		}
		grid = n.apply("Add", grid, n.apply("Mul", n.unsqueeze(coordinates, op.Range(1, 1+axes-axis)...), column(axes-1-axis)))
	}
	return grid
}

// col2ImByConvTranspose treats each channel as a separate image, and places the columns with a ConvTranspose whose kernel is one-hot.
func col2ImByConvTranspose(n *node, x string) string {
	if n.elem(n.in(0)) == model.Float64 || !n.elem(n.in(0)).IsFloat() {
		n.refuse("takes %s, which needs opset 18", n.elem(n.in(0)))
	}
	image, block := n.in(1), n.requireInts(2)
	axes, taps := len(block), int64(1)
	if axes != 2 {
		n.refuse("has other than two spatial axes, for which ONNX and onnxruntime give different results")
	}
	listed := func(name string, count int, defaultValue int64) []int64 {
		if list := n.ints(name); len(list) > 0 {
			return list
		}
		return slices.Repeat([]int64{defaultValue}, count)
	}
	strides, dilations, pads := listed("strides", axes, 1), listed("dilations", axes, 1), listed("pads", 2*axes, 0)
	var extras []int64 // an axis has (size+extra)/stride blocks
	for axis, size := range block {
		n.requireSmall(size)
		taps *= size
		n.requireSmall(taps * taps)
		extras = append(extras, pads[axis]+pads[axes+axis]-dilations[axis]*(size-1)-1+strides[axis])
	}
	ones := make([]float64, taps*taps)
	for tap := range taps {
		ones[tap*taps+tap] = 1
	}
	blocks := n.apply("Div", n.apply("Add", image, n.vector(extras...)), n.vector(strides...))
	columns := n.apply("Reshape", x, n.concat(0, n.vector(-1, taps), blocks))
	padded := n.addOp("ConvTranspose", []string{columns, n.typedConstant(n.elem(x), ones, append([]int64{taps, 1}, block...)...)},
		model.IntsAttr("strides", strides...), model.IntsAttr("dilations", dilations...))
	starts, spatial := n.vector(pads[:axes]...), n.vector(op.Range(2, int64(2+axes))...)
	// The Pad adds the pixels after the last block.
	padded = n.apply("Pad", padded, n.vector(append(make([]int64, axes), strides...)...), "", spatial)
	images := n.apply("Slice", padded, starts, n.apply("Add", starts, image), spatial)
	return n.apply("Reshape", images, n.concat(0, n.dimSize(x, 0), n.vector(-1), image))
}

// A tap is one of the positions along an axis that a sample reads, and its weight, which is "" for 1.
type tap struct{ position, weight string }

// renameMode returns a rule that renames the value of the attribute mode. It takes pairs of an old and a new name.
func renameMode(names ...string) rule {
	return func(n *node) {
		if i := slices.Index(names, n.text("mode")); n.hasAttribute("mode") && i >= 0 && i%2 == 0 {
			n.setAttribute(model.TextAttr("mode", names[i+1]))
		}
	}
}

func downgradeGridSample(n *node) {
	if n.sampledAxes() == 2 {
		renameMode("linear", "bilinear", "cubic", "bicubic")(n)
	} else {
		n.changeReason = "samples other than two axes, which needs opset 20"
		n.expand()
	}
}

func (n *node) sampledAxes() int64 {
	if grid := n.typeOf(n.in(1)); grid.Ranked {
		return int64(len(grid.Shape)) - 2
	}
	return n.rank(n.in(0)) - 2
}

// gridSampleByGather reads the pixels around each point from the flattened image.
func gridSampleByGather(n *node, x string) string {
	axes := n.sampledAxes()
	if strings.HasSuffix(n.text("mode"), "cubic") || n.text("padding_mode") == "reflection" || axes > 3 {
		n.refuse("is cubic, reflects or samples more than three axes, which older operators cannot express")
	}
	grid, corners := n.reshape(n.cast(n.in(1), n.elem(x)), 0, -1, axes), []tap{{}}
	for axis := range axes {
		size := n.dimSize(x, axis+2)
		var nextCorners []tap
		for _, axisTap := range n.taps(n.gather(grid, n.scalar(axes-1-axis), 2), n.cast(size, n.elem(x))) {
			for _, corner := range corners {
				position := n.cast(axisTap.position, model.Int64)
				if corner.position != "" {
					position = n.apply("Add", n.apply("Mul", corner.position, size), position)
				}
				nextCorners = append(nextCorners, tap{position, n.mulOptional(corner.weight, axisTap.weight)})
			}
		}
		corners = nextCorners
	}
	// With the channels last, each pixel of each image is one row.
	images := n.transpose(n.reshape(x, 0, 0, -1), 0, 2, 1)
	rows := n.applyUnary("Flatten", images, model.IntAttr("axis", 2))
	firstRows := n.unsqueeze(n.apply("Mul", n.arange(x, 0), n.dimSize(images, 1)), 1)
	var terms []string
	for _, corner := range corners {
		pixels := n.apply("Gather", rows, n.apply("Add", corner.position, firstRows))
		if corner.weight != "" {
			pixels = n.apply("Mul", pixels, n.unsqueeze(corner.weight, 2))
		}
		terms = append(terms, pixels)
	}
	shape := n.concat(0, n.vector(0, 0), n.slice(n.shape(n.in(1)), 0, 1, axes+1))
	return n.apply("Reshape", n.transpose(n.apply("Sum", terms...), 0, 2, 1), shape)
}

func (b *builder) mulOptional(x, y string) string {
	if x == "" || y == "" {
		return x + y
	}
	return b.apply("Mul", x, y)
}

// taps returns what a GridSample reads along one axis for coordinates from -1 to 1. The positions lie inside the image.
func (n *node) taps(coordinate, size string) []tap {
	last := n.addScalar(size, -1)
	inside := func(position string) string {
		return n.apply("Min", n.apply("Max", position, n.scalarLike(size, 0)), last)
	}
	at := n.mulScalar(n.apply("Mul", n.addScalar(coordinate, 1), last), 0.5)
	if !n.flag("align_corners") {
		at = n.mulScalar(n.addScalar(n.apply("Mul", n.addScalar(coordinate, 1), size), -1), 0.5)
	}
	var taps []tap
	if n.text("mode") == "nearest" {
		taps = []tap{{n.apply("Round", at), ""}}
	} else {
		before := n.apply("Floor", at)
		after := n.addScalar(before, 1)
		taps = []tap{{before, n.apply("Sub", after, at)}, {after, n.apply("Sub", at, before)}}
	}
	for i, axisTap := range taps {
		if taps[i].position = inside(axisTap.position); n.text("padding_mode") == "zeros" {
			isInside := n.apply("And", n.apply("Greater", axisTap.position, n.scalarLike(size, -1)),
				n.apply("Less", axisTap.position, size))
			taps[i].weight = n.mulOptional(axisTap.weight, n.cast(isInside, n.elem(size)))
		}
	}
	return taps
}
