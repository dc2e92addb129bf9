package recording

import (
	"math"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/minifloat"
	"onnxtui/model"
)

// Float16Max is the largest number that float16 holds.
var Float16Max = minifloat.Of(model.Float16).Max

// maskFillValue returns the fill value that would make a value a mask: -inf, the limit of its type, or a number such as -1e9. The other end
// of the value's range must not be huge.
func maskFillValue(s runner.Statistics, elem model.Elem) (fill float64, found bool) {
	huge := 1e8
	if elem == model.Float16 {
		huge = Float16Max / 2
	}
	low, high := s.Min, s.Max
	if s.Count == 0 {
		low, high = 0, 0
	}
	if s.NegativeInf > 0 {
		low = math.Inf(-1)
	}
	if s.Inf > s.NegativeInf {
		high = math.Inf(1)
	}
	switch ordinary := min(huge, Float16Max); {
	case s.NaN > 0 || !elem.IsFloat():
		return 0, false
	case low <= -huge && high < ordinary:
		return low, true
	default:
		return high, high >= huge && low > -ordinary
	}
}

// isPropagatedMask reports whether the fill value in a node's result can come from an operand's fill value: unchanged, negated, doubled by
// a sum of two masks, or overflowed to -inf.
func isPropagatedMask(result, operand float64) bool {
	ratio := math.Abs(result / operand)
	return result == operand || math.IsInf(result, -1) && operand < 0 || ratio >= 0.5 && ratio <= 2
}

func isConstantOp(n model.Node) bool { return n.IsConstant() || n.OpType() == "ConstantOfShape" }
