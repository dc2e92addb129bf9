package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
)

// contribKernels covers onnxruntime's small contrib operators, most of which predate the standard ones.
func contribKernels() family {
	return family{
		"GatherND": indexingKernels()["GatherND"],
		"Trilu":    trilu,
		"Range": func(c *call) {
			if !c.hasInput(2) {
				c.inputs = append(c.inputs[:2:2], array.Of([]int64{1}))
			}
			generatorKernels()["Range"](c)
		},
		"ExpandDims": func(c *call) {
			shape := c.in(0).Shape
			c.reshapeTo(slices.Insert(slices.Clone(shape), c.axis(c.scalarInt(1), len(shape)+1), 1))
		},
		"Inverse": inverse,
		"CDist":   cdist,
	}
}

// inverse is Gauss-Jordan elimination with partial pivoting. A singular matrix gives infinities and NaN.
func inverse(c *call) {
	x, n := squareMatrices(c)
	y := zeroTensor[float64](c, x.shape...)
	c.parallelFor(len(y.data)/max(n*n, 1), n*n*n, func(i int) {
		first, end := i*n, (i+1)*n
		for k := range n {
			y.row(first+k, n)[k] = 1
		}
		for k := range n {
			c.checkCancelled()
			pivot := first + k
			for r := pivot + 1; r < end; r++ {
				if math.Abs(x.row(r, n)[k]) > math.Abs(x.row(pivot, n)[k]) {
					pivot = r
				}
			}
			eliminate(x, y, first, k, pivot)
		}
	})
	c.setResult(0, y)
}

// eliminate is one Gauss-Jordan step. It turns column k of a matrix in x into column k of the identity, and applies the same row operations
// to y. The matrix starts at the row first.
func eliminate(x, y tensor[float64], first, k, pivot int) {
	n := x.shape[len(x.shape)-1]
	divisor := x.row(pivot, n)[k]
	for _, t := range []tensor[float64]{x, y} {
		to, from := t.row(first+k, n), t.row(pivot, n)
		for j := range to {
			from[j], to[j] = to[j], from[j]/divisor
		}
	}
	for r := first; r < first+n; r++ {
		if factor := -x.row(r, n)[k]; r != first+k {
			addScaled(x.row(r, n), x.row(first+k, n), factor)
			addScaled(y.row(r, n), y.row(first+k, n), factor)
		}
	}
}

func cdist(c *call) {
	metric := c.Text("metric")
	if metric != "sqeuclidean" && metric != "euclidean" {
		c.unsupported("with the metric " + metric)
	}
	a := as[float64](c, c.inOfRank(0, 2))
	rows, size := c.inOfRank(1, 2).Shape[0], a.shape[1]
	b, y := as[float64](c, c.inOfShape(1, rows, size)), zeroTensor[float64](c, a.shape[0], rows)
	c.parallelFor(len(y.data), size, func(i int) {
		y.data[i] = squaredDistance(a.row(i/rows, size), b.row(i%rows, size))
		if metric == "euclidean" {
			y.data[i] = math.Sqrt(y.data[i])
		}
	})
	c.setResult(0, y)
}
