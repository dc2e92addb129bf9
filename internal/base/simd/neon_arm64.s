// The instructions that routines.h uses, as x86.h describes them. Go's assembler lacks most of
// NEON's float instructions, so they are encoded here, and a vector register is just its number.

#include "go_asm.h"
#include "textflag.h"

// func call(r routine, arguments unsafe.Pointer)
TEXT ·call(SB), NOSPLIT|NOFRAME, $0-16
	MOVD r+0(FP), R0
	MOVD arguments+8(FP), R12
	JMP  (R0)

#define TABLE ·neon
#define VECTOR 16
#define PANEL 64

#define arguments R12
#define p0 R0
#define p1 R1
#define p2 R2
#define p3 R3
#define p4 R4
#define p5 R5
#define p6 R6
#define p7 R7
#define p8 R8
#define p9 R9
#define p10 R10
#define p11 R11

#define v0 0
#define v1 1
#define v2 2
#define v3 3
#define v4 4
#define v5 5
#define v6 6
#define v7 7
#define v8 8
#define v9 9
#define v10 10
#define v11 11
#define v12 12
#define v13 13
#define v14 14
#define v15 15
#define v16 16
#define v17 17
#define v18 18
#define v19 19
#define v20 20
#define v21 21
#define v22 22
#define v23 23
#define v24 24
#define v25 25
#define v26 26
#define v27 27
#define v28 28
#define v29 29

#define word(offset, p, r) MOVD offset(p), r
#define setWord(r, offset, p) MOVD r, offset(p)
#define advance(bytes, p) ADD $bytes, p
#define advanceBy(r, p) ADD r, p
#define element(p, index, r) ADD index<<2, p, r
#define countDown(r, label) SUB $1, r; CBNZ r, label
#define jumpIfZero(r, label) CBZ r, label
#define prefetchNear(offset, p) PRFM offset(p), PLDL1KEEP
#define prefetchFar(p, distance) ADD distance, p, R13; PRFM (R13), PLDL2KEEP
#define finish RET

#define encode(bits, n, m, d) WORD $(bits | ((m)<<16) | ((n)<<5) | (d))

#define load(offset, p, v) FMOVQ offset(p), F(v)
#define store(v, offset, p) FMOVQ F(v), offset(p)
#define loadAt(p, index, v) element(p, index, R13); load(0, R13, v)
#define storeAt(v, p, index) element(p, index, R13); store(v, 0, R13)
#define scalar(offset, p, s) FMOVS offset(p), F(s)
#define splat(offset, p, v) scalar(offset, p, v); encode(0x4e040400, v, 0, v) // DUP
#define zero(d) encode(0x4f000400, 0, 0, d) // MOVI

#define vadd(a, b, d) encode(0x4e20d400, a, b, d) // FADD
#define vsub(a, b, d) encode(0x4ea0d400, a, b, d) // FSUB
#define vmul(a, b, d) encode(0x6e20dc00, a, b, d) // FMUL
#define vdiv(a, b, d) encode(0x6e20fc00, a, b, d) // FDIV
#define vsqrt(a, d) encode(0x6ea1f800, a, 0, d) // FSQRT
#define and(a, b, d) encode(0x4e201c00, a, b, d) // AND
#define or(a, b, d) encode(0x4ea01c00, a, b, d) // ORR
#define xor(a, b, d) encode(0x6e201c00, a, b, d) // EOR
#define vfma(a, b, d) encode(0x4e20cc00, a, b, d) // FMLA
#define vfmaScalar(s, b, d) encode(0x4f801000, b, s, d) // FMLA by element
#define horner(x, c, d) vfma(x, d, c); or(c, c, d)

#define vmax(a, b, d) encode(0x4e20f400, a, b, d) // FMAX
#define vmin(a, b, d) encode(0x4ea0f400, a, b, d) // FMIN
#define atLeast(limit, x, d) vmax(limit, x, d)
#define atMost(limit, x, d) vmin(limit, x, d)
#define blendIfLess(a, b, x, d) encode(0x6ea0e400, b, a, v15); encode(0x6ea01c00, x, v15, d) // FCMGT, BIT
#define evenLanes(a, b, d) encode(0x4e801800, a, b, d) // UZP1
#define sumLanes(d) encode(0x6e20d400, d, d, d); encode(0x6e20d400, d, d, d) // FADDP

#define toExponent(a, d) encode(0x4f375400, a, 0, d) // SHL by 23
#define toFloats(a, d) encode(0x4e21d800, a, 0, d) // SCVTF
#define toIntegers(a, d) encode(0x4ea1b800, a, 0, d) // FCVTZS
#define vaddInt32(a, b, d) encode(0x4ea08400, a, b, d) // ADD
#define storeAsFloat16(v, p) encode(0x0e216800, v, 0, v); FMOVD F(v), (p) // FCVTN

#define loadAsFloat64(offset, p, v) FMOVD offset(p), F(v); encode(0x0e617800, v, 0, v) // FCVTL
#define vaddFloat64(a, b, d) encode(0x4e60d400, a, b, d) // FADD
#define vsubFloat64(a, b, d) encode(0x4ee0d400, a, b, d) // FSUB
#define vfmaFloat64(a, b, d) encode(0x4e60cc00, a, b, d) // FMLA

#include "routines.h"

ROUTINE(tile3<>, (routines_tile+16))
	TILE(ACROSS3)

ROUTINE(tile4<>, (routines_tile+24))
	TILE(ACROSS4)
