package simd

import "math"

// constants holds the numbers that routines.h needs, each in every lane.
type constants struct {
	one, two, signBit, magnitudeBits, exponentBits vector

	evenRounder vector // adding it rounds to the nearest integer

	log2E, minusLn2High, minusLn2Low vector
	rounder                          vector // adding it leaves 127 plus the nearest integer in the low bits
	lowestScale, highestScale        vector // the rounder plus the least and the greatest normal exponent
	expLowest, expHighest            vector // beyond these, e^x is 0 or infinity
	exp0, exp1, exp2, exp3           vector // the series of (e^r - 1) / r, from its highest term
	exp4, exp5                       vector

	tanhHighest, erfHighest      vector // beyond these, the function is 1
	erf0, erf1, erf2, erf3, erf4 vector // a minimax fit of ln(1 - erf x) / x up to 4, from its highest term
	erf5, erf6, erf7, erf8       vector

	evenPairs [maxLanes / 2]uint64 // a permutation, for AVX-512

	float16Lowest, float16Highest vector // the smallest normal number, and the first power of two that overflows
	float16Step                   vector // float16 lacks 13 bits of the mantissa
	float16Up, float16Down        vector // multiplying by float16Up overflows exactly where float16 does
}

const rounder = 0x1.8p23 + 127

var table = constants{
	one: splat(1), two: splat(2),
	signBit: splatBits(1 << 31), magnitudeBits: splatBits(1<<31 - 1), exponentBits: splatBits(0xff << 23),

	evenRounder: splat(0x1.8p23),

	log2E: splat(math.Log2E), minusLn2High: splat(-0x1.62p-1), minusLn2Low: splat(0x1.62p-1 - math.Ln2),
	rounder: splat(rounder), lowestScale: splat(rounder - 126), highestScale: splat(rounder + 127),
	expLowest: splat(-104), expHighest: splat(89),
	exp0: splat(1. / 5040), exp1: splat(1. / 720), exp2: splat(1. / 120), exp3: splat(1. / 24), exp4: splat(1. / 6), exp5: splat(1. / 2),

	tanhHighest: splat(10), erfHighest: splat(4),
	erf0: splat(9.25626078e-06), erf1: splat(-0.000117641225), erf2: splat(0.000632836664), erf3: splat(-0.00166702706),
	erf4: splat(0.000160395593), erf5: splat(0.0191530642), erf6: splat(-0.102777831), erf7: splat(-0.636619382), erf8: splat(-1.12837917),

	evenPairs: [...]uint64{0, 2, 4, 6, 1, 3, 5, 7},

	float16Lowest: splat(0x1p-14), float16Highest: splat(0x1p16), float16Step: splat(0x1p13),
	float16Up: splat(0x1p112), float16Down: splat(0x1p-112),
}

func splat(value float32) (v vector) {
	for lane := range v {
		v[lane] = value
	}
	return v
}

func splatBits(bits uint32) vector { return splat(math.Float32frombits(bits)) }
