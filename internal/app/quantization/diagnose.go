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

// A faultLevel is how certainly a tensor is at fault. One wrong scale corrupts the later tensors, which rank below the cause.
type faultLevel int

const (
	healthy faultLevel = iota
	downstream
	mild
	severe
)

// A finding is the diagnosis of a tensor.
type finding struct {
	level faultLevel

	// severity orders the tensors of one level. It is roughly the factor by which a scale is wrong.
	severity float64
}

// The limits of what is healthy. One input uses less of a range than a whole calibration set does, and may exceed it a little.
const (
	mildWaste, severeWaste = 10, 16 // the factor by which a range exceeds the values
	mildClipping           = 0.05   // of the elements that are not zero
	severeClipping         = 0.25
)

func (r *tensorStats) warn(level faultLevel, severity float64, format string, args ...any) {
	r.finding, r.Warning = finding{level, severity}, fmt.Sprintf(format, args...)
}

// markAsDownstream attributes a tensor's warning to an earlier tensor, and keeps only the symptom, which follows the colon.
func (r *tensorStats) markAsDownstream(culprit *tensorStats) {
	symptom := r.Warning[strings.Index(r.Warning, ":")+1:]
	r.level, r.Culprit = downstream, culprit.Value
	r.Warning = fmt.Sprintf("%s; this may come from %q", strings.TrimSpace(symptom), culprit.Value.Name())
}

// suspicion orders the tensors of one level. Healthy tensors are ordered by their error, or else by their unused range.
func (r *tensorStats) suspicion() float64 {
	switch {
	case r.level != healthy:
		return r.severity
	case !math.IsNaN(r.SNR):
		return r.added
	case r.Levels == 0:
		return math.Inf(-1)
	}
	return -min(r.rangeUsed, 1) + r.Clipped - 1
}

func (r *tensorStats) clippedOfNonzero() float64 {
	return float64(r.clipped) / float64(max(r.nonzero, 1))
}

// isClipped is false for types so narrow that their extremes are common, and for a constant, which is at an extreme by design.
func (r *tensorStats) isClipped(share float64) bool {
	return r.Levels >= 16 && r.clippedOfNonzero() >= share && r.clipped > 1 && (!r.IsWeight || r.LevelsUsed > 1)
}

func (r *tensorStats) isCoarse(waste float64) bool {
	return r.Levels > 0 && r.Elem.IsInteger() && r.rangeUsed*waste <= 1
}

// examine diagnoses a tensor from its own elements, and from the float model's.
func (r *tensorStats) examine() {
	const maxSeverity = 1e6
	// Rounding to 8 bits loses about 1%, and each bit fewer doubles that.
	tolerated := 0.12
	if r.Levels > 0 && r.Levels < 256 {
		tolerated = min(5/float64(r.Levels), 0.8)
	}
	isExact := !math.IsNaN(r.SNR) && r.SNR > 30
	switch {
	case slices.ContainsFunc(r.scales, func(s float32) bool { return !(math.Abs(float64(s)) <= math.MaxFloat32) }):
		r.warn(severe, maxSeverity, "its scale is not finite")
	case r.Scale == 0:
		r.warn(severe, maxSeverity, "its scale is 0")
	case r.factor > 0 && r.added > tolerated:
		r.warn(severe, max(r.factor, 1/r.factor), "scale %s: the weight is %.3g times the float model's",
			describeFactor(r.factor), r.factor)
	case r.Node.OpType() == "DynamicQuantizeLinear" && r.added <= tolerated, isExact && r.nonzero == 0: // the scale fits
	case r.isCoarse(severeWaste) && r.nonzero == 0:
		r.warn(severe, maxSeverity, "all elements are 0; the scale may be far too large")
	case r.isCoarse(severeWaste):
		r.warn(severe, min(1/r.rangeUsed, maxSeverity), "scale too large: only %d of %d levels are used", r.LevelsUsed, r.Levels)
	case r.isClipped(severeClipping) && !isExact:
		r.warn(severe, max(r.rangeUsed, 40*r.clippedOfNonzero()), "scale too small: %s of the elements are clipped",
			compare.Percent(r.Clipped))
	case r.added > tolerated:
		r.warn(severe, 1+r.added, "it adds an error of %s against the float model", compare.Percent(r.added))
	case r.isCoarse(mildWaste):
		r.warn(mild, 1/r.rangeUsed, "only %d of %d levels are used", r.LevelsUsed, r.Levels)
	case r.isClipped(mildClipping) && !isExact && !r.IsWeight:
		r.warn(mild, r.Clipped, "%s of the elements are clipped", compare.Percent(r.Clipped))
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
func (s *analysis) diagnose(allStats []*tensorStats) {
	for _, r := range allStats {
		r.examine()
	}
	typical := s.medianGain()
	culprits := map[model.Value]*tensorStats{} // the first severely faulty tensor that each value depends on
	eachNode(s.model.Graph(), func(n model.Node) {
		var culprit *tensorStats
		inherit := func() {
			for _, v := range op.Operands(n) {
				if r := s.stats[v]; culprit == nil && r != nil && r.level == severe {
					culprit = r
				} else if culprit == nil {
					culprit = culprits[v]
				}
			}
		}
		if l, isLayer := s.layerOf(n); isLayer {
			l.examine(typical, culprits[quant.Input(n, 0)] != nil || l.input != nil && l.input.level == severe)
			culprit = l.faultyParameter()
		}
		inherit()
		for _, v := range inputsAndOutputs(n)[n.NumInputs():] {
			if r := s.stats[v]; culprit != nil && r != nil && r.level > downstream {
				r.markAsDownstream(culprit)
			}
			if v != (model.Value{}) {
				culprits[v] = culprit
			}
		}
	})
}
