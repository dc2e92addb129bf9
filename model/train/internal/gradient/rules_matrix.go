package gradient

import (
	"slices"
	"strings"

	"onnxtui/internal/base/op"
	"onnxtui/model"
	"onnxtui/model/internal/patch"
)

func matrixRules() ruleTable {
	return ruleTable{
		"MatMul": matMulGrad, "Gemm": gemmGrad, "Einsum": einsumGrad,
		"Attention": attentionGrad, "RotaryEmbedding": firstInputRule(rotaryEmbeddingGrad),
	}
}

func matMulGrad(c *call, slot int) expr { return c.matMulOperandGrad(c.dy, c.x, c.in(1), slot) }

// matMulOperandGrad returns the gradient of a (slot 0) or b (slot 1) in the product a × b.
func (c *call) matMulOperandGrad(dy expr, a, b operand, slot int) expr {
	if b.rank() == 2 { // b is a matrix, such as a layer's weight, so the rank of a is not needed
		if slot == 0 {
			return dy.matMul(b.transpose(1, 0))
		}
		rows := func(v expr, axis int64) expr { return v.reshape(c.concatInts(c.ints(-1), b.sizes(axis))) }
		return rows(a.expr, 0).transpose(1, 0).matMul(rows(dy, 1))
	}
	rank := max(a.rank(), b.rank(), 2)
	if b.rank() == 1 {
		b, dy = b.asMatrix(1), dy.unsqueeze(int64(c.y.rank()))
	}
	if a.rank() == 1 {
		a, dy = a.asMatrix(0), dy.unsqueeze(int64(rank-2))
	}
	g := dy.matMul(b.transposed()).sumToShape(a, b.batchType())
	if slot == 1 {
		g = a.transposed().matMul(dy).sumToShape(b, a.batchType())
	}
	if c.in(slot).rank() == 1 {
		return g.flatten()
	}
	return g
}

func (o operand) transposed() expr { return o.swapAxes(o.rank(), o.rank()-2, o.rank()-1) }

// asMatrix inserts an axis of size 1 into a vector.
func (o operand) asMatrix(axis int) operand {
	v := o.unsqueeze(int64(axis))
	return operand{v, model.TensorOf(o.Elem, slices.Insert(slices.Clone(o.Shape), axis, model.Fixed(1))...), v}
}

// batchType returns the operand's type with the two matrix dimensions set to 1, which leaves the dimensions that MatMul broadcasts.
func (o operand) batchType() model.Type {
	return model.TensorOf(o.Elem, slices.Concat(o.Shape[:o.rank()-2], model.Dims(1, 1))...)
}

func gemmGrad(c *call, slot int) expr {
	if slot == 2 {
		result := c.y.Type
		if !result.Ranked {
			result = model.TensorOf(c.elem, model.Dim{}, model.Dim{})
		}
		return c.dy.sumToShape(c.in(2), result).mulScalar(c.node.Float("beta"))
	}
	transposeIf := func(v expr, condition bool) expr {
		if condition {
			return v.transpose(1, 0)
		}
		return v
	}
	dy, transA, transB := c.dy.mulScalar(c.node.Float("alpha")), c.node.Flag("transA"), c.node.Flag("transB")
	switch {
	case slot == 0:
		return transposeIf(dy.matMul(transposeIf(c.in(1).expr, !transB)), transA)
	case transB:
		return dy.transpose(1, 0).matMul(transposeIf(c.x.expr, transA))
	}
	return transposeIf(c.x.expr, !transA).matMul(dy)
}

// einsumGrad swaps one input with the output in the equation. Any input may broadcast an axis of size 1, so the result is then expanded
// and summed to the input's shape.
func einsumGrad(c *call, slot int) expr {
	operands, ranks := make([]operand, c.node.NumInputs()), make([]int, c.node.NumInputs())
	for i := range operands {
		operands[i] = c.in(i)
		ranks[i] = operands[i].rank()
	}
	equation, err := op.ParseEquation(c.node.Text("equation"), ranks)
	if err != nil {
		patch.Refuse("%v", err)
	}
	x, labels := operands[slot], equation.Inputs[slot]
	terms := slices.Clone(equation.Inputs)
	terms[slot], operands[slot] = equation.Output, operand{expr: c.dy, Type: c.y.Type}

	// A label is an axis's letter in the equation. The new Einsum outputs only the axes of x that another term also has. Their sizes
	// may differ from the sizes in x.
	var shared []op.Label
	var missingAxes []int64
	differs := false
	for axis, label := range labels {
		if slices.Index(labels, label) != axis {
			patch.Refuse("its equation takes a diagonal")
		}
		if !slices.Contains(slices.Concat(terms...), label) {
			missingAxes, differs = append(missingAxes, int64(axis)), true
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
	g := c.emit("Einsum", inputs, 1, model.TextAttr("equation", formatEquation(terms, shared)))[0]
	if len(missingAxes) > 0 {
		g = g.unsqueeze(missingAxes...)
	}
	if !differs {
		return g
	}
	return g.binary("Expand", x.shape()).sumToShape(x, model.TensorOf(c.elem, make([]model.Dim, len(labels))...))
}

// formatEquation writes an Einsum equation. The axes of an ellipsis get letters too, because the terms may have different numbers of
// them.
func formatEquation(terms [][]op.Label, output []op.Label) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	var seen []op.Label
	var formatted []string
	for _, term := range append(terms, output) {
		var letters []byte
		for _, label := range term {
			if !slices.Contains(seen, label) {
				seen = append(seen, label)
			}
			letters = append(letters, alphabet[slices.Index(seen, label)])
		}
		formatted = append(formatted, string(letters))
	}
	return strings.Join(formatted[:len(terms)], ",") + "->" + formatted[len(terms)]
}

// attentionGrad gets the probabilities from a second Attention node. It merges the query heads that share a key head into one axis, so
// that every product is a plain MatMul.
func attentionGrad(c *call, slot int) expr {
	if slot > 2 || c.x.rank() != 4 || c.hasInput(4) || c.hasInput(6) || c.node.Float("softcap") != 0 {
		patch.Refuse("its gradient rule supports only inputs of rank 4, without a cache, a softcap or a trained mask")
	}
	const afterSoftmax = 3
	inputs := []expr{c.x.expr, c.in(1).expr, c.in(2).expr}
	if c.hasInput(3) && c.in(3).Elem == model.Bool {
		inputs = append(inputs, c.in(3).original)
	} else if c.hasInput(3) {
		inputs = append(inputs, c.in(3).expr)
	}
	key, value := c.in(1), c.in(2)
	grouped := func(v, last expr) expr { return v.reshape(c.concatInts(key.sizes(0, 1), c.ints(-1), last)) }
	attributes := append(c.attributesExcept("qk_matmul_output_mode"), model.IntAttr("qk_matmul_output_mode", afterSoftmax))
	p, dy := grouped(c.emit("Attention", inputs, 4, attributes...)[3], key.sizes(2)), grouped(c.dy, value.sizes(3))
	if slot == 2 {
		return p.swapAxes(4, 2, 3).matMul(dy)
	}
	scale := key.sizes(3).cast(c.elem).unary("Sqrt").unary("Reciprocal")
	if a, given := c.node.Attribute("scale"); given {
		scale = c.scalar(float64(a.Float()))
	}
	scores := softmaxInputGrad(dy.matMul(value.transposed()), p, 3).mul(scale)
	if slot == 0 {
		return scores.matMul(key.expr).reshapeLike(c.x)
	}
	return scores.swapAxes(4, 2, 3).matMul(grouped(c.x.expr, key.sizes(3)))
}

// rotaryEmbeddingGrad rotates the gradient by the negated angles.
func rotaryEmbeddingGrad(c *call) expr {
	inputs := []expr{c.dy, c.in(1).expr, c.in(2).unary("Neg")}
	if c.hasInput(3) {
		inputs = append(inputs, c.in(3).original)
	}
	return c.emit("RotaryEmbedding", inputs, 1, c.node.Attributes()...)[0]
}
