package kernel

import (
	"math"
	"slices"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/simd"
	"onnxtui/model/eval/internal/gemm"
)

// An attention computes scaled dot-product attention. Every attention operator builds one.
type attention[T array.Float] struct {
	*call
	queries, keys, values tensor[T] // each is [batch, heads, length, head size]

	// visible gives the keys whose scores are computed. The others get no weight.
	visible keyRange

	// steps turn a query's dot products into its weights, in order.
	steps []func(scoreRow[T])
}

// A keyRange returns the range of keys that one query attends to.
type keyRange func(batch, query int) (from, to int)

// A scoreRow holds one query's scores for the consecutive keys that start at firstKey.
type scoreRow[T array.Float] struct {
	batch, head, query, firstKey int
	scores                       []T
}

// start returns where the row begins in a view of [batch, heads, queries, keys].
func (r scoreRow[T]) start(view array.Layout) int {
	return view.Offset + r.batch*view.Strides[0] + r.head*view.Strides[1] + r.query*view.Strides[2] + r.firstKey*view.Strides[3]
}

// newAttention takes arrays of [batch, heads, length, head size]. Its first step scales the scores.
func newAttention[T array.Float](c *call, queries, keys, values *array.Array) *attention[T] {
	q, k, v := queries.Shape, keys.Shape, values.Shape
	c.require(q[0] == k[0] && q[3] == k[3] && slices.Equal(k[:3], v[:3]),
		"its queries %s, keys %s and values %s do not fit together, as [batch,heads,length,head size]", q, k, v)
	c.require(k[1] > 0 && q[1]%k[1] == 0, "its %d query heads are not a multiple of its %d key heads", q[1], k[1])
	a := &attention[T]{call: c, queries: as[T](c, queries), keys: as[T](c, keys), values: as[T](c, values)}
	a.visible = func(int, int) (from, to int) { return 0, k[2] }
	scale := T(c.attentionScale(q[3]))
	a.addStep(func(r scoreRow[T]) { simd.Affine(r.scores, r.scores, scale, 0) })
	return a
}

// attentionScale returns the attribute "scale", or the default 1/sqrt(headSize). A scale of 0 also means the default, except in
// the standard Attention and FlexAttention.
func (c *call) attentionScale(headSize int) float64 {
	scale, given := c.Attr("scale")
	if given && (scale.Float() != 0 || !c.Schema.RuntimeOnly() && c.OpType() != "LinearAttention") {
		return float64(scale.Float())
	}
	return 1 / math.Sqrt(float64(max(headSize, 1)))
}

func (a *attention[T]) addStep(step func(scoreRow[T])) { a.steps = append(a.steps, step) }

// scoreShape returns [batch, heads, queries, keys].
func (a *attention[T]) scoreShape() array.Shape { return a.queries.shape.With(3, a.keys.shape[2]) }

// Scores exist for one block of queries at a time on each thread, so memory does not grow with the square of the length.
const maxQueriesPerBlock, scoresPerBlock = 64, 1 << 18

// run returns the weighted values, as [batch, heads, queries, head size]. The query heads that share a key head are treated as
// one long list of queries, so keys and values are never repeated.
func (a *attention[T]) run() *array.Array {
	y := zeroTensor[T](a.call, a.queries.shape.With(3, a.values.shape[3])...)
	if a.scoreShape().Len() == 0 {
		return y.array()
	}
	groups, keyCount := a.keys.shape[:2].Len(), a.keys.shape[2]
	perGroup := a.queries.shape[:3].Len() / groups
	perBlock := min(max(scoresPerBlock/keyCount, 1), maxQueriesPerBlock, perGroup)
	blocks := (perGroup + perBlock - 1) / perBlock
	buffers := make(chan []T, min(a.threads(), groups*blocks))
	for range cap(buffers) {
		buffers <- zeroTensor[T](a.call, perBlock, keyCount).data
	}
	a.parallelFor(groups*blocks, perBlock*keyCount*(a.keys.shape[3]+a.values.shape[3]+16), func(task int) {
		buffer, group, done := <-buffers, task/blocks, task%blocks*perBlock
		a.runBlock(y, buffer, group, group*perGroup+done, min(perBlock, perGroup-done))
		buffers <- buffer
	})
	return y.array()
}

// runBlock computes consecutive rows of y that share the keys of one group.
func (a *attention[T]) runBlock(y tensor[T], buffer []T, group, firstRow, rows int) {
	heads, length, keyCount := a.queries.shape[1], a.queries.shape[2], a.keys.shape[2]
	batch, first, end := group/a.keys.shape[1], keyCount, 0
	for row := firstRow; row < firstRow+rows; row++ {
		from, to := a.visible(batch, row%length)
		first, end = min(first, from), max(end, to)
	}
	width := end - first
	if width <= 0 {
		return
	}
	matrix := func(t tensor[T], start, count int) gemm.Matrix[T] {
		return gemm.RowMajor(t.data[start*t.shape[3]:][:count*t.shape[3]], count, t.shape[3])
	}
	keys, values := matrix(a.keys, group*keyCount+first, width), matrix(a.values, group*keyCount+first, width)
	block := buffer[:rows*width]
	gemm.Multiply(a.scheduler(), gemm.Product[T]{Out: block, A: matrix(a.queries, firstRow, rows), B: keys.Transposed(), Overwrite: true})
	for i := range rows {
		row, scores := firstRow+i, block[i*width:][:width]
		from, to := a.visible(batch, row%length)
		clear(scores[:from-first])
		clear(scores[to-first:])
		for _, step := range a.steps {
			step(scoreRow[T]{batch, row / length % heads, row % length, from, scores[from-first : to-first]})
		}
	}
	gemm.Multiply(a.scheduler(), gemm.Product[T]{Out: matrix(y, firstRow, rows).Data, A: gemm.RowMajor(block, rows, width), B: values})
}
