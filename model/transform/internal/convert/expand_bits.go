package convert

import (
	"bytes"
	"math"

	"onnxtui/model"
)

func bitExpansions() map[string]rule {
	// Or is a + b - And(a, b), and Xor is a + b - 2 And(a, b). The Cast back from int64 wraps around.
	sumMinusAnd := func(times float64) rule {
		return unary(func(n *node, x string) string {
			sum := n.apply("Add", n.cast(x, model.Int64), n.cast(n.in(1), model.Int64))
			return n.cast(n.apply("Sub", sum, n.mulScalar(n.bitwiseAnd(x, n.in(1)), times)), n.elem(x))
		})
	}
	return map[string]rule{
		"BitwiseOr": sumMinusAnd(1), "BitwiseXor": sumMinusAnd(2),
		"BitwiseAnd": unary(func(n *node, x string) string { return n.cast(n.bitwiseAnd(x, n.in(1)), n.elem(x)) }),
		"BitwiseNot": unary(func(n *node, x string) string {
			return n.apply("Sub", n.constant(model.NewRawTensor(n.elem(x), bytes.Repeat([]byte{0xff}, n.elem(x).Bits()/8))), x)
		}),
	}
}

// bitwiseAnd returns x & y as int64. It uses Mod if one operand is a constant low-bit mask, and otherwise unpacks the bits along a new
// axis.
func (b *builder) bitwiseAnd(x, y string) string {
	for _, pair := range [][2]string{{x, y}, {y, x}} {
		mask, isKnown := b.knownInts(pair[1])
		if isKnown && len(mask) == 1 && b.rank(pair[1]) == 0 && mask[0] >= 0 && mask[0] < math.MaxInt64 && mask[0]&(mask[0]+1) == 0 {
			return b.apply("Mod", b.cast(pair[0], model.Int64), b.scalar(mask[0]+1))
		}
	}
	var places []int64
	for bit := range min(b.elem(x).Bits(), 63) {
		places = append(places, 1<<bit)
	}
	powers, signBit := b.vector(places...), b.scalar(math.MinInt64)
	split := func(number string) (sign, digits string) {
		number = b.cast(number, model.Int64)
		sign = b.cast(b.apply("Less", number, b.scalar(0)), model.Int64)
		rest := b.apply("Sub", number, b.apply("Mul", sign, signBit))
		return sign, b.apply("Mod", b.apply("Div", b.unsqueeze(rest, -1), powers), b.scalar(2))
	}
	xSign, xDigits := split(x)
	ySign, yDigits := split(y)
	column := b.constant(model.NewTensor(places, int64(len(places)), 1)) // onnxruntime cannot multiply an empty matrix by a vector
	shared := b.squeeze(b.apply("MatMul", b.apply("Mul", xDigits, yDigits), column), -1)
	return b.apply("Add", shared, b.apply("Mul", b.apply("Mul", xSign, ySign), signBit))
}
