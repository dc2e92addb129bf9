package kernel

import (
	"math"
	"math/cmplx"
	"slices"

	"onnxtui/model"
)

func signalKernels() family {
	return family{
		"DFT": dft, "STFT": stft, "MelWeightMatrix": melWeightMatrix,
		"HannWindow":     cosineWindow(0.5, 0.5, 0),
		"HammingWindow":  cosineWindow(25.0/46, 21.0/46, 0),
		"BlackmanWindow": cosineWindow(0.42, 0.5, 0.08),
	}
}

// complexParts returns the size of a signal's last axis: 1 for real numbers, and 2 for complex ones.
func (c *call) complexParts(x tensor[float64]) int {
	parts := x.shape[len(x.shape)-1]
	c.require(parts == 1 || parts == 2, "the last axis of %s must have the size 1 for a real signal, or 2 for a complex one", c.operand(0))
	return parts
}

// loadComplex reads complex numbers until either slice ends. Each number has 1 part (real) or 2 parts (real and imaginary).
func loadComplex(to []complex128, from []float64, parts int) {
	for k := range min(len(to), len(from)/parts) {
		if to[k] = complex(from[k*parts], 0); parts == 2 {
			to[k] = complex(from[2*k], from[2*k+1])
		}
	}
}

// storeComplex is the inverse of [loadComplex].
func storeComplex(to []float64, from []complex128, parts int) {
	for k := range len(to) / parts {
		if to[k*parts] = real(from[k]); parts == 2 {
			to[2*k+1] = imag(from[k])
		}
	}
}

func dft(c *call) {
	x, given := as[float64](c, c.inOfMinRank(0, 2)), c.IntOr("axis", -2)
	if c.hasInput(2) {
		given = c.scalarInt(2)
	}
	last, parts, axis := len(x.shape)-1, c.complexParts(x), c.axis(given, len(x.shape))
	c.require(axis != last, "its axis is %d, where %s has the real and imaginary parts", given, c.operand(0))
	inverse, oneSided, size := c.Flag("inverse"), c.Flag("onesided"), x.shape[axis]
	c.require(!oneSided || inverse == (parts == 2),
		"with onesided, a forward transform takes a real signal and an inverse takes a complex one, and it got %s", c.operand(0))
	n, outParts := size, 2
	if oneSided && inverse {
		n, outParts = 2*(size-1), 1
	}
	if c.hasInput(1) {
		n = int(c.scalarInt(1))
	}
	f, bins := newFFT(c, n), n
	if oneSided && !inverse {
		bins = n/2 + 1
	}
	perm := axesLast(last+1, axis, last)
	x = transposed(c, x, perm...)
	y := zeroTensor[float64](c, x.shape.With(last-1, bins).With(last, outParts)...)
	f.transformEach(y.shape[:last-1].Len(), func(i int, buffer []complex128) {
		if loadComplex(buffer[:n], x.row(i, size*parts), parts); oneSided && inverse {
			for k := n/2 + 1; k < n; k++ {
				buffer[k] = cmplx.Conj(buffer[n-k])
			}
		}
	}, func(i int, buffer []complex128) {
		if inverse { // the forward transform at the negated frequencies, divided by n
			slices.Reverse(buffer[1:n])
			for k, v := range buffer[:n] {
				buffer[k] = complex(real(v)/float64(n), imag(v)/float64(n))
			}
		}
		storeComplex(y.row(i, bins*outParts), buffer, outParts)
	})
	c.setResult(0, transposed(c, y, inversePermutation(perm)...))
}

// stft also takes a real signal without its last axis, as PyTorch exports it.
func stft(c *call) {
	x, step := input[float64](c, 0), int(c.scalarInt(1))
	if len(x.shape) == 2 {
		x = x.reshaped(x.shape[0], x.shape[1], 1)
	}
	c.require(len(x.shape) == 3, "%s must have rank 3", c.operand(0))
	c.require(step > 0, "its frame_step is %d, and must be positive", step)
	parts, length := c.complexParts(x), x.shape[1]
	n, window := length, []float64(nil)
	if c.hasInput(2) {
		window = as[float64](c, c.inOfRank(2, 1)).data
		n = len(window)
	}
	if c.hasInput(3) {
		n = int(c.scalarInt(3))
		c.require(!c.hasInput(2) || n == len(window), "its frame_length is %d, which is not the length of %s", n, c.operand(2))
	}
	c.require(n <= length, "a frame of %d samples is longer than %s", n, c.operand(0))
	f, frames, bins := newFFT(c, n), (length-n)/step+1, n
	if c.Flag("onesided") {
		bins = n/2 + 1
	}
	y := zeroTensor[float64](c, x.shape[0], frames, bins, 2)
	f.transformEach(x.shape[0]*frames, func(i int, buffer []complex128) {
		loadComplex(buffer[:n], x.row(i/frames, length*parts)[i%frames*step*parts:], parts)
		for k, weight := range window {
			buffer[k] = complex(real(buffer[k])*weight, imag(buffer[k])*weight)
		}
	}, func(i int, buffer []complex128) { storeComplex(y.row(i, 2*bins), buffer, 2) })
	c.setResult(0, y)
}

// cosineWindow gives NaN for a symmetric window of one element, whose period is 0.
func cosineWindow(a0, a1, a2 float64) Kernel {
	return func(c *call) {
		y := zeroTensor[float64](c, int(c.scalarInt(0)))
		period := float64(len(y.data))
		if !c.Flag("periodic") {
			period--
		}
		c.parallelFor(len(y.data), 32, func(i int) {
			angle := 2 * math.Pi * float64(i) / period
			y.data[i] = a0 - a1*math.Cos(angle) + a2*math.Cos(2*angle)
		})
		c.elem = c.elemAttribute("output_datatype", model.Float32)
		c.setResult(0, y)
	}
}

// melWeightMatrix makes triangles whose corners lie on whole bins. As in ONNX's reference evaluator, the last triangle ends one step below
// the upper edge.
func melWeightMatrix(c *call) {
	bands, length, rate := int(c.scalarInt(0)), c.scalarInt(1), c.scalarFloat(2)
	c.require(length >= 0 && rate > 0, "its dft_length is %d and its sample_rate is %g, and both must be positive", length, rate)
	bins, lower, upper := int(length/2+1), c.scalarFloat(3), c.scalarFloat(4)
	binOf := func(hertz float64) float64 { return math.Floor((float64(length) + 1) * hertz / rate) }
	c.require(lower >= 0 && lower <= upper && binOf(upper) < float64(bins),
		"its edges are %g and %g Hz, and must rise from 0 to at most half of its sample rate of %g", lower, upper, rate)
	mel := func(hertz float64) float64 { return 2595 * math.Log10(1+hertz/700) }
	y, step := zeroTensor[float64](c, bins, bands), (mel(upper)-mel(lower))/float64(bands+2)
	corner := func(i int) int {
		return min(int(binOf(700*(math.Pow(10, (mel(lower)+float64(i)*step)/2595)-1))), bins-1)
	}
	c.parallelFor(bands, bins+256, func(band int) {
		left, peak, right := corner(band), corner(band+1), corner(band+2)
		for bin := left; bin < peak; bin++ {
			y.data[bin*bands+band] = float64(bin-left) / float64(peak-left)
		}
		y.data[peak*bands+band] = 1
		for bin := peak; bin < right; bin++ {
			y.data[bin*bands+band] = float64(right-bin) / float64(right-peak)
		}
	})
	c.elem = c.elemAttribute("output_datatype", model.Float32)
	c.setResult(0, y)
}
