package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/simd"
	"onnxtui/model/eval/internal/gemm"
)

var convKernel = floatKernel(conv[float32], conv[float64])

func convolutionKernels() family {
	return family{
		"Conv":          convKernel,
		"ConvTranspose": floatKernel(convTranspose[float32], convTranspose[float64]),
		"Col2Im":        numericKernel(col2Im[float32], col2Im[float64], col2Im[int64], col2Im[int64]),
	}
}

func fusedConvolutionKernels() family {
	return family{"FusedConv": fusedConv}
}

func conv[T array.Float](c *call) { c.setResult(0, convolve(c, input[T](c, 0), input[T](c, 1), 1, 2)) }

// filterShape checks the weight of a convolution, and returns the shape of its kernel.
func (c *call) filterShape(weightSlot int) array.Shape {
	kernel := c.inOfRank(weightSlot, c.inOfMinRank(0, 3).Rank()).Shape[2:]
	declared := array.ShapeOf(c.Ints("kernel_shape"))
	c.require(len(declared) == 0 || slices.Equal(declared, kernel), "its kernel_shape %s does not fit %s", declared, c.operand(weightSlot))
	return kernel
}

// filterGroups returns the number of groups, into which the input's channels and the weight's filters must divide.
func (c *call) filterGroups(channels int, weight array.Shape, weightSlot int) int {
	groups := c.positiveInt("group")
	c.require(channels == weight[1]*groups, "%s has %d channels, and %s with %d groups needs %d",
		c.operand(0), channels, c.operand(weightSlot), groups, weight[1]*groups)
	c.require(weight[0]%groups == 0, "the filters of %s do not divide into %d groups", c.operand(weightSlot), groups)
	return groups
}

// outputWithBias returns an output in which each channel holds its bias, if that input is given.
func outputWithBias[T array.Number](c *call, biasSlot, batch, channels int, spatial array.Shape) tensor[T] {
	y := zeroTensor[T](c, slices.Concat(array.Shape{batch, channels}, spatial)...)
	if size := spatial.Len(); c.hasInput(biasSlot) {
		bias := as[T](c, c.inOfShape(biasSlot, channels)).data
		c.parallelFor(len(y.data)/max(size, 1), size, func(i int) { fill(y.row(i, size), bias[i%channels]) })
	}
	return y
}

// convolve computes a convolution as im2col and a matrix product for each group. The slots are those of the weight and the bias.
func convolve[T gemm.Number](c *call, x, weight tensor[T], weightSlot, biasSlot int) tensor[T] {
	kernel, groups := c.filterShape(weightSlot), c.filterGroups(x.shape[1], weight.shape, weightSlot)
	batch, filters, channels := x.shape[0], weight.shape[0], weight.shape[1]
	slides, spatial := c.slides(x.shape[2:], kernel)
	y := uninitializedTensor[T](c, slices.Concat(array.Shape{batch, filters}, spatial)...)
	var bias tensor[T]
	if c.hasInput(biasSlot) {
		bias = as[T](c, c.inOfShape(biasSlot, filters))
	} else {
		bias = zeroTensor[T](c, filters)
	}
	depth, perGroup := weight.shape[1:].Len(), filters/groups
	switch {
	case len(y.data) == 0:
	case channels == 1 && perGroup < 4:
		depthwise(c, slides, y, x, weight, bias)
	default:
		patchesOf := im2colSources(c, slides, x, channels)
		gemm.MultiplyBatch(c.scheduler(), batch*groups, func(i int) gemm.Product[T] {
			return gemm.Product[T]{
				Out: y.row(i, perGroup*spatial.Len()), Overwrite: true, Bias: bias.row(i%groups, perGroup),
				A: gemm.RowMajor(weight.row(i%groups, perGroup*depth), perGroup, depth), B: patchesOf(i),
			}
		})
	}
	return y
}

// depthwise convolves each channel separately, for cases with too few filters to fill a GEMM tile. Integer inputs come from
// 8-bit tensors, so a short sum of their products is exact in float32.
func depthwise[T gemm.Number](c *call, slides []op.Slide, y, x, weight, bias tensor[T]) {
	filters, taps, size := y.shape[1], weight.shape[1:].Len(), y.shape[2:].Len()
	if sums, isInt32 := any(y).(tensor[int32]); isInt32 && taps <= gemm.ExactDepth {
		floats := uninitializedTensor[float32](c, y.shape...)
		depthwise(c, slides, floats, as[float32](c, x.array()), as[float32](c, weight.array()), zeroTensor[float32](c, filters))
		c.parallelFor(len(y.data)/size, size, func(i int) {
			fill(y.row(i, size), bias.data[i%filters])
			simd.AddToIntegers(sums.row(i, size), floats.row(i, size))
		})
		return
	}
	slideOverChannels(c, slides, x.data, y.data, filters/x.shape[1], 0, func(to, from []T, m *simd.Moves, offsets []int, i int) {
		simd.WeightedTaps(to, from, m, offsets, weight.row(i%filters, taps), bias.data[i%filters])
	})
}

// im2colSources returns a function that gives the im2col matrix of each consecutive group of channels.
func im2colSources[T gemm.Number](c *call, slides []op.Slide, x tensor[T], channels int) func(group int) gemm.Source[T] {
	in := x.shape[2:].Len()
	if !slices.ContainsFunc(slides, func(s op.Slide) bool { return s.Kernel != 1 || s.Stride != 1 || s.Before != 0 || s.In != s.Out }) {
		return func(group int) gemm.Source[T] { return gemm.RowMajor(x.row(group, channels*in), channels, in) }
	}
	p, all := c.newPaddedImage(slides), x.shape[:2].Len()
	padded := uninitializedTensor[T](c, all, p.size)
	c.parallelFor(all, p.size, func(i int) { copyChannel(p, padded.row(i, p.size), x.data, i*in, 0) })
	rows := scratch[int](c, channels, len(p.taps))[:0]
	for channel := range channels {
		for _, tap := range p.taps {
			rows = append(rows, channel*p.size+tap)
		}
	}
	return func(group int) gemm.Source[T] { return im2colMatrix[T]{p, padded.data[group*channels*p.size:], rows} }
}

// An im2colMatrix has a row for each kernel tap of each channel, and a column for each output position. It is never stored whole.
type im2colMatrix[T gemm.Number] struct {
	*paddedImage
	channels []T
	rows     []int
}

func (m im2colMatrix[T]) Size() (rows, columns int) { return len(m.rows), m.out.Len() }

func (m im2colMatrix[T]) Pack(to *gemm.Panels[T], b gemm.Block) {
	m.outputRuns(b.Column, b.Column+b.Columns, func(r run) { to.AddRun(r.out-b.Column, r.in, r.n) })
	to.Gather(m.channels, m.rows[b.Row:][:b.Rows])
}

// addCol2Im is the transpose of im2col: it adds a matrix in the form of [im2colMatrix] to the channels of an image.
func addCol2Im[T array.Number](c *call, w window, image, matrix []T, channels int) {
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

// transposedWindow returns the window of a transposed convolution or an unpooling. The window's output is the node's input.
func (c *call) transposedWindow(kernel array.Shape) window {
	settings, n := c.windowAttributes(kernel), len(kernel)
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
		size := c.inOfRank(0, n+2).Shape[2+axis]
		slides[axis] = settings.TransposedSlide(axis, size, kernel[axis], int(extra[axis]), int(wanted[len(wanted)-n+axis]))
	}
	return c.newWindow(slides)
}

func convTranspose[T array.Float](c *call) {
	x, weight, kernel, groups := input[T](c, 0), input[T](c, 1), c.filterShape(1), c.positiveInt("group")
	batch, channels, filters := x.shape[0], x.shape[1]/groups, weight.shape[1]
	c.require(x.shape[1] == weight.shape[0] && x.shape[1]%groups == 0,
		"the channels of %s do not fit %s with %d groups", c.operand(0), c.operand(1), groups)
	w := c.transposedWindow(kernel)
	y := outputWithBias[T](c, 2, batch, filters*groups, w.in)
	rows, columns := filters*kernel.Len(), w.out.Len()
	if len(y.data) == 0 || columns == 0 {
		c.setResult(0, y)
		return
	}
	filtersOf := func(group int) gemm.Matrix[T] {
		return gemm.RowMajor(weight.row(group, channels*rows), channels, rows).Transposed()
	}
	if batch > 1 { // each image would transpose them again
		transposedWeight := transposed(c, weight.reshaped(groups, channels, rows), 0, 2, 1)
		filtersOf = func(group int) gemm.Matrix[T] {
			return gemm.RowMajor(transposedWeight.row(group, rows*channels), rows, channels)
		}
	}
	// Process as many small images per pass as fit in the cache, so that all threads have work.
	const cachedElements = 1 << 17
	imagesPerPass := min(max(cachedElements/rows/columns, 1), batch*groups)
	matrices, image := uninitializedTensor[T](c, imagesPerPass, rows, columns), filters*w.in.Len()
	for first := 0; first < batch*groups; first += imagesPerPass {
		count := min(imagesPerPass, batch*groups-first)
		gemm.MultiplyBatch(c.scheduler(), count, func(i int) gemm.Product[T] {
			return gemm.Product[T]{
				Out: matrices.row(i, rows*columns), Overwrite: true,
				A: filtersOf((first + i) % groups), B: gemm.RowMajor(x.row(first+i, channels*columns), channels, columns),
			}
		})
		addCol2Im(c, w, y.data[first*image:], matrices.data, count*filters)
	}
	c.setResult(0, y)
}

func col2Im[T array.Number](c *call) {
	x, image := as[T](c, c.inOfRank(0, 3)), c.shapeInput(1)
	w := c.slidingWindow(image, c.shapeInput(2))
	c.require(x.shape[1]%len(w.runs) == 0 && x.shape[2] == w.out.Len(),
		"%s does not hold the %d blocks of %s in an image of %s", c.operand(0), w.out.Len(), w.kernel, image)
	y := zeroTensor[T](c, slices.Concat(array.Shape{x.shape[0], x.shape[1] / len(w.runs)}, image)...)
	addCol2Im(c, w, y.data, x.data, y.shape[:2].Len())
	c.setResult(0, y)
}

// fusedConv adds its fourth input before the activation.
func fusedConv(c *call) {
	y := c.runKernel(convKernel, c.inputs...)
	if c.hasInput(3) {
		y = c.runKernel(floatKernel(variadic(simd.Add[float32]), variadic(simd.Add[float64])), y, c.inOfShape(3, y.Shape...))
	}
	name, params := c.Text("activation"), append(c.Floats("activation_params"), 0, 0)
	a, known := activations[name]
	if name == "Clip" {
		limit := func(v, low, high float64) float64 { return min(max(v, low), high) }
		a, known = activation{limit, []string{"min", "max"}, simd.Clip[float32]}, true
	}
	if name != "" {
		c.require(known, "its activation %q is unknown", name)
		c.require(len(params)-2 == len(a.attributes), "its activation %s needs %d activation_params", name, len(a.attributes))
		y = c.runKernel(a.kernelWith(float64(params[0]), float64(params[1])), y)
	}
	c.set(0, y)
}
