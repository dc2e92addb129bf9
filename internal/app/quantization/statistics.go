package quantization

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// A tensorStats is a [Tensor] with the counts behind it, which grow with each iteration of a Loop.
type tensorStats struct {
	Tensor
	encoding quant.Encoding
	scales   []float32

	elements, nonzero, clipped int64
	squares                    float64 // of the real numbers

	// rangeUsed is the fraction of the range, from the zero point to an end, that the elements reach.
	rangeUsed float64

	seen []bool // by level

	// added is the relative error that the tensor's node adds, and factor the ratio to the float weight. Both are 0 if not known.
	added, factor float64

	finding
}

// count adds a value's elements to its statistics, if the value is quantized. floats holds the elements before quantization, or is nil.
func (s *analysis) count(v model.Value, data array.Value, floats *array.Array) (*array.Array, *quant.Params) {
	stored, isArray := data.(*array.Array)
	if !isArray || stored.Len() == 0 {
		return nil, nil
	}
	codes, params := s.decoder.Decode(v, stored)
	if params == nil {
		return nil, nil
	}
	if s.stats[v] == nil {
		s.stats[v] = newTensorStats(s.decoder.Encodings[v], params)
	}
	if floats != nil && (!floats.Elem.IsFloat() || floats.Len() != codes.Len()) {
		floats = nil
	}
	r := s.stats[v]
	r.setRange(params)
	before := r.clipped
	const blockSize = 1 << 16
	params.Runs(codes.Len(), func(from, to int, scale, zero float32) {
		st := newQuantRange(params, scale, zero)
		for ; from < to && s.ctx.Err() == nil; from += blockSize {
			end := min(from+blockSize, to)
			r.add(st, float32Slice(codes, from, end), float32Slice(floats, from, end))
		}
	})
	if floats == nil {
		// The extremes that determined a scale lie at the ends without being clipped. With few levels, so do many other elements.
		unclipped := 2 * len(params.Scales)
		if r.Levels > 0 && r.Levels < 256 {
			unclipped += 2 * codes.Len() / r.Levels
		}
		r.clipped = max(r.clipped-int64(unclipped), before)
	}
	r.elements += int64(codes.Len())
	r.Clipped = float64(r.clipped) / float64(r.elements)
	return codes, params
}

func float32Slice(a *array.Array, from, to int) []float32 {
	if a == nil {
		return nil
	}
	return array.Data[float32](a.Range(from, to).As(model.Float32))
}

func newTensorStats(e quant.Encoding, params *quant.Params) *tensorStats {
	r := &tensorStats{encoding: e, Tensor: Tensor{Value: e.Value, Node: e.Node, Elem: params.Elem, ScaleValue: e.Scale, SNR: math.NaN()}}
	r.Min, r.Max, r.Low, r.High = math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	_, r.IsWeight = quant.Stored(e.Value)
	if n, isComputed := quant.Producer(e.Value); isComputed && !r.IsWeight {
		_, readsWeight := quant.Stored(quant.Input(n, 0))
		r.Node, r.IsWeight = n, readsWeight && quant.IsQuantizeOrDequantize(n)
	}
	if params.Elem.Bits() <= 16 {
		r.Levels = 1 << params.Elem.Bits()
		r.seen = make([]bool, 1<<max(params.Elem.Bits(), floatLevelBits))
	}
	return r
}

func (r *tensorStats) setRange(params *quant.Params) {
	lowest, highest := params.Limits()
	r.Scales, r.scales = len(params.Scales), slices.Clone(params.Scales)
	for i, scale := range params.Scales {
		s, zero := float64(scale), float64(params.Zeros[i])
		if i == 0 || math.Abs(s) > math.Abs(r.Scale) {
			r.Scale, r.ZeroPoint = s, zero
		}
		r.Low, r.High = min(r.Low, (lowest-zero)*s, (highest-zero)*s), max(r.High, (lowest-zero)*s, (highest-zero)*s)
	}
}

// A quantRange is the scale and zero point that some elements share. bottom and top are in steps from the zero point.
type quantRange struct {
	scale, zero, bottom, top float64

	// An end does not count as clipping if it matches a folded activation: a bottom at 0, and with that, a top at 6 or 1.
	clipsBottom, clipsTop bool
}

func newQuantRange(params *quant.Params, scale, zero float32) quantRange {
	lowest, highest := params.Limits()
	s := quantRange{scale: float64(scale), zero: float64(zero), bottom: lowest - float64(zero), top: highest - float64(zero)}
	isAt := func(bound float64) bool { return math.Abs(s.top*s.scale/bound-1) < 0.005 }
	s.clipsBottom = s.bottom != 0
	s.clipsTop = s.top != 0 && (s.clipsBottom || !isAt(6) && !isAt(1))
	return s
}

func (r *tensorStats) add(s quantRange, codes, floats []float32) {
	least, most := math.Inf(1), math.Inf(-1)
	for i, code := range codes {
		r.markLevel(code)
		steps := float64(code) - s.zero
		r.squares += steps * steps * s.scale * s.scale
		if steps != 0 {
			r.nonzero++
		}
		isLow, isHigh := steps <= s.bottom, steps >= s.top
		if floats != nil {
			before := float64(floats[i]) / s.scale
			isLow, isHigh = before < s.bottom-0.5, before > s.top+0.5
			if (s.clipsBottom || before > s.bottom) && (s.clipsTop || before < s.top) {
				steps = before
			}
		}
		if isLow && s.clipsBottom || isHigh && s.clipsTop {
			r.clipped++
		}
		if steps < least {
			least = steps
		}
		if steps > most {
			most = steps
		}
	}
	if least > most { // all are NaN
		return
	}
	r.Min, r.Max = min(r.Min, least*s.scale, most*s.scale), max(r.Max, least*s.scale, most*s.scale)
	// A side with few levels is soon reached, and says little.
	if span := s.top - s.bottom; s.top >= span/8 {
		r.rangeUsed = max(r.rangeUsed, most/s.top)
	}
	if span := s.top - s.bottom; -s.bottom >= span/8 {
		r.rangeUsed = max(r.rangeUsed, least/s.bottom)
	}
}

// floatLevelBits are a float32's sign, its exponent and 3 bits of its mantissa, which tell all numbers of a float8 apart.
const floatLevelBits = 12

func (r *tensorStats) markLevel(code float32) {
	if r.seen == nil {
		return
	}
	level := int(code)
	if r.Elem.IsFloat() {
		level = int(math.Float32bits(code) >> (32 - floatLevelBits))
	}
	if level &= len(r.seen) - 1; !r.seen[level] {
		r.seen[level] = true
		r.LevelsUsed++
	}
}
