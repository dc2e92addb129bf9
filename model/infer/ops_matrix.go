package infer

import (
	"slices"
	"strings"
)

func matrixRules() family {
	return family{
		"MatMul MatMulInteger": matMul,
		"QLinearMatMul":        func(c *call) { multiply(c, c.shapeOfLeastRank(0, 1), c.shapeOfLeastRank(3, 1), 3) },
		"Gemm":                 func(c *call) { gemm(c, 1, 2) },
		"Einsum":               einsum,
		"Det": func(c *call) {
			in := c.shapeOfLeastRank(0, 2)
			c.set(0, in[:len(in)-2]...)
		},
	}
}

func matMul(c *call) { multiply(c, c.shapeOfLeastRank(0, 1), c.shapeOfLeastRank(1, 1), 1) }

// multiply follows numpy.matmul. The first operand is input 0.
func multiply(c *call, a, b shape, bSlot int) {
	rows, columns := a[max(len(a)-2, 0):len(a)-1], b[max(len(b)-1, 1):]
	inner := c.equal(a[len(a)-1], b[max(len(b)-2, 0)], 0, bSlot, "the inner size")
	out := slices.Concat(c.broadcast(a[:max(len(a)-2, 0)], b[:max(len(b)-2, 0)]), rows, columns)
	c.set(0, out...)
	c.work(volume(out...) * volume(inner))
}

func gemm(c *call, bSlot, biasSlot int) {
	a, b := c.shapeOfRank(0, 2), c.shapeOfRank(bSlot, 2)
	if c.flag("transA") {
		slices.Reverse(a)
	}
	if c.flag("transB") {
		slices.Reverse(b)
	}
	multiply(c, a, b, bSlot)
	if c.in(biasSlot).ranked && c.since(7) {
		c.broadcast(c.out(0).shape, c.shape(biasSlot))
	}
}

const ellipsis = '.'

// einsumTerms returns the labels of each input's axes and of the output's.
func einsumTerms(c *call) (terms []string, result string) {
	equation := strings.NewReplacer(" ", "", "...", string(ellipsis)).Replace(c.text("equation"))
	left, right, explicit := strings.Cut(equation, "->")
	terms = strings.Split(left, ",")
	if len(terms) != len(c.inputs) {
		c.conflict("the equation %q has %d terms for %d inputs", c.text("equation"), len(terms), len(c.inputs))
	}
	if !explicit {
		once := slices.DeleteFunc([]byte(left), func(b byte) bool { return b == ',' || b == ellipsis || strings.Count(left, string(b)) > 1 })
		slices.Sort(once)
		right = string(ellipsis) + string(once)
	}
	return terms, right
}

func einsum(c *call) {
	terms, right := einsumTerms(c)
	sizes := map[byte]shape{}
	for slot, term := range terms {
		rest := c.shape(slot)
		spanned := len(rest) - len(term) + 1
		if spanned < 0 || strings.Count(term, string(ellipsis)) != 1 && spanned != 1 {
			c.conflict("the term %q does not fit %s", term, c.in(slot))
		}
		for _, label := range []byte(term) {
			n := 1
			if label == ellipsis {
				n = spanned
			}
			sizes[label], rest = c.broadcast(sizes[label], rest[:n]), rest[n:]
		}
	}
	var out shape
	for _, label := range []byte(right) {
		if sizes[label] == nil && label != ellipsis {
			c.conflict("no input of %q has the axis %q", c.text("equation"), label)
		}
		out = append(out, sizes[label]...)
	}
	c.set(0, out...)
	if work := 1.0; len(terms) > 1 {
		for _, dims := range sizes {
			work *= volume(dims...)
		}
		c.work(work)
	}
}
