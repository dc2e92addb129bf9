package quantization

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"onnxtui/internal/app/compare"
	"onnxtui/internal/base/op"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
)

// A faultClass is how certainly a tensor is at fault. One wrong scale corrupts the later tensors, which rank below the cause.
type faultClass int

const (
	healthy faultClass = iota
	downstream
	mild
	severe
)

// A finding is the diagnosis of a tensor.
type finding struct {
	class faultClass

	// severity orders the tensors of one class. It is roughly the factor by which a scale is wrong.
	severity float64
}

// The thresholds for warnings. They are loose, since one input uses less of a range than a whole calibration set does, and may exceed the
// range a little.
const (
	mildWaste, severeWaste = 10, 16 // the factor by which a range exceeds the values
	mildClipping           = 0.05   // the clipped fraction of the nonzero elements
	severeClipping         = 0.25
)

func (t *tensorStats) warn(class faultClass, severity float64, format string, args ...any) {
	t.finding, t.Warning = finding{class, severity}, fmt.Sprintf(format, args...)
}

// markAsDownstream attributes a tensor's warning to an earlier tensor. Of a warning "cause: symptom", it keeps only the symptom.
func (t *tensorStats) markAsDownstream(culprit *tensorStats) {
	symptom := t.Warning[strings.Index(t.Warning, ":")+1:]
	t.class, t.Culprit = downstream, culprit.Value
	t.Warning = fmt.Sprintf("%s; this may come from %q", strings.TrimSpace(symptom), culprit.Value.Name())
}

// suspicion orders the tensors of one class. Healthy tensors are ordered by their error, or else by their unused range.
func (t *tensorStats) suspicion() float64 {
	switch {
	case t.class != healthy:
		return t.severity
	case !math.IsNaN(t.SNR):
		return t.added
	case t.Levels == 0:
		return math.Inf(-1)
	}
	return -min(t.rangeUsed, 1) + t.Clipped - 1
}

func (t *tensorStats) clippedOfNonzero() float64 {
	return float64(t.clipped) / float64(max(t.nonzero, 1))
}

// isClipped reports whether at least that fraction of the nonzero elements are clipped. It is false for types so narrow that their
// extremes are common, and for a weight with one repeated value, which is at an extreme by design.
func (t *tensorStats) isClipped(fraction float64) bool {
	return t.Levels >= 16 && t.clippedOfNonzero() >= fraction && t.clipped > 1 && (!t.IsWeight || t.LevelsUsed > 1)
}

func (t *tensorStats) isCoarse(waste float64) bool {
	return t.Levels > 0 && t.Elem.IsInteger() && t.rangeUsed*waste <= 1
}

// examine diagnoses a tensor from its own elements, and from the float model's.
func (t *tensorStats) examine() {
	const maxSeverity = 1e6
	// Rounding to 8 bits loses about 1%, and each bit fewer doubles that.
	tolerated := 0.12
	if t.Levels > 0 && t.Levels < 256 {
		tolerated = min(5/float64(t.Levels), 0.8)
	}
	isAccurate := !math.IsNaN(t.SNR) && t.SNR > 30
	switch {
	case slices.ContainsFunc(t.scales, func(s float32) bool { return !(math.Abs(float64(s)) <= math.MaxFloat32) }):
		t.warn(severe, maxSeverity, "its scale is not finite")
	case t.Scale == 0:
		t.warn(severe, maxSeverity, "its scale is 0")
	case t.factor > 0 && t.added > tolerated:
		t.warn(severe, max(t.factor, 1/t.factor), "scale %s: the weight is %.3g times the float model's",
			describeFactor(t.factor), t.factor)
	case t.Node.OpType() == "DynamicQuantizeLinear" && t.added <= tolerated, isAccurate && t.nonzero == 0: // the scale fits
	case t.isCoarse(severeWaste) && t.nonzero == 0:
		t.warn(severe, maxSeverity, "all elements are 0; the scale may be far too large")
	case t.isCoarse(severeWaste):
		t.warn(severe, min(1/t.rangeUsed, maxSeverity), "scale too large: only %d of %d levels are used", t.LevelsUsed, t.Levels)
	case t.isClipped(severeClipping) && !isAccurate:
		t.warn(severe, max(t.rangeUsed, 40*t.clippedOfNonzero()), "scale too small: %s of the elements are clipped",
			compare.Percent(t.Clipped))
	case t.added > tolerated:
		t.warn(severe, 1+t.added, "it adds an error of %s against the float model", compare.Percent(t.added))
	case t.isCoarse(mildWaste):
		t.warn(mild, 1/t.rangeUsed, "only %d of %d levels are used", t.LevelsUsed, t.Levels)
	case t.isClipped(mildClipping) && !isAccurate && !t.IsWeight:
		t.warn(mild, t.Clipped, "%s of the elements are clipped", compare.Percent(t.Clipped))
	}
}

func describeFactor(factor float64) string {
	if factor < 1 {
		return fmt.Sprintf("about %s times too small", formatFactor(1/factor))
	}
	return fmt.Sprintf("about %s times too large", formatFactor(factor))
}

func formatFactor(factor float64) string {
	if factor < 10 {
		return fmt.Sprintf("%.2g", factor)
	}
	return fmt.Sprintf("%.0f", factor)
}

// diagnose sets every tensor's finding. The tensors must be in topological order.
func (a *analysis) diagnose(allStats []*tensorStats) {
	for _, t := range allStats {
		t.examine()
	}
	typical := a.medianGain()
	culprits := map[model.Value]*tensorStats{} // the first severely faulty tensor that each value depends on
	eachNode(a.model.Graph(), func(n model.Node) {
		var culprit *tensorStats
		inherit := func() {
			for _, v := range op.Operands(n) {
				if t := a.stats[v]; culprit == nil && t != nil && t.class == severe {
					culprit = t
				} else if culprit == nil {
					culprit = culprits[v]
				}
			}
		}
		if l, isLayer := a.layerOf(n); isLayer {
			l.examine(typical, culprits[quant.Input(n, 0)] != nil || l.input != nil && l.input.class == severe)
			culprit = l.faultyParameter()
		}
		inherit()
		for _, v := range inputsAndOutputs(n)[n.NumInputs():] {
			if t := a.stats[v]; culprit != nil && t != nil && t.class > downstream {
				t.markAsDownstream(culprit)
			}
			if v != (model.Value{}) {
				culprits[v] = culprit
			}
		}
	})
}
