package layout

import (
	"cmp"
	"math"
	"slices"
)

// A block is vertices that stand in one column, joined by straight links.
type block struct {
	members     []*vertex
	x           int
	left, right []gap
	pulls       []*block // the other ends of its links that are not straight
}

// A gap is the least distance to a block beside another.
type gap struct {
	*block
	cells int
}

// place gives every vertex its columns.
func (b *builder) place() {
	for _, v := range b.vertices {
		if ports := max(len(v.above), countNets(v.down)); !v.bend && ports > 1 {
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

func countNets(links []*link) int {
	var nets []int
	for _, l := range links {
		if !slices.Contains(nets, l.net) {
			nets = append(nets, l.net)
		}
	}
	return len(nets)
}

// straighten chooses the links below a layer that run straight down: at most one
// at each vertex, and none across another.
func straighten(layer []*vertex) {
	var candidates, chosen []*link
	for _, v := range layer {
		candidates = append(candidates, v.down...)
	}
	scores := make(map[*link]int, len(candidates))
	for _, l := range candidates {
		scores[l] = straightness(l)
	}
	slices.SortStableFunc(candidates, func(x, y *link) int { return cmp.Compare(scores[y], scores[x]) })
	for _, l := range candidates {
		if !slices.ContainsFunc(chosen, func(other *link) bool { return (l.from.rank-other.from.rank)*(l.to.rank-other.to.rank) <= 0 }) {
			l.straight, chosen = true, append(chosen, l)
		}
	}
}

// straightness keeps long connectors straight first, and then the path through the
// boxes, preferring the middle one of several branches.
func straightness(l *link) int {
	isItem := func(v *vertex) bool { return v.Item != Nowhere }
	switch {
	case l.from.bend && l.to.bend:
		return 1000
	case !isItem(l.from) && !l.from.bend || !isItem(l.to) && !l.to.bend:
		return 0
	case l.from.bend || l.to.bend:
		return 1
	}
	offCentre := 0
	for _, other := range l.from.down {
		if isItem(other.to) {
			offCentre += cmp.Compare(other.to.rank, l.to.rank)
		}
	}
	score := 500 - 2*max(offCentre, -offCentre)
	offCentre = 0
	for _, other := range l.to.above {
		if isItem(other.from) {
			offCentre += cmp.Compare(other.from.rank, l.from.rank)
		}
	}
	return score - 2*max(offCentre, -offCentre)
}

// blocks returns them so that each comes after those on its left.
func (b *builder) blocks() (sorted []*block) {
	var all []*block
	for _, layer := range b.layers {
		for i, v := range layer {
			if up := slices.IndexFunc(v.above, func(l *link) bool { return l.straight }); up >= 0 {
				v.block = v.above[up].from.block
			} else {
				v.block = &block{}
				all = append(all, v.block)
			}
			v.block.members = append(v.block.members, v)
			for _, l := range v.above {
				if !l.straight {
					v.block.pulls, l.from.block.pulls = append(v.block.pulls, l.from.block), append(l.from.block.pulls, v.block)
				}
			}
			if i > 0 {
				left, cells := layer[i-1], b.distance(layer[i-1], v)
				v.block.left, left.block.right = append(v.block.left, gap{left.block, cells}), append(left.block.right, gap{v.block, cells})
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
	if left.bend && right.bend {
		between = 1
	} else if left.Item != Nowhere {
		between += b.spacing.Label
	}
	return left.Width - left.Width/2 + between + right.Width/2
}

// pack puts each block midway between the furthest left and right that it can go.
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

// relax moves a block towards those that it is linked to, as far as there is room.
func (k *block) relax() {
	if len(k.pulls) == 0 {
		return
	}
	sum, low, high := 0, math.MinInt, math.MaxInt
	for _, other := range k.pulls {
		sum += other.x
	}
	for _, g := range k.left {
		low = max(low, g.x+g.cells)
	}
	for _, g := range k.right {
		high = min(high, g.x-g.cells)
	}
	k.x = min(max(sum/len(k.pulls), low), high)
}
