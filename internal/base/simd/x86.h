// What AVX2 and AVX-512 have in common. routines.h uses these instructions.

#include "go_asm.h"
#include "textflag.h"

#define arguments DI
#define p0 AX
#define p1 BX
#define p2 CX
#define p3 DX
#define p4 SI
#define p5 R8
#define p6 R9
#define p7 R10
#define p8 R11
#define p9 R12
#define p10 R13
#define p11 R14

#define word(offset, p, r) MOVQ offset(p), r
#define setWord(r, offset, p) MOVQ r, offset(p)
#define advance(bytes, p) ADDQ $bytes, p
#define advanceBy(r, p) ADDQ r, p
#define element(p, index, r) LEAQ (p)(index*4), r
#define countDown(r, label) DECQ r; JNZ label
#define jumpIfZero(r, label) TESTQ r, r; JZ label
#define prefetchNear(offset, p) PREFETCHT0 offset(p)
#define prefetchFar(p, distance) PREFETCHT1 (p)(distance*1)
#define finish VZEROUPPER; RET

#define load(offset, p, v) VMOVUPS offset(p), v
#define store(v, offset, p) VMOVUPS v, offset(p)
#define loadAt(p, index, v) VMOVUPS (p)(index*4), v
#define storeAt(v, p, index) VMOVUPS v, (p)(index*4)
#define splat(offset, p, v) VBROADCASTSS offset(p), v
#define zero(d) VXORPS d, d, d

#define vadd(a, b, d) VADDPS b, a, d
#define vsub(a, b, d) VSUBPS b, a, d
#define vmul(a, b, d) VMULPS b, a, d
#define vdiv(a, b, d) VDIVPS b, a, d
#define vsqrt(a, d) VSQRTPS a, d
#define and(a, b, d) VANDPS b, a, d
#define or(a, b, d) VORPS b, a, d
#define xor(a, b, d) VXORPS b, a, d
#define vfma(a, b, d) VFMADD231PS b, a, d

// d = d*x + c, which may overwrite c.
#define horner(x, c, d) VFMADD213PS c, x, d

// A scalar is loaded only to be multiplied.
#define scalar(offset, p, s) splat(offset, p, s)
#define vfmaScalar(s, b, d) vfma(s, b, d)

// These keep a NaN in x.
#define atLeast(limit, x, d) VMAXPS x, limit, d
#define atMost(limit, x, d) VMINPS x, limit, d

// These are Go's min and max. Each order of the operands keeps one side's NaN or zero.
// The two results then differ only by a NaN, or by the sign of a zero, which subtracting their difference clears.
#define vmin(a, b, d) VMINPS a, b, v15; VMINPS b, a, d; VORPS v15, d, d
#define vmax(a, b, d) VMAXPS a, b, v15; VMAXPS b, a, d; VXORPS v15, d, v15; VORPS v15, d, d; VSUBPS v15, d, d

#define sumFourLanes(d) VPERMILPS $0x4e, d, v15; vadd(d, v15, d); VPERMILPS $0xb1, d, v15; vadd(d, v15, d)

#define toExponent(a, d) VPSLLD $23, a, d
#define toFloats(a, d) VCVTDQ2PS a, d
#define toIntegers(a, d) VCVTTPS2DQ a, d
#define vaddInt32(a, b, d) VPADDD b, a, d

// Every processor with AVX2 has F16C. This may overwrite v.
#define storeAsFloat16(v, p) VCVTPS2PH $0, v, (p)

#define loadAsFloat64(offset, p, v) VCVTPS2PD offset(p), v
#define vaddFloat64(a, b, d) VADDPD b, a, d
#define vsubFloat64(a, b, d) VSUBPD b, a, d
#define vfmaFloat64(a, b, d) VFMADD231PD b, a, d
