package kernel

import (
	"cmp"
	"math"
	"slices"

	"onnxtui/model/eval/internal/gemm"
)

// A routing sends each token to k experts. A route is one such pair, and has the index token*k + choice.
type routing struct {
	weights []float32 // of each route
	places  []int     // of each route, once they are sorted by expert
	starts  []int     // each expert's first place, and then the number of routes
}

// mixtureOfExperts takes the forms that onnxruntime's CPU kernel takes.
func mixtureOfExperts(c *call) {
	if c.has(6) || c.has(7) || c.Flag("use_sparse_mixer") {
		c.unsupported("with a third layer or the sparse mixer")
	}
	x, k := c.inOfLeastRank(0, 2), c.positive("k")
	tokens, hidden, experts := x.Shape[:x.Rank()-1].Len(), x.Shape[x.Rank()-1], c.inOfRank(1, 2).Shape[1]
	c.require(k <= experts && hidden > 0, "it cannot send %s to %d of %d experts", c.operand(0), k, experts)
	r := route(c, as[float32](c, c.inOfShape(1, tokens, experts)), k)
	sources := scratch[int](c, tokens, k)
	c.each(len(sources), 4, func(i int) { sources[r.places[i]] = i / k })

	inner := c.inOfRank(4, 3).Shape[1:].Len() / hidden
	width, activate := expertActivation(c, inner)
	expanded := r.layer(c, 2, as[float32](c, c.take(x, sources, hidden, len(sources), hidden)), width)
	results := r.layer(c, 4, mapRows(c, expanded, 1, inner, activate), hidden)

	y := newTensor[float32](c, x.Shape...)
	c.each(tokens, k*hidden, func(token int) {
		for i := token * k; i < (token+1)*k; i++ {
			addScaled(y.row(token, hidden), results.row(r.places[i], hidden), r.weights[i])
		}
	})
	c.result(0, y)
}

// route chooses each token's likeliest experts. Of two that are as likely, it prefers the later one.
func route(c *call, logits tensor[float32], k int) routing {
	tokens, experts := logits.shape[0], logits.shape[1]
	chances, normalize := mapRows(c, logits, 1, experts, softmaxRow[float32]), c.Flag("normalize_routing_weights")
	r := routing{newTensor[float32](c, tokens, k).data, scratch[int](c, tokens, k), scratch[int](c, experts+1)}
	chosen, order := scratch[int](c, tokens, k), scratch[int](c, experts)
	c.eachInOrder(tokens, 16*experts, func(token int) {
		row, weights := chances.row(token, experts), r.weights[token*k:][:k]
		for expert := range order {
			order[expert] = expert
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(row[b], row[a]), b-a) })
		for choice, expert := range order[:k] {
			weights[choice], chosen[token*k+choice], r.places[token*k+choice] = row[expert], expert, r.starts[expert+1]
			r.starts[expert+1]++
		}
		for choice, total := 0, sumOf[float32](weights); normalize && choice < k; choice++ {
			weights[choice] /= total
		}
	})
	for expert := range experts {
		r.starts[expert+1] += r.starts[expert]
	}
	c.each(len(chosen), 4, func(i int) { r.places[i] += r.starts[chosen[i]] })
	return r
}

// layer applies each expert's weights at a slot, and its bias at the next, to its own rows.
// The weights are stored as [experts, outputs, inputs], even where older models declare the last two axes swapped.
func (r routing) layer(c *call, slot int, x tensor[float32], outputs int) tensor[float32] {
	experts, inputs := len(r.starts)-1, x.shape[1]
	if !slices.Equal(c.in(slot).Shape, []int{experts, inputs, outputs}) {
		c.inOfShape(slot, experts, outputs, inputs)
	}
	weights, bias, y := input[float32](c, slot), newTensor[float32](c, experts, outputs), newTensor[float32](c, x.shape[0], outputs)
	if c.has(slot + 1) {
		bias = as[float32](c, c.inOfShape(slot+1, experts, outputs))
	}
	for expert := range experts {
		first, end := r.starts[expert], r.starts[expert+1]
		c.each(end-first, outputs, func(i int) { copy(y.row(first+i, outputs), bias.row(expert, outputs)) })
		gemm.Multiply(c.scheduler(), gemm.Product[float32]{
			Out: y.data[first*outputs : end*outputs],
			A:   gemm.RowMajor(x.data[first*inputs:], end-first, inputs),
			B:   gemm.RowMajor(weights.row(expert, outputs*inputs), outputs, inputs).Transposed(),
		})
	}
	return y
}

// expertActivation returns the function between an expert's layers, and how many inputs it needs for its outputs.
func expertActivation(c *call, outputs int) (inputs int, activate func(out, row []float32)) {
	name := c.choice("activation_type", "relu", "gelu", "silu", "identity", "swiglu")
	if name != "swiglu" {
		return outputs, map[string]func(out, row []float32){
			"relu": runOf[float32](activations["Relu"], 0, 0), "gelu": runOf[float32](tanhGelu, 0, 0), "silu": silu(),
			"identity": func(out, row []float32) { copy(out, row) },
		}[name]
	}
	if c.Int("swiglu_fusion") != 1 {
		c.unsupported("with a swiglu_fusion other than 1")
	}
	alpha, beta, limit := c.Float("activation_alpha"), c.Float("activation_beta"), c.FloatOr("swiglu_limit", math.Inf(1))
	return 2 * outputs, func(out, row []float32) {
		for i := range out {
			gate, linear := min(float64(row[2*i]), limit), min(max(float64(row[2*i+1]), -limit), limit)
			out[i] = float32(gate * sigmoid(alpha*gate) * (linear + beta))
		}
	}
}
