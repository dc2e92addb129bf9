package kernel

import (
	"cmp"
	"math"
	"slices"

	"onnxtui/internal/base/array"
)

func detectionKernels() family {
	return family{
		"NonMaxSuppression": nonMaxSuppression,
		"RoiAlign":          floatKernel(roiAlign[float32], roiAlign[float64]),
		"MaxRoiPool":        floatKernel(maxRoiPool[float32], maxRoiPool[float64]),
	}
}

// A box is its lower and upper bound along two axes.
type box struct{ low0, high0, low1, high1 float32 }

func boxOf(v []float32, centered bool) box {
	if centered {
		return box{v[0] - v[2]/2, v[0] + v[2]/2, v[1] - v[3]/2, v[1] + v[3]/2}
	}
	return box{min(v[0], v[2]), max(v[0], v[2]), min(v[1], v[3]), max(v[1], v[3])}
}

// area rounds its product, so that no processor fuses it with a sum.
func (b box) area() float32 { return float32((b.high0 - b.low0) * (b.high1 - b.low1)) }

// iou returns the intersection over the union.
func (b box) iou(other box) float32 {
	shared := box{max(b.low0, other.low0), min(b.high0, other.high0), max(b.low1, other.low1), min(b.high1, other.high1)}
	if shared.high0 <= shared.low0 || shared.high1 <= shared.low1 {
		return 0
	}
	return shared.area() / (b.area() + other.area() - shared.area())
}

func nonMaxSuppression(c *call) {
	scores, format := as[float32](c, c.inOfRank(1, 3)), c.Int("center_point_box")
	batch, classes, n := scores.shape[0], scores.shape[1], scores.shape[2]
	c.require(slices.Equal(c.in(0).Shape, array.Shape{batch, n, 4}),
		"%s must have the shape [%d,%d,4] to fit %s", c.operand(0), batch, n, c.operand(1))
	c.require(format == 0 || format == 1, "its attribute center_point_box is %d, and must be 0 or 1", format)
	optional := func(slot int) float64 {
		if !c.hasInput(slot) {
			return 0
		}
		return c.scalarFloat(slot)
	}
	corners, maxBoxes, iouThreshold, scoreThreshold := input[float32](c, 0), optional(2), float32(optional(3)), float32(optional(4))
	c.require(iouThreshold >= 0 && iouThreshold <= 1, "its iou_threshold is %g, and must be from 0 to 1", iouThreshold)
	candidates := scratch[int](c, len(scores.data))
	selected := scratch[[]int](c, len(scores.data)/max(n, 1))
	c.parallelFor(len(selected), 64*n, func(i int) {
		row, order := scores.row(i, n), candidates[i*n:][:0:n]
		for index, score := range row {
			if !c.hasInput(4) || score > scoreThreshold {
				order = append(order, index)
			}
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(row[b], row[a]), a-b) })
		boxAt := func(index int) box { return boxOf(corners.row(i/classes*n+index, 4), format == 1) }
		kept := order[:0]
		for next := 0; next < len(order) && float64(len(kept)) < maxBoxes; next++ {
			c.checkCancelled()
			candidate := boxAt(order[next])
			if !slices.ContainsFunc(kept, func(index int) bool { return candidate.iou(boxAt(index)) > iouThreshold }) {
				kept = append(kept, order[next])
			}
		}
		selected[i] = kept
	})
	c.set(0, listSelected(c, selected, classes))
}

// listSelected returns the batch, class and index of the boxes that were selected for each class of each batch.
func listSelected(c *call, selected [][]int, classes int) *array.Array {
	count := 0
	for _, kept := range selected {
		count += len(kept)
	}
	y := zeroTensor[int64](c, count, 3)
	rows := y.data[:0]
	for i, kept := range selected {
		for _, index := range kept {
			rows = append(rows, int64(i/classes), int64(i%classes), int64(index))
		}
	}
	return y.array()
}

// roiBatchIndex returns the index of the image that a region is in, which an input gives.
func (c *call) roiBatchIndex(slot int, index float64) int {
	if images := c.in(0).Shape[0]; !(index >= 0 && index < float64(images)) {
		c.fail("%s holds the batch index %g, and %s has only %d images", c.operand(slot), index, c.operand(0), images)
	}
	return int(index)
}

// A roiSample is a point between two pixels along one axis.
type roiSample struct {
	low, high int
	fraction  float64
}

// roiSamples returns, for each bin along one axis, the sample points inside the image. It also returns the total number of
// samples per bin.
func roiSamples[T array.Float](c *call, start, length T, bins, size int, ratio int64) (inside [][]roiSample, perBin int) {
	const maxSamples = 1 << 16
	binLength, count := length/T(bins), float64(ratio)
	if ratio == 0 {
		count = max(math.Ceil(float64(binLength)), 0)
	}
	if !(max(count, 1)*float64(bins) <= maxSamples) || isNaN(start+length) {
		c.fail("%s holds a region of the length %g, which it cannot cover with at most %d samples", c.operand(1), length, maxSamples)
	}
	inside, perBin = make([][]roiSample, bins), int(count)
	for bin := range inside {
		for i := range perBin {
			if at := float64(start + T(bin)*binLength + (T(i)+0.5)*binLength/T(perBin)); at >= -1 && at <= float64(size) && size > 0 {
				low, fraction := math.Modf(min(max(at, 0), float64(size-1)))
				inside[bin] = append(inside[bin], roiSample{int(low), min(int(low)+1, size-1), fraction})
			}
		}
	}
	return inside, perBin
}

func roiAlign[T array.Float](c *call) {
	x, images := as[T](c, c.inOfRank(0, 4)), as[float64](c, c.inOfRank(2, 1)).data
	regions, channels, height, width := as[T](c, c.inOfShape(1, len(images), 4)), x.shape[1], x.shape[2], x.shape[3]
	outHeight, outWidth := c.positiveInt("output_height"), c.positiveInt("output_width")
	scale, ratio := T(c.Float("spatial_scale")), c.Int("sampling_ratio")
	c.require(ratio >= 0, "its attribute sampling_ratio is %d, and must not be negative", ratio)
	shift, minLength := T(0), T(1)
	if c.Since(16) && c.enumAttribute("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel" {
		shift, minLength = 0.5, T(math.Inf(-1))
	}
	y, pool := zeroTensor[T](c, len(images), channels, outHeight, outWidth), averageOfBin[T]
	if c.enumAttribute("mode", "avg", "max") == "max" {
		pool = maxOfBin[T]
	}
	c.parallelFor(len(images), chunkCost, func(r int) {
		along := func(axis, bins, size int) ([][]roiSample, int) {
			start, end := regions.row(r, 4)[axis]*scale-shift, regions.row(r, 4)[axis+2]*scale-shift
			return roiSamples(c, start, max(end-start, minLength), bins, size, ratio)
		}
		rows, perRow := along(1, outHeight, height)
		columns, perColumn := along(0, outWidth, width)
		image, out, bins := c.roiBatchIndex(2, images[r]), y.row(r, channels*outHeight*outWidth), outHeight*outWidth
		c.serialFor(len(out), 8*perRow*perColumn, func(i int) {
			plane := x.row(image*channels+i/bins, height*width)
			out[i] = T(pool(roiBin[T]{c, plane, width, rows[i%bins/outWidth], columns[i%outWidth], perRow * perColumn}))
		})
	})
	c.setResult(0, y)
}

// A roiBin is the samples that make one element of RoiAlign's output. Those outside the image are zero.
type roiBin[T array.Float] struct {
	c             *call
	plane         []T
	width         int
	rows, columns []roiSample // inside the image
	samples       int         // including those outside the image
}

// each visits the four terms of the bilinear interpolation of each sample.
func (b roiBin[T]) each(visit func(a, b, c, d float64)) {
	for _, row := range b.rows {
		if b.samples > chunkCost {
			b.c.checkCancelled()
		}
		upper, lower := b.plane[row.low*b.width:], b.plane[row.high*b.width:]
		for _, column := range b.columns {
			down, right := row.fraction, column.fraction
			visit((1-down)*(1-right)*float64(upper[column.low]), (1-down)*right*float64(upper[column.high]),
				down*(1-right)*float64(lower[column.low]), down*right*float64(lower[column.high]))
		}
	}
}

func averageOfBin[T array.Float](bin roiBin[T]) (sum float64) {
	bin.each(func(a, b, c, d float64) { sum += a + b + c + d })
	return sum / float64(max(bin.samples, 1))
}

// maxOfBin takes the largest term and not the largest sample, as the conformance tests and onnxruntime do.
func maxOfBin[T array.Float](bin roiBin[T]) (largest float64) {
	if bin.samples > 0 && bin.samples == len(bin.rows)*len(bin.columns) {
		largest = math.Inf(-1)
	}
	bin.each(func(a, b, c, d float64) { largest = max(largest, a, b, c, d) })
	return largest
}

func maxRoiPool[T array.Float](c *call) {
	x, pooled, scale := as[T](c, c.inOfRank(0, 4)), array.ShapeOf(c.Ints("pooled_shape")), T(c.Float("spatial_scale"))
	c.require(len(pooled) == 2 && slices.Min(pooled) > 0, "its attribute pooled_shape is %s, and must be two positive sizes", pooled)
	count, channels, height, width := c.inOfRank(1, 2).Shape[0], x.shape[1], x.shape[2], x.shape[3]
	regions, y := as[T](c, c.inOfShape(1, count, 5)), zeroTensor[T](c, count, channels, pooled[0], pooled[1])
	span := func(first, last T, bin, bins, size int) (from, to int) {
		start, end := math.Round(float64(first*scale)), math.Round(float64(last*scale))
		if !(math.Abs(start)+math.Abs(end) < 1<<31) {
			c.fail("%s holds a region from %g to %g, which is not a range of pixels", c.operand(1), first, last)
		}
		binLength := T(max(end-start+1, 1)) / T(bins)
		clip := func(offset float64) int { return min(max(int(start+offset), 0), size) }
		return clip(math.Floor(float64(T(bin) * binLength))), clip(math.Ceil(float64(T(bin+1) * binLength)))
	}
	bins := pooled.Len()
	c.parallelFor(len(y.data), 64+height*width/bins, func(i int) {
		region := regions.row(i/bins/channels, 5)
		plane := x.row(c.roiBatchIndex(1, float64(region[0]))*channels+i/bins%channels, height*width)
		top, bottom := span(region[2], region[4], i%bins/pooled[1], pooled[0], height)
		left, right := span(region[1], region[3], i%pooled[1], pooled[1], width)
		if top < bottom && left < right {
			y.data[i] = plane[top*width+left]
			for row := top; row < bottom; row++ {
				y.data[i] = max(y.data[i], slices.Max(plane[row*width:][left:right]))
			}
		}
	})
	c.setResult(0, y)
}
