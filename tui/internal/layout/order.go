package layout

import (
	"cmp"
	"slices"
)

// order arranges each layer so that few links cross. Long connectors start out on the
// left, since labels stand on the right.
func (b *builder) order() {
	seen := map[*vertex]bool{}
	var visit func(*vertex)
	visit = func(v *vertex) {
		if seen[v] {
			return
		}
		for len(b.layers) <= v.Layer {
			b.layers = append(b.layers, nil)
		}
		seen[v], v.rank, b.layers[v.Layer] = true, len(b.layers[v.Layer]), append(b.layers[v.Layer], v)
		for _, bends := range []bool{true, false} {
			for _, l := range v.down {
				if l.to.bend == bends {
					visit(l.to)
				}
			}
		}
	}
	for _, v := range b.vertices {
		visit(v)
	}
	best, fewest := b.snapshot(), b.crossings()
	for round := 0; round < 8 && fewest > 0; round++ {
		b.sweep(round%2 == 1)
		if crossings := b.crossings(); crossings < fewest {
			best, fewest = b.snapshot(), crossings
		}
	}
	b.layers = best
	for _, layer := range b.layers {
		renumber(layer)
	}
}

func renumber(layer []*vertex) {
	for rank, v := range layer {
		v.rank = rank
	}
}

func (b *builder) snapshot() [][]*vertex {
	layers := make([][]*vertex, len(b.layers))
	for i, layer := range b.layers {
		layers[i] = slices.Clone(layer)
	}
	return layers
}

// sweep sorts each layer by where its neighbours on one side are. A vertex
// without any there stays beside the one before it.
func (b *builder) sweep(downwards bool) {
	for i := range b.layers {
		layer := b.layers[len(b.layers)-1-i]
		if downwards {
			layer = b.layers[i]
		}
		previous := -1.0
		for _, v := range layer {
			links, sum := v.down, 0
			if downwards {
				links = v.above
			}
			for _, l := range links {
				sum += l.from.rank + l.to.rank - v.rank
			}
			if len(links) > 0 {
				previous = float64(sum) / float64(len(links))
			}
			v.weight = previous
		}
		slices.SortStableFunc(layer, func(x, y *vertex) int { return cmp.Compare(x.weight, y.weight) })
		renumber(layer)
	}
}

func (b *builder) crossings() (count int) {
	var ends []int
	for _, layer := range b.layers {
		ends = ends[:0]
		for _, v := range layer {
			before := len(ends)
			for _, l := range v.down {
				for _, end := range ends[:before] {
					if end > l.to.rank {
						count++
					}
				}
				ends = append(ends, l.to.rank)
			}
		}
	}
	return count
}
