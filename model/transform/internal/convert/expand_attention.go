package convert

import (
	"math"

	"onnxtui/model"
)

func attentionExpansions() map[string]rule {
	return map[string]rule{"Attention": expandAttention, "RotaryEmbedding": stashed(rotate)}
}

// The optional inputs of Attention.
const (
	maskSlot = iota + 3
	pastKeySlot
	pastValueSlot
	lengthsSlot
)

// heads returns an input of Attention as [batch, heads, length, head size].
func (n *node) heads(slot int, count string) string {
	if n.rank(n.in(slot)) == 4 {
		return n.in(slot)
	}
	return n.transpose(n.reshape(n.in(slot), 0, 0, n.int(count), -1), 0, 2, 1, 3)
}

// sharedHeads returns which head of keys and values each head of queries reads, or "" if each has its own.
func (n *node) sharedHeads() string {
	queries, keys := n.int("q_num_heads"), n.int("kv_num_heads")
	if n.rank(n.in(0)) == 4 {
		if own := n.dim(n.in(0), 1); own == n.dim(n.in(1), 1) && own != (model.Dim{}) {
			return ""
		}
		queries, _ = n.dim(n.in(0), 1).Size()
		keys, _ = n.dim(n.in(1), 1).Size()
	}
	if queries == 0 || keys == 0 {
		group := n.do("Div", n.size(n.in(0), 1), n.size(n.in(1), 1))
		return n.do("Div", n.positions(n.in(0), 1), group)
	}
	if n.requireSmall(queries); queries == keys {
		return ""
	}
	sources := counting(0, queries)
	for i := range sources {
		sources[i] /= queries / keys
	}
	return n.vector(sources...)
}

// expandAttention computes float16 in float32, since the products of queries and keys overflow it easily.
func expandAttention(n *node) {
	elem, queries := n.elem(n.in(0)), n.atLeastFloat32(n.heads(0, "q_num_heads"))
	present := []string{n.heads(1, "kv_num_heads"), n.heads(2, "kv_num_heads")}
	read := make([]string, len(present))
	for i := range present {
		if n.has(pastKeySlot + i) {
			present[i] = n.concat(2, n.in(pastKeySlot+i), present[i])
		}
		if read[i] = n.cast(present[i], n.elem(queries)); n.sharedHeads() != "" {
			read[i] = n.gather(read[i], n.sharedHeads(), 1)
		}
	}
	scores := n.scaled(n.do("MatMul", queries, n.transpose(read[0], 0, 1, 3, 2)), queries)
	stages := n.weigh(scores)
	y := n.do("MatMul", stages[3], read[1])
	if n.rank(n.in(0)) == 3 {
		y = n.reshape(n.transpose(y, 0, 2, 1, 3), 0, 0, -1)
	}
	n.become(n.cast(y, elem), present[0], present[1], n.cast(stages[n.int("qk_matmul_output_mode")], elem))
}

func (n *node) scaled(scores, queries string) string {
	if n.isGiven("scale") {
		return n.times(scores, n.float("scale"))
	}
	if size, isFixed := n.dim(queries, 3).Size(); isFixed {
		return n.times(scores, 1/math.Sqrt(float64(size)))
	}
	return n.do("Div", scores, n.do("Sqrt", n.cast(n.size(queries, 3), n.elem(scores))))
}

// weigh returns the scores at each stage that qk_matmul_output_mode names: as they are, capped, masked, and as weights.
func (n *node) weigh(scores string) []string {
	capped, isMasked := scores, n.has(maskSlot) || n.has(lengthsSlot) || n.flag("is_causal")
	limit := n.float("softcap")
	if isMasked && limit > 0 || n.wants(3) && n.int("qk_matmul_output_mode") == 1 && isMasked {
		n.refuse("has a mask with softcap or with qk_matmul_output_mode=1, which ONNX and onnxruntime apply in different orders")
	}
	if limit > 0 {
		capped = n.times(n.do("Tanh", n.do("Div", scores, n.like(scores, limit))), limit)
	}
	masked, visible, low := capped, n.visibleKeys(scores), -math.MaxFloat32
	if n.has(maskSlot) {
		const shortMaskSince = 24
		mask := n.in(maskSlot)
		if n.schema.Since() >= shortMaskSince {
			mask = n.fullMask()
		}
		if n.elem(mask) == model.Bool {
			visible = n.both(visible, mask)
		} else {
			masked, low = n.do("Add", masked, n.cast(mask, n.elem(scores))), math.Inf(-1)
		}
	}
	// A finite score gives all keys one weight where all are hidden, as runtimes do. Without it, padded tokens would be NaN.
	logits := masked
	if visible != "" && n.wants(3) && n.int("qk_matmul_output_mode") == 2 {
		n.refuse("gives its masked scores, in which ONNX has -inf and onnxruntime the lowest number")
	} else if visible != "" {
		logits = n.do("Where", visible, masked, n.like(masked, low))
	}
	if precision := model.Elem(n.int("softmax_precision")); precision != model.Undefined && precision != n.elem(n.in(0)) {
		logits = n.cast(logits, precision)
	}
	return []string{scores, capped, masked, n.cast(n.do("Softmax", logits), n.elem(scores))}
}

// visibleKeys returns what is_causal and nonpad_kv_seqlen let each query see, or "" if that is every key.
func (n *node) visibleKeys(scores string) (visible string) {
	if n.flag("is_causal") {
		past := n.scalar(0)
		if n.has(pastKeySlot) {
			past = n.size(n.in(pastKeySlot), 2)
		}
		visible = n.do("LessOrEqual", n.offsets(n.positions(scores, 2), n.positions(scores, 3)), past)
	}
	if n.has(lengthsSlot) {
		visible = n.both(visible, n.do("Less", n.positions(scores, 3), n.reshape(n.in(lengthsSlot), -1, 1, 1, 1)))
	}
	return visible
}

func (b *builder) both(optional, condition string) string {
	if optional == "" {
		return condition
	}
	return b.do("And", optional, condition)
}

func rotate(n *node, input string) string {
	x, headAxis := input, int64(1)
	if n.rank(n.in(0)) == 3 {
		x, headAxis = n.reshape(x, 0, 0, n.int("num_heads"), -1), 2
	}
	turned := n.int("rotary_embedding_dim")
	isPartial := turned > 0 && n.dim(x, 3) != model.Fixed(turned)
	if turned == 0 {
		turned, _ = n.dim(x, 3).Size()
	}
	if turned == 0 {
		turned = 2 * n.fixed(n.in(1), -1, "the size of a head")
	}
	angle := func(slot int) string {
		cache := n.in(slot)
		if n.has(3) {
			cache = n.do("Gather", cache, n.in(3))
		}
		if n.dim(cache, -1) != model.Fixed(turned/2) {
			cache = n.slice(cache, 2, 0, turned/2)
		}
		return n.unsqueeze(n.cast(cache, n.elem(x)), headAxis)
	}
	first, second := n.slice(x, 3, 0, turned/2), n.slice(x, 3, turned/2, turned)
	if n.flag("interleaved") {
		everyOther := func(start int64) string {
			return n.do("Slice", x, n.vector(start), n.vector(turned), n.vector(3), n.vector(2))
		}
		first, second = everyOther(0), everyOther(1)
	}
	cos, sin := angle(1), angle(2)
	first, second = n.do("Sub", n.do("Mul", cos, first), n.do("Mul", sin, second)), n.do("Add", n.do("Mul", sin, first), n.do("Mul", cos, second))
	y := n.concat(3, first, second)
	if n.flag("interleaved") {
		y = n.reshape(n.concat(4, n.unsqueeze(first, 4), n.unsqueeze(second, 4)), 0, 0, 0, turned)
	}
	if isPartial {
		y = n.concat(3, y, n.slice(x, 3, turned, math.MaxInt64))
	}
	if x != input {
		return n.reshape(y, 0, 0, -1)
	}
	return y
}
