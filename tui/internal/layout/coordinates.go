package layout

import (
	"cmp"
	"math"
	"slices"
)

// A block is a set of vertically aligned vertices, joined by straight segments.
type block struct {
	members     []*vertex
	x           int
	left, right []separation
	neighbours  []*block // the blocks at the other ends of its segments that are not straight
}

// A separation is the minimum distance to an adjacent block.
type separation struct {
	*block
	cells int
}

// assignX gives every vertex its width and X coordinate.
func (b *builder) assignX() {
	for _, v := range b.vertices {
		if ports := max(len(v.in), len(netsOf(v.out))); !v.isDummy && ports > 1 {
			v.Width = max(v.Width, 2*ports+3)
		}
	}
	for _, layer := range b.layers {
		straighten(layer)
	}
	blocks := b.blocks()
	pack(blocks)
	for round := range 12 {
		for i := range blocks {
			blocks[[]int{i, len(blocks) - 1 - i}[round%2]].relax()
		}
	}
	for _, v := range b.vertices {
		v.X = v.block.x - v.Width/2
	}
}

// netsOf returns the distinct nets of some segments, in order of first appearance.
func netsOf(segments []*segment) (nets []int) {
	for _, seg := range segments {
		if !slices.Contains(nets, seg.net) {
			nets = append(nets, seg.net)
		}
	}
	return nets
}

// straighten chooses the segments below a layer that are vertical: at most one at each vertex, and none that cross.
func straighten(layer []*vertex) {
	var candidates, chosen []*segment
	for _, v := range layer {
		candidates = append(candidates, v.out...)
	}
	scores := make(map[*segment]int, len(candidates))
	for _, seg := range candidates {
		scores[seg] = straightPriority(seg)
	}
	slices.SortStableFunc(candidates, func(x, y *segment) int { return cmp.Compare(scores[y], scores[x]) })
	for _, seg := range candidates {
		conflicts := func(other *segment) bool { return (seg.from.order-other.from.order)*(seg.to.order-other.to.order) <= 0 }
		if !slices.ContainsFunc(chosen, conflicts) {
			seg.straight, chosen = true, append(chosen, seg)
		}
	}
}

// straightPriority ranks the segments of long edges first, and then those between boxes, preferring the middle one of several branches.
func straightPriority(seg *segment) int {
	isItem := func(v *vertex) bool { return v.Item != NoItem }
	switch {
	case seg.from.isDummy && seg.to.isDummy:
		return 1000
	case !isItem(seg.from) && !seg.from.isDummy || !isItem(seg.to) && !seg.to.isDummy:
		return 0
	case seg.from.isDummy || seg.to.isDummy:
		return 1
	}
	offCentre := 0
	for _, other := range seg.from.out {
		if isItem(other.to) {
			offCentre += cmp.Compare(other.to.order, seg.to.order)
		}
	}
	score := 500 - 2*max(offCentre, -offCentre)
	offCentre = 0
	for _, other := range seg.to.in {
		if isItem(other.from) {
			offCentre += cmp.Compare(other.from.order, seg.from.order)
		}
	}
	return score - 2*max(offCentre, -offCentre)
}

// blocks returns the blocks, sorted so that each comes after the blocks on its left.
func (b *builder) blocks() (sorted []*block) {
	var all []*block
	for _, layer := range b.layers {
		for i, v := range layer {
			if up := slices.IndexFunc(v.in, func(seg *segment) bool { return seg.straight }); up >= 0 {
				v.block = v.in[up].from.block
			} else {
				v.block = &block{}
				all = append(all, v.block)
			}
			v.block.members = append(v.block.members, v)
			for _, seg := range v.in {
				if !seg.straight {
					v.block.neighbours = append(v.block.neighbours, seg.from.block)
					seg.from.block.neighbours = append(seg.from.block.neighbours, v.block)
				}
			}
			if i > 0 {
				left, cells := layer[i-1], b.distance(layer[i-1], v)
				v.block.left = append(v.block.left, separation{left.block, cells})
				left.block.right = append(left.block.right, separation{v.block, cells})
			}
		}
	}
	seen := map[*block]bool{}
	var visit func(*block)
	visit = func(blk *block) {
		if !seen[blk] {
			seen[blk] = true
			for _, gap := range blk.left {
				visit(gap.block)
			}
			sorted = append(sorted, blk)
		}
	}
	for _, blk := range all {
		visit(blk)
	}
	return sorted
}

// distance returns how far apart the centres of two neighbours must be.
func (b *builder) distance(left, right *vertex) int {
	between := 2
	if left.isDummy && right.isDummy {
		between = 1
	} else if left.Item != NoItem {
		between += b.spacing.Label
	}
	return left.Width - left.Width/2 + between + right.Width/2
}

// pack puts each block midway between its leftmost and rightmost possible positions.
func pack(blocks []*block) {
	leftmost := make([]int, len(blocks))
	for i, blk := range blocks {
		for _, gap := range blk.left {
			blk.x = max(blk.x, gap.x+gap.cells)
		}
		leftmost[i] = blk.x
	}
	width := slices.Max(leftmost)
	for _, blk := range slices.Backward(blocks) {
		blk.x = width
		for _, gap := range blk.right {
			blk.x = min(blk.x, gap.x-gap.cells)
		}
	}
	for i, blk := range blocks {
		blk.x = (blk.x + leftmost[i]) / 2
	}
}

// relax moves a block towards the mean position of its neighbours, as far as there is room.
func (blk *block) relax() {
	if len(blk.neighbours) == 0 {
		return
	}
	sum, low, high := 0, math.MinInt, math.MaxInt
	for _, other := range blk.neighbours {
		sum += other.x
	}
	for _, gap := range blk.left {
		low = max(low, gap.x+gap.cells)
	}
	for _, gap := range blk.right {
		high = min(high, gap.x-gap.cells)
	}
	blk.x = min(max(sum/len(blk.neighbours), low), high)
}
