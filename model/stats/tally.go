package stats

import (
	"encoding/binary"
	"math"

	"onnxtui/internal/base/elements"
)

// A tally gathers statistics. Its moments give Finite, Mean and Std at the end.
type tally struct {
	Stats
	moments elements.Moments
}

func newTally() tally { return tally{Stats: Stats{Min: math.Inf(1), Max: math.Inf(-1)}} }

// add counts a value so many times.
func (t *tally) add(v float64, times int64) {
	if times > 0 && t.classify(v, times) {
		t.Min, t.Max = min(t.Min, v), max(t.Max, v)
		t.moments.Add(times, v, 0)
	}
}

// classify counts a value among the unusual ones, and reports whether it is finite.
func (t *tally) classify(v float64, times int64) bool {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		t.NaN += times
		return false
	case math.IsInf(v, 0):
		t.Inf += times
		return false
	case v == 0:
		t.Zeros += times
	case size >= overflowsFrom:
		t.Overflow += times
	case size <= vanishesUpTo:
		t.Vanish += times
	}
	return true
}

func (t *tally) result(err error) Stats {
	s := t.Stats
	s.Finite, s.Mean, s.Std, s.Err = t.moments.Count, t.moments.Mean, t.moments.Std(), err
	if s.Finite == 0 {
		s.Min, s.Max, s.Mean, s.Std = math.NaN(), math.NaN(), math.NaN(), math.NaN()
	}
	return s
}

// The bits of the least magnitude that float16 holds, and how many more there are.
const leastOrdinary, ordinarySpan = 0x33000001, 0x477ff000 - 0x33000001

// addFloat32s is the inner loop for most models. Deviations are taken from a
// value of the block, which is near enough to the mean.
func (t *tally) addFloat32s(block []byte) {
	var origin, sum, squares float64
	if first := float64(math.Float32frombits(binary.LittleEndian.Uint32(block))); first-first == 0 {
		origin = first
	}
	count := int64(len(block)/4) + t.NaN + t.Inf
	for len(block) > 0 {
		// Four values that are not all plain are taken one by one.
		rest, runSum, runSquares := sumPlain(block, origin, t.Min, t.Max)
		sum, squares, block = sum+runSum, squares+runSquares, rest[min(16, len(rest)):]
		for rest = rest[:len(rest)-len(block)]; len(rest) > 0; rest = rest[4:] {
			if v := float64(math.Float32frombits(binary.LittleEndian.Uint32(rest))); t.classify(v, 1) {
				t.Min, t.Max = min(t.Min, v), max(t.Max, v)
				sum, squares = sum+(v-origin), squares+(v-origin)*(v-origin)
			}
		}
	}
	count -= t.NaN + t.Inf
	t.moments.Add(count, origin+sum/float64(count), squares-sum*sum/float64(count))
}

// sumPlain sums deviations while the values are ordinary and set no new limit. It
// takes four at a time, which keeps the additions from waiting for each other.
func sumPlain(block []byte, origin, low, high float64) (rest []byte, sum, squares float64) {
	for ; len(block) >= 16; block = block[16:] {
		p, q := binary.LittleEndian.Uint64(block), binary.LittleEndian.Uint64(block[8:])
		if isUnusual(uint32(p)) || isUnusual(uint32(p>>32)) || isUnusual(uint32(q)) || isUnusual(uint32(q>>32)) {
			break
		}
		a, b, c, d := widen(uint32(p)), widen(uint32(p>>32)), widen(uint32(q)), widen(uint32(q>>32))
		if a < low || a > high || b < low || b > high || c < low || c > high || d < low || d > high {
			break
		}
		a, b, c, d = a-origin, b-origin, c-origin, d-origin
		sum, squares = sum+((a+b)+(c+d)), squares+((a*a+b*b)+(c*c+d*d))
	}
	return block, sum, squares
}

func isUnusual(bits uint32) bool { return bits<<1-leastOrdinary<<1 >= ordinarySpan<<1 }

func widen(bits uint32) float64 { return float64(math.Float32frombits(bits)) }
