package convert

import (
	"math"
	"slices"
	"strings"

	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

func samplingExpansions() map[string]rule {
	return map[string]rule{"STFT": stashed(stftByMatMul), "GridSample": stashed(sampleByGather)}
}

// stftByMatMul gathers the frames, and multiplies them by the matrix of the Fourier transform.
func stftByMatMul(n *node, signal string) string {
	var length int64
	switch {
	case n.has(3):
		length = n.constantInts(3)[0]
	case n.has(2):
		length = n.fixed(n.in(2), 0, "the length of its window")
	default:
		length = n.fixed(signal, 1, "the length of its signal")
	}
	bins, parts := length, int64(1)
	if n.flag("onesided") {
		bins = length/2 + 1
	}
	if n.rank(signal) == 3 {
		parts = n.fixed(signal, 2, "to know whether its signal is complex")
	}
	end := n.add(n.only(n.size(signal, 1)), 1-length)
	starts := n.do("Range", n.scalar(0), end, n.only(n.cast(n.in(1), model.Int64)))
	frames := n.gather(n.reshape(signal, 0, 0, parts), n.do("Add", n.unsqueeze(starts, 1), n.progression(0, 1, length)), 1)
	if n.has(2) {
		frames = n.do("Mul", frames, n.unsqueeze(n.cast(n.in(2), n.elem(signal)), 1))
	}
	spectra := n.do("MatMul", n.reshape(frames, 0, 0, length*parts), n.fourierMatrix(n.elem(signal), length, parts, bins))
	return n.reshape(spectra, 0, 0, bins, 2)
}

// fourierMatrix has a row for each part of each sample, and a column for the real and for the imaginary part of each bin.
func (b *builder) fourierMatrix(elem model.Elem, length, parts, bins int64) string {
	const longestFrame = 2048 // whose matrix takes 16 MiB
	if length > longestFrame || parts > 2 {
		patch.Refuse("has frames of %d samples, for which the matrix that would replace it is too large", length)
	}
	var entries []float64
	for sample := range length {
		for part := range parts {
			for bin := range bins {
				sin, cos := math.Sincos(2*math.Pi*float64(sample*bin%length)/float64(length) - float64(part)*math.Pi/2)
				entries = append(entries, cos, -sin)
			}
		}
	}
	return b.numbers(elem, entries, length*parts, bins*2)
}

// A tap is one of the positions along an axis that a sample reads, and its weight, which is "" for 1.
type tap struct{ position, weight string }

// renameMode takes pairs of an old and a new name.
func renameMode(names ...string) rule {
	return func(n *node) {
		if i := slices.Index(names, n.text("mode")); n.isGiven("mode") && i >= 0 && i%2 == 0 {
			n.set(model.TextAttr("mode", names[i+1]))
		}
	}
}

func sampleTwoAxes(n *node) {
	if n.sampledAxes() == 2 {
		renameMode("linear", "bilinear", "cubic", "bicubic")(n)
	} else {
		n.cause = "samples other than two axes, which needs opset 20"
		n.expand()
	}
}

func (n *node) sampledAxes() int64 {
	if grid := n.typeOf(n.in(1)); grid.Ranked {
		return int64(len(grid.Shape)) - 2
	}
	return n.rank(n.in(0)) - 2
}

// sampleByGather reads the pixels around each point from the flattened image.
func sampleByGather(n *node, x string) string {
	axes := n.sampledAxes()
	if strings.HasSuffix(n.text("mode"), "cubic") || n.text("padding_mode") == "reflection" || axes > 3 {
		n.refuse("is cubic, reflects or samples more than three axes, which older operators cannot")
	}
	grid, corners := n.reshape(n.cast(n.in(1), n.elem(x)), 0, -1, axes), []tap{{}}
	for axis := range axes {
		size := n.size(x, axis+2)
		var finer []tap
		for _, own := range n.taps(n.gather(grid, n.scalar(axes-1-axis), 2), n.cast(size, n.elem(x))) {
			for _, corner := range corners {
				position := n.cast(own.position, model.Int64)
				if corner.position != "" {
					position = n.do("Add", n.do("Mul", corner.position, size), position)
				}
				finer = append(finer, tap{position, n.product(corner.weight, own.weight)})
			}
		}
		corners = finer
	}
	// With the channels last, each pixel of each image is one row.
	images := n.transpose(n.reshape(x, 0, 0, -1), 0, 2, 1)
	rows, firstRows := n.with("Flatten", images, model.IntAttr("axis", 2)), n.unsqueeze(n.do("Mul", n.positions(x, 0), n.size(images, 1)), 1)
	var terms []string
	for _, corner := range corners {
		pixels := n.do("Gather", rows, n.do("Add", corner.position, firstRows))
		if corner.weight != "" {
			pixels = n.do("Mul", pixels, n.unsqueeze(corner.weight, 2))
		}
		terms = append(terms, pixels)
	}
	shape := n.concat(0, n.vector(0, 0), n.slice(n.shape(n.in(1)), 0, 1, axes+1))
	return n.do("Reshape", n.transpose(n.do("Sum", terms...), 0, 2, 1), shape)
}

func (b *builder) product(x, y string) string {
	if x == "" || y == "" {
		return x + y
	}
	return b.do("Mul", x, y)
}

// taps returns what a GridSample reads along one axis for coordinates from -1 to 1. The positions lie inside the image.
func (n *node) taps(coordinate, size string) []tap {
	last := n.plus(size, -1)
	inside := func(position string) string { return n.do("Min", n.do("Max", position, n.like(size, 0)), last) }
	at := n.times(n.do("Mul", n.plus(coordinate, 1), last), 0.5)
	if !n.flag("align_corners") {
		at = n.times(n.plus(n.do("Mul", n.plus(coordinate, 1), size), -1), 0.5)
	}
	var taps []tap
	if n.text("mode") == "nearest" {
		taps = []tap{{n.do("Round", at), ""}}
	} else {
		before := n.do("Floor", at)
		after := n.plus(before, 1)
		taps = []tap{{before, n.do("Sub", after, at)}, {after, n.do("Sub", at, before)}}
	}
	for i, own := range taps {
		if taps[i].position = inside(own.position); n.text("padding_mode") == "zeros" {
			isInside := n.do("And", n.do("Greater", own.position, n.like(size, -1)), n.do("Less", own.position, size))
			taps[i].weight = n.product(own.weight, n.cast(isInside, n.elem(size)))
		}
	}
	return taps
}
