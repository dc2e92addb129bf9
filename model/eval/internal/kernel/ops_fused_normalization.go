package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model"
)

func fusedNormalizationKernels() family {
	return family{
		"SkipLayerNormalization SkipSimplifiedLayerNormalization": floatKernel(skipLayerNorm[float32], skipLayerNorm[float64]),

		"EmbedLayerNormalization":  embedLayerNorm,
		"QEmbedLayerNormalization": quantizedEmbedLayerNorm,
		"GroupNorm SkipGroupNorm":  fusedGroupNorm,
	}
}

// normalizeLastAxis sets the first output, with the scale at a slot and an optional shift. It returns each row's statistics.
func normalizeLastAxis[T array.Float](c *call, x tensor[T], scaleSlot, shiftSlot int, centered bool) (means, invStdDevs tensor[T]) {
	last := len(x.shape) - 1
	var shift tensor[T]
	if c.hasInput(shiftSlot) {
		shift = as[T](c, c.inOfShape(shiftSlot, x.shape[last]))
	}
	y, means, invStdDevs := normalizeFrom(c, x, last, centered)
	c.setResult(0, scaleAndShift(c, y, as[T](c, c.inOfShape(scaleSlot, x.shape[last])), shift))
	return means, invStdDevs
}

// skipLayerNorm also gives the statistics, which onnxruntime's CPU kernel leaves empty.
func skipLayerNorm[T array.Float](c *call) {
	centered, shiftSlot, biasSlot := true, 3, 4
	if c.OpType() == "SkipSimplifiedLayerNormalization" {
		centered, shiftSlot, biasSlot = false, noSlot, 3
	}
	x, skip := as[T](c, c.inOfMinRank(0, 1)), input[T](c, 1)
	c.require(skip.shape.BroadcastsTo(x.shape), "%s does not broadcast to %s", c.operand(1), c.operand(0))
	sum := addBias(c, zipRuns(c, x, skip, simd.Add[T]), biasSlot)
	means, invStdDevs := normalizeLastAxis(c, sum, 2, shiftSlot, centered)
	c.set(1, c.cast(means.array(), model.Float32))
	c.set(2, c.cast(invStdDevs.array(), model.Float32))
	c.setResult(3, sum)
}

func embedLayerNorm(c *call) {
	ids, hidden := c.inOfRank(0, 2), c.inOfRank(2, 2).Shape[1]
	batch, length := ids.Shape[0], ids.Shape[1]
	lookUp := func(tableSlot int, indexes []int64) tensor[float32] {
		table, rows := c.inOfShape(tableSlot, c.inOfRank(tableSlot, 2).Shape[0], hidden), scratch[int](c, len(indexes))
		c.parallelFor(len(rows), 4, func(i int) {
			if rows[i] = int(indexes[i]); rows[i] < 0 || rows[i] >= table.Shape[0] {
				c.fail("it looks up row %d of %s, which has only %d rows", rows[i], c.operand(tableSlot), table.Shape[0])
			}
		})
		return as[float32](c, c.take(table, rows, hidden, batch, length, hidden))
	}
	positions := consecutivePositions(c, batch, length, func(int) int64 { return 0 })
	if c.hasInput(8) {
		positions = as[int64](c, c.expand(c.inOfRank(8, 2), ids.Shape)).data
	}
	sum := zipRuns(c, lookUp(2, c.ints(0)), lookUp(3, positions), simd.Add[float32])
	if c.hasInput(1) || c.hasInput(4) {
		sum = zipRuns(c, sum, lookUp(4, as[int64](c, c.inOfShape(1, ids.Shape...)).data), simd.Add[float32])
	}
	c.elem = c.in(2).Elem
	normalizeLastAxis(c, sum, 5, 6, true)
	c.setResult(2, sum)

	lengths := zeroTensor[int32](c, batch) // onnxruntime gives zeros if there is no mask
	if c.hasInput(7) {
		ones := mapEach(c, as[int32](c, c.inOfShape(7, ids.Shape...)), func(flag int32) int32 { return int32(array.FromBool(flag == 1)) })
		lengths = reduceRows(c, ones, []int{1}, sumOf[int32, int32]).reshaped(batch)
	}
	c.set(1, lengths.array())
}

// quantizedEmbedLayerNorm has the inputs of [embedLayerNorm] up to the mask, then five scales, and then five zero points.
func quantizedEmbedLayerNorm(c *call) {
	plain := *c
	plain.inputs = slices.Clone(c.inputs[:8])
	for slot := 2; slot <= 6; slot++ {
		if c.hasInput(slot) {
			scale, zero := float32(c.scalarFloat(slot+6)), float32(c.scalarFloat(slot+11))
			plain.inputs[slot] = mapEach(c, input[float32](c, slot), func(v float32) float32 { return (v - zero) * scale }).array()
		}
	}
	embedLayerNorm(&plain)
}

func fusedGroupNorm(c *call) {
	x, channelsLast := as[float32](c, c.inOfRank(0, 4)), c.Flag("channels_last")
	if c.OpType() == "SkipGroupNorm" {
		if !channelsLast {
			c.unsupported("with its channels first")
		}
		skip := input[float32](c, 3)
		if len(skip.shape) == 2 {
			skip.shape = array.Shape{skip.shape[0], 1, 1, skip.shape[1]}
		}
		c.require(skip.shape.BroadcastsTo(x.shape), "%s does not fit %s", c.operand(3), c.operand(0))
		x = addBias(c, zipRuns(c, x, skip, simd.Add[float32]), 4)
		c.setResult(1, x)
	}
	if channelsLast {
		x = transposed(c, x, 0, 3, 1, 2)
	}
	y, activation := normalizeGroups(c, x, c.positiveInt("groups"), x.shape[1]), c.Int("activation")
	c.require(activation == 0 || activation == 1, "its activation is %d, and must be 0 for none or 1 for SiLU", activation)
	if activation == 1 {
		y = mapRuns(c, y, silu())
	}
	if channelsLast {
		y = transposed(c, y, 0, 2, 3, 1)
	}
	c.setResult(0, y)
}
