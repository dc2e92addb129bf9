package convert

import (
	"math"

	"onnxtui/internal/base/op"
	"onnxtui/model"
)

func tensorExpansions() map[string]rule {
	return map[string]rule{
		"Trilu": unary(trilu), "Expand": unary(expandByTile), "Range": unary(rangeByNonZero), "CenterCropPad": unary(centerCropPad),
		"ConstantOfShape": unary(func(n *node, shape string) string {
			value := model.Scalar[float32](0)
			if a, isGiven := n.explicitAttribute("value"); isGiven {
				value = a.Tensors()[0]
			}
			return n.apply("Expand", n.reshape(n.constant(value)), shape)
		}),
		"HannWindow": cosineWindow(0.5, 0.5, 0), "HammingWindow": cosineWindow(25.0/46, 21.0/46, 0),
		"BlackmanWindow": cosineWindow(0.42, 0.5, 0.08),
	}
}

// diagonalOffsets returns the matrix of column index minus row index.
func (b *builder) diagonalOffsets(rows, columns string) string {
	return b.apply("Sub", columns, b.unsqueeze(rows, 1))
}

func trilu(n *node, x string) string {
	diagonal, outside := n.scalar(0), "Greater"
	if n.hasInput(1) {
		diagonal = n.toScalar(n.in(1))
	}
	if n.flag("upper") {
		outside = "Less"
	}
	return n.apply("Where", n.apply(outside, n.diagonalOffsets(n.arange(x, -2), n.arange(x, -1)), diagonal), n.scalarLike(x, 0), x)
}

// expandByTile repeats the axes whose size is 1.
func expandByTile(n *node, x string) string {
	shape := n.in(1)
	rank, length := n.rank(x), n.staticDim(shape, 0, "the length of its shape")
	switch n.requireSmall(length); {
	case length == 0:
		return x
	case rank < length:
		x = n.unsqueeze(x, op.Range(0, length-rank)...)
	case rank > length:
		shape = n.concat(0, n.progression(1, 0, rank-length), shape)
	}
	one := n.scalar(1)
	isSingle := n.cast(n.apply("Equal", n.shape(x), one), model.Int64)
	return n.apply("Tile", x, n.apply("Add", n.apply("Mul", isSingle, n.apply("Sub", shape, one)), one))
}

// rangeByNonZero builds a Range from the NonZero indices of a vector of ones.
func rangeByNonZero(n *node, start string) string {
	const smallRange = 4096
	elem := n.elem(start)
	if !elem.IsInteger() {
		n.refuse("counts in %s, which needs opset 11", elem)
	}
	first, knowsFirst := n.knownInts(start)
	limit, knowsLimit := n.knownInts(n.in(1))
	step, knowsStep := n.knownInts(n.in(2))
	if knowsFirst && knowsLimit && knowsStep {
		if count := math.Ceil((float64(limit[0]) - float64(first[0])) / float64(step[0])); count <= smallRange {
			return n.cast(n.progression(first[0], step[0], int64(max(count, 0))), elem)
		}
	}
	start, delta := n.cast(start, model.Int64), n.cast(n.in(2), model.Int64)
	span := n.apply("Sub", n.cast(n.in(1), model.Int64), start)
	count := n.apply("Div", span, delta)
	count = n.apply("Add", count, n.cast(n.apply("Not", n.apply("Equal", n.apply("Mul", count, delta), span)), model.Int64))
	advances := n.apply("Equal", n.apply("Greater", span, n.scalar(0)), n.apply("Greater", delta, n.scalar(0)))
	count = n.apply("Mul", count, n.cast(advances, model.Int64))
	ones := n.applyUnary("ConstantOfShape", n.reshape(count, 1), model.TensorAttr("value", model.NewTensor([]bool{true}, 1)))
	return n.cast(n.apply("Add", n.apply("Mul", n.squeeze(n.apply("NonZero", ones), 0), delta), start), elem)
}

// centerCropPad crops with negative pads.
func centerCropPad(n *node, x string) string {
	axes := n.ints("axes")
	if len(axes) == 0 {
		axes = op.Range(0, n.rank(x))
	}
	growth := n.apply("Sub", n.cast(n.in(1), model.Int64), n.apply("Gather", n.shape(x), n.vector(axes...)))
	before := n.apply("Div", growth, n.scalar(2))
	return n.apply("Pad", x, n.concat(0, before, n.apply("Sub", growth, before)), "", n.vector(axes...))
}

func cosineWindow(a0, a1, a2 float64) rule {
	return unary(func(n *node, size string) string {
		period := n.cast(size, model.Float32)
		if !n.flag("periodic") {
			period = n.addScalar(period, -1)
		}
		steps := n.cast(n.apply("Range", n.scalar(0), n.cast(size, model.Int64), n.scalar(1)), model.Float32)
		angles := n.apply("Div", n.mulScalar(steps, 2*math.Pi), period)
		y := n.addScalar(n.mulScalar(n.apply("Cos", angles), -a1), a0)
		if a2 != 0 {
			y = n.apply("Add", y, n.mulScalar(n.apply("Cos", n.mulScalar(angles, 2)), a2))
		}
		if elem := model.Elem(n.int("output_datatype")); elem != model.Float32 && elem != model.Float16 {
			n.refuse("gives %s, which needs opset 17", elem)
		}
		return n.cast(y, model.Elem(n.int("output_datatype")))
	})
}
