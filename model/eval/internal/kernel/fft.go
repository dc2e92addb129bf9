package kernel

import (
	"math"
	"math/bits"
	"math/cmplx"
)

// An fft computes discrete Fourier transforms of one length n, in n log n steps. If n is not a power of two, Bluestein's algorithm turns
// the transform into a convolution whose length is a power of two.
type fft struct {
	c        *call
	size     int          // of the buffer that a transform needs: a power of two
	twiddles []complex128 // the first half of the roots of unity of that size
	chirp    []complex128 // nil if n is a power of two
	filter   []complex128 // the transform of the chirp's conjugate, divided by size
}

func newFFT(c *call, n int) *fft {
	c.require(n > 0 && n <= 1<<30, "its transform has the length %d, which must be from 1 to 2^30", n)
	f := &fft{c: c, size: n}
	if bits.OnesCount(uint(n)) > 1 {
		f.size = 1 << bits.Len(uint(2*n-2))
	}
	f.twiddles = zeroTensor[complex128](c, f.size/2).data
	c.parallelFor(len(f.twiddles), 32, func(k int) { f.twiddles[k] = cmplx.Rect(1, -2*math.Pi*float64(k)/float64(f.size)) })
	if f.size == n {
		return f
	}
	f.chirp, f.filter = zeroTensor[complex128](c, n).data, zeroTensor[complex128](c, f.size).data
	c.parallelFor(n, 32, func(k int) {
		f.chirp[k] = cmplx.Rect(1, -math.Pi*float64(k*k%(2*n))/float64(n))
		tap := cmplx.Conj(f.chirp[k]) / complex(float64(f.size), 0)
		f.filter[k], f.filter[(f.size-k)%f.size] = tap, tap
	})
	f.transformPowerOfTwo(f.filter)
	return f
}

// transform replaces the first n elements of a buffer with their transform. The others must be zero.
func (f *fft) transform(buffer []complex128) {
	if f.chirp == nil {
		f.transformPowerOfTwo(buffer)
		return
	}
	f.multiply(buffer, f.chirp, false)
	f.transformPowerOfTwo(buffer)
	f.multiply(buffer, f.filter, false)
	f.c.serialFor(len(buffer), 2, func(k int) { buffer[k] = cmplx.Conj(buffer[k]) }) // conjugating twice gives the inverse
	f.transformPowerOfTwo(buffer)
	f.multiply(buffer, f.chirp, true)
}

// multiply multiplies the first elements of a buffer, or their conjugates, by some factors.
func (f *fft) multiply(buffer, factors []complex128, conjugate bool) {
	f.c.serialFor(len(factors), 4, func(k int) {
		if conjugate {
			buffer[k] = cmplx.Conj(buffer[k])
		}
		buffer[k] *= factors[k]
	})
}

// transformPowerOfTwo is the radix-2 algorithm of Cooley and Tukey.
func (f *fft) transformPowerOfTwo(x []complex128) {
	shift := bits.UintSize - bits.TrailingZeros(uint(f.size))
	f.c.serialFor(f.size, 4, func(i int) {
		if j := int(bits.Reverse(uint(i)) >> shift); i < j {
			x[i], x[j] = x[j], x[i]
		}
	})
	for half := 1; half < f.size; half *= 2 {
		stride := f.size / (2 * half)
		f.c.serialChunks(f.size/2, 8, func(from, to int) {
			for butterfly := from; butterfly < to; butterfly++ {
				k := butterfly & (half - 1)
				i := 2*butterfly - k
				twiddled := x[i+half] * f.twiddles[k*stride]
				x[i], x[i+half] = x[i]+twiddled, x[i]-twiddled
			}
		})
	}
}

// transformEach transforms a number of signals. Load writes one into a buffer of zeros, and store reads its transform.
func (f *fft) transformEach(count int, load, store func(signal int, buffer []complex128)) {
	tasks := min(count, f.c.threads())
	buffers := zeroTensor[complex128](f.c, tasks, f.size)
	f.c.parallelFor(tasks, chunkCost, func(task int) {
		buffer := buffers.row(task, f.size)
		for signal := task; signal < count; signal += tasks {
			clear(buffer)
			load(signal, buffer)
			f.transform(buffer)
			store(signal, buffer)
		}
	})
}
