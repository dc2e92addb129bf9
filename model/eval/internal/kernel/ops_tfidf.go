package kernel

import (
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
)

// An ngramTrie is a trie of n-grams. Prefixes are numbered from 1, and the empty prefix is 0. An item is an index into the pool.
type ngramTrie struct {
	children map[[2]int]int // by prefix and next item
	columns  map[int]int    // where a prefix that is a wanted n-gram is counted
}

// readNgrams reads those n-grams of the pool that have a wanted length.
func readNgrams(c *call, pool []int, columns []int64, shortest, longest int) ngramTrie {
	trie := ngramTrie{map[[2]int]int{}, map[int]int{}}
	starts := append(c.Ints("ngram_counts"), int64(len(pool)))
	c.require(slices.IsSorted(starts) && starts[0] >= 0, "its ngram_counts must be increasing positions in its pool of %d items", len(pool))
	for length := 1; length < len(starts); length++ {
		items := pool[starts[length-1]:starts[length]]
		count := len(items) / length
		c.require(len(items)%length == 0, "its pool has %d items for n-grams of length %d, which is not a multiple", len(items), length)
		c.require(count <= len(columns), "its pool has more n-grams than its attribute ngram_indexes has values")
		if length >= shortest && length <= longest {
			c.serialFor(count, 64*length, func(i int) {
				if !trie.add(items[i*length:][:length], int(columns[i])) {
					c.fail("its pool has an n-gram of length %d twice", length)
				}
			})
		}
		columns = columns[count:]
	}
	return trie
}

// add reports whether the n-gram is new.
func (t ngramTrie) add(ngram []int, column int) bool {
	prefix := 0
	for _, item := range ngram {
		step := [2]int{prefix, item}
		if t.children[step] == 0 {
			number := len(t.children) + 1
			t.children[step] = number
		}
		prefix = t.children[step]
	}
	_, repeated := t.columns[prefix]
	t.columns[prefix] = column
	return !repeated
}

// count counts the n-grams that start at items[0] and whose items are the given distance apart. A single item counts only at distance 1.
func (t ngramTrie) count(counts []float32, items []int, distance int) {
	for at, prefix := 0, 0; at < len(items); at += distance {
		if prefix = t.children[[2]int{prefix, items[at]}]; prefix == 0 {
			return
		}
		if column, wanted := t.columns[prefix]; wanted && (at > 0 || distance == 1) {
			counts[column]++
		}
	}
}

func tfIdfVectorizer(c *call) {
	x, pool, columns := c.samples(), c.requiredVector("pool_strings", "pool_int64s"), as[int64](c, c.requiredVector("ngram_indexes")).data
	if array.IsReal(x.Elem) && array.IsReal(pool.Elem) {
		x = c.cast(x, pool.Elem)
	}
	shortest, longest, skips := c.positiveInt("min_gram_length"), c.positiveInt("max_gram_length"), c.Int("max_skip_count")
	c.require(shortest <= longest, "its min_gram_length is %d, which is more than its max_gram_length of %d", shortest, longest)
	c.require(skips >= 0, "its attribute max_skip_count is %d, and must not be negative", skips)
	c.require(slices.Min(columns) >= 0 && slices.Max(columns) < 1<<40, "its attribute ngram_indexes must hold positions in the output")
	trie, items := readNgrams(c, c.findKeys(pool, pool), columns, shortest, longest), c.findKeys(x, pool)
	length, width := x.Shape[1], int(slices.Max(columns))+1
	y, distances := zeroTensor[float32](c, c.in(0).Shape.With(c.in(0).Rank()-1, width)...), int(min(skips, int64(length)))+1
	cost := 32 * distances * min(longest, length)
	c.parallelFor(x.Shape[0], length*cost, func(i int) {
		row := items[i*length:][:length]
		c.serialFor(length, cost, func(start int) {
			for distance := range distances {
				trie.count(y.row(i, width), row[start:], distance+1)
			}
		})
	})
	c.set(0, weighNgrams(c, y, width).array())
}

// weighNgrams applies the weights in output order, as onnxruntime and ONNX's reference evaluator do. The specification says pool order.
func weighNgrams(c *call, counts tensor[float32], width int) tensor[float32] {
	mode, weights := c.enumAttribute("mode", "TF", "IDF", "TFIDF"), c.Floats("weights")
	if mode == "IDF" {
		counts = mapEach(c, counts, func(count float32) float32 { return min(count, 1) })
	}
	if mode == "TF" || len(weights) == 0 {
		return counts
	}
	c.require(len(weights) >= width, "it has %d weights for an output of %d columns", len(weights), width)
	return zipRuns(c, counts, tensor[float32]{array.Shape{width}, weights[:width]}, simd.Multiply[float32])
}
