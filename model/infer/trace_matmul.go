package infer

import "slices"

// matMulAxisMap builds the axisMap of a MatMul whose second matrix is at the slot second.
func matMulAxisMap(second int) axisMap {
	return func(c *call, slot, axis int) int {
		a, b := c.rank(0), c.rank(second)
		switch {
		case slot == 0:
			return mixedIf(axis == a-1, axis+max(b-a, 0))
		case slot != second || b == 1 || axis == b-2:
			return axisMixed
		case a == 1:
			return min(axis, b-2)
		}
		return axis + max(a-b, 0)
	}
}

func fusedMatMulAxisMap(c *call, slot, axis int) int {
	c.stopUnless(!c.flag("transBatchA") && !c.flag("transBatchB") && slot < 2)
	return matMulAxisMap(1)(c, slot, slices.Index(fusedAxes(c, slot), axis))
}

func gemmAxisMap(second, bias int) axisMap {
	return func(c *call, slot, axis int) int {
		switch slot {
		case 0:
			return mixedIf((axis == 1) != c.flag("transA"), 0)
		case second:
			return mixedIf((axis == 0) != c.flag("transB"), 1)
		}
		return mixedIf(slot != bias, axis+2-c.rank(slot))
	}
}

func einsumAxisMap(c *call, slot, axis int) int {
	equation := einsumEquation(c)
	labels := equation.Inputs[slot]
	isDiagonal := slices.Contains(labels[:axis], labels[axis]) || slices.Contains(labels[axis+1:], labels[axis])
	return mixedIf(isDiagonal, slices.Index(equation.Output, labels[axis]))
}

func recurrentAxisMap(c *call, slot, axis int) int {
	const sequenceLengths, initialHidden, initialCell = 4, 5, 6
	from, to := 1, 2
	if c.flag("layout") {
		from, to = 0, 0
	}
	isBatch := slot == sequenceLengths || axis == from && (slot == 0 || slot == initialHidden || slot == initialCell)
	return mixedIf(!isBatch, to)
}

func attentionAxisMap(c *call, slot, axis int) int {
	const mask = 3
	return mixedIf(axis > 0 || slot == mask && c.rank(mask) < 4, 0)
}

// fusedAttentionAxisMap stops early for a node with a past state, an attention bias, or a mask of sequence lengths.
func fusedAttentionAxisMap(c *call, slot, axis int) int {
	const mask, past, bias = 3, 4, 5
	c.stopUnless(!c.hasInput(past) && !c.hasInput(bias) && (!c.hasInput(mask) || c.rank(mask) > 1))
	return batchFirst(0, mask)(c, slot, axis)
}

// rotaryAxisMap treats axis 0 of the cos and sin caches as the batch only if there are no position ids.
func rotaryAxisMap(c *call, slot, axis int) int {
	const positions = 3
	return mixedIf(axis > 0 || slot != 0 && slot != positions && c.hasInput(positions), 0)
}
