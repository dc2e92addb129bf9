#include "x86.h"

#define TABLE ·avx512
#define VECTOR 64
#define PANEL 256

#define v0 Z0
#define v1 Z1
#define v2 Z2
#define v3 Z3
#define v4 Z4
#define v5 Z5
#define v6 Z6
#define v7 Z7
#define v8 Z8
#define v9 Z9
#define v10 Z10
#define v11 Z11
#define v12 Z12
#define v13 Z13
#define v14 Z14
#define v15 Z15
#define v16 Z16
#define v17 Z17
#define v18 Z18
#define v19 Z19
#define v20 Z20
#define v21 Z21
#define v22 Z22
#define v23 Z23
#define v24 Z24
#define v25 Z25
#define v26 Z26
#define v27 Z27
#define v28 Z28
#define v29 Z29

#define blendIfLess(a, b, x, d) VCMPPS $1, b, a, K1; VMOVAPS x, K1, d
#define evenLanes(a, b, d) VSHUFPS $0x88, b, a, d; load(constants_evenPairs, p9, v15); VPERMPD d, v15, d
#define sumLanes(d) VSHUFF32X4 $0x4e, d, d, v15; vadd(d, v15, d); VSHUFF32X4 $0xb1, d, d, v15; vadd(d, v15, d); sumFourLanes(d)

#include "routines.h"

ROUTINE(tile3<>, (routines_tile+16))
	TILE(ACROSS3)

ROUTINE(tile4<>, (routines_tile+24))
	TILE(ACROSS4)
