package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/quant"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
	"onnxtui/model/eval/internal/gemm"
)

// blockQuantizedKernels are com.microsoft's operators on weights that are packed several to a byte.
func blockQuantizedKernels() family {
	return family{"MatMulNBits": matMulNBits, "MatMulBnb4": matMulBnb4, "GatherBlockQuantized": gatherBlockQuantized}
}

func (c *call) packedBits() int {
	bits := c.Int("bits")
	c.require(bits == 2 || bits == 4 || bits == 8, "its attribute bits is %d, and must be 2, 4 or 8", bits)
	return int(bits)
}

// bitField returns one of the numbers that are packed in bytes from the low bits.
func bitField(packed []uint8, i, bits int) uint8 {
	return packed[i*bits>>3] >> (i * bits & 7) & (1<<bits - 1)
}

// unpackRows returns the first n numbers of each row of a packed tensor.
func (c *call) unpackRows(packed tensor[uint8], n, bits int) tensor[uint8] {
	return mapRows(c, packed, len(packed.shape)-1, n, func(out, row []uint8) {
		for i := range out {
			out[i] = bitField(row, i, bits)
		}
	})
}

// A blockMatrix is the weight of MatMulNBits, which is dequantized only as the product needs it. Each column is stored in blocks.
type blockMatrix struct {
	rows, columns, bits, block, blocks int
	packed                             []uint8
	scales, zeroPoints                 []float32
	blockOf                            []int64 // by row, if the rows are not in the order of their blocks
}

func (m blockMatrix) Size() (rows, columns int) { return m.rows, m.columns }

func (m blockMatrix) Pack(to *gemm.Panels[float32], b gemm.Block) {
	width := simd.PanelWidth()
	for j := range b.Columns {
		first, at := (b.Column+j)*m.blocks, to.Index(0, j)
		for row, end := b.Row, b.Row+b.Rows; row < end; {
			block, blockEnd := row/m.block, min((row/m.block+1)*m.block, end)
			if m.blockOf != nil {
				block, blockEnd = int(m.blockOf[row]), row+1
			}
			for zero, scale := m.zeroPoints[first+block], m.scales[first+block]; row < blockEnd; row, at = row+1, at+width {
				to.Data[at] = (float32(bitField(m.packed, first*m.block+row, m.bits)) - zero) * scale
			}
		}
	}
}

// matMulNBits computes in float32 at any accuracy_level, which only permits a runtime to use less.
func matMulNBits(c *call) {
	x := as[float32](c, c.inOfMinRank(0, 1))
	m := blockMatrix{rows: c.positiveInt("K"), columns: c.positiveInt("N"), bits: c.packedBits(), block: c.positiveInt("block_size")}
	c.require(m.block%8 == 0, "its block_size is %d, and must be a multiple of 8", m.block)
	c.require(x.shape[len(x.shape)-1] == m.rows, "its K is %d, which does not fit %s", m.rows, c.operand(0))
	m.blocks = (m.rows + m.block - 1) / m.block
	m.packed = as[uint8](c, c.inOfLen(1, m.columns*(m.blocks*m.block/8*m.bits))).data
	m.scales = as[float32](c, c.inOfLen(2, m.columns*m.blocks)).data
	switch width := (m.blocks*m.bits + 7) / 8; {
	case !c.hasInput(3):
		m.zeroPoints = zeroTensor[float32](c, len(m.scales)).data
		fill(m.zeroPoints, float32(int(1)<<(m.bits-1)))
	case c.in(3).Elem == model.Uint8:
		packed := as[uint8](c, c.inOfLen(3, m.columns*width)).reshaped(m.columns, width)
		m.zeroPoints = as[float32](c, c.unpackRows(packed, m.blocks, m.bits).array()).data
	default:
		m.zeroPoints = as[float32](c, c.inOfLen(3, len(m.scales))).data
	}
	if c.hasInput(4) {
		m.blockOf = c.ints(4)
		c.require(len(m.blockOf) >= m.rows && slices.Min(m.blockOf) >= 0 && slices.Max(m.blockOf) < int64(m.blocks),
			"%s must name one of %d blocks for each of %d rows", c.operand(4), m.blocks, m.rows)
	}
	rows := len(x.data) / m.rows
	y := outputWithBias[float32](c, 5, rows, m.columns, nil)
	gemm.Multiply(c.scheduler(), gemm.Product[float32]{Out: y.data, A: gemm.RowMajor(x.data, rows, m.rows), B: m})
	c.setResult(0, y.reshaped(x.shape.With(len(x.shape)-1, m.columns)...))
}

// bnb4Values holds the numbers that the 16 codes stand for, by quant_type: FP4, then NF4.
var bnb4Values = [2][16]float32{
	{0, 1. / 192, 2. / 3, 1, 1. / 3, 1. / 2, 1. / 6, 1. / 4, 0, -1. / 192, -2. / 3, -1, -1. / 3, -1. / 2, -1. / 6, -1. / 4},
	{
		-1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0,
		0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1,
	},
}

// matMulBnb4 takes a weight of [N,K] whose blocks may cross the end of a row. The high bits of a byte come first.
func matMulBnb4(c *call) {
	rows, depth, block, kind := c.positiveInt("N"), c.positiveInt("K"), c.positiveInt("block_size"), c.Int("quant_type")
	c.require(kind == 0 || kind == 1, "its quant_type is %d, and must be 0 for FP4 or 1 for NF4", kind)
	if c.IntOr("transB", 1) == 0 {
		c.unsupported("with a transB of 0")
	}
	packed, scales := as[uint8](c, c.inOfLen(1, (rows*depth+1)/2)), as[float32](c, c.inOfLen(2, (rows*depth+block-1)/block))
	weight := zeroTensor[float32](c, rows, depth)
	c.parallelFor(len(weight.data), 8, func(i int) {
		weight.data[i] = bnb4Values[kind][bitField(packed.data, i^1, 4)] * scales.data[i/block]
	})
	c.setResult(0, matMulTensors(c, input[float32](c, 0), transposed(c, weight, 1, 0)))
}

// gatherBlockQuantized dequantizes only what it gathers.
// Its uint8 data is packed along the last axis, and its default zero point is 2^(bits-1).
func gatherBlockQuantized(c *call) {
	data, indices, block, bits := c.in(0), input[int64](c, 1), c.positiveInt("block_size"), c.packedBits()
	gatherAxis, axis := c.axis(c.Int("gather_axis"), data.Rank()), c.axis(c.Int("quantize_axis"), data.Rank())
	perByte, size := 1, data.Shape[axis]
	if data.Elem == model.Uint8 {
		c.require(gatherAxis == 0 && axis == data.Rank()-1 && axis > 0,
			"with uint8 data, it must gather along the first axis and quantize along the last")
		perByte, size = 8/bits, size*8/bits
	}
	blocks := (size + block - 1) / block
	positions, blockPositions := scratch[int](c, len(indices.data)), scratch[int](c, len(indices.data))
	c.parallelFor(len(positions), 4, func(i int) {
		if positions[i] = c.normalizeIndex(indices.data[i], gatherAxis); axis == gatherAxis {
			blockPositions[i] = positions[i] / block
		} else {
			blockPositions[i] = positions[i]
		}
	})
	gathered := func(a *array.Array, positions []int, n int) *array.Array {
		if a = c.takeAlong(a, gatherAxis, positions); perByte > 1 {
			return c.unpackRows(as[uint8](c, a), n, bits).array()
		}
		return a
	}
	x := gathered(data, positions, size)
	scales := c.takeAlong(c.inOfShape(2, data.Shape.With(axis, blocks)...), gatherAxis, blockPositions)
	q := quantization{scales: as[float32](c, scales).data, Granularity: quant.Granularity{Block: block}}
	if _, q.Size, q.Inner = x.Shape.SplitAt(axis); axis == gatherAxis {
		q.Block = 1
	}
	if c.hasInput(3) {
		zeros := c.inOfShape(3, data.Shape.With(axis, (blocks+perByte-1)/perByte)...)
		q.zeroPoints = as[float32](c, gathered(zeros, blockPositions, blocks)).data
	} else if q.zeroPoints = zeroTensor[float32](c, len(q.scales)).data; data.Elem == model.Uint8 {
		fill(q.zeroPoints, float32(int(1)<<(bits-1)))
	}
	shape := slices.Concat(x.Shape[:gatherAxis], indices.shape, x.Shape[gatherAxis+1:])
	c.checkShape(shape)
	c.elem = c.in(2).Elem
	c.setResult(0, q.dequantize(c, x).reshaped(shape...))
}
