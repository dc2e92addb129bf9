package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/simd"
	"onnxtui/model/eval/internal/gemm"
)

var convKernel = floats(conv[float32], conv[float64])

func convolutionKernels() family {
	return family{
		"Conv":          convKernel,
		"ConvTranspose": floats(convTranspose[float32], convTranspose[float64]),
		"Col2Im":        numbers(col2Im[float32], col2Im[float64], col2Im[int64], col2Im[int64]),
	}
}

func fusedConvolutionKernels() family {
	return family{"FusedConv": fusedConv}
}

func conv[T array.Float](c *call) { c.result(0, convolve(c, input[T](c, 0), input[T](c, 1), 1, 2)) }

// filterShape checks the weight of a convolution, and returns the shape of its kernel.
func (c *call) filterShape(weightSlot int) array.Shape {
	kernel := c.inOfRank(weightSlot, c.inOfLeastRank(0, 3).Rank()).Shape[2:]
	declared := array.ShapeOf(c.Ints("kernel_shape"))
	c.require(len(declared) == 0 || slices.Equal(declared, kernel), "its kernel_shape %s does not fit %s", declared, c.operand(weightSlot))
	return kernel
}

// filterGroups returns the number of groups, into which the input's channels and the weight's filters must divide.
func (c *call) filterGroups(channels int, weight array.Shape, weightSlot int) int {
	groups := c.positive("group")
	c.require(channels == weight[1]*groups, "%s has %d channels, and %s with %d groups needs %d",
		c.operand(0), channels, c.operand(weightSlot), groups, weight[1]*groups)
	c.require(weight[0]%groups == 0, "the filters of %s do not divide into %d groups", c.operand(weightSlot), groups)
	return groups
}

// biasedImage returns an output in which each channel holds its bias, if that input is given.
func biasedImage[T array.Number](c *call, biasSlot, batch, channels int, spatial array.Shape) tensor[T] {
	y := newTensor[T](c, slices.Concat(array.Shape{batch, channels}, spatial)...)
	if size := spatial.Len(); c.has(biasSlot) {
		bias := as[T](c, c.inOfShape(biasSlot, channels)).data
		c.each(len(y.data)/max(size, 1), size, func(i int) { fill(y.row(i, size), bias[i%channels]) })
	}
	return y
}

// convolve multiplies each group's filters by the patches of its channels. The slots are those that x's weight and bias came from.
func convolve[T gemm.Number](c *call, x, weight tensor[T], weightSlot, biasSlot int) tensor[T] {
	kernel, groups := c.filterShape(weightSlot), c.filterGroups(x.shape[1], weight.shape, weightSlot)
	batch, filters, channels := x.shape[0], weight.shape[0], weight.shape[1]
	slides, spatial := c.slides(x.shape[2:], kernel)
	y := blankTensor[T](c, slices.Concat(array.Shape{batch, filters}, spatial)...)
	var bias tensor[T]
	if c.has(biasSlot) {
		bias = as[T](c, c.inOfShape(biasSlot, filters))
	} else {
		bias = newTensor[T](c, filters)
	}
	depth, perGroup := weight.shape[1:].Len(), filters/groups
	switch {
	case len(y.data) == 0:
	case channels == 1 && perGroup < 4:
		depthwise(c, slides, y, x, weight, bias)
	default:
		patchesOf := patchSources(c, slides, x, channels)
		gemm.MultiplyBatch(c.scheduler(), batch*groups, func(i int) gemm.Product[T] {
			return gemm.Product[T]{
				Out: y.row(i, perGroup*spatial.Len()), Overwrite: true, Bias: bias.row(i%groups, perGroup),
				A: gemm.RowMajor(weight.row(i%groups, perGroup*depth), perGroup, depth), B: patchesOf(i),
			}
		})
	}
	return y
}

// depthwise convolves each channel by itself, with too few filters to fill a tile of a product.
// Its integers are those of 8-bit tensors, so a short sum of their products is exact in float32.
func depthwise[T gemm.Number](c *call, slides []op.Slide, y, x, weight, bias tensor[T]) {
	filters, taps, size := y.shape[1], weight.shape[1:].Len(), y.shape[2:].Len()
	if sums, isInt32 := any(y).(tensor[int32]); isInt32 && taps <= gemm.ExactDepth {
		floats := blankTensor[float32](c, y.shape...)
		depthwise(c, slides, floats, as[float32](c, x.array()), as[float32](c, weight.array()), newTensor[float32](c, filters))
		c.each(len(y.data)/size, size, func(i int) {
			fill(y.row(i, size), bias.data[i%filters])
			simd.AddToIntegers(sums.row(i, size), floats.row(i, size))
		})
		return
	}
	slideOverChannels(c, slides, x.data, y.data, filters/x.shape[1], 0, func(to, from []T, m *simd.Moves, offsets []int, i int) {
		simd.WeightedTaps(to, from, m, offsets, weight.row(i%filters, taps), bias.data[i%filters])
	})
}

// patchSources returns the function that gives the patches of each consecutive group of so many channels.
func patchSources[T gemm.Number](c *call, slides []op.Slide, x tensor[T], channels int) func(group int) gemm.Source[T] {
	in := x.shape[2:].Len()
	if !slices.ContainsFunc(slides, func(s op.Slide) bool { return s.Kernel != 1 || s.Stride != 1 || s.Before != 0 || s.In != s.Out }) {
		return func(group int) gemm.Source[T] { return gemm.RowMajor(x.row(group, channels*in), channels, in) }
	}
	p, all := c.newPaddedImage(slides), x.shape[:2].Len()
	padded := blankTensor[T](c, all, p.size)
	c.each(all, p.size, func(i int) { copyChannel(p, padded.row(i, p.size), x.data, i*in, 0) })
	rows := scratch[int](c, channels, len(p.taps))[:0]
	for channel := range channels {
		for _, tap := range p.taps {
			rows = append(rows, channel*p.size+tap)
		}
	}
	return func(group int) gemm.Source[T] { return patches[T]{p, padded.data[group*channels*p.size:], rows} }
}

// patches is the matrix with a row for each tap of each channel, and a column for each output position.
type patches[T gemm.Number] struct {
	*paddedImage
	channels []T
	rows     []int
}

func (p patches[T]) Size() (rows, columns int) { return len(p.rows), p.out.Len() }

func (p patches[T]) Pack(to *gemm.Panels[T], b gemm.Block) {
	p.outputRuns(b.Column, b.Column+b.Columns, func(r run) { to.AddRun(r.out-b.Column, r.in, r.n) })
	to.Gather(p.channels, p.rows[b.Row:][:b.Rows])
}

// addPatches is the transpose of [patches]: it adds a matrix of that form to the channels of an image.
func addPatches[T array.Number](c *call, w window, image, matrix []T, channels int) {
	in, out := w.in.Len(), w.out.Len()
	c.forEachTap(channels, w, func(channel, tap int) {
		sums, row := image[channel*in:], matrix[(channel*len(w.runs)+tap)*out:]
		for _, r := range w.runs[tap] {
			for j, v := range row[r.out:][:r.n] {
				sums[r.in+j*w.step] += v
			}
		}
	})
}

// spreadingWindow returns the window whose output is the node's input.
func (c *call) spreadingWindow(kernel array.Shape) window {
	settings, n := c.windowSettings(kernel), len(kernel)
	extra, wanted := c.Ints("output_padding"), c.Ints("output_shape")
	if len(extra) == 0 {
		extra = make([]int64, n)
	}
	c.require(len(extra) == n && slices.Min(extra) >= 0 && slices.Max(extra) < 1<<30,
		"its output_padding %v does not fit %s", extra, c.operand(0))
	if len(wanted) == 0 {
		wanted = slices.Repeat([]int64{-1}, n)
	} else {
		c.require((len(wanted) == n || len(wanted) == n+2) && slices.Min(wanted) >= 0,
			"its output_shape %v does not fit %s", wanted, c.operand(0))
	}
	slides := make([]op.Slide, n)
	for axis := range slides {
		slides[axis] = settings.Spread(axis, c.inOfRank(0, n+2).Shape[2+axis], kernel[axis], int(extra[axis]), int(wanted[len(wanted)-n+axis]))
	}
	return c.newWindow(slides)
}

func convTranspose[T array.Float](c *call) {
	x, weight, kernel, groups := input[T](c, 0), input[T](c, 1), c.filterShape(1), c.positive("group")
	batch, channels, filters := x.shape[0], x.shape[1]/groups, weight.shape[1]
	c.require(x.shape[1] == weight.shape[0] && x.shape[1]%groups == 0,
		"the channels of %s do not fit %s with %d groups", c.operand(0), c.operand(1), groups)
	w := c.spreadingWindow(kernel)
	y := biasedImage[T](c, 2, batch, filters*groups, w.in)
	rows, columns := filters*kernel.Len(), w.out.Len()
	if len(y.data) == 0 || columns == 0 {
		c.result(0, y)
		return
	}
	filtersOf := func(group int) gemm.Matrix[T] {
		return gemm.RowMajor(weight.row(group, channels*rows), channels, rows).Transposed()
	}
	if batch > 1 { // each image would transpose them again
		turned := transposed(c, weight.reshaped(groups, channels, rows), 0, 2, 1)
		filtersOf = func(group int) gemm.Matrix[T] { return gemm.RowMajor(turned.row(group, rows*channels), rows, channels) }
	}
	// Small images go together, as many as keep their patches in the cache, so that the threads have enough to share.
	const cachedElements = 1 << 17
	together := min(max(cachedElements/rows/columns, 1), batch*groups)
	matrices, image := blankTensor[T](c, together, rows, columns), filters*w.in.Len()
	for first := 0; first < batch*groups; first += together {
		count := min(together, batch*groups-first)
		gemm.MultiplyBatch(c.scheduler(), count, func(i int) gemm.Product[T] {
			return gemm.Product[T]{
				Out: matrices.row(i, rows*columns), Overwrite: true,
				A: filtersOf((first + i) % groups), B: gemm.RowMajor(x.row(first+i, channels*columns), channels, columns),
			}
		})
		addPatches(c, w, y.data[first*image:], matrices.data, count*filters)
	}
	c.result(0, y)
}

func col2Im[T array.Number](c *call) {
	x, image := as[T](c, c.inOfRank(0, 3)), c.shapeInput(1)
	w := c.slidingWindow(image, c.shapeInput(2))
	c.require(x.shape[1]%len(w.runs) == 0 && x.shape[2] == w.out.Len(),
		"%s does not hold the %d blocks of %s in an image of %s", c.operand(0), w.out.Len(), w.kernel, image)
	y := newTensor[T](c, slices.Concat(array.Shape{x.shape[0], x.shape[1] / len(w.runs)}, image)...)
	addPatches(c, w, y.data, x.data, y.shape[:2].Len())
	c.result(0, y)
}

// fusedConv adds its fourth input before the activation.
func fusedConv(c *call) {
	y := c.apply(convKernel, c.inputs...)
	if c.has(3) {
		y = c.apply(floats(fold(simd.Add[float32]), fold(simd.Add[float64])), y, c.inOfShape(3, y.Shape...))
	}
	name, settings := c.Text("activation"), append(c.Floats("activation_params"), 0, 0)
	a, known := activations[name]
	if name == "Clip" {
		limit := func(v, low, high float64) float64 { return min(max(v, low), high) }
		a, known = activation{limit, []string{"min", "max"}, simd.Clip[float32]}, true
	}
	if name != "" {
		c.require(known, "its activation %q is unknown", name)
		c.require(len(settings)-2 == len(a.settings), "its activation %s needs %d activation_params", name, len(a.settings))
		y = c.apply(a.kernelWith(float64(settings[0]), float64(settings[1])), y)
	}
	c.set(0, y)
}
