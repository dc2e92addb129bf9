// The matrix product's micro-kernel: six rows of A times a panel of B, from one to four vectors wide.
// The sums stay in registers over the whole depth. A is read where it lies, one number at a time.

// ROWS expands `do` for each row, with its number, its pointer into A and its four sums.
#define ROWS(do, across, k) \
	do(across, k, 0, p0, v0, v1, v16, v17); \
	do(across, k, 1, p1, v2, v3, v18, v19); \
	do(across, k, 2, p2, v4, v5, v20, v21); \
	do(across, k, 3, p3, v6, v7, v22, v23); \
	do(across, k, 4, p4, v8, v9, v24, v25); \
	do(across, k, 5, p5, v10, v11, v26, v27)

// ACROSSn expands `do` for the first n vectors of a row, with its offset, the register for B and the sum.
#define ACROSS1(do, k, s0, s1, s2, s3) do(k, 0, v12, s0)
#define ACROSS2(do, k, s0, s1, s2, s3) ACROSS1(do, k, s0, s1, s2, s3); do(k, VECTOR, v13, s1)
#define ACROSS3(do, k, s0, s1, s2, s3) ACROSS2(do, k, s0, s1, s2, s3); do(k, (2*VECTOR), v28, s2)
#define ACROSS4(do, k, s0, s1, s2, s3) ACROSS3(do, k, s0, s1, s2, s3); do(k, (3*VECTOR), v29, s3)

#define CLEAR(k, offset, b, sum) zero(sum); prefetchNear(offset, p10)
#define LOAD_B(k, offset, b, sum) load((k*PANEL+offset), p6, b)
#define ACCUMULATE(k, offset, b, sum) vfmaScalar(v14, b, sum)
#define ADD_TO_START(k, offset, b, sum) vadd(sum, v14, sum); store(sum, offset, p10)
#define ADD_TO_OUT(k, offset, b, sum) load(offset, p10, v14); ADD_TO_START(k, offset, b, sum)

#define OUT(i) word((tileArguments_out+8*i), arguments, p10); advanceBy(p11, p10)

#define BEGIN_ROW(across, k, i, a, s0, s1, s2, s3) \
	word((tileArguments_a+8*i), arguments, a); OUT(i); across(CLEAR, k, s0, s1, s2, s3)
#define MULTIPLY_ROW(across, k, i, a, s0, s1, s2, s3) scalar((4*k), a, v14); across(ACCUMULATE, k, s0, s1, s2, s3)
#define ADVANCE_ROW(across, k, i, a, s0, s1, s2, s3) prefetchFar(a, p10); advance((4*k), a)
#define SET_ROW(across, k, i, a, s0, s1, s2, s3) \
	OUT(i); splat((tileArguments_start+4*i), arguments, v14); across(ADD_TO_START, k, s0, s1, s2, s3)
#define ADD_ROW(across, k, i, a, s0, s1, s2, s3) OUT(i); across(ADD_TO_OUT, k, s0, s1, s2, s3)

#define STEP(across, k) across(LOAD_B, k, v0, v0, v0, v0); ROWS(MULTIPLY_ROW, across, k)
#define ADVANCE(across, k) ROWS(ADVANCE_ROW, across, k); advance((k*PANEL), p6)
#define FETCH_UPCOMING prefetchFar(p8, p9); advanceBy(p9, p8)

// p6 points into B and p7 counts. p8 points at the data to prefetch, and p9 is its step. p11 is the panel's offset in the rows of Out.
#define TILE(across) \
	word(tileArguments_prefetch, arguments, p8); \
	word(tileArguments_prefetchStep, arguments, p9); \
	word(tileArguments_column, arguments, p11); \
eachPanel: \
	ROWS(BEGIN_ROW, across, 0); \
	word(tileArguments_b, arguments, p6); \
	word(tileArguments_nextRows, arguments, p10); \
	word(tileArguments_fours, arguments, p7); \
	jumpIfZero(p7, rest); \
	PCALIGN $32; \
eachFour: \
	STEP(across, 0); \
	FETCH_UPCOMING; \
	STEP(across, 1); \
	STEP(across, 2); \
	FETCH_UPCOMING; \
	STEP(across, 3); \
	ADVANCE(across, 4); \
	countDown(p7, eachFour); \
rest: \
	word(tileArguments_ones, arguments, p7); \
	jumpIfZero(p7, write); \
eachOne: \
	STEP(across, 0); \
	ADVANCE(across, 1); \
	countDown(p7, eachOne); \
write: \
	word(tileArguments_adds, arguments, p7); \
	jumpIfZero(p7, set); \
	ROWS(ADD_ROW, across, 0); \
	JMP nextPanel; \
set: \
	ROWS(SET_ROW, across, 0); \
nextPanel: \
	word(tileArguments_panels, arguments, p7); \
	advance(-1, p7); \
	setWord(p7, tileArguments_panels, arguments); \
	jumpIfZero(p7, done); \
	advance(PANEL, p11); \
	word(tileArguments_b, arguments, p6); \
	word(tileArguments_panelStride, arguments, p7); \
	advanceBy(p7, p6); \
	setWord(p6, tileArguments_b, arguments); \
	JMP eachPanel; \
done: \
	finish

#define BEGIN_DOT(across, k, i, a, sum, s1, s2, s3) word((dotArguments_a+8*i), arguments, a); zero(sum)
#define ADD_TO_DOT(across, k, i, a, sum, s1, s2, s3) load(0, a, v13); vfma(v12, v13, sum); advance(VECTOR, a)
#define END_DOT(across, k, i, a, sum, s1, s2, s3) sumLanes(sum); store(sum, (i*VECTOR), p9)

// The dot products of six rows with each of a few columns, which would leave a tile's vector nearly empty.
ROUTINE(dotsRun<>, routines_dots)
	word(dotArguments_columns, arguments, p6)
	word(dotArguments_count, arguments, p8)
	word(dotArguments_sums, arguments, p9)

eachColumn:
	ROWS(BEGIN_DOT, ACROSS1, 0)
	word(dotArguments_vectors, arguments, p7)

each:
	load(0, p6, v12)
	advance(VECTOR, p6)
	ROWS(ADD_TO_DOT, ACROSS1, 0)
	countDown(p7, each)
	ROWS(END_DOT, ACROSS1, 0)
	advance((6*VECTOR), p9)
	countDown(p8, eachColumn)
	finish

ROUTINE(tile1<>, routines_tile)
	TILE(ACROSS1)

ROUTINE(tile2<>, (routines_tile+8))
	TILE(ACROSS2)
