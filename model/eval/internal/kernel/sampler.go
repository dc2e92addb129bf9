package kernel

import (
	"math"

	"onnxtui/internal/base/array"
)

// A pixelWeight is one term of an interpolation.
type pixelWeight struct {
	offset int
	weight float64
}

// A sampler interpolates in an image of any number of axes.
type sampler struct {
	sizes   array.Shape
	taps    int    // how many pixels along each axis make a sample: 1, 2 or 4
	padding string // zeros, border or reflection
	aligned bool   // reflection is about the centres of the outer pixels, and not their edges

	terms, scratch []pixelWeight
}

// checkSampledAxes limits the terms of one sample, whose number is exponential in the axes.
func (c *call) checkSampledAxes(axes int) {
	if axes > 6 {
		c.unsupported("with more than 6 spatial axes")
	}
}

// moveTo sets the terms for a point, whose position along each axis is in pixels.
func (s *sampler) moveTo(position func(axis int) float64) {
	s.terms = append(s.terms[:0], pixelWeight{0, 1})
	for axis, size := range s.sizes {
		first, weights := s.axisWeights(position(axis), size)
		s.scratch = s.scratch[:0]
		for i, weight := range weights[:s.taps] {
			if pixel := s.padIndex(first+i, size); pixel >= 0 {
				for _, term := range s.terms {
					s.scratch = append(s.scratch, pixelWeight{term.offset*size + pixel, term.weight * weight})
				}
			}
		}
		s.terms, s.scratch = s.scratch, s.terms
	}
}

// period returns the number of pixels after which reflection padding repeats.
func (s *sampler) period(size int) int {
	if s.aligned {
		return max(2*(size-1), 1)
	}
	return max(2*size, 1)
}

// axisWeights returns the weights of consecutive pixels along one axis. They are NaN if the position is.
func (s *sampler) axisWeights(position float64, size int) (first int, weights [4]float64) {
	if s.taps == 1 {
		position = math.RoundToEven(position)
	}
	if s.padding == "reflection" {
		position = math.Mod(position, float64(s.period(size)))
	} else {
		position = min(max(position, -4), float64(size)+4)
	}
	if math.IsNaN(position) {
		return 0, [4]float64{position}
	}
	first = int(math.Floor(position))
	switch t := position - float64(first); s.taps {
	case 1:
		return first, [4]float64{1}
	case 2:
		return first, [4]float64{1 - t, t}
	default:
		const a = -0.75
		return first - 1, [4]float64{keysCubic(1+t, a), keysCubic(t, a), keysCubic(1-t, a), keysCubic(2-t, a)}
	}
}

// keysCubic is Keys's cubic convolution filter with the coefficient a. It returns the weight of a pixel at a distance.
func keysCubic(distance, a float64) float64 {
	switch {
	case distance <= 1:
		return ((a+2)*distance-(a+3))*distance*distance + 1
	case distance < 2:
		return a * (((distance-5)*distance+8)*distance - 4)
	}
	return 0
}

// padIndex returns the pixel that stands for one that may be outside the image, or a negative number for a zero.
func (s *sampler) padIndex(pixel, size int) int {
	switch {
	case pixel >= 0 && pixel < size:
		return pixel
	case s.padding == "zeros" || size == 0:
		return -1
	case s.padding == "border":
		return padIndex(pixel, size, "edge")
	case s.aligned:
		return padIndex(pixel, size, "reflect")
	}
	pixel = padIndex(pixel, 2*size, "wrap")
	return min(pixel, 2*size-1-pixel)
}

func sampleOf[T array.Float](s *sampler, plane []T) (sum float64) {
	for _, term := range s.terms {
		sum += term.weight * float64(plane[term.offset])
	}
	return sum
}
