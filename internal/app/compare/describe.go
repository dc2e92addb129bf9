package compare

import (
	"fmt"
	"slices"
	"strings"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/array"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/module"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// dequantizedChanges is like describeChange for a weight that may be quantized. If the weight is a multiple of A's, it blames the scale.
func (j *job) dequantizedChanges(n model.Node, v model.Value, m WeightMatch, x, y *array.Array, added float64) []constantChange {
	e, isQuantized := j.b.decoder.Encodings[v]
	switch {
	case !isQuantized:
		return j.describeChange(n, v, m, x, y, added)
	case m.Error <= added/4:
		return nil
	case m.Factor > 0:
		text := fmt.Sprintf("scale %q makes the weight %s %.3g times that of %s", e.Scale.Name(), module.Quoted(v), m.Factor, j.a.Name)
		return []constantChange{{n, e.Scale, m.Error, text}}
	}
	text := fmt.Sprintf("weight %s, dequantized with the scale %q, %s",
		module.Quoted(v), e.Scale.Name(), j.describeDifference(m.Difference, m.Error))
	return []constantChange{{n, v, m.Error, text}}
}

// describeChange says how a constant differs. It returns nothing if the constant is equal, or differs only by rounding that is far less
// than the error to explain.
func (j *job) describeChange(n model.Node, v model.Value, m WeightMatch, x, y *array.Array, added float64) []constantChange {
	rounding := precisionOf(x.Elem).lower(precisionOf(y.Elem)).rtol / 20
	isRounded := m.Error <= rounding && (x.Elem != y.Elem || !j.roundsIdentically) && m.Error < added/10
	if m.Error == 0 || isRounded || m.Mismatch != "" && x.Len() == y.Len() && isIdentical(x, y) {
		return nil
	}
	const few = 6
	text := j.describeDifference(m.Difference, m.Error)
	switch {
	case max(x.Len(), y.Len()) <= few && x.Elem != model.String && !slices.Equal(runner.Texts(x), runner.Texts(y)):
		text = fmt.Sprintf("is %s, but %s in %s", formatElements(y), formatElements(x), j.a.Name)
	case m.Factor > 0 && fmt.Sprintf("%.4g", m.Factor) != "1":
		text = fmt.Sprintf("is %.4g times that of %s", m.Factor, j.a.Name)
	case m.Mismatch == "":
		count := accumulate(j.ctx, flatten(x), flatten(y), Tolerance{}).differing
		text = fmt.Sprintf("differs from that of %s in %s of %s, by up to %s",
			j.a.Name, display.Count(count), display.Plural(y.Len(), "element"), formatNumber(m.MaxAbs))
	}
	return []constantChange{{n, v, m.Error, fmt.Sprintf("%s %s %s", constantNoun(n, v), module.Quoted(v), text)}}
}

func formatElements(a *array.Array) string {
	if a.Len() == 1 {
		return runner.Texts(a)[0]
	}
	return "[" + strings.Join(runner.Texts(a), ",") + "]"
}

func constantNoun(n model.Node, v model.Value) string {
	for _, e := range quant.Of(n) {
		switch v {
		case e.Scale:
			return "scale"
		case e.ZeroPoint:
			return "zero point"
		}
	}
	if v.IsWeight() {
		return "weight"
	}
	return "constant"
}
