package infer

import (
	"slices"
	"strings"
)

// matMulRoute takes the slot of the second matrix.
func matMulRoute(second int) route {
	return func(c *call, slot, axis int) int {
		a, b := c.rank(0), c.rank(second)
		switch {
		case slot == 0:
			return unless(axis == a-1, axis+max(b-a, 0))
		case slot != second || b == 1 || axis == b-2:
			return mixed
		case a == 1:
			return min(axis, b-2)
		}
		return axis + max(a-b, 0)
	}
}

func fusedMatMulRoute(c *call, slot, axis int) int {
	c.need(!c.flag("transBatchA") && !c.flag("transBatchB") && slot < 2)
	if rank := c.rank(slot); rank > 1 && axis >= rank-2 && c.flag([]string{"transA", "transB"}[slot]) {
		axis = 2*rank - 3 - axis // the other of the last two
	}
	return matMulRoute(1)(c, slot, axis)
}

func gemmRoute(second, bias int) route {
	return func(c *call, slot, axis int) int {
		switch slot {
		case 0:
			return unless((axis == 1) != c.flag("transA"), 0)
		case second:
			return unless((axis == 0) != c.flag("transB"), 1)
		}
		return unless(slot != bias, axis+2-c.rank(slot))
	}
}

func einsumRoute(c *call, slot, axis int) int {
	terms, result := einsumTerms(c)
	spanned := func(slot int) int { return c.rank(slot) - len(terms[slot]) + 1 }
	widest := 0
	for other, term := range terms {
		if strings.ContainsRune(term, ellipsis) {
			widest = max(widest, spanned(other))
		}
	}
	// The axes under an ellipsis get labels of their own, counted from the right.
	spell := func(term string, count int) []rune {
		var labels []rune
		for i := range count {
			labels = append(labels, rune(0x100+count-i))
		}
		return []rune(strings.Replace(term, string(ellipsis), string(labels), 1))
	}
	labels := spell(terms[slot], spanned(slot))
	return unless(strings.Count(string(labels), string(labels[axis])) > 1, slices.Index(spell(result, widest), labels[axis]))
}

func recurrentRoute(c *call, slot, axis int) int {
	const sequenceLengths, initialHidden, initialCell = 4, 5, 6
	from, to := 1, 2
	if c.flag("layout") {
		from, to = 0, 0
	}
	isBatch := slot == sequenceLengths || axis == from && (slot == 0 || slot == initialHidden || slot == initialCell)
	return unless(!isBatch, to)
}

func attentionRoute(c *call, slot, axis int) int {
	const mask = 3
	return unless(axis > 0 || slot == mask && c.rank(mask) < 4, 0)
}

// fusedAttentionRoute leaves out a past state, a bias on the scores and masks that are lists of positions.
func fusedAttentionRoute(c *call, slot, axis int) int {
	const mask, past, bias = 3, 4, 5
	c.need(!c.has(past) && !c.has(bias) && (!c.has(mask) || c.rank(mask) > 1))
	return batchFirst(0, mask)(c, slot, axis)
}

// rotaryRoute knows that without position ids, the caches have a batch.
func rotaryRoute(c *call, slot, axis int) int {
	const positions = 3
	return unless(axis > 0 || slot != 0 && slot != positions && c.has(positions), 0)
}
