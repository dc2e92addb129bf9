// The routines, for every instruction set. The file that includes this one defines the registers and the
// instructions, VECTOR as a vector's bytes, PANEL as those of a panel's row, and TABLE as the Go variable to fill.
//
// An instruction's destination comes last. p0 to p11 are general registers, and `arguments` points at a Go struct.
// v15 belongs to the instructions themselves, and AVX2 has no vector register above it.

#define ROUTINE(name, field) \
	DATA TABLE+field(SB)/8, $name(SB); \
	TEXT name(SB), NOSPLIT|NOFRAME, $0

#define constant(field, v) load(field, p4, v)

// Between EACH and NEXT, v0 goes from a vector of a to one of out. p2 points into b; v13 is alpha and v14 is beta.
#define EACH \
	word(runArguments_out, arguments, p0); \
	word(runArguments_a, arguments, p1); \
	word(runArguments_b, arguments, p2); \
	word(runArguments_vectors, arguments, p3); \
	word(runArguments_constants, arguments, p4); \
	splat(runArguments_alpha, arguments, v13); \
	splat(runArguments_beta, arguments, v14); \
each: \
	load(0, p1, v0)

#define NEXT \
	store(v0, 0, p0); \
	advance(VECTOR, p0); \
	advance(VECTOR, p1); \
	advance(VECTOR, p2); \
	countDown(p3, each); \
	finish

#define BINARY(instruction) EACH; load(0, p2, v1); instruction(v0, v1, v0); NEXT

ROUTINE(addRun<>, routines_add)
	BINARY(vadd)

ROUTINE(subtractRun<>, routines_subtract)
	BINARY(vsub)

ROUTINE(multiplyRun<>, routines_multiply)
	BINARY(vmul)

ROUTINE(divideRun<>, routines_divide)
	BINARY(vdiv)

ROUTINE(maxRun<>, routines_max)
	BINARY(vmax)

ROUTINE(minRun<>, routines_min)
	BINARY(vmin)

ROUTINE(leakyReluRun<>, routines_leakyRelu)
	EACH
	load(0, p2, v1)
	vmul(v0, v1, v1)
	zero(v2)
	blendIfLess(v0, v2, v1, v0)
	NEXT

ROUTINE(affineRun<>, routines_affine)
	EACH
	vmul(v0, v13, v0)
	vadd(v0, v14, v0)
	NEXT

ROUTINE(divideByRun<>, routines_divideBy)
	EACH
	vdiv(v0, v13, v0)
	NEXT

ROUTINE(clipRun<>, routines_clip)
	EACH
	blendIfLess(v0, v13, v13, v0)
	blendIfLess(v14, v0, v14, v0)
	NEXT

ROUTINE(roundAndClampRun<>, routines_roundAndClamp)
	EACH
	or(v13, v13, v1)
	blendIfLess(v13, v0, v0, v1)
	atMost(v14, v1, v0)
	constant(constants_evenRounder, v5)
	vadd(v0, v5, v0)
	vsub(v0, v5, v0)
	NEXT

ROUTINE(sqrtRun<>, routines_sqrt)
	EACH
	vsqrt(v0, v0)
	NEXT

ROUTINE(fromIntegersRun<>, routines_fromIntegers)
	EACH
	toFloats(v0, v0)
	NEXT

ROUTINE(addToIntegersRun<>, routines_addToIntegers)
	EACH
	load(0, p2, v1)
	toIntegers(v1, v1)
	vaddInt32(v0, v1, v0)
	NEXT

// An odd function works on the magnitude of v0, and keeps the sign in v6 meanwhile.
#define SAVE_SIGN constant(constants_signBit, v6); and(v0, v6, v6); xor(v0, v6, v0)
#define RESTORE_SIGN xor(v0, v6, v0)

#define AT_LEAST(field, v) constant(field, v5); atLeast(v5, v, v)
#define AT_MOST(field, v) constant(field, v5); atMost(v5, v, v)
#define TIMES(field, v) constant(field, v5); vmul(v, v5, v)
#define TERM(field, x, sum) constant(field, v5); horner(x, v5, sum)

// Adding a number whose last place is that of float16 rounds to it.
ROUTINE(roundToFloat16Run<>, routines_roundToFloat16)
	EACH
	SAVE_SIGN
	constant(constants_exponentBits, v1)
	and(v0, v1, v1)
	AT_LEAST(constants_float16Lowest, v1)
	AT_MOST(constants_float16Highest, v1)
	TIMES(constants_float16Step, v1)
	vadd(v0, v1, v0)
	vsub(v0, v1, v0)
	TIMES(constants_float16Up, v0)
	TIMES(constants_float16Down, v0)
	RESTORE_SIGN
	NEXT

// Here out has elements of 16 bits, so it advances by half a vector.
ROUTINE(encodeFloat16Run<>, routines_encodeFloat16)
	EACH
	storeAsFloat16(v0, p0)
	advance(VECTOR/2, p0)
	advance(VECTOR, p1)
	countDown(p3, each)
	finish

// SPLIT writes v0 as n ln 2 + r. It leaves e^r - 1 in v0, n plus the rounder in v1, n in v2 and 1 in v7.
#define SPLIT \
	constant(constants_one, v7); \
	constant(constants_rounder, v1); \
	constant(constants_log2E, v5); \
	vfma(v0, v5, v1); \
	constant(constants_rounder, v5); \
	vsub(v1, v5, v2); \
	constant(constants_minusLn2High, v5); \
	vfma(v2, v5, v0); \
	constant(constants_minusLn2Low, v5); \
	vfma(v2, v5, v0); \
	constant(constants_exp0, v3); \
	TERM(constants_exp1, v0, v3); \
	TERM(constants_exp2, v0, v3); \
	TERM(constants_exp3, v0, v3); \
	TERM(constants_exp4, v0, v3); \
	TERM(constants_exp5, v0, v3); \
	vmul(v3, v0, v3); \
	vfma(v3, v0, v0)

// EXP multiplies by 2^n in two steps, since 2^n itself may be out of range. What would
// underflow to 0 is set to 0 beforehand, since masks are full of it and underflow is slow.
#define EXP \
	constant(constants_one, v4); \
	constant(constants_expLowest, v5); \
	zero(v3); \
	blendIfLess(v0, v5, v3, v4); \
	atLeast(v5, v0, v0); \
	AT_MOST(constants_expHighest, v0); \
	SPLIT; \
	horner(v4, v4, v0); \
	constant(constants_lowestScale, v5); \
	atLeast(v5, v1, v2); \
	AT_MOST(constants_highestScale, v2); \
	vsub(v1, v2, v1); \
	constant(constants_rounder, v5); \
	vadd(v1, v5, v1); \
	toExponent(v1, v1); \
	toExponent(v2, v2); \
	vmul(v0, v1, v0); \
	vmul(v0, v2, v0)

// EXP_MINUS_ONE keeps its precision near 0. 2^n must be in range.
#define EXP_MINUS_ONE \
	SPLIT; \
	toExponent(v1, v1); \
	vsub(v1, v7, v2); \
	horner(v1, v2, v0)

ROUTINE(expRun<>, routines_exp)
	EACH
	vadd(v0, v13, v0)
	EXP
	NEXT

// With e = e^-|x|, the sigmoid is 1 / (1 + e), or for a negative x, e / (1 + e).
ROUTINE(sigmoidRun<>, routines_sigmoid)
	EACH
	load(0, p1, v8)
	constant(constants_signBit, v5)
	or(v0, v5, v0)
	EXP
	vadd(v0, v7, v1)
	zero(v2)
	blendIfLess(v8, v2, v0, v7)
	vdiv(v7, v1, v0)
	NEXT

// With e = e^2x - 1, tanh x is e / (e + 2).
ROUTINE(tanhRun<>, routines_tanh)
	EACH
	SAVE_SIGN
	AT_MOST(constants_tanhHighest, v0)
	vadd(v0, v0, v0)
	EXP_MINUS_ONE
	constant(constants_two, v5)
	vadd(v0, v5, v1)
	vdiv(v0, v1, v0)
	RESTORE_SIGN
	NEXT

// With a polynomial P, erf x is 1 - e^(x P(x)).
ROUTINE(erfRun<>, routines_erf)
	EACH
	SAVE_SIGN
	AT_MOST(constants_erfHighest, v0)
	constant(constants_erf0, v3)
	TERM(constants_erf1, v0, v3)
	TERM(constants_erf2, v0, v3)
	TERM(constants_erf3, v0, v3)
	TERM(constants_erf4, v0, v3)
	TERM(constants_erf5, v0, v3)
	TERM(constants_erf6, v0, v3)
	TERM(constants_erf7, v0, v3)
	TERM(constants_erf8, v0, v3)
	vmul(v0, v3, v0)
	EXP_MINUS_ONE
	constant(constants_magnitudeBits, v5)
	and(v0, v5, v0)
	RESTORE_SIGN
	NEXT

#define REDUCE \
	word(reductionArguments_x, arguments, p1); \
	word(reductionArguments_vectors, arguments, p3); \
	word(reductionArguments_constants, arguments, p4)

#define MOMENTS(offset, sums, squares) \
	loadAsFloat64(offset, p1, v0); \
	vsubFloat64(v0, v5, v0); \
	vaddFloat64(sums, v0, sums); \
	vfmaFloat64(v0, v0, squares)

ROUTINE(momentsRun<>, routines_moments)
	REDUCE
	load(reductionArguments_center, arguments, v5)
	zero(v1); zero(v2); zero(v3); zero(v4)

each:
	MOMENTS(0, v1, v2)
	MOMENTS((VECTOR/2), v3, v4)
	advance(VECTOR, p1)
	countDown(p3, each)
	vaddFloat64(v1, v3, v1)
	vaddFloat64(v2, v4, v2)
	store(v1, reductionArguments_sums, arguments)
	store(v2, reductionArguments_squares, arguments)
	finish

ROUTINE(extremesRun<>, routines_extremes)
	REDUCE
	load(0, p1, v1)
	load(0, p1, v2)
	zero(v3)
	zero(v4)
	constant(constants_magnitudeBits, v6)
	constant(constants_one, v7)

each:
	load(0, p1, v0)
	atMost(v0, v1, v1)
	atLeast(v0, v2, v2)
	and(v0, v6, v0)
	blendIfLess(v4, v0, v7, v0)
	vadd(v3, v0, v3)
	advance(VECTOR, p1)
	countDown(p3, each)
	store(v1, reductionArguments_lows, arguments)
	store(v2, reductionArguments_highs, arguments)
	store(v3, reductionArguments_nonzeros, arguments)
	finish

// The routines with moves keep the destination in p0, the source in p1, the moves in p2 and p3, and the offsets in p4 and p5.
#define BUFFERS word(moveArguments_to, arguments, p0); word(moveArguments_from, arguments, p1)
#define MOVES word(moveArguments_moves, arguments, p2); word(moveArguments_moveCount, arguments, p3)
#define OFFSETS word(moveArguments_offsets, arguments, p4); word(moveArguments_count, arguments, p5)
#define NEXT_OFFSET advance(8, p4); countDown(p5, eachOffset)

#define GATHER(read) \
	BUFFERS; \
	OFFSETS; \
	word(moveArguments_toStride, arguments, p8); \
	word(moveArguments_constants, arguments, p9); \
	word(moveArguments_prefetchOffset, arguments, p10); \
eachOffset: \
	word(0, p4, p7); \
	element(p1, p7, p6); \
	MOVES; \
eachMove: \
	word(move_from, p2, p7); \
	element(p6, p7, p7); \
	prefetchFar(p7, p10); \
	read; \
	word(move_to, p2, p7); \
	storeAt(v0, p0, p7); \
	advance(move__size, p2); \
	countDown(p3, eachMove); \
	advanceBy(p8, p0); \
	NEXT_OFFSET; \
	finish

#define READ load(0, p7, v0)
#define READ_EVENS load(0, p7, v0); load(VECTOR, p7, v1); evenLanes(v0, v1, v0)

ROUTINE(gatherRun<>, routines_gather)
	GATHER(READ)

ROUTINE(gatherEvensRun<>, routines_gatherEvens)
	GATHER(READ_EVENS)

// The taps make four moves at a time. FOUR expands `do` for each, with its number, its source and its result.
#define FOUR(do) do(0, p6, v0); do(1, p9, v1); do(2, p10, v2); do(3, p11, v3)
#define SOURCE(i, source, v) word((i*move__size+move_from), p2, p7); element(p1, p7, source)
#define WRITE(i, source, v) word((i*move__size+move_to), p2, p7); storeAt(v, p0, p7)
#define NEXT_FOUR FOUR(WRITE); advance((4*move__size), p2); advance(-3, p3); countDown(p3, eachFour)

#define BIAS(i, source, v) splat(moveArguments_start, arguments, v)
#define WEIGH(i, source, v) loadAt(source, p7, v4); vfmaScalar(v5, v4, v)

ROUTINE(weightedTapsRun<>, routines_weightedTaps)
	BUFFERS
	MOVES

eachFour:
	FOUR(SOURCE)
	FOUR(BIAS)
	OFFSETS
	word(moveArguments_weights, arguments, p8)

eachOffset:
	word(0, p4, p7)
	scalar(0, p8, v5)
	FOUR(WEIGH)
	advance(4, p8)
	NEXT_OFFSET
	NEXT_FOUR
	finish

#define FIRST(i, source, v) loadAt(source, p7, v)
#define COMPARE(i, source, v) loadAt(source, p7, v4); vmax(v, v4, v)

ROUTINE(maxOfTapsRun<>, routines_maxOfTaps)
	BUFFERS
	MOVES

eachFour:
	FOUR(SOURCE)
	OFFSETS
	word(0, p4, p7)
	FOUR(FIRST)

eachOffset:
	word(0, p4, p7)
	FOUR(COMPARE)
	NEXT_OFFSET
	NEXT_FOUR
	finish

#include "tile.h"

GLOBL TABLE(SB), NOPTR, $routines__size
