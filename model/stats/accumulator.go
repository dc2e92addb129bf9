package stats

import (
	"encoding/binary"
	"math"

	"onnxtui/internal/base/elements"
)

// An accumulator collects statistics. Finite, Mean and Std are derived from its moments at the end.
type accumulator struct {
	Stats
	moments elements.Moments
}

func newAccumulator() accumulator {
	return accumulator{Stats: Stats{Min: math.Inf(1), Max: math.Inf(-1)}}
}

// add counts the value v the given number of times.
func (acc *accumulator) add(v float64, times int64) {
	if times > 0 && acc.classify(v, times) {
		acc.Min, acc.Max = min(acc.Min, v), max(acc.Max, v)
		acc.moments.Add(times, v, 0)
	}
}

// classify updates the counts of NaN, Inf, zero, overflow and underflow, and reports whether v is finite.
func (acc *accumulator) classify(v float64, times int64) bool {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		acc.NaN += times
		return false
	case math.IsInf(v, 0):
		acc.Inf += times
		return false
	case v == 0:
		acc.Zeros += times
	case size >= float16Overflow:
		acc.Overflow += times
	case size <= float16Underflow:
		acc.Vanish += times
	}
	return true
}

func (acc *accumulator) result(err error) Stats {
	s := acc.Stats
	s.Finite, s.Mean, s.Std, s.Err = acc.moments.Count, acc.moments.Mean, acc.moments.Std(), err
	if s.Finite == 0 {
		s.Min, s.Max, s.Mean, s.Std = math.NaN(), math.NaN(), math.NaN(), math.NaN()
	}
	return s
}

// The float32 bit patterns that float16 rounds to a finite, non-zero value: the first pattern, and the number of patterns.
const firstFloat16Bits, numFloat16Bits = 0x33000001, 0x477ff000 - 0x33000001

// addFloat32s is the inner loop for most models. For numerical stability, it sums deviations from the block's first value,
// which is close enough to the mean.
func (acc *accumulator) addFloat32s(block []byte) {
	var origin, sum, squares float64
	if first := float64(math.Float32frombits(binary.LittleEndian.Uint32(block))); first-first == 0 {
		origin = first
	}
	count := int64(len(block)/4) + acc.NaN + acc.Inf
	for len(block) > 0 {
		// The group of four values at which sumInRange stopped is handled one value at a time.
		rest, runSum, runSquares := sumInRange(block, origin, acc.Min, acc.Max)
		sum, squares, block = sum+runSum, squares+runSquares, rest[min(16, len(rest)):]
		for rest = rest[:len(rest)-len(block)]; len(rest) > 0; rest = rest[4:] {
			if v := float64(math.Float32frombits(binary.LittleEndian.Uint32(rest))); acc.classify(v, 1) {
				acc.Min, acc.Max = min(acc.Min, v), max(acc.Max, v)
				sum, squares = sum+(v-origin), squares+(v-origin)*(v-origin)
			}
		}
	}
	count -= acc.NaN + acc.Inf
	acc.moments.Add(count, origin+sum/float64(count), squares-sum*sum/float64(count))
}

// sumInRange sums deviations while the values are non-zero, between low and high, and within the range of float16. It handles four
// values at a time, so that the additions can run in parallel.
func sumInRange(block []byte, origin, low, high float64) (rest []byte, sum, squares float64) {
	for ; len(block) >= 16; block = block[16:] {
		p, q := binary.LittleEndian.Uint64(block), binary.LittleEndian.Uint64(block[8:])
		if isOutsideFloat16(uint32(p)) || isOutsideFloat16(uint32(p>>32)) ||
			isOutsideFloat16(uint32(q)) || isOutsideFloat16(uint32(q>>32)) {
			break
		}
		a, b, c, d := float32FromBits(uint32(p)), float32FromBits(uint32(p>>32)), float32FromBits(uint32(q)), float32FromBits(uint32(q>>32))
		if a < low || a > high || b < low || b > high || c < low || c > high || d < low || d > high {
			break
		}
		a, b, c, d = a-origin, b-origin, c-origin, d-origin
		sum, squares = sum+((a+b)+(c+d)), squares+((a*a+b*b)+(c*c+d*d))
	}
	return block, sum, squares
}

func isOutsideFloat16(bits uint32) bool { return bits<<1-firstFloat16Bits<<1 >= numFloat16Bits<<1 }

func float32FromBits(bits uint32) float64 { return float64(math.Float32frombits(bits)) }
