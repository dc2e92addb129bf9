package convert

import (
	"math"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func attentionExpansions() map[string]rule {
	return map[string]rule{"Attention": expandAttention, "RotaryEmbedding": unaryInFloat32(rotaryEmbedding)}
}

// The optional inputs of Attention.
const (
	maskSlot = iota + 3
	pastKeySlot
	pastValueSlot
	lengthsSlot
)

// splitHeads returns an input of Attention as [batch, heads, length, head size].
func (n *node) splitHeads(slot int, count string) string {
	if n.rank(n.in(slot)) == 4 {
		return n.in(slot)
	}
	return n.transpose(n.reshape(n.in(slot), 0, 0, n.int(count), -1), 0, 2, 1, 3)
}

// kvHeadIndices returns the key/value head that each query head reads, or "" if the heads correspond one to one.
func (n *node) kvHeadIndices() string {
	queries, keys := n.int("q_num_heads"), n.int("kv_num_heads")
	if n.rank(n.in(0)) == 4 {
		if heads := n.dim(n.in(0), 1); heads == n.dim(n.in(1), 1) && heads != (model.Dim{}) {
			return ""
		}
		queries, _ = n.dim(n.in(0), 1).Size()
		keys, _ = n.dim(n.in(1), 1).Size()
	}
	if queries == 0 || keys == 0 {
		group := n.apply("Div", n.dimSize(n.in(0), 1), n.dimSize(n.in(1), 1))
		return n.apply("Div", n.arange(n.in(0), 1), group)
	}
	if n.requireSmall(queries); queries == keys {
		return ""
	}
	sources := op.Range(0, queries)
	for i := range sources {
		sources[i] /= queries / keys
	}
	return n.vector(sources...)
}

// expandAttention computes float16 in float32, since the products of queries and keys overflow it easily.
func expandAttention(n *node) {
	elem, queries := n.elem(n.in(0)), n.atLeastFloat32(n.splitHeads(0, "q_num_heads"))
	present := []string{n.splitHeads(1, "kv_num_heads"), n.splitHeads(2, "kv_num_heads")}
	perQueryHead := make([]string, len(present))
	for i := range present {
		if n.hasInput(pastKeySlot + i) {
			present[i] = n.concat(2, n.in(pastKeySlot+i), present[i])
		}
		if perQueryHead[i] = n.cast(present[i], n.elem(queries)); n.kvHeadIndices() != "" {
			perQueryHead[i] = n.gather(perQueryHead[i], n.kvHeadIndices(), 1)
		}
	}
	scores := n.scaleScores(n.apply("MatMul", queries, n.transpose(perQueryHead[0], 0, 1, 3, 2)), queries)
	stages := n.attentionStages(scores)
	y := n.apply("MatMul", stages[3], perQueryHead[1])
	if n.rank(n.in(0)) == 3 {
		y = n.reshape(n.transpose(y, 0, 2, 1, 3), 0, 0, -1)
	}
	n.replaceWith(n.cast(y, elem), present[0], present[1], n.cast(stages[n.int("qk_matmul_output_mode")], elem))
}

func (n *node) scaleScores(scores, queries string) string {
	if n.hasAttribute("scale") {
		return n.mulScalar(scores, n.float("scale"))
	}
	if size, isFixed := n.dim(queries, 3).Size(); isFixed {
		return n.mulScalar(scores, 1/math.Sqrt(float64(size)))
	}
	return n.apply("Div", scores, n.apply("Sqrt", n.cast(n.dimSize(queries, 3), n.elem(scores))))
}

// attentionStages returns the scores at each stage that qk_matmul_output_mode can select: raw, after softcap, after the mask, and after
// Softmax.
func (n *node) attentionStages(scores string) []string {
	capped, isMasked := scores, n.hasInput(maskSlot) || n.hasInput(lengthsSlot) || n.flag("is_causal")
	limit := n.float("softcap")
	if isMasked && limit > 0 || n.isOutputUsed(3) && n.int("qk_matmul_output_mode") == 1 && isMasked {
		n.refuse("has a mask with softcap or with qk_matmul_output_mode=1, which ONNX and onnxruntime apply in different orders")
	}
	if limit > 0 {
		capped = n.mulScalar(n.apply("Tanh", n.apply("Div", scores, n.scalarLike(scores, limit))), limit)
	}
	masked, visible, low := capped, n.implicitMask(scores), -math.MaxFloat32
	if n.hasInput(maskSlot) {
		const shortMaskSince = 24
		mask := n.in(maskSlot)
		if n.schema.Since() >= shortMaskSince {
			mask = n.paddedMask()
		}
		if n.elem(mask) == model.Bool {
			visible = n.andOptional(visible, mask)
		} else {
			masked, low = n.apply("Add", masked, n.cast(mask, n.elem(scores))), math.Inf(-1)
		}
	}
	// A finite mask value gives uniform weights when all keys are masked, as runtimes do. With -inf, padded tokens would be NaN.
	logits := masked
	if visible != "" && n.isOutputUsed(3) && n.int("qk_matmul_output_mode") == 2 {
		n.refuse("gives its masked scores, in which ONNX has -inf and onnxruntime the lowest number")
	} else if visible != "" {
		logits = n.apply("Where", visible, masked, n.scalarLike(masked, low))
	}
	if precision := model.Elem(n.int("softmax_precision")); precision != model.Undefined && precision != n.elem(n.in(0)) {
		logits = n.cast(logits, precision)
	}
	return []string{scores, capped, masked, n.cast(n.apply("Softmax", logits), n.elem(scores))}
}

// implicitMask returns the boolean mask that is_causal and nonpad_kv_seqlen imply, or "" if all keys are visible.
func (n *node) implicitMask(scores string) (visible string) {
	if n.flag("is_causal") {
		past := n.scalar(0)
		if n.hasInput(pastKeySlot) {
			past = n.dimSize(n.in(pastKeySlot), 2)
		}
		visible = n.apply("LessOrEqual", n.diagonalOffsets(n.arange(scores, 2), n.arange(scores, 3)), past)
	}
	if n.hasInput(lengthsSlot) {
		visible = n.andOptional(visible, n.apply("Less", n.arange(scores, 3), n.reshape(n.in(lengthsSlot), -1, 1, 1, 1)))
	}
	return visible
}

func (b *builder) andOptional(optional, condition string) string {
	if optional == "" {
		return condition
	}
	return b.apply("And", optional, condition)
}

func rotaryEmbedding(n *node, input string) string {
	x, headAxis := input, int64(1)
	if n.rank(n.in(0)) == 3 {
		x, headAxis = n.reshape(x, 0, 0, n.int("num_heads"), -1), 2
	}
	rotaryDim := n.int("rotary_embedding_dim")
	isPartial := rotaryDim > 0 && n.dim(x, 3) != model.Fixed(rotaryDim)
	if rotaryDim == 0 {
		rotaryDim, _ = n.dim(x, 3).Size()
	}
	if rotaryDim == 0 {
		rotaryDim = 2 * n.staticDim(n.in(1), -1, "the size of a head")
	}
	angle := func(slot int) string {
		cache := n.in(slot)
		if n.hasInput(3) {
			cache = n.apply("Gather", cache, n.in(3))
		}
		if n.dim(cache, -1) != model.Fixed(rotaryDim/2) {
			cache = n.slice(cache, 2, 0, rotaryDim/2)
		}
		return n.unsqueeze(n.cast(cache, n.elem(x)), headAxis)
	}
	first, second := n.slice(x, 3, 0, rotaryDim/2), n.slice(x, 3, rotaryDim/2, rotaryDim)
	if n.flag("interleaved") {
		everyOther := func(start int64) string {
			return n.apply("Slice", x, n.vector(start), n.vector(rotaryDim), n.vector(3), n.vector(2))
		}
		first, second = everyOther(0), everyOther(1)
	}
	cos, sin := angle(1), angle(2)
	first, second = n.apply("Sub", n.apply("Mul", cos, first), n.apply("Mul", sin, second)),
		n.apply("Add", n.apply("Mul", sin, first), n.apply("Mul", cos, second))
	y := n.concat(3, first, second)
	if n.flag("interleaved") {
		y = n.reshape(n.concat(4, n.unsqueeze(first, 4), n.unsqueeze(second, 4)), 0, 0, 0, rotaryDim)
	}
	if isPartial {
		y = n.concat(3, y, n.slice(x, 3, rotaryDim, math.MaxInt64))
	}
	if x != input {
		return n.reshape(y, 0, 0, -1)
	}
	return y
}
