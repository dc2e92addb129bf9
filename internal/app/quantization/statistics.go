package quantization

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// A tensorStats is a [Tensor] with the counts behind it, which grow with each iteration of a Loop.
type tensorStats struct {
	Tensor
	scales []float32

	elements, nonzero, clipped int64
	squares                    float64 // the sum of the squares of the dequantized elements

	// rangeUsed is the fraction of the range, from the zero point to an end, that the elements reach.
	rangeUsed float64

	seen []bool // by level

	// added is the relative error that the tensor's node adds, and factor the ratio to the float weight. Both are 0 if not known.
	added, factor float64

	finding
}

// count adds a value's elements to its statistics, and returns its codes and parameters, or nil if the value is not quantized. floats holds
// the elements before quantization, or is nil.
func (a *analysis) count(v model.Value, data array.Value, floats *array.Array) (*array.Array, *quant.Params) {
	stored, isArray := data.(*array.Array)
	if !isArray || stored.Len() == 0 {
		return nil, nil
	}
	codes, params := a.decoder.Decode(v, stored)
	if params == nil {
		return nil, nil
	}
	if a.stats[v] == nil {
		a.stats[v] = newTensorStats(a.decoder.Encodings[v], params)
	}
	if floats != nil && (!floats.Elem.IsFloat() || floats.Len() != codes.Len()) {
		floats = nil
	}
	t := a.stats[v]
	t.setRange(params)
	before := t.clipped
	const blockSize = 1 << 16
	params.Runs(codes.Len(), func(from, to int, scale, zero float32) {
		q := newQuantRange(params, scale, zero)
		for ; from < to && a.ctx.Err() == nil; from += blockSize {
			end := min(from+blockSize, to)
			t.add(q, float32Slice(codes, from, end), float32Slice(floats, from, end))
		}
	})
	if floats == nil {
		// The extremes that determined a scale lie at the ends without being clipped. With few levels, so do many other elements.
		unclipped := 2 * len(params.Scales)
		if t.Levels > 0 && t.Levels < 256 {
			unclipped += 2 * codes.Len() / t.Levels
		}
		t.clipped = max(t.clipped-int64(unclipped), before)
	}
	t.elements += int64(codes.Len())
	t.Clipped = float64(t.clipped) / float64(t.elements)
	return codes, params
}

func float32Slice(a *array.Array, from, to int) []float32 {
	if a == nil {
		return nil
	}
	return array.Data[float32](a.Range(from, to).As(model.Float32))
}

func newTensorStats(e quant.Encoding, params *quant.Params) *tensorStats {
	t := &tensorStats{Tensor: Tensor{Value: e.Value, Node: e.Node, Elem: params.Elem, ScaleValue: e.Scale, SNR: math.NaN()}}
	t.Min, t.Max, t.Low, t.High = math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	_, t.IsWeight = elements.OfValue(e.Value)
	if n, isComputed := quant.Producer(e.Value); isComputed && !t.IsWeight {
		_, readsWeight := elements.OfValue(quant.Input(n, 0))
		t.Node, t.IsWeight = n, readsWeight && quant.IsQuantizeOrDequantize(n)
	}
	if params.Elem.Bits() <= 16 {
		t.Levels = 1 << params.Elem.Bits()
		t.seen = make([]bool, 1<<max(params.Elem.Bits(), floatLevelBits))
	}
	return t
}

func (t *tensorStats) setRange(params *quant.Params) {
	lowest, highest := params.Limits()
	t.Scales, t.scales = len(params.Scales), slices.Clone(params.Scales)
	for i, scale := range params.Scales {
		s, zero := float64(scale), float64(params.ZeroPoints[i])
		if i == 0 || math.Abs(s) > math.Abs(t.Scale) {
			t.Scale, t.ZeroPoint = s, zero
		}
		t.Low, t.High = min(t.Low, (lowest-zero)*s, (highest-zero)*s), max(t.High, (lowest-zero)*s, (highest-zero)*s)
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
	q := quantRange{scale: float64(scale), zero: float64(zero), bottom: lowest - float64(zero), top: highest - float64(zero)}
	isAt := func(bound float64) bool { return math.Abs(q.top*q.scale/bound-1) < 0.005 }
	q.clipsBottom = q.bottom != 0
	q.clipsTop = q.top != 0 && (q.clipsBottom || !isAt(6) && !isAt(1))
	return q
}

func (t *tensorStats) add(q quantRange, codes, floats []float32) {
	least, most := math.Inf(1), math.Inf(-1)
	for i, code := range codes {
		t.markLevel(code)
		steps := float64(code) - q.zero
		t.squares += steps * steps * q.scale * q.scale
		if steps != 0 {
			t.nonzero++
		}
		isLow, isHigh := steps <= q.bottom, steps >= q.top
		if floats != nil {
			before := float64(floats[i]) / q.scale
			isLow, isHigh = before < q.bottom-0.5, before > q.top+0.5
			if (q.clipsBottom || before > q.bottom) && (q.clipsTop || before < q.top) {
				steps = before
			}
		}
		if isLow && q.clipsBottom || isHigh && q.clipsTop {
			t.clipped++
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
	t.Min, t.Max = min(t.Min, least*q.scale, most*q.scale), max(t.Max, least*q.scale, most*q.scale)
	// Ignore a side of the zero point that has few levels, since even small values reach its end.
	if span := q.top - q.bottom; q.top >= span/8 {
		t.rangeUsed = max(t.rangeUsed, most/q.top)
	}
	if span := q.top - q.bottom; -q.bottom >= span/8 {
		t.rangeUsed = max(t.rangeUsed, least/q.bottom)
	}
}

// floatLevelBits are a float32's sign, its exponent and 3 bits of its mantissa, which tell all numbers of a float8 apart.
const floatLevelBits = 12

func (t *tensorStats) markLevel(code float32) {
	if t.seen == nil {
		return
	}
	level := int(code)
	if t.Elem.IsFloat() {
		level = int(math.Float32bits(code) >> (32 - floatLevelBits))
	}
	if level &= len(t.seen) - 1; !t.seen[level] {
		t.seen[level] = true
		t.LevelsUsed++
	}
}
