package dim_test

import (
	"testing"

	"pgregory.net/rapid"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/internal/dim"
)

func atLeastOne(name string) dim.Expr { return dim.Name(name, 1) }

func TestExpressionsSimplify(t *testing.T) {
	for text, want := range map[string]string{
		"sequence + past":                   "past + sequence",
		"b*(p + s)*64 // (b*(p + s)*4)":     "16",
		"((h - 1)//2 + 1 - 1)//2 + 1":       "(h + 3)//4",
		"max(min(s, 64), s)":                "s",
		"min(p + s, s)":                     "s",
		"min(h//2, h)":                      "h//2",
		"(4*s + 6) % 2":                     "0",
		"3 - 2*(s//3)":                      "3 - 2*(s//3)",
		"-(s//3)":                           "-(s//3)",
		"max(s, max(t, 1))":                 "max(s, t)",
		"9223372036854775807*s + 9999999*s": "?",
		"s/2":                               "?",
	} {
		Equal(t, dim.Parse(text, atLeastOne).String(), want)
	}
}

type sample struct {
	expr  dim.Expr
	value int64
}

func floorDiv(a, b int64) int64 { return (a - (a%b+b)%b) / b }

func drawSample(t *rapid.T, sizes map[string]int64, depth int) sample {
	switch choice := rapid.IntRange(0, 2+8*min(depth, 1)).Draw(t, "form"); choice {
	case 0:
		n := rapid.Int64Range(-4, 9).Draw(t, "number")
		return sample{dim.Const(n), n}
	case 1, 2:
		name := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name")
		return sample{atLeastOne(name), sizes[name]}
	default:
		x, y := drawSample(t, sizes, depth-1), drawSample(t, sizes, depth-1)
		forms := []sample{
			{dim.Add(x.expr, y.expr), x.value + y.value}, {dim.Sub(x.expr, y.expr), x.value - y.value},
			{dim.Mul(x.expr, y.expr), x.value * y.value},
			{dim.Min(x.expr, y.expr), min(x.value, y.value)}, {dim.Max(x.expr, y.expr), max(x.value, y.value)},
			{dim.Div(x.expr, dim.Const(3)), floorDiv(x.value, 3)},
		}
		if y.value != 0 {
			quotient := floorDiv(x.value, y.value)
			forms = append(forms, sample{dim.Div(x.expr, y.expr), quotient}, sample{dim.Mod(x.expr, y.expr), x.value - quotient*y.value})
		}
		return forms[(choice-3)%len(forms)]
	}
}

func TestSimplifyingKeepsTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := map[string]int64{"a": rapid.Int64Range(1, 12).Draw(t, "a"), "b": rapid.Int64Range(1, 12).Draw(t, "b")}
		size := func(name string) dim.Expr { return dim.Const(sizes[name]) }
		x, y := drawSample(t, sizes, 3), drawSample(t, sizes, 2)
		if !x.expr.Known() {
			t.Skip("too long")
		}
		if !x.expr.Substitute(size).Is(x.value) || !dim.Parse(x.expr.String(), size).Is(x.value) {
			t.Fatalf("%s is not %d", x.expr, x.value)
		}
		if dim.AtMost(x.expr, y.expr) && x.value > y.value || dim.Differ(x.expr, y.expr) && x.value == y.value {
			t.Fatalf("%s and %s are ordered wrongly", x.expr, y.expr)
		}
	})
}
