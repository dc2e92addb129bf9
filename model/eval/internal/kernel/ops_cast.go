package kernel

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"

	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/minifloat"
	"onnxtui/model"
)

func castKernels() family {
	return family{
		"Cast": func(c *call) {
			if c.Since(6) {
				cast(c, c.elemAttribute("to", model.Undefined))
			} else {
				cast(c, c.CastTarget())
			}
		},
		"CastLike": func(c *call) { cast(c, c.in(1).Elem) },
		"BitCast": func(c *call) {
			x, to := c.in(0), c.elemAttribute("to", model.Undefined)
			c.require(to.Bits() == x.Elem.Bits(), "%s and %s differ in their number of bits", c.operand(0), to)
			y := c.zeros(to, x.Shape...)
			c.check(y.ReadRaw(c.host.Context(), bytes.NewReader(x.Raw())))
			c.set(0, y)
		},
	}
}

func cast(c *call, to model.Elem) {
	x := c.in(0)
	if x.Elem == model.String && to != model.String {
		x = parseNumbers(c, as[string](c, x), to)
	}
	switch {
	case x.Elem == to:
		c.set(0, x)
	case to == model.String:
		c.set(0, formatNumbers(c).array())
	case to == model.Float8E8M0:
		c.set(0, roundToPowersOfTwo(c, x))
	case to.IsFloat() && to.Bits() == 8 && c.Flag("saturate"):
		c.set(0, c.saturate(x, to, c.Since(24)))
	default:
		c.set(0, c.cast(x, to))
	}
}

// saturate converts to a float8 type, and clamps out-of-range values to the largest value. The FNUZ types clamp infinities only
// if clampsInfinity is set, as in later opsets.
func (c *call) saturate(x *array.Array, to model.Elem, clampsInfinity bool) *array.Array {
	largest := minifloat.Of(to).Max
	keepsInfinity := !clampsInfinity && (to == model.Float8E4M3FNUZ || to == model.Float8E5M2FNUZ)
	return c.cast(mapEach(c, as[float64](c, x), func(v float64) float64 {
		if math.Abs(v) > largest && (!keepsInfinity || !math.IsInf(v, 0)) {
			return math.Copysign(largest, v)
		}
		return v
	}).array(), to)
}

func roundToPowersOfTwo(c *call, x *array.Array) *array.Array {
	const minimum, largest = 0x1p-127, 0x1p127
	mode, saturates := c.enumAttribute("round_mode", "up", "down", "nearest"), c.Flag("saturate")
	return c.cast(mapEach(c, as[float64](c, x), func(v float64) float64 {
		if v = math.Abs(v); !saturates && (v < minimum || v > largest) {
			return math.NaN()
		}
		fraction, exponent := math.Frexp(min(max(v, minimum), largest))
		switch {
		case math.IsNaN(v):
			return v
		case mode == "up" && fraction > 0.5, mode == "nearest" && fraction >= 0.75:
			return math.Ldexp(1, exponent)
		}
		return math.Ldexp(0.5, exponent)
	}).array(), model.Float8E8M0)
}

// parseNumbers reads strings as the widest type of the kind that is wanted.
func parseNumbers(c *call, texts tensor[string], to model.Elem) *array.Array {
	parseFloat := func(text string) float64 {
		v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			c.fail("%s holds %q, which is not a number", c.operand(0), display.Truncate(text, 40))
		}
		return v
	}
	if !to.IsInteger() {
		return mapEach(c, texts, parseFloat).array()
	}
	return mapEach(c, texts, func(text string) int64 {
		if v, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
			return v
		}
		if v, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64); err == nil {
			return int64(v)
		}
		return int64(parseFloat(text))
	}).array()
}

// formatNumbers writes floats with eight digits, as onnxruntime does.
func formatNumbers(c *call) tensor[string] {
	switch {
	case c.elem == model.Uint64:
		return mapEach(c, input[uint64](c, 0), func(v uint64) string { return strconv.FormatUint(v, 10) })
	case !c.elem.IsFloat():
		return mapEach(c, input[int64](c, 0), func(v int64) string { return strconv.FormatInt(v, 10) })
	}
	return mapEach(c, input[float64](c, 0), func(v float64) string {
		text := strconv.FormatFloat(v, 'g', 8, 64)
		if math.IsInf(v, 0) {
			return strings.ToUpper(strings.TrimPrefix(text, "+"))
		}
		return text
	})
}
