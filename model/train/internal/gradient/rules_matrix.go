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

func matMul(c *call, slot int) expr { return c.throughProduct(c.dy, c.x, c.in(1), slot) }

// throughProduct returns the gradient of one factor of the node's matrix product.
func (c *call) throughProduct(dy expr, a, b operand, slot int) expr {
	if b.rank() == 2 { // a layer's weight, for which a may have any rank
		if slot == 0 {
			return dy.matMul(b.transpose(1, 0))
		}
		rows := func(w expr, axis int64) expr { return w.reshape(c.join(c.list(-1), b.sizes(axis))) }
		return rows(a.expr, 0).transpose(1, 0).matMul(rows(dy, 1))
	}
	rank := max(a.rank(), b.rank(), 2)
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

func (o operand) transposed() expr { return o.swap(o.rank(), o.rank()-2, o.rank()-1) }

// asMatrix gives a vector an axis of 1.
func (o operand) asMatrix(axis int) operand {
	w := o.unsqueeze(int64(axis))
	return operand{w, model.TensorOf(o.Elem, slices.Insert(slices.Clone(o.Shape), axis, model.Fixed(1))...), w}
}

// batches returns the part of a type that MatMul broadcasts.
func (o operand) batches() model.Type {
	return model.TensorOf(o.Elem, slices.Concat(o.Shape[:o.rank()-2], model.Dims(1, 1))...)
}

func gemm(c *call, slot int) expr {
	if slot == 2 {
		result := c.y.Type
		if !result.Ranked {
			result = model.TensorOf(c.elem, model.Dim{}, model.Dim{})
		}
		return c.dy.sumTo(c.in(2), result).times(c.node.Float("beta"))
	}
	turned := func(w expr, turn bool) expr {
		if turn {
			return w.transpose(1, 0)
		}
		return w
	}
	dy, transA, transB := c.dy.times(c.node.Float("alpha")), c.node.Flag("transA"), c.node.Flag("transB")
	switch {
	case slot == 0:
		return turned(dy.matMul(turned(c.in(1).expr, !transB)), transA)
	case transB:
		return dy.transpose(1, 0).matMul(turned(c.x.expr, transA))
	}
	return turned(c.x.expr, !transA).matMul(dy)
}

// einsum exchanges an input with the output. Any input may broadcast an axis of 1, which the gradient has to undo for this input, and
// to do for the others.
func einsum(c *call, slot int) expr {
	operands, ranks := make([]operand, c.node.NumInputs()), make([]int, c.node.NumInputs())
	for i := range operands {
		operands[i] = c.in(i)
		ranks[i] = operands[i].rank()
	}
	equation, err := op.ParseEquation(c.node.Text("equation"), ranks)
	if err != nil {
		patch.Refuse("%v", err)
	}
	x, own := operands[slot], equation.Inputs[slot]
	terms := slices.Clone(equation.Inputs)
	terms[slot], operands[slot] = equation.Output, operand{expr: c.dy, Type: c.y.Type}

	// The product has the axes of x that another term has, at a size that may differ from x's.
	var shared []op.Label
	var lacking []int64
	differs := false
	for axis, label := range own {
		if slices.Index(own, label) != axis {
			patch.Refuse("its equation takes a diagonal")
		}
		if !slices.Contains(slices.Concat(terms...), label) {
			lacking, differs = append(lacking, int64(axis)), true
			continue
		}
		shared = append(shared, label)
		for i, term := range terms {
			if at := slices.Index(term, label); at >= 0 && i != slot {
				differs = differs || operands[i].Shape[at] != x.Shape[axis] || x.Shape[axis] == model.Dim{}
			}
		}
	}
	var inputs []expr
	for _, o := range operands {
		inputs = append(inputs, o.expr)
	}
	g := c.emit("Einsum", inputs, 1, model.TextAttr("equation", spellEquation(terms, shared)))[0]
	if len(lacking) > 0 {
		g = g.unsqueeze(lacking...)
	}
	if !differs {
		return g
	}
	return g.with("Expand", x.shape()).sumTo(x, model.TensorOf(c.elem, make([]model.Dim, len(own))...))
}

// spellEquation gives letters to the axes of an ellipsis too, since the terms may have different numbers of them.
func spellEquation(terms [][]op.Label, output []op.Label) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	var seen []op.Label
	var spelt []string
	for _, term := range append(terms, output) {
		var letters []byte
		for _, label := range term {
			if !slices.Contains(seen, label) {
				seen = append(seen, label)
			}
			letters = append(letters, alphabet[slices.Index(seen, label)])
		}
		spelt = append(spelt, string(letters))
	}
	return strings.Join(spelt[:len(terms)], ",") + "->" + spelt[len(terms)]
}

// attention has the operator give its probabilities. The heads that share a key
// are laid end to end, after which every product is a plain MatMul.
func attention(c *call, slot int) expr {
	if slot > 2 || c.x.rank() != 4 || c.has(4) || c.has(6) || c.node.Float("softcap") != 0 {
		patch.Refuse("its rule covers only inputs of rank 4, without a cache, a softcap or a trained mask")
	}
	const afterSoftmax = 3
	inputs := []expr{c.x.expr, c.in(1).expr, c.in(2).expr}
	if c.has(3) && c.in(3).Elem == model.Bool {
		inputs = append(inputs, c.in(3).original)
	} else if c.has(3) {
		inputs = append(inputs, c.in(3).expr)
	}
	key, value := c.in(1), c.in(2)
	grouped := func(w, last expr) expr { return w.reshape(c.join(key.sizes(0, 1), c.list(-1), last)) }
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
		return scores.matMul(key.expr).shapedLike(c.x)
	}
	return scores.swap(4, 2, 3).matMul(grouped(c.x.expr, key.sizes(3)))
}

// rotate turns the gradient back by the same angles.
func rotate(c *call) expr {
	inputs := []expr{c.dy, c.in(1).expr, c.in(2).apply("Neg")}
	if c.has(3) {
		inputs = append(inputs, c.in(3).original)
	}
	return c.emit("RotaryEmbedding", inputs, 1, c.node.Attributes()...)[0]
}
