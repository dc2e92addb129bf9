package kernel

import (
	"cmp"
	"math"
	"slices"

	"onnxtui/model/eval/internal/gemm"
)

// A routing sends each token to k experts. A route is one such pair, and has the index token*k + choice.
type routing struct {
	weights       []float32 // of each route
	sortedIndexes []int     // of each route, once they are sorted by expert
	starts        []int     // each expert's first sorted index, and then the number of routes
}

// mixtureOfExperts supports the variants that onnxruntime's CPU kernel takes.
func mixtureOfExperts(c *call) {
	if c.hasInput(6) || c.hasInput(7) || c.Flag("use_sparse_mixer") {
		c.unsupported("with a third layer or the sparse mixer")
	}
	x, k := c.inOfMinRank(0, 2), c.positiveInt("k")
	tokens, hidden, experts := x.Shape[:x.Rank()-1].Len(), x.Shape[x.Rank()-1], c.inOfRank(1, 2).Shape[1]
	c.require(k <= experts && hidden > 0, "it cannot route %s to %d of %d experts", c.operand(0), k, experts)
	r := routeTokens(c, as[float32](c, c.inOfShape(1, tokens, experts)), k)
	sources := scratch[int](c, tokens, k)
	c.parallelFor(len(sources), 4, func(i int) { sources[r.sortedIndexes[i]] = i / k })

	inner := c.inOfRank(4, 3).Shape[1:].Len() / hidden
	width, activate := expertActivation(c, inner)
	expanded := r.layer(c, 2, as[float32](c, c.take(x, sources, hidden, len(sources), hidden)), width)
	results := r.layer(c, 4, mapRows(c, expanded, 1, inner, activate), hidden)

	y := zeroTensor[float32](c, x.Shape...)
	c.parallelFor(tokens, k*hidden, func(token int) {
		for i := token * k; i < (token+1)*k; i++ {
			addScaled(y.row(token, hidden), results.row(r.sortedIndexes[i], hidden), r.weights[i])
		}
	})
	c.setResult(0, y)
}

// routeTokens chooses the top k experts for each token. A tie goes to the later expert.
func routeTokens(c *call, logits tensor[float32], k int) routing {
	tokens, experts := logits.shape[0], logits.shape[1]
	probabilities, normalize := mapRows(c, logits, 1, experts, softmaxRow[float32]), c.Flag("normalize_routing_weights")
	r := routing{zeroTensor[float32](c, tokens, k).data, scratch[int](c, tokens, k), scratch[int](c, experts+1)}
	chosen, order := scratch[int](c, tokens, k), scratch[int](c, experts)
	c.serialFor(tokens, 16*experts, func(token int) {
		row, weights := probabilities.row(token, experts), r.weights[token*k:][:k]
		for expert := range order {
			order[expert] = expert
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(row[b], row[a]), b-a) })
		for choice, expert := range order[:k] {
			weights[choice], chosen[token*k+choice], r.sortedIndexes[token*k+choice] = row[expert], expert, r.starts[expert+1]
			r.starts[expert+1]++
		}
		for choice, total := 0, sumOf[float32](weights); normalize && choice < k; choice++ {
			weights[choice] /= total
		}
	})
	for expert := range experts {
		r.starts[expert+1] += r.starts[expert]
	}
	c.parallelFor(len(chosen), 4, func(i int) { r.sortedIndexes[i] += r.starts[chosen[i]] })
	return r
}

// layer applies each expert's weights at a slot, and its bias at the next, to its own rows.
// The weights are stored as [experts, outputs, inputs], even where older models declare the last two axes swapped.
func (r routing) layer(c *call, slot int, x tensor[float32], outputs int) tensor[float32] {
	experts, inputs := len(r.starts)-1, x.shape[1]
	if !slices.Equal(c.in(slot).Shape, []int{experts, inputs, outputs}) {
		c.inOfShape(slot, experts, outputs, inputs)
	}
	weights, bias, y := input[float32](c, slot), zeroTensor[float32](c, experts, outputs), zeroTensor[float32](c, x.shape[0], outputs)
	if c.hasInput(slot + 1) {
		bias = as[float32](c, c.inOfShape(slot+1, experts, outputs))
	}
	for expert := range experts {
		first, end := r.starts[expert], r.starts[expert+1]
		c.parallelFor(end-first, outputs, func(i int) { copy(y.row(first+i, outputs), bias.row(expert, outputs)) })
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
	name := c.enumAttribute("activation_type", "relu", "gelu", "silu", "identity", "swiglu")
	if name != "swiglu" {
		return outputs, map[string]func(out, row []float32){
			"relu": activationFunc[float32](activations["Relu"], 0, 0), "gelu": activationFunc[float32](tanhGelu, 0, 0), "silu": silu(),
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
