package layout

import (
	"cmp"
	"slices"
)

// reduceCrossings orders each layer with the barycentre heuristic. Long edges start on the left, because labels are on the right.
func (b *builder) reduceCrossings() {
	seen := map[*vertex]bool{}
	var visit func(*vertex)
	visit = func(v *vertex) {
		if seen[v] {
			return
		}
		for len(b.layers) <= v.Layer {
			b.layers = append(b.layers, nil)
		}
		seen[v], v.order, b.layers[v.Layer] = true, len(b.layers[v.Layer]), append(b.layers[v.Layer], v)
		for _, dummies := range []bool{true, false} {
			for _, seg := range v.out {
				if seg.to.isDummy == dummies {
					visit(seg.to)
				}
			}
		}
	}
	for _, v := range b.vertices {
		visit(v)
	}
	best, fewest := b.cloneLayers(), b.countCrossings()
	for round := 0; round < 8 && fewest > 0; round++ {
		b.sweep(round%2 == 1)
		if crossings := b.countCrossings(); crossings < fewest {
			best, fewest = b.cloneLayers(), crossings
		}
	}
	b.layers = best
	for _, layer := range b.layers {
		renumber(layer)
	}
}

func renumber(layer []*vertex) {
	for position, v := range layer {
		v.order = position
	}
}

func (b *builder) cloneLayers() [][]*vertex {
	layers := make([][]*vertex, len(b.layers))
	for i, layer := range b.layers {
		layers[i] = slices.Clone(layer)
	}
	return layers
}

// sweep sorts each layer by the barycentre of each vertex's neighbours on one side. A vertex without such neighbours stays beside the
// vertex before it.
func (b *builder) sweep(downwards bool) {
	for i := range b.layers {
		layer := b.layers[len(b.layers)-1-i]
		if downwards {
			layer = b.layers[i]
		}
		previous := -1.0
		for _, v := range layer {
			segments, sum := v.out, 0
			if downwards {
				segments = v.in
			}
			for _, seg := range segments {
				sum += seg.from.order + seg.to.order - v.order
			}
			if len(segments) > 0 {
				previous = float64(sum) / float64(len(segments))
			}
			v.barycentre = previous
		}
		slices.SortStableFunc(layer, func(x, y *vertex) int { return cmp.Compare(x.barycentre, y.barycentre) })
		renumber(layer)
	}
}

func (b *builder) countCrossings() (count int) {
	var ends []int
	for _, layer := range b.layers {
		ends = ends[:0]
		for _, v := range layer {
			before := len(ends)
			for _, seg := range v.out {
				for _, end := range ends[:before] {
					if end > seg.to.order {
						count++
					}
				}
				ends = append(ends, seg.to.order)
			}
		}
	}
	return count
}
