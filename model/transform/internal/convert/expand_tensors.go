package convert

import (
	"math"

	"onnxtui/model"
)

func tensorExpansions() map[string]rule {
	return map[string]rule{
		"Trilu": unary(triangle), "Expand": unary(expandByTile), "Range": unary(rangeByNonZero), "CenterCropPad": unary(centerByPad),
		"ConstantOfShape": unary(func(n *node, shape string) string {
			value := model.Scalar[float32](0)
			if a, isGiven := n.given("value"); isGiven {
				value = a.Tensors()[0]
			}
			return n.do("Expand", n.reshape(n.constant(value)), shape)
		}),
		"HannWindow": cosineWindow(0.5, 0.5, 0), "HammingWindow": cosineWindow(25.0/46, 21.0/46, 0), "BlackmanWindow": cosineWindow(0.42, 0.5, 0.08),
	}
}

// offsets returns a matrix that holds each column's number less its row's.
func (b *builder) offsets(rows, columns string) string {
	return b.do("Sub", columns, b.unsqueeze(rows, 1))
}

func triangle(n *node, x string) string {
	diagonal, outside := n.scalar(0), "Greater"
	if n.has(1) {
		diagonal = n.only(n.in(1))
	}
	if n.flag("upper") {
		outside = "Less"
	}
	return n.do("Where", n.do(outside, n.offsets(n.positions(x, -2), n.positions(x, -1)), diagonal), n.like(x, 0), x)
}

// expandByTile repeats the axes whose size is 1.
func expandByTile(n *node, x string) string {
	shape := n.in(1)
	rank, length := n.rank(x), n.fixed(shape, 0, "the length of its shape")
	switch n.requireSmall(length); {
	case length == 0:
		return x
	case rank < length:
		x = n.unsqueeze(x, counting(0, length-rank)...)
	case rank > length:
		shape = n.concat(0, n.progression(1, 0, rank-length), shape)
	}
	one := n.scalar(1)
	isSingle := n.cast(n.do("Equal", n.shape(x), one), model.Int64)
	return n.do("Tile", x, n.do("Add", n.do("Mul", isSingle, n.do("Sub", shape, one)), one))
}

// rangeByNonZero takes its numbers from the positions in a vector of ones.
func rangeByNonZero(n *node, start string) string {
	const smallRange = 4096
	elem := n.elem(start)
	if !elem.IsInteger() {
		n.refuse("counts in %s, which needs opset 11", elem)
	}
	first, knowsFirst := n.ints(start)
	limit, knowsLimit := n.ints(n.in(1))
	step, knowsStep := n.ints(n.in(2))
	if knowsFirst && knowsLimit && knowsStep {
		if count := math.Ceil((float64(limit[0]) - float64(first[0])) / float64(step[0])); count <= smallRange {
			return n.cast(n.progression(first[0], step[0], int64(max(count, 0))), elem)
		}
	}
	start, delta := n.cast(start, model.Int64), n.cast(n.in(2), model.Int64)
	span := n.do("Sub", n.cast(n.in(1), model.Int64), start)
	count := n.do("Div", span, delta)
	count = n.do("Add", count, n.cast(n.do("Not", n.do("Equal", n.do("Mul", count, delta), span)), model.Int64))
	advances := n.do("Equal", n.do("Greater", span, n.scalar(0)), n.do("Greater", delta, n.scalar(0)))
	count = n.do("Mul", count, n.cast(advances, model.Int64))
	ones := n.with("ConstantOfShape", n.reshape(count, 1), model.TensorAttr("value", model.NewTensor([]bool{true}, 1)))
	return n.cast(n.do("Add", n.do("Mul", n.squeeze(n.do("NonZero", ones), 0), delta), start), elem)
}

// centerByPad crops with negative pads.
func centerByPad(n *node, x string) string {
	axes := n.list("axes")
	if len(axes) == 0 {
		axes = counting(0, n.rank(x))
	}
	growth := n.do("Sub", n.cast(n.in(1), model.Int64), n.do("Gather", n.shape(x), n.vector(axes...)))
	before := n.do("Div", growth, n.scalar(2))
	return n.do("Pad", x, n.concat(0, before, n.do("Sub", growth, before)), "", n.vector(axes...))
}

func cosineWindow(a0, a1, a2 float64) rule {
	return unary(func(n *node, size string) string {
		period := n.cast(size, model.Float32)
		if !n.flag("periodic") {
			period = n.plus(period, -1)
		}
		steps := n.cast(n.do("Range", n.scalar(0), n.cast(size, model.Int64), n.scalar(1)), model.Float32)
		angles := n.do("Div", n.times(steps, 2*math.Pi), period)
		y := n.plus(n.times(n.do("Cos", angles), -a1), a0)
		if a2 != 0 {
			y = n.do("Add", y, n.times(n.do("Cos", n.times(angles, 2)), a2))
		}
		if elem := model.Elem(n.int("output_datatype")); elem != model.Float32 && elem != model.Float16 {
			n.refuse("gives %s, which needs opset 17", elem)
		}
		return n.cast(y, model.Elem(n.int("output_datatype")))
	})
}
