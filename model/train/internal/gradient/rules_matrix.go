package gradient

import (
	"slices"
	"strings"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

func matrixRules() family {
	return family{"MatMul": matMul, "Gemm": gemm, "Einsum": einsum, "Attention": attention, "RotaryEmbedding": first(rotate)}
}

func matMul(c *call, slot int) wire {
	a, b := c.x, c.in(1)
	if b.rank() == 2 { // a layer's weight, for which a may have any rank
		if slot == 0 {
			return c.dy.matMul(b.transpose(1, 0))
		}
		rows := func(w wire, axis int64) wire { return w.reshape(c.join(c.list(-1), b.sizes(axis))) }
		return rows(a.wire, 0).transpose(1, 0).matMul(rows(c.dy, 1))
	}
	dy, rank := c.dy, max(a.rank(), b.rank(), 2)
	if b.rank() == 1 {
		b, dy = b.asMatrix(1), dy.unsqueeze(int64(c.y.rank()))
	}
	if a.rank() == 1 {
		a, dy = a.asMatrix(0), dy.unsqueeze(int64(rank-2))
	}
	g := dy.matMul(b.transposed()).sumTo(a, b.batches())
	if slot == 1 {
		g = a.transposed().matMul(dy).sumTo(b, a.batches())
	}
	if c.in(slot).rank() == 1 {
		return g.flat()
	}
	return g
}

func (o operand) transposed() wire { return o.swap(o.rank(), o.rank()-2, o.rank()-1) }

// asMatrix gives a vector an axis of 1.
func (o operand) asMatrix(axis int) operand {
	w := o.unsqueeze(int64(axis))
	return operand{w, model.TensorOf(o.Elem, slices.Insert(slices.Clone(o.Shape), axis, model.Fixed(1))...), w}
}

// batches returns the part of a type that MatMul broadcasts.
func (o operand) batches() model.Type {
	return model.TensorOf(o.Elem, slices.Concat(o.Shape[:o.rank()-2], model.Dims(1, 1))...)
}

func gemm(c *call, slot int) wire {
	if slot == 2 {
		result := c.y.Type
		if !result.Ranked {
			result = model.TensorOf(c.elem, model.Dim{}, model.Dim{})
		}
		return c.dy.sumTo(c.in(2), result).times(c.node.Float("beta"))
	}
	turned := func(w wire, turn bool) wire {
		if turn {
			return w.transpose(1, 0)
		}
		return w
	}
	dy, transA, transB := c.dy.times(c.node.Float("alpha")), c.node.Flag("transA"), c.node.Flag("transB")
	switch {
	case slot == 0:
		return turned(dy.matMul(turned(c.in(1).wire, !transB)), transA)
	case transB:
		return dy.transpose(1, 0).matMul(turned(c.x.wire, transA))
	}
	return turned(c.x.wire, !transA).matMul(dy)
}

// einsum exchanges an input with the output.
func einsum(c *call, slot int) wire {
	terms, result, explicit := op.SplitEquation(c.node.Text("equation"))
	own := terms[slot]
	terms[slot] = result
	rest := strings.Join(terms, ",")
	if !explicit || strings.ContainsFunc(own, func(r rune) bool {
		return !strings.ContainsRune(rest, r) || r != '.' && strings.Count(own, string(r)) > 1
	}) {
		patch.Refuse("its equation has no `->`, or an index that only one input has")
	}
	inputs := make([]wire, len(terms))
	for i := range inputs {
		inputs[i] = c.in(i).wire
	}
	inputs[slot] = c.dy
	g := c.emit("Einsum", inputs, 1, model.TextAttr("equation", rest+"->"+own))[0]
	if x := c.in(slot); !x.Ranked || slices.Contains(x.Shape, model.Fixed(1)) {
		return g.sumAtRunTime(x)
	}
	return g
}

// attention has the operator give its probabilities. The heads that share a key
// are laid end to end, after which every product is a plain MatMul.
func attention(c *call, slot int) wire {
	if slot > 2 || c.x.rank() != 4 || c.has(4) || c.has(6) || c.node.Float("softcap") != 0 {
		patch.Refuse("its rule covers only inputs of rank 4, without a cache, a softcap or a trained mask")
	}
	const afterSoftmax = 3
	inputs := []wire{c.x.wire, c.in(1).wire, c.in(2).wire}
	if c.has(3) && c.in(3).Elem == model.Bool {
		inputs = append(inputs, c.in(3).original)
	} else if c.has(3) {
		inputs = append(inputs, c.in(3).wire)
	}
	key, value := c.in(1), c.in(2)
	grouped := func(w, last wire) wire { return w.reshape(c.join(key.sizes(0, 1), c.list(-1), last)) }
	attributes := append(c.attributesBut("qk_matmul_output_mode"), model.IntAttr("qk_matmul_output_mode", afterSoftmax))
	p, dy := grouped(c.emit("Attention", inputs, 4, attributes...)[3], key.sizes(2)), grouped(c.dy, value.sizes(3))
	if slot == 2 {
		return p.swap(4, 2, 3).matMul(dy)
	}
	scale := key.sizes(3).cast(c.elem).apply("Sqrt").apply("Reciprocal")
	if a, given := c.node.Attribute("scale"); given {
		scale = c.number(float64(a.Float()))
	}
	scores := throughSoftmax(dy.matMul(value.transposed()), p, 3).mul(scale)
	if slot == 0 {
		return scores.matMul(key.wire).shapedLike(c.x)
	}
	return scores.swap(4, 2, 3).matMul(grouped(c.x.wire, key.sizes(3)))
}

// rotate turns the gradient back by the same angles.
func rotate(c *call) wire {
	inputs := []wire{c.dy, c.in(1).wire, c.in(2).apply("Neg")}
	if c.has(3) {
		inputs = append(inputs, c.in(3).original)
	}
	return c.emit("RotaryEmbedding", inputs, 1, c.node.Attributes()...)[0]
}
