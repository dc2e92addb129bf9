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
	visit = func(k *block) {
		if !seen[k] {
			seen[k] = true
			for _, g := range k.left {
				visit(g.block)
			}
			sorted = append(sorted, k)
		}
	}
	for _, k := range all {
		visit(k)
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
	for i, k := range blocks {
		for _, g := range k.left {
			k.x = max(k.x, g.x+g.cells)
		}
		leftmost[i] = k.x
	}
	width := slices.Max(leftmost)
	for _, k := range slices.Backward(blocks) {
		k.x = width
		for _, g := range k.right {
			k.x = min(k.x, g.x-g.cells)
		}
	}
	for i, k := range blocks {
		k.x = (k.x + leftmost[i]) / 2
	}
}

// relax moves a block towards the mean position of its neighbours, as far as there is room.
func (k *block) relax() {
	if len(k.neighbours) == 0 {
		return
	}
	sum, low, high := 0, math.MinInt, math.MaxInt
	for _, other := range k.neighbours {
		sum += other.x
	}
	for _, g := range k.left {
		low = max(low, g.x+g.cells)
	}
	for _, g := range k.right {
		high = min(high, g.x-g.cells)
	}
	k.x = min(max(sum/len(k.neighbours), low), high)
}
