package checker

import (
	"slices"
	"strconv"
	"strings"
)

func fitKernel(f *fitting, weight int) {
	if kernel, given := f.Attribute("kernel_shape"); given {
		f.shaped(weight, append([]int64{anySize, anySize}, kernel.Ints()...)...)
	}
}

func fitFilters(f *fitting, weight int) {
	fitKernel(f, weight)
	if filters, groups := f.size(weight, 0), f.setting("group", 1); filters != anySize && groups > 0 && filters%groups != 0 {
		f.fail("has %d filters, which do not divide into its %d groups", filters, groups)
	}
	dilations, _ := f.Attribute("dilations")
	if strings.HasPrefix(f.text("auto_pad"), "SAME") && slices.ContainsFunc(dilations.Ints(), func(d int64) bool { return d > 1 }) {
		f.fail("has both dilations and auto_pad, which onnxruntime cannot run; give it pads instead")
	}
}

func fitDeformation(f *fitting) {
	fitKernel(f, 1)
	f.shaped(3, f.size(1, 0))
	weight, _ := f.sizes(1)
	out := f.outputSizes()
	if len(weight) < 3 || len(out) != len(weight) {
		return
	}
	points := f.setting("offset_group", 1)
	for _, size := range weight[2:] {
		points = times(points, size)
	}
	f.shaped(2, append([]int64{out[0], times(points, int64(len(weight)-2))}, out[2:]...)...)
	f.shaped(4, append([]int64{out[0], points}, out[2:]...)...)
}

func (f *fitting) outputSizes() []int64 {
	v, ok := f.Output(0)
	if !ok {
		return nil
	}
	return sizesOf(f.pass.types().Type(v))
}

// fitInterpolation follows onnxruntime, which interpolates images with their channels first or last.
func fitInterpolation(f *fitting) {
	in, _ := f.sizes(0)
	out, mode := f.outputSizes(), f.text("mode")
	if len(in) < 4 || len(in) != len(out) || mode != "linear" && mode != "cubic" {
		return
	}
	if !agree(in[0], out[0]) || !agree(in[1], out[1]) && (len(in) > 4 || !agree(in[3], out[3])) {
		f.fail("resizes %s to %s, and in %s mode onnxruntime cannot change the batch or the channels", shapeText(in), shapeText(out), mode)
	}
}

func fitPads(f *fitting) {
	single(2)(f)
	in, _ := f.sizes(0)
	v, given := f.Input(1)
	if !given || f.text("mode") != "reflect" || f.NumInputs() > 3 {
		return
	}
	pads := f.pass.types().Elements(v)
	for i := 0; len(pads) == 2*len(in) && i < len(pads); i++ {
		if pad, _ := strconv.ParseInt(pads[i], 10, 64); in[i%len(in)] != anySize && pad >= in[i%len(in)] {
			f.fail("reflects %d values of an axis that has %d, and onnxruntime needs fewer", pad, in[i%len(in)])
		}
	}
}

func fitGroups(f *fitting) {
	channels, groups := f.size(0, 1), f.setting("num_groups", 1)
	if channels != anySize && groups > 0 && channels%groups != 0 {
		f.fail("has %d channels, which do not divide into its %d groups", channels, groups)
	}
	if f.schema.Since() < 21 {
		channels = groups
	}
	f.shaped(1, channels)
	f.shaped(2, channels)
}

func recurrence(gates int64) func(*fitting) {
	return func(f *fitting) {
		hidden, directions, layout := f.setting("hidden_size", f.size(2, 2)), int64(1), f.setting("layout", 0)
		if f.text("direction") == "bidirectional" {
			directions = 2
		}
		batch := f.size(0, 1-layout)
		state := []int64{directions, batch, hidden}
		if layout != 0 {
			state = []int64{batch, directions, hidden}
		}
		f.shaped(1, directions, times(hidden, gates), f.size(0, 2))
		f.shaped(2, directions, times(hidden, gates), hidden)
		f.shaped(3, directions, times(hidden, 2*gates))
		f.shaped(4, batch)
		f.shaped(5, state...)
		f.shaped(6, state...)
		f.shaped(7, directions, times(hidden, 3))
	}
}

func fitAttention(f *fitting) {
	switch query, _ := f.sizes(0); len(query) {
	case 3:
		f.shaped(1, query[0], anySize, anySize)
		f.shaped(2, query[0], f.size(1, 1), anySize)
	case 4:
		f.shaped(1, query[0], anySize, anySize, query[3])
		f.shaped(2, query[0], f.size(1, 1), f.size(1, 2), anySize)
	}
}

func fitRotation(f *fitting) {
	batch, length := f.size(0, 0), f.size(0, -2)
	if _, positioned := f.pass.input(f.node, 3); positioned {
		f.shaped(1, anySize, anySize)
		f.shaped(3, batch, length)
	} else {
		f.shaped(1, batch, length, anySize)
	}
	f.like(2, 1)
}
