#include "x86.h"

#define TABLE ·avx2
#define VECTOR 32
#define PANEL 64

#define v0 Y0
#define v1 Y1
#define v2 Y2
#define v3 Y3
#define v4 Y4
#define v5 Y5
#define v6 Y6
#define v7 Y7
#define v8 Y8
#define v9 Y9
#define v10 Y10
#define v11 Y11
#define v12 Y12
#define v13 Y13
#define v14 Y14
#define v15 Y15

// d = a < b ? x : d
#define blendIfLess(a, b, x, d) VCMPPS $1, b, a, v15; VBLENDVPS v15, x, d, d

// d holds the even lanes of a, and then those of b.
#define evenLanes(a, b, d) VSHUFPS $0x88, b, a, d; VPERMPD $0xd8, d, d

// The first lane of d gets the sum of them all.
#define sumLanes(d) VPERM2F128 $1, d, d, v15; vadd(d, v15, d); sumFourLanes(d)

#include "routines.h"
