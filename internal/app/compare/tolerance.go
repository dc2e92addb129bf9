package compare

import (
	"fmt"
	"slices"

	"onnxtui/internal/app/runner"
	"onnxtui/internal/base/display"
	"onnxtui/internal/base/elements"
	"onnxtui/internal/base/quant"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// A Tolerance lets two elements agree if |a-b| <= atol + rtol·|a|.
type Tolerance struct {
	Rtol float64

	// Atol is nil for the default: Rtol times the mean of |a| over the value. No one number suits both logits and probabilities.
	Atol *float64

	// Basis names the element type that chose Rtol. It is "" if Rtol was given.
	Basis string
}

// String returns a text such as "rtol 0.02 (for float16), atol 0.02 × mean |a|".
func (t Tolerance) String() string {
	text := "rtol " + display.Float(t.Rtol)
	if t.Basis != "" {
		text += fmt.Sprintf(" (for %s)", t.Basis)
	}
	switch {
	case t.Atol != nil:
		return text + ", atol " + display.Float(*t.Atol)
	case t.Rtol == 0:
		return text + ", atol 0"
	}
	return fmt.Sprintf("%s, atol %s × mean |a|", text, display.Float(t.Rtol))
}

// A precision is the relative error that a whole model may accumulate by rounding to a type. Exact types have the zero value.
type precision struct {
	rtol float64
	name string

	// maxNodeError is the error beyond which one node's quantization counts as broken. It is 0 for a float type.
	maxNodeError float64
}

// lower returns the lower of two precisions.
func (p precision) lower(other precision) precision {
	if other.rtol > p.rtol {
		return other
	}
	return p
}

// float32Rtol is the default rtol for float32.
const float32Rtol = 1e-4

func precisionOf(elem model.Elem) precision {
	switch elem {
	case model.Float64, model.Complex128:
		return precision{rtol: 1e-9, name: "float64"}
	case model.Float32, model.Complex64:
		return precision{rtol: float32Rtol, name: "float32"}
	case model.Float16:
		return precision{rtol: 0.02, name: "float16"}
	case model.BFloat16:
		return precision{rtol: 0.1, name: "bfloat16"}
	}
	return precision{}
}

func quantizedPrecision(bits int) precision {
	name := fmt.Sprintf("%d-bit quantization", bits)
	switch {
	case bits > 16: // a bias
		return precision{}
	case bits > 8:
		return precision{0.02, name, 0.2}
	case bits > 4:
		return precision{0.1, name, 0.2}
	}
	return precision{0.5, name, 0.7}
}

// precisionOfStep counts quantization only if asked to, since two models that quantize identically agree exactly.
func precisionOfStep(step eval.Step, countsQuantization bool) (p precision) {
	bits := 0
	for _, v := range step.Outputs {
		elem := v.Type().Elem
		if p = p.lower(precisionOf(elem)); elem.IsFloat() && elem.Bits() <= 8 {
			bits = elem.Bits()
		}
	}
	if n := step.Node; quant.IsQuantized(n) {
		bits = quantizedBits(n, step)
	}
	if bits > 0 && countsQuantization {
		return p.lower(quantizedPrecision(bits))
	}
	return p
}

func quantizedBits(n model.Node, step eval.Step) int {
	switch t, isStored := elements.OfValue(quant.Input(n, 0)); {
	case quant.PackedBits(n) > 0:
		return quant.PackedBits(n)
	case n.OpType() == "QuantizeLinear" && len(step.Outputs) > 0:
		return step.Outputs[0].Type().Elem.Bits()
	case n.OpType() != "DequantizeLinear":
		return 8
	case isStored:
		return t.Elem().Bits()
	case len(step.Inputs) > 0:
		return step.Inputs[0].Type().Elem.Bits()
	}
	return 0
}

// toleranceFor returns the tolerance for a pair. Integers must be equal, unless a tolerance is given.
func (j *job) toleranceFor(a, b *valueRecord) Tolerance {
	p := a.precision.lower(b.precision)
	if !a.isFloatOrQuantized() && !b.isFloatOrQuantized() {
		p = precision{rtol: 0, name: "integers and strings"}
	} else if p.rtol == 0 || j.isStrict && p.maxNodeError > 0 {
		p = precisionOf(model.Float32)
	}
	if j.Rtol != nil {
		return Tolerance{Rtol: *j.Rtol, Atol: j.Atol}
	}
	return Tolerance{p.rtol, j.Atol, p.name}
}

// recheckQuantization measures the outputs again at float32's tolerance if a node adds more error than quantization explains. A wrong
// scale often changes the outputs no more than the noise that the default tolerance allows.
func (j *job) recheckQuantization() error {
	agreesAsQuantized := func(o *outputPair) bool {
		return o.returned.Agree && o.a.precision.lower(o.b.precision).maxNodeError > 0
	}
	if j.Rtol != nil || j.Atol != nil || !slices.ContainsFunc(j.outputs, agreesAsQuantized) {
		return nil
	}
	j.isStrict = true
	if err := j.measureOutputs(); err != nil {
		return err
	}
	if pair := j.largestErrorSource(); pair != nil && pair.isMeasurable() &&
		pair.Added > max(pair.a.precision.lower(pair.b.precision).maxNodeError, 0.2) {
		j.note("The tolerance was not widened for quantization, because %s adds more error than quantization explains.",
			runner.Label(pair.b.node, nil))
		return nil
	}
	j.isStrict = false
	return j.measureOutputs()
}

func (r *valueRecord) isFloatOrQuantized() bool {
	for _, part := range r.parts {
		if part.elem.IsFloat() {
			return true
		}
	}
	return r.sample != nil
}
